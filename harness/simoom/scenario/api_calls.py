"""What an `api` step may send: nothing that runs a command or an image, or leaves the cluster.

Nomad routes by the decoded path and reads the keys of a body in any letter case, so both are
judged in that form. The request that goes out is built anew from what was judged.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, unquote

from simoom.scenario.placeholders import label_of_spec

_RUNS = "would run a command"
_LEAVES = "could send an agent to a host outside the cluster"
_ENDLESS = "is a stream, which never ends"
# By any method, since some of Nomad's handlers do not look at it.
_REFUSED = {
    r"client/allocation/.*/exec(/.*)?": _RUNS,
    r"job/.*/action(/.*)?": _RUNS,
    r"agent/monitor.*": _ENDLESS,  # Its export also runs journalctl.
    r"event/stream.*|client/fs/stream.*": _ENDLESS,
    r"agent/join.*|acl/(oidc|login).*": _LEAVES,
}
_REFUSED_WRITES = {
    r"operator/snapshot.*": "could bring in any job. Use `restore_snapshot`",
    r"agent/servers.*|acl/auth-method.*|operator/utilization.*": _LEAVES,
}
_CHANGE_BY_ANY_METHOD = re.compile(r"client/(gc|allocation/[^/]+/(gc|restart|signal))")
_READ_BY_ANY_METHOD = re.compile(r"job/.+/plan|validate/job|search(/fuzzy)?|jobs/statuses")
_PARTS_OF_A_JOB = ("jobhcl", "taskgroups", "tasks")
_BUILT_IN_PLUGIN = "mkdir"
_MOST_CHARACTERS = 8192


class Call(NamedTuple):
    method: str
    path: str  # Percent-encoded.
    query: dict[str, list[str]]
    route: str  # Decoded, in small letters, and without /v1/.

    @property
    def writes(self) -> bool:
        if self.method == "GET":
            return bool(_CHANGE_BY_ANY_METHOD.fullmatch(self.route))
        return self.method == "DELETE" or not _READ_BY_ANY_METHOD.fullmatch(self.route)


def safe_call(method: str, written: str) -> Call:
    """Raises `ValueError`, with what is wrong with the path."""
    path, _, query = written.partition("?")
    if not path.startswith("/v1/"):
        raise ValueError("must start with /v1/. It goes to the agent that `node` names")
    if len(written) > _MOST_CHARACTERS:
        raise ValueError(f"is longer than {_MOST_CHARACTERS:,} characters")
    decoded = unquote(path)
    if "#" in written or not (written + decoded).isprintable() or set(decoded) & set("\\%\ufffd"):
        raise ValueError("holds a #, a backslash, a control character or a stray %")
    if {"", ".", ".."} & set(decoded.removesuffix("/").split("/")[1:]):
        raise ValueError("holds //, . or .., which would lead to another path")
    route = decoded.casefold().removeprefix("/v1/").removesuffix("/")
    for pattern, cause in (_REFUSED | ({} if method == "GET" else _REFUSED_WRITES)).items():
        if re.fullmatch(pattern, route):
            raise ValueError(cause)
    encoded = "/".join(quote(unquote(part), safe="") for part in path.split("/"))
    return Call(method, encoded, parse_qs(query, keep_blank_values=True), route)


def check_body(call: Call, body: Any) -> None:
    """Raises `ValueError`. Only the scenario's own jobs may go: their tasks are stand-ins."""
    for key, value in _entries(body):
        folded = key.casefold()
        is_job = folded == "job" and isinstance(value, dict | list)
        if is_job or folded in _PARTS_OF_A_JOB:
            raise ValueError(
                f"holds a job under {key!r}, whose commands would run. Put the job under `jobs`, "
                'and use `submit`, or `Job: "${LABEL.spec}"` here'
            )
        if call.route.startswith("volume/host") and folded == "pluginid":
            if value not in ("", _BUILT_IN_PLUGIN):
                raise ValueError(f"names a volume plugin, which {_RUNS}. Use {_BUILT_IN_PLUGIN}")
        elif call.route.startswith("client/metadata") and folded.startswith("connect."):
            raise ValueError(f"sets {key!r}, which says how to run an image")


def sent_job(body: Any) -> str | None:
    """The label of the job that the body carries."""
    spec = body.get("Job") if isinstance(body, dict) else None
    return label_of_spec(spec) if isinstance(spec, str) else None


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        yield from value.items()
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _entries(item)
