"""The operator and control steps. Faults, which are steps too, live in `simoom_faults`.

`scenario.registry` finds every step in this package. The names here only spare other modules the
longer imports, so a new step needs no line here.
"""

from simoom.history.records.steps import Query, Subject
from simoom.scenario.filters import FILTERS
from simoom.scenario.steps.allocs import RestartAlloc, StopAlloc
from simoom.scenario.steps.api import Api
from simoom.scenario.steps.base import FOLLOWER, LEADER
from simoom.scenario.steps.children import Dispatch, Launch
from simoom.scenario.steps.control import (
    CONTROL_STEPS,
    Expect,
    Never,
    Repeat,
    Settle,
    Sleep,
    Together,
    Wait,
    Watch,
)
from simoom.scenario.steps.deployments import (
    FailDeployment,
    PauseDeployment,
    Promote,
    ResumeDeployment,
)
from simoom.scenario.steps.gc import Gc
from simoom.scenario.steps.jobs import Evaluate, Revert, Scale, StopJob, Submit
from simoom.scenario.steps.nodes import AddClient, Cordon, Drain, RemoveClient, Uncordon
from simoom.scenario.steps.snapshots import RestoreSnapshot, SaveSnapshot

__all__ = [
    "CONTROL_STEPS",
    "FILTERS",
    "FOLLOWER",
    "LEADER",
    "AddClient",
    "Api",
    "Cordon",
    "Dispatch",
    "Drain",
    "Evaluate",
    "Expect",
    "FailDeployment",
    "Gc",
    "Launch",
    "Never",
    "PauseDeployment",
    "Promote",
    "Query",
    "RemoveClient",
    "Repeat",
    "RestartAlloc",
    "RestoreSnapshot",
    "ResumeDeployment",
    "Revert",
    "SaveSnapshot",
    "Scale",
    "Settle",
    "Sleep",
    "StopAlloc",
    "StopJob",
    "Subject",
    "Submit",
    "Together",
    "Uncordon",
    "Wait",
    "Watch",
]
