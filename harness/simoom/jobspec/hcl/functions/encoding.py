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
from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.values import Lacking, Unfit
from simoom.jobspec.json_text import load_json, plain
from simoom.jobspec.source import MAX_NESTING

# Go escapes these, so that its JSON is safe inside HTML.
_JSON_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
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
    context.budget.spend(len(text))
    return yaml.safe_dump(json.loads(text), allow_unicode=True).removesuffix("...\n")


@function()
def yamldecode(context: Context, text: str) -> Any:
    context.budget.spend(len(text))
    try:
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING:
                raise Runaway(f"the value is nested more than {MAX_NESTING} deep")
            if isinstance(event, yaml.AliasEvent):
                raise Lacking("Simoom does not decode YAML aliases")
        return jsondecode(context, json.dumps(yaml.safe_load(text), default=str))
    except (yaml.YAMLError, TypeError, KeyError, AttributeError):
        raise Unfit("its argument is not valid YAML") from None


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
