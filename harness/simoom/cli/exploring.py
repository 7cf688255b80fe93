"""What `explore` and `shrink` print: progress on standard error, then the failures."""

from collections.abc import Iterator
from pathlib import Path

from simoom.cli.output import show, show_json, show_run
from simoom.cli.status import Status
from simoom.durations import format_duration
from simoom.engine.result import RunResult
from simoom.explore.campaign import Campaign, Settings
from simoom.explore.failure import Symptom, scenario_of
from simoom.explore.findings import Failure
from simoom.explore.keeping import keep
from simoom.explore.summary import bugs_seen, counted, tally, totals, what_was_exercised
from simoom.explore.tasks import Rehearse, Shrink, Task, Tried
from simoom.pool import Lost
from simoom.report.text import format_result, replay_command


def show_failure(kept: RunResult, *, shrunk: bool, as_json: bool, bug: str | None = None) -> None:
    scenario = scenario_of(kept)
    if as_json:
        extras = {"file": str(scenario.path), "steps": len(scenario.steps), "shrunk": shrunk}
        show_json(kept.as_json() | extras | ({"bug": bug} if bug else {}))
        return
    how = "Shrunk to" if shrunk else "Not fully shrunk (`simoom shrink` goes on from here):"
    show_run(f"{format_result(kept)}\n{how} {counted(len(scenario.steps), 'step')}", "violation")
    assert scenario.path is not None
    show()
    for line in scenario.path.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            show(f"    {line}")
    show()


class Reporter:
    def __init__(self, out: Path, settings: Settings, *, as_json: bool) -> None:
        self.status = Status()
        self._out = out
        self._settings = settings
        self._as_json = as_json
        self._kept: dict[Symptom, RunResult] = {}

    def ran(self, seed: int, tried: Tried, seconds: float) -> None:
        """A run on containers cannot be had again, so each that did not pass is kept."""
        if not self._settings.real_time:
            return
        line = f"seed {seed} ended after {format_duration(round(seconds))}: {tried.verdict}"
        if bugs := [*tried.known, *(f"new {each.kind.check}" for each in tried.failures)]:
            line += f" ({', '.join(bugs)})"
        if tried.result is not None:
            line += f": {scenario_of(keep(tried.result, 'explored', self._out)).path}"
        self.status.say(line)

    def found(self, failure: Failure) -> None:
        _, violation = failure.unshrunk[0]
        self._say_of(failure, f"{failure.check}: {violation.finding.message}")
        if not self._settings.shrink:
            self._keep(failure)

    def shrunk(self, failure: Failure) -> None:
        outcome = "shrank to" if failure.shrunk else "was left at"
        line = f"{failure.check} {outcome} {counted(failure.steps, 'step')}"
        if failure.is_final:  # A long exploration should not sit on it.
            line += f": {scenario_of(self._keep(failure)).path}"
        self._say_of(failure, line)

    def lost(self, task: Task, lost: Lost) -> None:
        if isinstance(task, Shrink):
            self.status.say(f"a part of the shrinking of {task.task.check} was lost: {lost.reason}")
        elif isinstance(task, Rehearse):
            self.status.say(f"a rehearsal on sim was lost: {lost.reason}")
        else:
            again = "" if task.is_retry else "; trying it again"
            self.status.say(f"seed {task.seed} was lost: {lost.reason}{again}")

    def advanced(self, campaign: Campaign) -> None:
        self.status.update(tally(campaign))

    def sum_up(self, campaign: Campaign) -> None:
        self.status.erase()
        for failure in campaign.findings.failures.values():
            kept = self._keep(failure)
            show_failure(kept, shrunk=failure.shrunk, as_json=self._as_json, bug=failure.name)
        say = self.status.say if self._as_json else show
        for line in self._summary(campaign):
            say(line)
        if self._as_json:
            show_json(totals(campaign))

    def _summary(self, campaign: Campaign) -> Iterator[str]:
        findings = campaign.findings
        yield from what_was_exercised(campaign)
        for alike in findings.no_verdicts.values():
            seeds = ", ".join(map(str, alike.seeds)) + ", ..." * (alike.count > len(alike.seeds))
            yield f"No verdict for {counted(alike.count, 'seed')} ({seeds})"
            yield f"  {alike.reason}"
            if alike.example is not None and scenario_of(alike.example).steps:
                kept = keep(alike.example, "explore-no-verdict", self._out)
                yield f"  Replay: {replay_command(kept)}"
        files = {key: scenario_of(self._keep(each)).path for key, each in findings.failures.items()}
        yield from bugs_seen(findings, files)
        begun = campaign.seeds_begun
        if unfinished := len(begun) - findings.histories:
            yield f"Begun but not finished: {counted(unfinished, 'seed')}"
        yield f"Seeds {begun.start}:{begun.stop} gave {tally(campaign)}"

    def _say_of(self, failure: Failure, line: str) -> None:
        self.status.say(f"seed {failure.best.history.header.seed}: {line}")

    def _keep(self, failure: Failure) -> RunResult:
        if failure.symptom not in self._kept:
            self._kept[failure.symptom] = keep(failure.best, f"explore-{failure.check}", self._out)
        return self._kept[failure.symptom]
