"""The kinds of failure. Allure 2 can match only a message, so each opens with its kind."""

from typing import Any

from simoom.report.stored import ENDINGS, Ending

_CATEGORIES: dict[Ending, tuple[str, str]] = {
    "violation": ("Scheduler bugs", "A check or an expect failed, and no known entry explains it."),
    "test-failed": (
        "Failed tests",
        "The test's own code failed, or a known bug did not show. No check was violated.",
    ),
    "error": ("Harness errors", "Simoom or Docker failed. This says nothing of the scheduler."),
    "inconclusive": (
        "Inconclusive runs",
        "A wait timed out, a fault did not land, or the record has a gap.",
    ),
    "known": ("Known bugs", "The scenario expects this violation on this target or defect."),
    "unsupported": ("Unsupported", "The target cannot do what the scenario asks."),
}


def message_for(ending: Ending, text: str) -> str:
    return f"{ENDINGS[ending]}: {text}"


def categories() -> list[dict[str, Any]]:
    """The patterns mean the same in Java, which matches a whole message, and in JavaScript."""
    return [
        {
            "name": name,
            "description": description,
            "matchedStatuses": ["failed", "broken", "skipped"],
            "messageRegex": "^" + message_for(ending, r"[\s\S]*"),
        }
        for ending, (name, description) in _CATEGORIES.items()
    ]
