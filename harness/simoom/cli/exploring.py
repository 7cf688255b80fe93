"""What `explore` and `shrink` print: progress on standard error, then the failures."""

from collections.abc import Iterator
from pathlib import Path

from simoom.cli.output import show, show_json, show_run
from simoom.cli.status import Status
from simoom.engine.result import RunResult
from simoom.explore.account import counted, exercised, tally
from simoom.explore.campaign import Campaign, Failure
from simoom.explore.failure import Kind, scenario_of
from simoom.explore.keeping import keep
from simoom.explore.tasks import Task, TrySeed
from simoom.pool import Lost
from simoom.report.text import format_result, replay_command


def show_failure(kept: RunResult, *, shrunk: bool, as_json: bool) -> None:
    scenario = scenario_of(kept)
    if as_json:
        extras = {"file": str(scenario.path), "steps": len(scenario.steps), "shrunk": shrunk}
        show_json(kept.as_json() | extras)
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
    def __init__(self, out: Path, *, as_json: bool) -> None:
        self.status = Status()
        self._out = out
        self._as_json = as_json
        self._kept: dict[Kind, RunResult] = {}

    def found(self, failure: Failure) -> None:
        best = failure.best
        message = best.judgement.violations[0].finding.message
        self.status.say(f"seed {best.history.header.seed}: {failure.kind.check}: {message}")

    def shrunk(self, failure: Failure) -> None:
        outcome = "shrank to" if failure.shrunk else "ran out of time at"
        line = f"{failure.kind.check} {outcome} {counted(failure.steps, 'step')}"
        if failure.is_final:  # A long exploration should not sit on it.
            line += f": {scenario_of(self._keep(failure)).path}"
        self.status.say(f"seed {failure.best.history.header.seed}: {line}")

    def lost(self, task: Task, lost: Lost) -> None:
        if not isinstance(task, TrySeed):
            self.status.say(f"the shrinking of {task.kind.check} was lost: {lost.reason}")
        else:
            again = "" if task.is_retry else "; trying it again"
            self.status.say(f"seed {task.seed} was lost: {lost.reason}{again}")

    def advanced(self, campaign: Campaign) -> None:
        self.status.update(tally(campaign))

    def sum_up(self, campaign: Campaign) -> None:
        self.status.erase()
        for failure in campaign.failures.values():
            kept = self._keep(failure)
            show_failure(kept, shrunk=failure.shrunk, as_json=self._as_json)
        say = self.status.say if self._as_json else show
        for line in self._account(campaign):
            say(line)
        if self._as_json:
            show_json(
                {
                    "histories": campaign.histories,
                    "inconclusive": campaign.inconclusive,
                    "cluster_seconds": round(campaign.cluster_seconds, 3),
                    "wall_seconds": round(campaign.wall_seconds, 4),
                    "failures": len(campaign.failures),
                }
            )

    def _account(self, campaign: Campaign) -> Iterator[str]:
        yield from exercised(campaign)
        for alike in campaign.no_verdicts.values():
            seeds = ", ".join(map(str, alike.seeds)) + ", ..." * (alike.count > len(alike.seeds))
            yield f"No verdict for {counted(alike.count, 'seed')} ({seeds})"
            yield f"  {alike.reason}"
            if alike.example is not None and scenario_of(alike.example).steps:
                kept = keep(alike.example, "explore-no-verdict", self._out)
                yield f"  Replay: {replay_command(kept)}"
        for failure in campaign.failures.values():
            path = scenario_of(self._keep(failure)).path
            yield f"{failure.kind.check} failed in {counted(failure.seeds, 'seed')}: {path}"
        begun = campaign.seeds_begun
        if unfinished := len(begun) - campaign.histories:
            yield f"Begun but not finished: {counted(unfinished, 'seed')}"
        yield f"Seeds {begun.start}:{begun.stop} gave {tally(campaign)}"

    def _keep(self, failure: Failure) -> RunResult:
        if failure.kind not in self._kept:
            name = f"explore-{failure.kind.check}"
            self._kept[failure.kind] = keep(failure.best, name, self._out)
        return self._kept[failure.kind]
