"""`simoom list`."""

from enum import StrEnum, auto
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show, show_json


class Subject(StrEnum):
    SCENARIOS = auto()
    DEFECTS = auto()
    CHECKS = auto()
    STEPS = auto()


def listing(
    subject: Annotated[Subject, typer.Argument(metavar="scenarios|defects|checks|steps")],
    as_json: options.Json = False,
) -> int:
    """List the catalogue's scenarios, or the defects, checks or steps."""
    summaries = _SUMMARIES[subject]()
    width = max(map(len, summaries))
    for name, summary in summaries.items():
        if as_json:
            show_json({"name": name, "summary": summary})
        else:
            show(f"{name:{width}}  {summary}")
    return OK


def _scenarios() -> dict[str, str]:
    from simoom.catalog import catalog
    from simoom.scenario.document import read_document

    return {
        name: read_document(path).entries(name)["title"].text("`title`")
        for name, path in catalog().items()
    }


def _defects() -> dict[str, str]:
    from simoom.targets.defects import DEFECTS, describe_defect

    return {name: describe_defect(name) for name in DEFECTS}


def _checks() -> dict[str, str]:
    from simoom.checks.registry import CHECKS

    return {name: _summary(check) for name, check in CHECKS.items()}


def _steps() -> dict[str, str]:
    from simoom.scenario.registry import STEPS

    return {name: _summary(step) for name, step in STEPS.items()}


def _summary(documented: object) -> str:
    return (documented.__doc__ or "").strip().partition("\n")[0]


_SUMMARIES = {
    Subject.SCENARIOS: _scenarios,
    Subject.DEFECTS: _defects,
    Subject.CHECKS: _checks,
    Subject.STEPS: _steps,
}
