"""The steps of each fault.

`seconds` is the length that the user asked for, counted from the fault. With None, a fault lasts
until the job's policies have played out.
"""

from collections.abc import Iterator

from simoom.drill.setting import Setting
from simoom.drill.subject import main_task
from simoom.history.records import SERVER, ClusterShape
from simoom.scenario.steps import Cordon, Drain, Query, RemoveClient, Sleep, Submit, Wait
from simoom_faults.agent import KillAgent, Pause, Resume, StartAgent, StopAgent
from simoom_faults.disk import CorruptState
from simoom_faults.network import Heal, Partition
from simoom_faults.power import PowerOff, PowerOn, Reboot
from simoom_faults.step import Step
from simoom_faults.tasks import KillTask

_SUPERVISOR_DELAY_SECONDS = 2.0  # Until the likes of systemd start an agent again.
_NEW_RELEASE = {"DRILL_RELEASE": "hidden-1"}  # A mask, so that the saved scenario reads back.

Steps = Iterator[Step]


def short_glitch(setting: Setting, seconds: float | None) -> Steps:
    yield from map(Partition, setting.nodes)
    yield from _away(setting, seconds, once_missed=setting.timing.short_outage)
    yield Heal()


def long_partition(setting: Setting, seconds: float | None) -> Steps:
    yield from _cut_off(setting)
    yield from _away(setting, seconds, once_missed=setting.timing.long_outage)
    yield Heal()


def agent_restart(setting: Setting, seconds: float | None) -> Steps:
    yield from map(StopAgent, setting.nodes)
    yield from [Sleep(seconds)] if seconds else ()
    yield from map(StartAgent, setting.nodes)
    yield _long_enough_to_be_missed(setting)


def agent_kill(setting: Setting, seconds: float | None) -> Steps:
    yield from map(KillAgent, setting.nodes)
    yield Sleep(seconds or _SUPERVISOR_DELAY_SECONDS)
    yield from map(StartAgent, setting.nodes)
    yield _long_enough_to_be_missed(setting)


def dead_agent(setting: Setting, seconds: float | None) -> Steps:
    yield from map(KillAgent, setting.nodes)
    yield Sleep(seconds or setting.timing.unattended)
    yield from map(StartAgent, setting.nodes)


def frozen_agent(setting: Setting, seconds: float | None) -> Steps:
    yield from map(Pause, setting.nodes)
    yield Sleep(seconds or setting.timing.unattended)
    yield from map(Resume, setting.nodes)


def reboot(setting: Setting, seconds: float | None) -> Steps:
    yield from map(PowerOff, setting.nodes)
    yield from _away(setting, seconds, once_missed=setting.timing.short_outage)
    yield from map(PowerOn, setting.nodes)


def reboot_while_cut_off(setting: Setting, seconds: float | None) -> Steps:
    yield from _cut_off(setting)
    yield from map(Reboot, setting.nodes)
    yield Sleep(seconds or setting.timing.unattended)
    yield Heal()


def node_lost(setting: Setting, _: float | None) -> Steps:
    yield from map(RemoveClient, setting.nodes)
    yield from _away(setting, None, once_missed=setting.timing.replaced_within)


def damaged_state_db(setting: Setting, _: float | None) -> Steps:
    yield from map(StopAgent, setting.nodes)
    yield from (CorruptState(node, "garbage") for node in setting.nodes)
    yield from map(StartAgent, setting.nodes)
    # An agent that refuses to start leaves its node away for good.
    yield Sleep(setting.pace.noticed_within + setting.timing.replaced_within)


def task_crash(setting: Setting, _: float | None) -> Steps:
    for label, victim in setting.victims.items():
        yield KillTask(label, main_task(victim.group).name)
    yield Sleep(setting.timing.restarted_within)


def drain(setting: Setting, seconds: float | None) -> Steps:
    deadline = seconds or setting.timing.drain_deadline
    if len(setting.nodes) > 1:  # Or the first drain could move work to the next one's node.
        yield from map(Cordon, setting.nodes)
    yield from (Drain(node, deadline=deadline) for node in setting.nodes)
    none_draining = Query("nodes", {"draining": (True,)}, at_least=0, at_most=0)
    yield Wait(none_draining, within=deadline + setting.timing.longest_wait)


def rollout_in_partition(setting: Setting, seconds: float | None) -> Steps:
    timing = setting.timing
    before = min(seconds / 2, setting.pace.noticed_within) if seconds else 0.0
    yield from _cut_off(setting)
    yield from [Sleep(before)] if seconds else _missed(setting)
    yield Submit(setting.subject.label, env=_NEW_RELEASE, wait=False)
    one_round = timing.short_outage + 2 * timing.healthy + timing.stopping
    yield Sleep(seconds - before if seconds else one_round)
    yield Heal()


def server_restart(setting: Setting, seconds: float | None) -> Steps:
    server = SERVER if setting.servers == 1 else "leading.node"
    yield from [_find_leader()] if setting.servers > 1 else ()
    yield StopAgent(server)
    yield from [Sleep(seconds)] if seconds else ()
    yield StartAgent(server)
    yield _long_enough_to_be_missed(setting)


def server_outage(setting: Setting, seconds: float | None) -> Steps:
    servers = ClusterShape(servers=setting.servers).server_names
    yield from map(KillAgent, servers)
    stopped_by = setting.pace.noticed_within + setting.timing.client_stop_wait
    yield Sleep(seconds or max(setting.pace.long_outage, stopped_by))
    yield from map(StartAgent, servers)
    yield _long_enough_to_be_missed(setting)


def leader_loss(setting: Setting, seconds: float | None) -> Steps:
    yield _find_leader()
    yield PowerOff("leading.node")
    yield Sleep(seconds or 2 * setting.pace.noticed_within)
    yield PowerOn("leading.node")


def _find_leader() -> Step:
    return Wait(Query("nodes", {"leader": (True,)}), label="leading")


def _cut_off(setting: Setting) -> Steps:
    return (Partition(node, mode="drop") for node in setting.nodes)


def _missed(setting: Setting) -> Steps:
    within = max(Wait.within, 2 * setting.pace.noticed_within)
    for node in setting.nodes:
        away = Query("nodes", {"node": (node,), "status": ("down", "disconnected")})
        yield Wait(away, within=within)


def _away(setting: Setting, seconds: float | None, *, once_missed: float) -> Steps:
    yield from () if seconds else _missed(setting)
    yield Sleep(seconds or once_missed)


def _long_enough_to_be_missed(setting: Setting) -> Step:
    return Sleep(setting.pace.noticed_within)
