"""What a drill keeps of each run, and of the runs behind one cell of its table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simoom.checks.requirement import REQUIREMENT
from simoom.drill.plan import Column, Trial
from simoom.drill.survivors import Survivor
from simoom.durations import format_duration
from simoom.report.stored import ENDINGS, Ending

_VERDICTS: dict[Ending, str] = {"violation": "VIOLATION", "known": "known bug"}
_NO_END = float("inf")


@dataclass(frozen=True)
class Result:
    trial: Trial
    fields: dict[str, Any]  # Its line of `--json`.
    told: str = ""

    @property
    def ending(self) -> Ending:
        """The verdict, or `known`. A known bug does not explain a check that crashed."""
        verdict: Ending = self.fields["verdict"]
        return "known" if self.fields["known"] and not self.fields["errors"] else verdict

    @property
    def violated(self) -> list[str]:
        return list(dict.fromkeys(found["check"] for found in self.fields["violations"]))

    @property
    def unmet(self) -> list[str]:
        """A line for each requirement that it exceeded."""
        violations = self.fields["violations"]
        return [found["message"] for found in violations if found["check"] == REQUIREMENT]

    @property
    def survivors(self) -> dict[str, list[Survivor]]:
        return dict(self.fields["survivors"])

    @property
    def outage(self) -> float:
        return float(self.fields["outage_seconds"]) if self.fields["outage_ends"] else _NO_END

    @property
    def overlap(self) -> float:
        return float(self.fields["overlap_seconds"]) if self.fields["overlap_ends"] else _NO_END


class Shown(NamedTuple):
    """The fields are the table's headings."""

    verdict: str
    outage: str
    twice: str
    survivor: str


@dataclass(frozen=True)
class Cell:
    """The runs of one fault in one column."""

    results: Sequence[Result]

    @property
    def worst(self) -> Result:
        return min(self.results, key=lambda r: (rank(r.ending), -r.outage, -r.overlap))

    @property
    def measured(self) -> list[Result]:
        """The runs in which the fault landed, and whose record has an end."""
        return [result for result in self.results if result.survivors]

    @property
    def only_if(self) -> str | None:
        return next(filter(None, (result.fields["only_if"] for result in self.measured)), None)

    @property
    def shown(self) -> Shown:
        if not self.results:
            return Shown("not run", "", "", "")
        verdict, measured = verdict_shown(self.worst.ending), self.measured
        if not measured:
            never = any(result.fields["never_placed"] for result in self.results)
            return Shown(verdict, "", "", "never placed" * never)
        kinds = (kind for r in measured for kinds in r.survivors.values() for kind in kinds)
        return Shown(
            verdict,
            _range([result.outage for result in measured]) + "*" * bool(self.only_if),
            _range([result.overlap for result in measured]),
            ", ".join(dict.fromkeys(kinds)),
        )


def cell_of(results: Iterable[Result], title: str, column: Column) -> Cell:
    return Cell([r for r in results if r.trial.fault.title == title and r.trial.column == column])


def rank(ending: Ending) -> int:
    """Returns a sort key that puts the worst ending first."""
    return list(ENDINGS).index(ending)


def verdict_shown(ending: Ending) -> str:
    return _VERDICTS.get(ending, ending)


def time_shown(seconds: float) -> str:
    if seconds == _NO_END:
        return "no end"
    if not seconds:
        return "-"
    return f"{max(seconds, 0.1):.1f}s" if seconds < 10 else format_duration(round(seconds))


def idle_checks(own: Iterable[str], lines: Sequence[dict[str, Any]]) -> list[str]:
    """Names the user's checks that judged nothing in any run, if any check judged something."""
    judged = {name for fields in lines for name, count in fields["judged"].items() if count}
    return [name for name in own if judged and name not in judged]


def _range(seconds: list[float]) -> str:
    least, most = time_shown(min(seconds)), time_shown(max(seconds))
    if least == most or max(seconds) == _NO_END:
        return most
    return f"{least if min(seconds) else '0s'}-{most}"
