"""A YAML file as values with line numbers, within the limits.

libyaml supplies the events and nothing else. Building the values here lets a limit stop the
parser at the value that passes it, lets an alias count for its full size without being copied,
and gives scalars their YAML 1.2 meaning.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from simoom.errors import BadInput
from simoom.scenario.flow import resolve
from simoom.scenario.limits import MAX_CHARACTERS
from simoom.scenario.value import Value
from simoom.suggestions import quote
from simoom.text_files import MAX_NESTING, MAX_VALUES, read_text

_TOO_DEEP = f"values are nested more than {MAX_NESTING} deep"
_TOO_MANY = f"there are more than {MAX_VALUES:,} values, aliases expanded"
_LIBYAML_TOO_DEEP = "exceeded maximum nesting depth"
# By the character at which the parser gave up.
_ADVICE = {
    "\t": "Indent with spaces, not tabs",
    "[": 'Inside braces, quote text that holds a bracket: "web.app[0]"',
    "`": "Remove the Markdown fence, or quote text that starts with a backtick",
}
_ANCHOR_HOLDER = "x-"  # As in Compose files.
_STANDARD_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", f"{_STANDARD_TAG}str")
_TAGS = {None, *_TEXT_TAGS} | {
    _STANDARD_TAG + name for name in ("null", "bool", "int", "float", "seq", "map")
}

_resolve = lru_cache(maxsize=1024)(resolve)  # A long file says the same words over and over.


def read_document(path: Path, needs: str = "`jobs` and `steps`") -> Value:
    """Reads a YAML file. `needs` says what an empty file lacks, for the error."""
    text = read_text(path)
    try:
        _refuse_too_many_values(text, path)
        return _Builder(text, str(path)).document(needs)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, path) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise BadInput(f"{path}:{line}: this is not valid YAML: {error.reason}") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path}: this is not valid YAML: a tag is not UTF-8") from None


def without_anchor_holders(root: Value, what: str) -> Value:
    entries = root.entries(what)
    meant = {key: value for key, value in entries.items() if not key.startswith(_ANCHOR_HOLDER)}
    return replace(root, data=meant)


def _refuse_too_many_values(text: str, path: Path) -> None:
    """Counts a dense file's values before building them, which takes four times as long."""
    if sum(map(text.count, ",:-?[{")) * 2 < MAX_VALUES:
        return
    events = iter(yaml.CBaseLoader(text).get_event, None)
    values: Iterator[Any] = (event for event in events if isinstance(event, yaml.NodeEvent))
    if surplus := next(islice(values, MAX_VALUES, None), None):
        raise BadInput(f"{path}:{surplus.start_mark.line + 1}: {_TOO_MANY}")


def _syntax_error(error: yaml.MarkedYAMLError, text: str, path: Path) -> BadInput:
    cause = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    if error.problem_mark is None:
        return BadInput(f"{path}: {cause}")
    where = f"{path}:{error.problem_mark.line + 1}"
    if error.problem == _LIBYAML_TOO_DEEP:  # It looks ahead, and so meets its own limit first.
        return BadInput(f"{where}: {_TOO_DEEP}")
    index = error.problem_mark.index
    if advice := _ADVICE.get(text[index : index + 1]):
        cause += f". {advice}"
    elif (space := text.rfind("\N{NO-BREAK SPACE}", 0, index + 1)) >= 0:
        line = text.count("\n", 0, space) + 1
        cause += f". Line {line} has a no-break space, which YAML does not take for a space"
    return BadInput(f"{where}: {cause}")


@dataclass(frozen=True)
class _Anchored:
    value: Value
    values: int
    characters: int
    height: int


class _Builder:
    def __init__(self, text: str, file: str) -> None:
        self._next_event: Any = yaml.CBaseLoader(text).get_event
        self._file = file
        self._anchors: dict[str, _Anchored] = {}
        self._values = 0
        self._characters = 0
        self._deepest = 0  # Within the value being built.

    def document(self, needs: str) -> Value:
        self._next_event()
        if isinstance(self._next_event(), yaml.StreamEndEvent):
            raise BadInput(f"{self._file}:1: the file is empty; it needs {needs}")
        root = self._build(self._next_event(), depth=0)
        self._next_event()
        while not isinstance(event := self._next_event(), yaml.StreamEndEvent):
            # A `---` with nothing after it is harmless.
            if getattr(self._next_event(), "value", None) != "":
                raise self._at(event).refuse("a second document starts here; a file holds one")
            self._next_event()
        return root

    def _at(self, event: Any) -> Value:
        return Value(None, "", self._file, event.start_mark.line + 1)

    def _build(self, event: Any, depth: int) -> Value:
        if type(event) is yaml.AliasEvent:
            return self._follow(event, depth)
        if event.anchor is None:
            return self._fresh(event, depth)
        self._anchors.pop(event.anchor, None)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = depth
        value = self._fresh(event, depth)
        self._anchors[event.anchor] = _Anchored(
            value, self._values - values, self._characters - characters, self._deepest - depth
        )
        self._deepest = max(deepest, self._deepest)
        return value

    def _follow(self, alias: Any, depth: int) -> Value:
        here = self._at(alias)
        anchored = self._anchors.get(alias.anchor)
        if anchored is None:
            raise here.refuse(f"no anchor {quote(alias.anchor)} ends before this alias")
        self._count(here, anchored.values, anchored.characters, depth + anchored.height)
        return anchored.value

    def _count(self, here: Value, values: int, characters: int, depth: int) -> None:
        self._values += values
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
        if depth > MAX_NESTING:
            raise here.refuse(_TOO_DEEP)
        if self._values > MAX_VALUES:
            raise here.refuse(_TOO_MANY)
        if self._characters > MAX_CHARACTERS:
            raise here.refuse(f"aliases expand to more than {MAX_CHARACTERS >> 20} MB of text")

    def _fresh(self, event: Any, depth: int) -> Value:
        value = self._at(event)
        if event.tag not in _TAGS:
            raise value.refuse(f"the tag {quote(event.tag)} means nothing in a scenario")
        if isinstance(event, yaml.ScalarEvent):
            self._count(value, 1, len(event.value), depth)
            is_text = event.style or event.tag in _TEXT_TAGS
            value.data = event.value if is_text else _resolve(event.value)
            value.written = event.value
            value.literal = event.style == "|"
            return value
        self._count(value, 1, 0, depth + 1)
        if isinstance(event, yaml.MappingStartEvent):
            self._fill_mapping(value, depth + 1)
            return value
        value.data = []
        while type(event := self._next_event()) is not yaml.SequenceEndEvent:
            value.data.append(self._build(event, depth + 1))
        return value

    def _fill_mapping(self, mapping: Value, depth: int) -> None:
        entries: dict[str, Value] = {}
        keys: dict[str, Value] = {}
        while type(event := self._next_event()) is not yaml.MappingEndEvent:
            key = self._build(event, depth)
            if isinstance(key.data, dict | list):
                raise key.expected("a key", "text")
            name = key.written
            if name in keys:
                first = keys[name].line
                raise key.refuse(f"the key {quote(name)} is a duplicate of that on line {first}")
            keys[name] = key
            entries[name] = self._build(self._next_event(), depth)
        if "<<" in entries:
            for base in entries.pop("<<").one_or_more():
                for name, item in base.entries("what `<<` merges").items():
                    entries.setdefault(name, item)
                    keys.setdefault(name, base.key(name))
        mapping.data, mapping.keys = entries, keys
