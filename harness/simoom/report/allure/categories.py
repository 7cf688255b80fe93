"""The kinds of failure. Allure 2 can match only a message, so each opens with its kind."""

from collections.abc import Iterable
from typing import Any

from simoom.checks.findings import Violation
from simoom.printable import printable
from simoom.report.stored import ENDINGS, Ending, Summary
from simoom.report.text import violation_lines

_CATEGORIES: dict[Ending, tuple[str, str]] = {
    "violation": ("Scheduler bugs", "A check or an expect failed, and no known entry explains it."),
    "test-failed": (
        "Failed tests",
        "The test's own code failed, or a known bug did not show. No new violation.",
    ),
    "error": ("Harness errors", "Simoom or Docker failed. This says nothing of the scheduler."),
    "inconclusive": (
        "Inconclusive runs",
        "A wait timed out, a fault did not land, the record has a gap, or nothing ran.",
    ),
    "known": ("Known bugs", "The scenario expects this violation on this target or defect."),
    "unsupported": ("Unsupported", "The target cannot do what the scenario asks."),
}


def message_for(ending: Ending, lines: Iterable[str]) -> str:
    return f"{ENDINGS[ending]}: " + "\n".join(map(printable, lines))


def violation_message(summary: Summary, violation: Violation) -> str:
    """The violation in words. The first opens with its category, since it stands for the run."""
    lines = violation_lines(violation, summary.header)
    if violation is summary.judgement.violations[0] and summary.ending in ("violation", "known"):
        return message_for(summary.ending, lines)
    return "\n".join(map(printable, lines))


def categories() -> list[dict[str, Any]]:
    """The patterns mean the same in Java, which matches a whole message, and in JavaScript."""
    return [
        {
            "name": name,
            "description": description,
            "matchedStatuses": ["failed", "broken", "skipped"],
            "messageRegex": "^" + message_for(ending, [r"[\s\S]*"]),
        }
        for ending, (name, description) in _CATEGORIES.items()
    ]
