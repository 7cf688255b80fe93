"""A known bug does not turn a run without a verdict into a pass."""

from unittest.mock import Mock

import pytest

from simoom.checks.findings import Undecided
from simoom.checks.judge import judge
from simoom.engine.result import RunResult
from simoom.explore import tasks
from simoom.explore.reach import reach_of
from simoom.scenario.model import Scenario
from support.campaigns import explore
from support.histories import Tale


def crashes(history):
    raise KeyError("web")


def cannot_tell(history):
    yield Undecided("too little was recorded")


@pytest.mark.parametrize(
    ("checks", "reason"),
    [
        ({}, None),
        ({"own": crashes}, "error: the check own failed"),
        ({"own": cannot_tell}, "inconclusive: own: too little was recorded"),
    ],
)
def test_a_run_with_only_a_known_bug_has_the_verdict_of_the_rest(monkeypatch, checks, reason):
    tale = Tale(target="nomad:1.11.3", nomad_version="1.11.3")
    tale.job()
    orphan = tale.launch("client-1")
    tale.at(10).fault("kill_executor", alloc=orphan)
    tale.at(12).start(orphan)
    history = tale.history(until=60)
    result = RunResult(
        history=history,
        judgement=judge(history, checks),
        wall_seconds=0,
        scenario=Scenario(name="", steps=()),
    )
    monkeypatch.setattr(tasks, "run_seed", lambda *_: result)
    exploration = tasks.Exploration(target="sim", reach=reach_of("sim", None))

    findings = explore(lambda task: exploration.work(task, Mock()), range(1)).findings

    assert (list(findings.known), findings.failures) == (["killed-executor-leaves-no-orphan"], {})
    assert findings.inconclusive == bool(reason)
    assert all(each.reason.startswith(reason) for each in findings.no_verdicts.values())
