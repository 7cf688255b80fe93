"""Whether the token sees every job.

Nomad leaves out of a list what the token may not read, and says nothing of it. So the lists cannot
show that they are whole: only the token's own policies can.
"""

import json
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from simoom.errors import BadInput
from simoom.snapshot.payloads import Policy, Role, Token
from simoom.snapshot.reader import Reader, Reply
from simoom.targets.nomad import hcl

EVERY_NAMESPACE = 'namespace "*" { policy = "read" }'
NODES = 'node { policy = "read" }'
OPERATOR = 'operator { policy = "read" }'

_ALL_THREE = f"a policy with {EVERY_NAMESPACE}, {NODES} and {OPERATOR}"
_READING = ("list-jobs", "read-job")
_GRANTED_BY = {"read": _READING, "write": _READING, "deny": ("deny",)}


async def require_every_namespace(reader: Reader) -> str | None:
    """Raises `BadInput` unless the token sees every job. Returns a remark if that is unknown."""
    reply = await reader.ask("/v1/acl/token/self")
    if b"ACL support disabled" in reply.body:
        return None
    if reply.status == HTTPStatus.NOT_FOUND and b"token" not in reply.body.lower():
        return "The server has no ACL API, so nothing shows whether the lists of jobs are whole"
    if reader.connection.token or reply.status == HTTPStatus.OK:
        token = reader.decoded(reply, Token, f"to be a valid ACL token, and {_ALL_THREE}")
    else:
        token = Token(policies=["anonymous"])
        if reply.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            reader.decoded(reply, Token, _ALL_THREE)
    if token.type == "management" or token.accessor_id == "acls-disabled":
        return None
    granted: dict[str, set[str]] = {"*": set()}
    for name in await _policy_names(reader, token):
        reply = await reader.ask(f"/v1/acl/policy/{quote(name, safe='')}")
        for namespace, capabilities in _grants(name, _rules(reader, reply)):
            granted.setdefault(namespace, set()).update(capabilities)
    # The closest match counts alone, so each pattern must allow reading by itself.
    hidden = [name for name, has in granted.items() if "deny" in has or not has >= {*_READING}]
    if hidden:
        who = "the token in NOMAD_TOKEN" if reader.connection.token else "with no NOMAD_TOKEN, it"
        rules = " and ".join(f'namespace "{name}" {{ policy = "read" }}' for name in hidden)
        raise BadInput(
            f"{who} may not see every job, and Nomad would leave those out without a word. "
            f"It needs {rules} (the capabilities list-jobs and read-job, and no deny)"
        )
    return None


async def _policy_names(reader: Reader, token: Token) -> list[str]:
    names = list(token.policies or ())
    for link in token.roles or ():
        role = await reader.get(f"/v1/acl/role/{quote(link.id, safe='')}", Role, _ALL_THREE)
        names += (policy.name for policy in role.policies or ())
    return list(dict.fromkeys(names))


def _rules(reader: Reader, reply: Reply) -> str:
    """Returns the policy's rules. One that does not exist has none."""
    if reply.status == HTTPStatus.NOT_FOUND:
        return ""
    return reader.decoded(reply, Policy, _ALL_THREE).rules


def _grants(policy: str, rules: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each namespace pattern of a policy, with capabilities that it has there."""
    try:
        block = _from_json(json.loads(rules)) if rules.lstrip()[:1] == "{" else hcl.read(rules)
    except ValueError as error:
        raise BadInput(
            f"the token's policy {policy!r} cannot be read ({error}), so nothing shows that it "
            f"sees every job. Use a token that has only {_ALL_THREE}"
        ) from None
    for item in hcl.walk(block):
        kind, *path = item.keys
        if kind.lower() != "namespace" or not path:
            continue
        if isinstance(item.value, hcl.Block):
            if len(path) == 1 and path != ["variables"]:
                yield path[0], ()
        elif len(path) <= len(("NAME", "policy")):
            namespace, key = ("default", *path)[-2:]  # A rule with no name is for that one.
            if key.lower() == "policy":
                yield namespace, _GRANTED_BY.get(str(item.value), ())
            elif key.lower() == "capabilities" and isinstance(item.value, tuple):
                yield namespace, tuple(map(str, item.value))


def _from_json(value: Any) -> hcl.Value:
    if isinstance(value, dict):
        return hcl.Block(tuple(hcl.Item((key,), _from_json(each)) for key, each in value.items()))
    return tuple(map(_from_json, value)) if isinstance(value, list) else str(value)
