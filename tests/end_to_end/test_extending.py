"""The recipes of docs/extending.md work as they are printed, and so does what it says of faults."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import ClassVar, Protocol, runtime_checkable

import pytest

from simoom.checks.findings import Violated
from simoom.history.records import AgentChanged, FaultLanded
from simoom.scenario.registry import STEPS
from simoom_faults.fault import Fault, able_to, machine_named
from simoom_faults.step import Alloc, Node
from support.histories import rules
from support.scenarios import play
from unit.checks.twins import registry

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"
FAULT, STEP, CHECK, TWINS = re.findall(r"^```python\n(.*?)^```$", PAGE.read_text(), re.M | re.S)


@pytest.fixture
def load(monkeypatch):
    def load(source):
        module = ModuleType("recipe")
        monkeypatch.setitem(sys.modules, "recipe", module)
        exec(source, vars(module))
        return module

    return load


@pytest.fixture
def register(monkeypatch):
    return lambda step: monkeypatch.setitem(STEPS, step.keyword, step)


def test_the_fault(tmp_path, load, register):
    register(load(FAULT).Stall)

    result = play(tmp_path, "- submit: web\n- stall: {node: client-1, duration: 2s}")

    *_, paused, resumed = result.history.of(AgentChanged)
    assert result.judgement.verdict == "pass"
    assert (paused.node, paused.state, resumed.state) == ("client-1", "paused", "up")
    assert resumed.at - paused.at == pytest.approx(2)


def test_the_operator_step(tmp_path, load, register):
    register(load(STEP).RestartAllTasks)
    steps = """\
        - submit: web
        - wait: {runs: {job: web}, as: first}
        - restart_all_tasks: first
        - expect: {runs: {alloc: first}, count: 2}
    """

    judgement = play(tmp_path, steps).judgement

    assert judgement.verdict == "pass"
    assert "skipped after PUT /v1/client/allocation/" in judgement.set_aside[-1]


def test_the_check_and_its_twins(load, monkeypatch):
    check = load(CHECK)
    monkeypatch.setattr(rules, "STARTS_AFTER_PLACEMENT", check.STARTS_AFTER_PLACEMENT, False)
    monkeypatch.setattr(registry, "_CASES", cases := [])
    load(TWINS)

    broken = [bool(case.tell().findings(check.placed_first, Violated)) for case in cases]

    assert broken == [case.is_wrong for case in cases] == [False, True]


@dataclass(frozen=True)
class Mend(Fault):
    keyword: ClassVar[str] = "mend"
    node: Node

    async def inject(self, fleet):
        return True


@dataclass(frozen=True)
class Spoil(Mend):
    keyword: ClassVar[str] = "spoil"

    def undo(self):
        return Mend(self.node)


def test_the_end_of_a_run_undoes_a_new_fault_that_still_stands(tmp_path, register):
    register(Spoil)
    register(Mend)

    history = play(tmp_path, "- spoil: client-1\n- spoil: client-2\n- mend: client-1").history

    closing = [step.started.text for step in history.steps if step.started.closing]
    assert closing == ["mend: client-2", "settle"]


@dataclass(frozen=True)
class Thaw(Fault):
    keyword: ClassVar[str] = "thaw"
    alloc: Alloc

    async def inject(self, fleet):
        return True


@dataclass(frozen=True)
class Freeze(Thaw):
    keyword: ClassVar[str] = "freeze"

    def undo(self):
        return Thaw(self.alloc)


def test_the_end_of_a_run_undoes_a_fault_on_an_alloc(tmp_path, register):
    register(Freeze)
    register(Thaw)

    result = play(tmp_path, "- submit: web\n- wait: {runs: {job: web}, as: first}\n- freeze: first")

    [alloc] = result.history.allocs
    assert result.judgement.verdict == "pass"
    assert [(each.keyword, each.options) for each in result.history.of(FaultLanded)] == [
        ("freeze", {"alloc": alloc}),
        ("thaw", {"alloc": alloc}),
    ]


@runtime_checkable
class Meltable(Protocol):
    async def melt(self): ...


@dataclass(frozen=True)
class Melt(Mend):
    keyword: ClassVar[str] = "melt"

    async def inject(self, fleet):
        await able_to(machine_named(fleet, self.node), Meltable).melt()
        return True


def test_a_fault_that_a_kind_of_machine_cannot_take_is_no_pass(tmp_path, register):
    register(Melt)

    result = play(tmp_path, "- submit: web\n- melt: client-1")

    assert result.judgement.verdict == "inconclusive"
    assert "SimMachine, which is no Meltable" in result.judgement.reason
    assert not result.history.of(FaultLanded)
