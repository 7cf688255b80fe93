"""Every fault that a scenario can name."""

from simoom_faults.agent import KillAgent, Pause, RestartAgent, Resume, StartAgent, StopAgent
from simoom_faults.disk import CorruptState, SaveState, Wipe
from simoom_faults.fault import Fault
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn, Reboot
from simoom_faults.tasks import KillExecutor, KillTask

FAULTS: tuple[type[Fault], ...] = (
    Partition,
    Latency,
    Throttle,
    ResetConnections,
    Heal,
    KillAgent,
    StopAgent,
    StartAgent,
    RestartAgent,
    Pause,
    Resume,
    KillTask,
    KillExecutor,
    PowerOff,
    PowerOn,
    Reboot,
    SaveState,
    CorruptState,
    Wipe,
)
