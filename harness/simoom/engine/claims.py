"""`wait`, `expect` and `never`: queries over time."""

from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from simoom.checks.graces import GRACE
from simoom.durations import format_duration
from simoom.engine import rows
from simoom.engine.stage import ROUNDING_SECONDS, Stage
from simoom.engine.tables import Tally
from simoom.errors import Inconclusive
from simoom.history.records import Aborted, AnyRecord, Claim, Gap
from simoom.scenario.steps import Never, Query, Watch


class Outcome(NamedTuple):
    held: bool
    at: float
    message: str
    matches: list[rows.Row]  # Oldest first.


class _Standing(NamedTuple):
    step: int
    wording: str
    hold: float
    since: float
    tally: Tally


class Claims:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._standing: list[_Standing] = []
        self._tallies = ExitStack()

    async def watch(self, step: Watch, wording: str) -> Outcome:
        await self._stage.catch_up()
        started = self._stage.now()
        with self._stage.view.tables.tally(step.query, started) as tally:
            outcome = await self._follow(step, wording, tally, started)
            # A gap cannot hide a state that was seen, but it can hide a break or a fleeting match.
            if (step.hold or not outcome.held) and (doubt := await self._doubt(tally, started)):
                raise Inconclusive(f"cannot tell whether there were {wording}: {doubt}")
        if not outcome.held and (gap := self._upset(outcome.at)):
            raise Inconclusive(f"{outcome.message}; but {gap.reason}")
        return outcome

    async def _doubt(self, tally: Tally, started: float) -> str | None:
        flips = tally.flips
        if tally.query.subject != "runs" and self._stage.view.server_is_up:
            await self._stage.server_ready()  # What was missed shows only once the stream resumes.
        if gap := self._gap(tally.query, started):
            return gap.reason
        return "that changed while the event stream was broken" if tally.flips != flips else None

    async def _follow(self, step: Watch, wording: str, tally: Tally, started: float) -> Outcome:
        deadline, heard_until = started + step.within, started
        while True:
            heard_until += ROUNDING_SECONDS
            span = next((s for s in tally.spans() if s.start <= deadline + ROUNDING_SECONDS), None)
            if span is None:
                due = deadline
                if heard_until >= due:
                    waited = f"waited {format_duration(step.within)} for {wording}"
                    return Outcome(False, deadline, f"{waited}; {self._last_seen(tally)}", [])
            else:
                due = span.start + step.hold
                if span.end is not None and span.end < due:
                    lasted = f"{span.end - span.start:.1f}s of {format_duration(step.hold)}"
                    message = f"there were {wording} for only {lasted}; {self._last_seen(tally)}"
                    return Outcome(False, span.end, message, [])
                if heard_until >= due:
                    found = self._stage.view.tables.select(step.query) if tally.holds else None
                    return Outcome(True, due, wording, found or tally.first_matches or [])
            flips = tally.flips
            await self._stage.until(lambda: tally.flips != flips, due)  # noqa: B023
            heard_until = await self._stage.catch_up()

    async def forbid(self, step: Never, number: int, wording: str) -> None:
        await self._stage.catch_up()
        now = self._stage.now()
        tally = self._tallies.enter_context(self._stage.view.tables.tally(step.query, now))
        self._standing.append(_Standing(number, wording, step.hold, now, tally))

    def conclusions(self, end: float) -> list[AnyRecord]:
        """How each `never` comes out if the record ends here."""
        return [self._conclude(claim, end) for claim in self._standing]

    async def record_broken(self) -> None:
        """For a record that gets no proper end: a `never` that has failed still counts."""
        if self._standing:
            conclusions = self.conclusions(await self._stage.catch_up())
            self._stage.journal.add_all(
                [claim for claim in conclusions if isinstance(claim, Claim) and not claim.held]
            )

    def _conclude(self, claim: _Standing, end: float) -> AnyRecord:
        for span in claim.tally.spans():
            if (max(end, span.start) if span.end is None else span.end) >= span.start + claim.hold:
                message = f"there were {claim.wording}, which was never to be"
                if gap := self._upset(span.start):
                    return Aborted(
                        at=end, outcome="inconclusive", message=f"{message}; but {gap.reason}"
                    )
                return Claim(at=span.start, step=claim.step, held=False, message=message)
        if gap := self._gap(claim.tally.query, claim.since):
            message = f"cannot tell whether there were ever {claim.wording}: {gap.reason}"
            return Aborted(at=end, outcome="inconclusive", message=message)
        return Claim(at=end, step=claim.step, held=True, message=f"never {claim.wording}")

    def _gap(self, query: Query, since: float) -> Gap | None:
        gaps = self._stage.view.gaps
        return next((gap for gap in gaps if gap.at >= since and _may_hide(gap, query)), None)

    def _upset(self, failed_at: float) -> Gap | None:
        """What the host did to the cluster, so that the scheduler may not be to blame."""
        for gap in self._stage.view.gaps:
            starved = gap.of == "processor" and failed_at <= gap.at + GRACE
            if gap.earliest <= failed_at and (gap.of == "clock" or starved):
                return gap
        return None

    def _last_seen(self, tally: Tally) -> str:
        found = list(tally.matching.values())
        text = f"last saw {len(found) or 'none'}"
        nodes = sorted({row.node for row in found if isinstance(row, rows.Run | rows.Alloc)})
        if nodes:
            text += f", on {', '.join(nodes[:5])}{' and others' if len(nodes) > 5 else ''}"
        return "; ".join([text, *self._circumstances(tally.query)])

    def _circumstances(self, query: Query) -> list[str]:
        view = self._stage.view
        notes = []
        if not view.server_is_up:
            notes.append("the server is not running")
        if query.subject == "nodes":
            for name in query.filters.get("node", ()):
                machine = view.machines[str(name)]
                status = machine.node.status if machine.node else "not registered"
                notes.append(f"{name} is {status}, with its agent {machine.agent}")
        for job in map(str, query.filters.get("job", ())):
            states = Counter(a.status for a in view.allocs.values() if a.job == job)
            if states:
                counted = ", ".join(f"{count} {status}" for status, count in states.items())
                notes.append(f"the allocs of {job} are {counted}")
            if any(e.status == "blocked" for e in view.open_evals[job].values()):
                notes.append(f"an evaluation of {job} is blocked: no node can take the work")
        return notes


def _may_hide(gap: Gap, query: Query) -> bool:
    def touches(field: str, names: tuple[str, ...]) -> bool:
        return any(name in query.filters.get(field, names) for name in names)

    if gap.of == "clock":
        return True
    if gap.of == "processor":
        return False
    if gap.of == "runs":
        return query.subject in ("runs", "nodes") and touches("node", gap.nodes)
    if query.subject == "nodes":
        return touches("node", gap.nodes)
    return query.subject != "runs" and touches("job", gap.jobs)


def word(query: Query) -> str:
    """Such as `exactly 2 runs (job web, alive true)`."""
    if query.at_most is None:
        amount = "some" if query.at_least == 1 else f"at least {query.at_least}"
    elif query.at_most == query.at_least:
        amount = f"exactly {query.at_most}" if query.at_most else "no"
    else:
        amount = f"{query.at_least} to {query.at_most}"
    filters = ", ".join(
        f"{field} {' or '.join(str(v).lower() if isinstance(v, bool) else str(v) for v in values)}"
        for field, values in query.filters.items()
    )
    return f"{amount} {query.subject}" + (f" ({filters})" if filters else "")
