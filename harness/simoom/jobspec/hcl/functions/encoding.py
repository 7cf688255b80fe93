"""Functions that encode, decode and hash."""

import base64
import csv
import hashlib
import io
import json
import math
import re
import uuid
from collections.abc import Callable
from typing import Any
from urllib.parse import quote_plus

from simoom.errors import BadInput
from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.types import STRING, object_type
from simoom.jobspec.hcl.values import List, Unfit, type_of
from simoom.jobspec.json_text import load_json

# Go escapes these, so that its JSON is safe inside HTML.
_JSON_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"}
# Python's reader takes a quote anywhere, and Go's only around a whole field.
_CSV = re.compile(r'(?:(?:"(?:[^"]++|"")*+"|[^",\n]*+)(?:,|\r?\n|\Z))*+')
_UUID_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}


@function()
def jsonencode(value: Any) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False).translate(_JSON_ESCAPES)
        case list():
            return f"[{','.join(map(jsonencode, value))}]"
        case dict():
            pairs = (f"{jsonencode(key)}:{jsonencode(value[key])}" for key in sorted(value))
            return f"{{{','.join(pairs)}}}"
        case float() if math.isinf(value):
            raise Unfit("JSON cannot hold infinity")
        case _:
            return "null" if values.is_null(value) else values.to_text(value)


@function()
def jsondecode(context: Context, text: str) -> Any:
    context.budget.spend(len(text) / 20)
    try:
        load_json(text, "its argument")  # For its limits, and its words on what is wrong.
    except BadInput as error:
        raise Unfit(str(error)) from None
    return json.loads(text, parse_float=values.to_number, object_pairs_hook=_members)


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, item in pairs:
        if key in members and type_of(members[key]) != type_of(item):
            raise Unfit(f"{key!r} is set twice")
        members[key] = item
    return members


@function()
def csvdecode(context: Context, text: str) -> List:
    context.budget.spend(len(text) / 20)
    if not _CSV.fullmatch(text):
        raise Unfit("a quote is out of place")
    try:
        lines = list(filter(None, csv.reader(io.StringIO(text.replace("\r\n", "\n")))))
    except csv.Error as error:
        raise Unfit(str(error)) from None
    if not lines or len(set(header := lines[0])) < len(header):
        raise Unfit("the first line must name each column once")
    rows = (dict(zip(header, row, strict=True)) for row in lines[1:])
    return List(rows, object_type(dict.fromkeys(header, STRING)))


@function()
def base64encode(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


@function()
def base64decode(text: str) -> str:
    return base64.b64decode(re.sub("[\r\n]", "", text), validate=True).decode()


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
