"""`wait`, `expect` and `never`: queries over time."""

from contextlib import ExitStack, suppress
from typing import NamedTuple

from simoom.checks.graces import GRACE
from simoom.durations import format_duration
from simoom.engine import rows
from simoom.engine.margins import TOO_CLOSE, possibly_lasted, surely_lasted, surely_missed
from simoom.engine.stage import ROUNDING_SECONDS, Stage
from simoom.engine.tables import Tally
from simoom.engine.wording import last_seen
from simoom.errors import Inconclusive
from simoom.history.records import Aborted, AnyRecord, Claim, Gap, StepStarted
from simoom.recorder.client import Refused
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
            if step.hold or not outcome.held:
                doubt = await self._doubt(tally, started)
                if doubt or not await self._is_sure(step, tally, started, held=outcome.held):
                    doubt = doubt or TOO_CLOSE
                    raise Inconclusive(f"cannot tell whether there were {wording}: {doubt}")
        if not outcome.held and (gap := self._upset(outcome.at, outcome.at)):
            raise Inconclusive(f"{outcome.message}; but {gap.reason}")
        return outcome

    async def _doubt(self, tally: Tally, started: float) -> str | None:
        flips = tally.flips
        if tally.query.subject != "runs" and self._stage.view.server_is_up:
            await self._stage.server_ready()  # What was missed shows only once the stream resumes.
        if gap := self._gap(tally.query, started):
            return gap.reason
        return "that changed while the event stream was broken" if tally.flips != flips else None

    async def _is_sure(self, step: Watch, tally: Tally, started: float, *, held: bool) -> bool:
        """What happened before the outcome may only be on its way to the record."""
        stage = self._stage
        lag = stage.target.stream_lag + 2 * stage.target.clock_error
        await stage.observe(lambda: False, stage.now() + lag)
        if not held and tally.query.subject != "runs" and stage.view.server_is_up:
            with suppress(ConnectionError, Refused):
                await stage.recorder.sweep()  # The server does not announce what it collects.
        now, spans = await stage.catch_up() + ROUNDING_SECONDS, tally.spans()
        if held:
            return bool(spans) and surely_lasted(spans[0], step.hold, now)
        return surely_missed(spans, started + step.within, step.hold, now)

    async def _follow(self, step: Watch, wording: str, tally: Tally, started: float) -> Outcome:
        deadline, heard_until, view = started + step.within, started, self._stage.view
        while True:
            heard_until += ROUNDING_SECONDS
            span = next(iter(tally.spans()), None)
            if span is None or span.start.at > deadline + ROUNDING_SECONDS:
                due = deadline
                if heard_until >= due:
                    waited = f"waited {format_duration(step.within)} for {wording}"
                    return Outcome(False, deadline, f"{waited}; {last_seen(tally, view)}", [])
            else:
                due = span.start.at + step.hold
                if span.end is not None and span.end.at < due:
                    lasted = f"{span.end.at - span.start.at:.1f}s of {format_duration(step.hold)}"
                    message = f"there were {wording} for only {lasted}; {last_seen(tally, view)}"
                    return Outcome(False, span.end.at, message, [])
                if heard_until >= due:
                    found = view.tables.select(step.query) if tally.holds else None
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
        stage = self._stage
        if self._standing and not stage.aborted:
            await stage.catch_up()
        for claim in self._standing:
            end = stage.complete_until + ROUNDING_SECONDS
            found = self._conclude(claim, end)
            if isinstance(found, Claim) and not found.held and found.at + claim.hold <= end:
                stage.journal.add(found)

    def _conclude(self, claim: _Standing, end: float) -> AnyRecord:
        spans = claim.tally.spans()
        message, upset = f"there were {claim.wording}, which was never to be", None
        for began in (span.start.at for span in spans if surely_lasted(span, claim.hold, end)):
            if not (upset := self._upset(began, began + claim.hold)):
                return Claim(at=began, step=claim.step, held=False, message=message)
        if upset:
            return Aborted(at=end, outcome="inconclusive", message=f"{message}; but {upset.reason}")
        gap = self._gap(claim.tally.query, claim.since)
        if gap or any(possibly_lasted(span, claim.hold, end) for span in spans):
            doubt = gap.reason if gap else TOO_CLOSE
            message = f"cannot tell whether there were ever {claim.wording}: {doubt}"
            return Aborted(at=end, outcome="inconclusive", message=message)
        return Claim(at=end, step=claim.step, held=True, message=f"never {claim.wording}")

    def _gap(self, query: Query, since: float) -> Gap | None:
        gaps = self._stage.view.gaps
        return next((gap for gap in gaps if gap.at >= since and _may_hide(gap, query)), None)

    def _upset(self, start: float, end: float) -> Gap | None:
        """What the host did to the cluster, so that the scheduler may not be to blame for then."""
        first_step = next(r for r in self._stage.journal.records if isinstance(r, StepStarted))
        for gap in self._stage.view.gaps:
            if gap.of in ("clock", "processor") and gap.earliest <= end:
                # A stall among the steps is a fault of its own, whose effects may last.
                lasts = gap.of == "clock" and gap.at > first_step.at
                if lasts or start <= gap.at + GRACE:
                    return gap
        return None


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
