"""YAML as Nomad reads and writes it, which is neither quite version 1.1 nor 1.2."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import yaml

from simoom.jobspec.hcl import values
from simoom.jobspec.hcl.budget import Budget, Runaway
from simoom.jobspec.hcl.functions.encoding import jsonencode
from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.functions.times import timestamp_text
from simoom.jobspec.hcl.values import Unfit
from simoom.text_files import MAX_NESTING

_STEPS_PER_EVENT = 6
_WORDS = {
    spelt: value
    for words, value in (
        (("y", "yes", "on", "true"), True),
        (("n", "no", "off", "false"), False),
        (("", "~", "null"), None),
        ((".inf", "+.inf"), math.inf),
        (("-.inf",), -math.inf),
    )
    for word in words
    for spelt in (word, word.title(), word.upper())
}
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_OTHER_BASE = re.compile("0o[0-7]+|0x[0-9a-fA-F]+")
_TIME_FORMS = (
    "%Y-%m-%d",
    *(f"%Y-%m-%d{time}" for time in (" %H:%M:%S", " %H:%M:%S.%f")),
    *(f"%Y-%m-%d{time}%z" for time in ("T%H:%M:%S", "T%H:%M:%S.%f")),
)
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": "number", "float": "number", "bool": "bool", "timestamp": "string"}


@function()
def yamldecode(context: Context, text: str) -> Any:
    try:
        events = yaml.parse(text, yaml.CSafeLoader)
        _, *documents, _ = (event for event in _paid_for(events, context.budget))
    except yaml.YAMLError:
        raise Unfit("its argument is not valid YAML") from None
    if sum(isinstance(event, yaml.DocumentStartEvent) for event in documents) != 1:
        raise Unfit("its argument must be one YAML document")
    rest = iter(documents[1:])
    return _Reader(rest, context.budget).value(next(rest))


def _paid_for(events: Iterator[yaml.Event], budget: Budget) -> Iterator[yaml.Event]:
    depth = 0
    for event in events:
        budget.spend(_STEPS_PER_EVENT)
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING:
            raise Runaway(f"the value is nested more than {MAX_NESTING} deep")
        yield event


class _Reader:
    def __init__(self, events: Iterator[yaml.Event], budget: Budget) -> None:
        self._events = events
        self._budget = budget
        self._anchors: dict[str | None, Any] = {}

    def value(self, event: Any) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Unfit(f"no anchor is called {event.anchor!r}")
            return self._budget.walked(self._anchors[event.anchor])
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item) for item in self._until_end()]
        else:
            value = self._mapping()
        self._anchors[event.anchor] = value
        return value

    def _until_end(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for event in self._until_end():
            key, item = values.to_text(self.value(event)), self.value(next(self._events))
            if key == "<<" and not getattr(event, "style", None):
                for merged in item if isinstance(item, list) else [item]:
                    members |= values.to_map(merged)
            else:
                members[key] = item
        return members


def _scalar(event: yaml.ScalarEvent) -> Any:
    tag = (event.tag or "").removeprefix(_TAG)
    if tag not in ("", "str", "binary", "null", *_TAGGED_TYPES):
        raise Unfit(f"the tag {tag[:40]} is not supported")
    if event.style or tag in ("str", "binary"):
        return event.value
    value = None if tag == "null" else _unquoted(event.value)
    if tag in _TAGGED_TYPES and values.type_of(value).name != _TAGGED_TYPES[tag]:
        raise Unfit(f"{event.value[:40]!r} is no {tag}")
    return value


def _unquoted(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text in (".nan", ".NaN", ".NAN"):
        raise Unfit(f"{text} is not a number")
    if _DECIMAL.fullmatch(text):
        return values.to_number(text)
    if _OTHER_BASE.fullmatch(text):
        return values.number(int(text, 0))
    for form in _TIME_FORMS if re.match(r"\d{4}-", text) else ():
        with suppress(ValueError):
            moment = datetime.strptime(text, form)
            return timestamp_text(moment.replace(tzinfo=moment.tzinfo or UTC))
    return text


@function()
def yamlencode(context: Context, value: Any) -> str:
    start = [yaml.StreamStartEvent(), yaml.DocumentStartEvent()]
    events = [*start, *_events(value), yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    context.budget.spend(len(events) * _STEPS_PER_EVENT)
    text: str = yaml.emit(events, Dumper=yaml.CSafeDumper, allow_unicode=True)
    is_bare = not isinstance(value, str | list | dict)
    return text.removesuffix("...\n") + "...\n" if is_bare else text


def _events(value: Any) -> Iterator[yaml.Event]:
    if isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, True)
        yield from (event for item in value for event in _events(item))
        yield yaml.SequenceEndEvent()
    elif isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, True)
        for key in sorted(value):
            yield from (*_events(key), *_events(value[key]))
        yield yaml.MappingEndEvent()
    elif isinstance(value, str):
        yield yaml.ScalarEvent(None, None, (True, True), value, style="|" if "\n" in value else '"')
    else:
        infinite = {math.inf: "+.Inf", -math.inf: "-.Inf"}
        yield yaml.ScalarEvent(None, None, (True, True), infinite.get(value) or jsonencode(value))
