import pytest

from simoom.targets.sim.world import EPOCH
from simoom_faults.clock import ShiftClock
from simoom_faults.network import Heal, Partition
from simoom_faults.power import Reboot
from simoom_system.model.base import nanoseconds
from simoom_system.model.job import MigrateStrategy
from support.agent_rig import NODE, restart, stops_after, task

HOUR = 3600


@pytest.fixture(params=[HOUR, -HOUR], ids=["ahead", "behind"])
def shift(request):
    return ShiftClock(NODE, request.param)


def delay_of_first_restart(rig):
    first, second, *_ = rig.runs()
    return second.started - first.ended


def test_reports_are_dated_by_the_wall_clock(rig, shift):
    rig.inject(shift)
    alloc = rig.place(task(runs_for=3), type="batch", then_sleep=5)
    [run], state = rig.runs(), rig.server.updates[alloc].task_states["main"]
    dates = [date.timestamp() - EPOCH - shift.by for date in (state.started_at, state.finished_at)]
    assert dates == pytest.approx([run.started, run.ended], abs=0.01)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("undone", [False, True])
def test_a_restart_delay_keeps_its_length(rig, shift, restarts, undone):
    if undone:
        rig.inject(shift)
    rig.place(task(runs_for=1, exit_code=1, restart_policy=restart(5, delay=40)), then_sleep=20)
    rig.inject(Heal() if undone else shift)
    if restarts:
        rig.restart_after()
    rig.sleep(40)
    assert 40 <= delay_of_first_restart(rig) <= 50.1


def test_after_a_reboot_a_clock_set_back_costs_one_restart_delay_at_most(rig):
    rig.place(task(runs_for=1, exit_code=1, restart_policy=restart(5, delay=40)), then_sleep=20)
    rig.inject(ShiftClock(NODE, -HOUR))
    rig.inject(Reboot(NODE))
    rig.sleep(60)
    assert 40 <= delay_of_first_restart(rig) <= 20 + 50.5


def test_a_jump_opens_no_new_restart_interval(rig):
    alloc = rig.place(task(runs_for=5, exit_code=1, restart_policy=restart(1)), then_sleep=8)
    rig.inject(ShiftClock(NODE, HOUR))
    rig.sleep(30)
    assert (len(rig.runs()), rig.server.status(alloc)) == (2, "failed")


def test_a_kill_timeout_keeps_its_length(rig, shift):
    rig.server.stop(rig.place(task(ignores_stop=True, kill_timeout=nanoseconds(20))))
    rig.sleep(5)
    rig.inject(shift)
    rig.sleep(20)
    [run] = rig.runs()
    assert run.ended - run.signalled == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("restarts", [False, True])
def test_health_takes_min_healthy_time(rig, shift, restarts):
    migrate = MigrateStrategy(min_healthy_time=nanoseconds(30))
    alloc = rig.place(group={"migrate": migrate})
    rig.inject(shift)
    if restarts:
        rig.restart_after()
    rig.server.change(alloc)  # So that it looks again.
    rig.sleep(27)
    assert rig.server.updates[alloc].healthy is None
    rig.sleep(4)
    assert rig.server.updates[alloc].healthy


def test_stop_on_client_after_keeps_its_length(rig, shift):
    rig.place(group=stops_after(30))
    rig.inject(Partition(NODE))
    cut_at = rig.now()
    rig.inject(shift)
    rig.sleep(60)
    [run] = rig.runs()
    assert 29 <= run.signalled - cut_at <= 30.1


def test_a_jump_is_not_taken_for_silence(rig, shift):
    rig.place(group=stops_after(3))
    for fault in (shift, Heal()):
        rig.inject(fault)
        rig.sleep(10)
    assert (len(rig.runs()), len(rig.alive())) == (1, 1)
