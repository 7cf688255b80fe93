"""Functions that encode, decode and hash."""

import base64
import csv
import hashlib
import io
import json
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

import yaml

from simoom.errors import BadInput
from simoom.jobspec.hcl.budget import Budget, Runaway
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Unfit
from simoom.jobspec.json_text import load_json, plain
from simoom.text_files import MAX_NESTING

# Go escapes these, so that its JSON is safe inside HTML.
_JSON_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
_STEPS_PER_YAML_EVENT = 6
_UUID_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}


@function()
def jsonencode(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return text.translate(_JSON_ESCAPES)


@function()
def jsondecode(context: Context, text: str) -> Any:
    context.budget.spend(len(text) / 20)
    try:
        return plain(load_json(text, "its argument"))
    except BadInput as error:
        raise Unfit(str(error)) from None


@function()
def yamlencode(context: Context, value: Any) -> str:
    text = jsonencode(value)
    context.budget.spend(len(text) * 2)
    written = yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper, allow_unicode=True)
    return written.removesuffix("...\n")


@function()
def yamldecode(context: Context, text: str) -> Any:
    try:
        _pay_for_yaml(text, context.budget)
        return jsondecode(context, json.dumps(yaml.load(text, yaml.CSafeLoader), default=str))
    except (yaml.YAMLError, TypeError, LookupError, AttributeError):
        raise Unfit("its argument is not valid YAML") from None


def _pay_for_yaml(text: str, budget: Budget) -> None:
    """Before any value is built, and for an alias as much as for its anchor."""
    spent = 0.0
    anchors: dict[str | None, float] = {}
    opened: list[tuple[str | None, float]] = []
    for event in yaml.parse(text, yaml.CSafeLoader):
        steps: float = _STEPS_PER_YAML_EVENT
        if isinstance(event, yaml.AliasEvent):
            steps = anchors[event.anchor]
        elif isinstance(event, yaml.ScalarEvent):
            steps = anchors[event.anchor] = steps + len(event.value) / 20
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            opened.append((event.anchor, spent))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            anchors[anchor] = spent - before
        if len(opened) > MAX_NESTING:
            raise Runaway(f"the value is nested more than {MAX_NESTING} deep")
        budget.spend(steps)
        spent += steps


@function()
def csvdecode(context: Context, text: str) -> list[dict[str, str]]:
    context.budget.spend(len(text) / 20)
    try:
        header, *rows = filter(None, csv.reader(io.StringIO(text)))
    except csv.Error as error:
        raise Unfit(str(error)) from None
    return [dict(zip(header, row, strict=True)) for row in rows]


@function()
def base64encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


@function()
def base64decode(text: str) -> str:
    return base64.b64decode("".join(text.split()), validate=True).decode()


@function()
def urlencode(text: str) -> str:
    return quote_plus(text)


@function()
def uuidv5(namespace: str, name: str) -> str:
    return str(uuid.uuid5(_UUID_NAMESPACES.get(namespace) or uuid.UUID(namespace), name))


def _hash(algorithm: str) -> Callable[[str], str]:
    def digest(text: str) -> str:
        return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()

    return digest


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    function(_algorithm)(_hash(_algorithm))
