"""The faults of a drill, one for each row of its table, and the user's choice of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from simoom.drill import fault_steps
from simoom.drill.pace import read_duration
from simoom.drill.setting import Setting, bring_up, settle
from simoom.durations import format_duration
from simoom.errors import BadInput
from simoom.suggestions import did_you_mean
from simoom_faults.step import Step

_LONGEST_SECONDS = 7 * 24 * 3600.0


@dataclass(frozen=True)
class Fault:
    name: str
    words: str
    make_steps: Callable[[Setting, float | None], fault_steps.Steps]
    has_length: bool = True
    of_servers: bool = False
    seconds: float | None = None  # The length that was asked for.

    @property
    def key(self) -> str:
        """As `--fault` takes it."""
        return f"{self.name}={format_duration(self.seconds)}" if self.seconds else self.name

    @property
    def title(self) -> str:
        return f"{self.words} ({format_duration(self.seconds)})" if self.seconds else self.words

    def steps(self, setting: Setting) -> tuple[Step, ...]:
        return (*bring_up(setting), *self.make_steps(setting, self.seconds), settle(setting))


SHORT_GLITCH = Fault("short-glitch", "short glitch", fault_steps.short_glitch)
LONG_PARTITION = Fault("long-partition", "long partition", fault_steps.long_partition)
DEAD_AGENT = Fault("dead-agent", "dead agent", fault_steps.dead_agent)
REBOOT = Fault("reboot", "reboot", fault_steps.reboot)
REBOOT_CUT_OFF = Fault(
    "reboot-while-cut-off", "reboot while cut off", fault_steps.reboot_while_cut_off
)
NODE_LOST = Fault("node-lost", "node lost for good", fault_steps.node_lost, has_length=False)
DAMAGED_STATE = Fault(
    "damaged-state-db", "damaged state DB", fault_steps.damaged_state_db, has_length=False
)
TASK_CRASH = Fault("task-crash", "task crash", fault_steps.task_crash, has_length=False)
DRAIN = Fault("drain", "drain", fault_steps.drain)
ROLLOUT = Fault("rollout-in-partition", "rollout in partition", fault_steps.rollout_in_partition)
SERVER_OUTAGE = Fault("server-outage", "server outage", fault_steps.server_outage, of_servers=True)
LEADER_LOSS = Fault("leader-loss", "leader loss", fault_steps.leader_loss, of_servers=True)

FAULTS = (
    SHORT_GLITCH,
    LONG_PARTITION,
    Fault("agent-restart", "agent restart", fault_steps.agent_restart),
    Fault("agent-kill", "agent kill", fault_steps.agent_kill),
    DEAD_AGENT,
    Fault("frozen-agent", "frozen agent", fault_steps.frozen_agent),
    REBOOT,
    REBOOT_CUT_OFF,
    NODE_LOST,
    DAMAGED_STATE,
    TASK_CRASH,
    DRAIN,
    ROLLOUT,
    Fault("server-restart", "server restart", fault_steps.server_restart, of_servers=True),
    SERVER_OUTAGE,
    LEADER_LOSS,
)


def choose_faults(texts: Iterable[str], setting: str) -> tuple[Fault, ...]:
    """From `NAME` or `NAME=DURATION`, each once and in the order given."""
    return tuple(dict.fromkeys(_chosen(text, setting) for text in texts))


def _chosen(text: str, setting: str) -> Fault:
    written, equals, length = text.partition("=")
    name = "-".join(written.lower().split())
    by_name = {fault.name: fault for fault in FAULTS}
    by_title = {fault.words.lower().replace(" ", "-"): fault for fault in FAULTS}
    if (fault := by_name.get(name) or by_title.get(name)) is None:
        hint = did_you_mean(name, by_name) or f". There are {', '.join(by_name)}"
        raise BadInput(f"{setting}: no fault is called {written!r}{hint}")
    if not equals:
        return fault
    if not fault.has_length:
        raise BadInput(f"{setting} {text}: {fault.name} has no length")
    seconds = read_duration(length, f"{setting} {fault.name}")
    if not 0 < seconds <= _LONGEST_SECONDS:
        longest = format_duration(_LONGEST_SECONDS)
        raise BadInput(f"{setting} {text}: a fault lasts more than 0s, and at most {longest}")
    return replace(fault, seconds=seconds)
