"""How a story is entered under its rule, and the openings that many stories share."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from simoom.checks.permits.permit import Cause
from simoom.checks.registry import CHECKS, RULES
from simoom.checks.rules import Rule
from support.histories import MAIN, Tale


class Case(NamedTuple):
    rule: Rule
    story: Callable[[object], Tale]
    value: object
    is_wrong: bool
    causes: tuple[Cause, ...]  # Of the permits that the right twin rests on.

    def tell(self):
        return self.story(self.value)

    def __str__(self):
        return f"{self.story.__name__}({self.value})"


_CASES = []


def twins(rule, right=True, wrong=False, causes=()):
    """The story keeps the rule with a `right` value, and breaks it with a `wrong` one.

    Either may be a list of values.
    """

    def enter(story):
        for is_wrong, values in ((False, right), (True, wrong)):
            for value in values if isinstance(values, list) else [values]:
                _CASES.append(Case(rule, story, value, is_wrong, causes))
        return story

    return enter


def all_cases():
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        import_module(f"{__package__}.{path.stem}")
    return list(_CASES)


def checks_of(rule):
    return [CHECKS[name] for name, own in RULES.items() if rule in own.values()]


def running(tale=None, **job):
    """At 50s, with one alloc that has run on client-1 from the start."""
    tale = tale or Tale()
    tale.job(**job)
    tasks = [task.name for task in job.get("tasks", [MAIN]) if task.hook != "poststop"]
    alloc = tale.launch("client-1", tasks)
    return tale.at(50), alloc


def several(count, tale=None, **job):
    """At 50s, with so many healthy allocs on client-1."""
    tale = tale or Tale()
    tale.job(count=count, **job)
    allocs = [tale.launch("client-1", number=number) for number in range(count)]
    for alloc in allocs:
        tale.at(10).says(alloc, healthy=True)
    return tale.at(50), allocs


def missed(mark, tale=None, **job):
    """At 54s, when the server has just missed the node that was cut off at 50s."""
    tale, alloc = running(tale, **job)
    tale.cut("client-1")
    tale.at(54).miss(alloc, mark)
    return tale, alloc
