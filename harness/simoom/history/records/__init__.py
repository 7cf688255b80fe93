"""The lines of a history.

Times are seconds on the cluster's clock. A record's event happened in `[at - slack, at]`, and a
verdict must hold for every order that this allows. Two orders are exact whatever the slack: that
of one machine's run records, and that of the server's changes, which carry its `index`.
"""

from simoom.history.records.base import SERVER, Record
from simoom.history.records.header import FORMAT, AgentSettings, Header, Known
from simoom.history.records.leadership import LeaderChanged, LeadershipRecord, ServerHolds
from simoom.history.records.machines import (
    AgentChanged,
    AgentHolds,
    AgentState,
    Channel,
    ClockShifted,
    DiskChanged,
    LinkChanged,
    MachineRecord,
    PowerChanged,
    RunEnded,
    RunSignalled,
    RunStarted,
)
from simoom.history.records.server import (
    AllocChanged,
    AllocStatus,
    DeploymentChanged,
    DeploymentGroup,
    DesiredStatus,
    EvalChanged,
    EvalStatus,
    Forgot,
    JobChanged,
    JobStatus,
    NodeChanged,
    NodeOffer,
    NodeStatus,
    ObjectKind,
    Removed,
    Restored,
    ServerChange,
    ServiceChanged,
    TaskEvent,
    TaskReport,
    WallClock,
)
from simoom.history.records.shape import ClientShape, ClusterShape, Reserved
from simoom.history.records.steps import (
    Claim,
    Claimed,
    Effect,
    FaultLanded,
    JobSubmitted,
    Remark,
    StepEnded,
    StepOutcome,
    StepRecord,
    StepStarted,
)
from simoom.history.records.trust import Aborted, End, Gap, TrustRecord
from simoom.history.records.writes import Answered, Asked, StatusClaim, Terms, Verb, WriteRecord

__all__ = [
    "FORMAT",
    "SERVER",
    "Aborted",
    "AgentChanged",
    "AgentHolds",
    "AgentSettings",
    "AgentState",
    "AllocChanged",
    "AllocStatus",
    "Answered",
    "AnyRecord",
    "Asked",
    "Channel",
    "Claim",
    "Claimed",
    "ClientShape",
    "ClockShifted",
    "ClusterShape",
    "DeploymentChanged",
    "DeploymentGroup",
    "DesiredStatus",
    "DiskChanged",
    "Effect",
    "End",
    "EvalChanged",
    "EvalStatus",
    "FaultLanded",
    "Forgot",
    "Gap",
    "Header",
    "JobChanged",
    "JobStatus",
    "JobSubmitted",
    "Known",
    "LeaderChanged",
    "LinkChanged",
    "NodeChanged",
    "NodeOffer",
    "NodeStatus",
    "ObjectKind",
    "PowerChanged",
    "Record",
    "Remark",
    "Removed",
    "Reserved",
    "Restored",
    "RunEnded",
    "RunSignalled",
    "RunStarted",
    "ServerChange",
    "ServerHolds",
    "ServiceChanged",
    "StatusClaim",
    "StepEnded",
    "StepOutcome",
    "StepStarted",
    "TaskEvent",
    "TaskReport",
    "Terms",
    "Verb",
    "WallClock",
]

AnyRecord = (
    StepRecord
    | WriteRecord
    | MachineRecord
    | LeadershipRecord
    | ServerChange
    | Removed
    | Forgot
    | Restored
    | WallClock
    | TrustRecord
)
