"""Each fault against simulated machines."""

import asyncio

import pytest

from simoom.history.records import AgentChanged, ClockShifted, LinkChanged, PowerChanged, RunEnded
from simoom.targets.capabilities import NOMAD, SIM
from simoom_faults.agent import KillAgent, Pause, RestartAgent, Resume, StartAgent, StopAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import CorruptState, FillDisk, SaveState, Wipe
from simoom_faults.fault import FaultDidNotLand
from simoom_faults.machine import LinkFaults
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn, Reboot
from simoom_faults.registry import FAULTS
from simoom_faults.tasks import KillExecutor, KillTask
from support.sim import Sim, idle, stand_in

NODE = "client-1"


async def agent(host, config):
    """Notes each of its lives in its DB, and runs alloc a1's two tasks on the first client."""
    host.log(f"defects: {sorted(map(str, config.defects))}")
    database = host.disk.open_database("client/state.db")
    database.execute("CREATE TABLE IF NOT EXISTS task_records (at)")
    database.execute("INSERT INTO task_records VALUES (?)", [host.now()])
    database.commit()
    host.disk.make_directory("alloc/a1")
    if config.name == NODE and not host.processes.tasks():
        for task in ("main", "sidecar"):
            env = {"NOMAD_ALLOC_ID": "a1", "NOMAD_TASK_NAME": task}
            await host.processes.launch(stand_in(), env, f"alloc/a1/{task}")
    await idle(host, config)


@pytest.fixture
def sim():
    with Sim(agent=agent, clients=2) as sim:
        sim.sleep(1)
        sim.records.clear()
        yield sim


def agent_states(sim):
    return [change.state for change in sim.recorded(AgentChanged)]


def live_tasks(sim):
    return [process.task for process in sim.run(sim.machine(NODE).task_processes())]


def state(sim):
    return sim.run(sim.machine(NODE).read_state())


def test_each_fault_is_named_after_its_keyword_and_has_a_summary():
    for fault in FAULTS:
        assert fault.__name__ == fault.keyword.title().replace("_", "")
        assert fault.__doc__.endswith(".") and "\n" not in fault.__doc__


@pytest.mark.parametrize(
    "fault",
    [
        Partition(NODE),
        Partition("server-1", mode="refuse", direction="in"),
        Latency(NODE, delay=1),
        Throttle(NODE, rate=5),
        Pause(NODE),
        KillAgent(NODE),
        StopAgent("server-1"),
        PowerOff(NODE),
        FillDisk(NODE),
    ],
    ids=repr,
)
def test_a_standing_fault_lands_once_and_its_undo_ends_it_once(sim, fault):
    landed = [sim.inject(step) for step in (fault, fault, fault.undo(), fault.undo(), fault)]
    assert landed == [True, False, True, False, True]


@pytest.mark.parametrize(
    ("before", "fault", "message"),
    [
        (PowerOff(NODE), StartAgent(NODE), "is off"),
        (PowerOff(NODE), RestartAgent(NODE), "is off"),
        (PowerOff(NODE), Pause(NODE), "is off"),
        (PowerOff(NODE), ResetConnections(NODE), "is off"),
        (PowerOff(NODE), KillAgent(NODE, at="after-task-exit"), "is off"),
        (PowerOff(NODE), KillTask("a1"), "no live process"),
        (KillAgent(NODE), Pause(NODE), "is down"),
        (KillAgent(NODE), Resume(NODE), "is down"),
        (KillAgent(NODE), CorruptState(NODE, "rollback"), "earlier save_state"),
        (Pause(NODE), StartAgent(NODE), "is paused"),
        (Pause(NODE), CorruptState(NODE, "delete"), "must come first"),
        (Heal(), Wipe(NODE, "data-dir"), "must come first"),
        (Heal(), StartAgent(NODE, defects=()), "before an upgrade"),
        (Heal(), StartAgent(NODE, set={"pool": "gpu"}), "must come before `set`"),
        (KillAgent("server-1"), StartAgent("server-1", set={"pool": "gpu"}), "is a server"),
        (ShiftClock(NODE, -1e9), ShiftClock(NODE, -1e9), "more than 50 years"),
        (Heal(), KillExecutor("a1", task="mian"), "only main, sidecar"),
        (Heal(), KillAgent("server-1", at="after-task-start"), "runs no tasks"),
        (Heal(), SaveState("server-1"), "is the only server"),
        (Heal(), Partition("client-9"), "no machine called client-9"),
    ],
)
def test_an_unmet_precondition_says_what_is_wrong(sim, before, fault, message):
    sim.inject(before)
    with pytest.raises(FaultDidNotLand, match=message):
        sim.inject(fault)


@pytest.mark.parametrize(
    ("ignored", "fault"),
    [
        ("signal_agent", KillAgent(NODE)),
        ("signal_agent", StopAgent(NODE)),
        ("signal_agent", Pause(NODE)),
        ("power_off", Reboot(NODE)),
        ("kill", KillTask("a1")),
        ("write_state", CorruptState("client-2", "flip-bit")),
        ("wipe", Wipe("client-2", "alloc-dirs")),
    ],
)
def test_a_fault_that_the_machine_ignores_did_not_land(sim, monkeypatch, ignored, fault):
    sim.inject(KillAgent("client-2"))
    for machine in sim.target.machines.values():
        monkeypatch.setattr(machine, ignored, lambda *_: asyncio.sleep(0))
    with pytest.raises(FaultDidNotLand):
        sim.inject(fault)


def test_a_cut_that_the_link_does_not_show_did_not_land(sim, monkeypatch):
    monkeypatch.setattr(sim.machine(NODE).links[0], "shows", lambda _: asyncio.sleep(0, False))
    with pytest.raises(FaultDidNotLand, match="link of client-1"):
        sim.inject(Partition(NODE))


@pytest.mark.parametrize(
    ("shows", "fault"),
    [("shows_clock_offset", ShiftClock(NODE, 5)), ("shows_disk", FillDisk(NODE))],
)
def test_a_clock_or_disk_that_does_not_show_did_not_land(sim, monkeypatch, shows, fault):
    monkeypatch.setattr(sim.machine(NODE), shows, lambda: asyncio.sleep(0, False))
    with pytest.raises(FaultDidNotLand, match="agent of client-1"):
        sim.inject(fault)


def test_shifts_add_up_and_those_that_cancel_out_leave_nothing_to_heal(sim):
    for by in (0.1, 0.2, -0.3):
        sim.inject(ShiftClock(NODE, by))
    assert [shift.offset for shift in sim.recorded(ClockShifted)] == [0.1, 0.3, 0]
    assert not sim.inject(Heal())


@pytest.mark.parametrize(
    ("heal", "still_shifted"),
    [
        (Heal(), set()),
        (Heal(NODE), {"server-1"}),
        (Heal("server-1"), {NODE}),
        (Heal(NODE, from_=("server-1",)), {"server-1", NODE}),
    ],
)
def test_a_heal_puts_back_the_clocks_that_it_names_and_frees_no_disk(sim, heal, still_shifted):
    for fault in (ShiftClock(NODE, -60), ShiftClock("server-1", 60), FillDisk(NODE)):
        sim.inject(fault)
    assert sim.inject(heal) == (len(still_shifted) < 2)
    machines = sim.target.machines
    assert {name for name in machines if machines[name].clock_offset} == still_shifted
    assert machines[NODE].disk_is_full


def test_keys_that_a_start_sets_stay_for_later_starts():
    async def placed(host, config):
        host.log(f"in {config.datacenter}")
        await idle(host, config)

    with Sim(agent=placed) as sim:
        for fault in (KillAgent(NODE), StartAgent(NODE, set={"datacenter": "east"}), Reboot(NODE)):
            sim.inject(fault)
            sim.sleep(1)
        assert sim.log(NODE).count("in east") == 2


def test_a_release_is_given_only_once():
    with pytest.raises(ValueError, match="given twice"):
        StartAgent(NODE, release="1.9.7", set={"release": "1.11.3"})


def test_network_faults_combine_and_outlast_a_reboot(sim):
    sim.inject(Latency(NODE, delay=2, jitter=1))
    sim.inject(Partition(NODE, direction="out"))
    sim.inject(Throttle(NODE, rate=5))
    sim.inject(Partition(NODE, direction="in"))
    sim.inject(Reboot(NODE))
    assert sim.machine(NODE).links[0].faults == LinkFaults("stall", "both", 2, 1, 5)


def test_a_fault_on_the_server_is_on_every_link_and_each_can_be_healed_alone(sim):
    sim.inject(Partition("server-1"))
    sim.inject(Heal("client-2"))
    changes = [(change.node, change.cut) for change in sim.recorded(LinkChanged)]
    assert changes == [("client-1", "stall"), ("client-2", "stall"), ("client-2", None)]


@pytest.mark.parametrize(
    ("fault", "states"),
    [
        (KillAgent(NODE), ["paused", "down"]),
        (StopAgent(NODE), ["paused", "up", "down"]),
        (RestartAgent(NODE), ["paused", "up", "down", "up"]),
    ],
)
def test_a_paused_agent_can_be_ended_and_its_tasks_live_on(sim, fault, states):
    sim.inject(Pause(NODE))
    assert sim.inject(fault)
    assert agent_states(sim) == states
    assert (live_tasks(sim), sim.crashes()) == (["main", "sidecar"], [])


def test_an_upgrade_stays_for_later_starts(sim):
    sim.inject(StopAgent(NODE))
    sim.inject(StartAgent(NODE, defects=("pull-terminal-allocs",)))
    sim.sleep(1)
    sim.inject(Reboot(NODE))
    sim.sleep(1)
    assert sim.log(NODE).count("defects: ['pull-terminal-allocs']") == 2


def test_a_start_has_landed_even_if_the_agent_then_exits(sim):
    sim.inject(KillAgent(NODE))
    sim.inject(CorruptState(NODE, "garbage"))
    assert sim.inject(StartAgent(NODE))
    sim.sleep(1)
    assert sim.crashes() == ["exit status 1: DatabaseError: file is not a database"]


def test_an_armed_kill_fires_at_its_point_after_the_skipped_ones():
    async def writer(host, config):
        for number in range(10):
            await asyncio.sleep(1)
            host.crash_point("after-task-start")
            host.disk.write("before", b"%d" % number)
            host.crash_point("after-state-write")
            host.disk.write("after", b"%d" % number)

    with Sim(agent=writer) as sim:
        sim.inject(KillAgent(NODE, at="after-state-write", skip=2))
        assert sim.now() == 0
        sim.sleep(20)
        machine = sim.machine(NODE)
        assert (machine.disk.read("before"), machine.disk.read("after")) == (b"2", b"1")
        assert (sim.run(machine.agent_state()), sim.crashes()) == ("down", [])
        assert not sim.run(machine.disarm_crash())


def test_skip_means_nothing_without_a_point():
    with pytest.raises(ValueError, match="needs `at`"):
        KillAgent(NODE, skip=1)


def test_a_reboot_ends_every_run_and_stays_down_as_long_as_asked(sim):
    sim.inject(Reboot(NODE, down_for=30))
    assert [(each.at, each.on) for each in sim.recorded(PowerChanged)] == [(1, False), (31, True)]
    assert [ended.cause for ended in sim.recorded(RunEnded)] == ["power", "power"]
    assert not sim.inject(PowerOn(NODE))


def test_killing_executors_leaves_the_tasks_which_can_be_killed_by_name(sim):
    assert [sim.inject(KillExecutor("a1")) for _ in range(2)] == [True, False]
    assert live_tasks(sim) == ["main", "sidecar"]
    sim.inject(KillTask("a1", task="sidecar"))
    assert live_tasks(sim) == ["main"]
    sim.inject(KillTask("a1"))
    assert live_tasks(sim) == []


@pytest.mark.parametrize(
    "how", ["truncate", "zero-page", "flip-bit", "garbage", "delete", "drop-task-state"]
)
def test_corruption_changes_the_file_even_on_a_machine_that_is_off(sim, how):
    sim.inject(PowerOff(NODE))
    before = state(sim)
    assert sim.inject(CorruptState(NODE, how))
    assert state(sim) != before


def test_a_rollback_restores_what_was_saved_while_the_agent_ran(sim):
    sim.inject(SaveState(NODE))
    saved = state(sim)
    sim.inject(RestartAgent(NODE))
    sim.sleep(1)
    sim.inject(StopAgent(NODE))
    assert [sim.inject(CorruptState(NODE, "rollback")) for _ in range(2)] == [True, False]
    assert state(sim) == saved


def test_wiping_alloc_dirs_spares_the_db_and_wiping_the_data_dir_does_not(sim):
    sim.inject(StopAgent(NODE))
    assert [sim.inject(Wipe(NODE, "alloc-dirs")) for _ in range(2)] == [True, False]
    assert state(sim) is not None
    sim.inject(Wipe(NODE, "data-dir"))
    assert not sim.inject(CorruptState(NODE, "delete"))
    with pytest.raises(FaultDidNotLand, match="no state DB"):
        sim.inject(CorruptState(NODE, "truncate"))


@pytest.mark.parametrize(
    ("fault", "on_reference", "on_nomad"),
    [
        (KillAgent(NODE), True, True),
        (KillAgent(NODE, at="after-task-exit"), True, False),
        (StartAgent(NODE, defects=()), True, False),
        (StartAgent(NODE, release="1.9.7"), False, True),
        (StartAgent(NODE, set={"release": "1.9.7"}), False, True),
        (StartAgent(NODE, set={"drivers": ["docker"]}), True, False),
        (StartAgent(NODE, set={"pool": "gpu"}), True, True),
        (CorruptState(NODE, "flip-bit"), True, True),
        (CorruptState(NODE, "drop-task-state"), True, False),
    ],
)
def test_some_options_suit_only_one_scheduler(fault, on_reference, on_nomad):
    assert SIM.has(fault.needs) == on_reference
    assert NOMAD.has(fault.needs) == on_nomad


@pytest.mark.parametrize("fault", [StopAgent, RestartAgent])
def test_a_slow_shutdown_has_as_long_as_within_says(sim, monkeypatch, fault):
    signal_now = sim.machine(NODE).signal_agent
    signals = []

    async def signal_late(signal):
        await asyncio.sleep(40)
        await signal_now(signal)

    async def signal_agent(signal):
        signals.append(asyncio.create_task(signal_late(signal)))

    monkeypatch.setattr(sim.machine(NODE), "signal_agent", signal_agent)
    assert sim.inject(fault(NODE, within=45))
    sim.inject(StartAgent(NODE))

    with pytest.raises(FaultDidNotLand, match=r"within 30s of SIGTERM; .* a longer `within`"):
        sim.inject(fault(NODE))
