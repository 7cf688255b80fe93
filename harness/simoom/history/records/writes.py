"""What the operator asked of the server, and what it answered."""

from typing import Literal

from msgspec import Struct

from simoom.history.policy import Drain, JobPolicy
from simoom.history.records.base import Record

Verb = Literal[
    "submit",
    "stop",
    "purge",
    "evaluate",
    "promote",
    "stop-alloc",
    "drain",
    "cordon",
    "uncordon",
    "collect",
    "dispatch",
    "launch",
    "restart-alloc",
    "scale",
    "revert",
    "pause-deployment",
    "resume-deployment",
    "fail-deployment",
    "save-snapshot",
    "restore-snapshot",
    "api",
]


class Terms(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a request says besides its subject. Each field belongs to the verbs that it names."""

    token: str | None = None  # `dispatch`
    task: str | None = None  # `restart-alloc`; None for every task that runs.
    group: str | None = None  # `scale`
    count: int | None = None  # `scale`
    version: int | None = None  # `revert`
    deployment: str | None = None  # `pause-`, `resume-` and `fail-deployment`: its ID.
    reschedule: bool = False  # `stop-alloc`
    saved_by: int | None = None  # `restore-snapshot`: the `write` that saved it.
    method: str | None = None  # `api`
    path: str | None = None  # `api`
    writes: bool | None = None  # `api`, where the method misleads: a GET may change things.

    @property
    def only_reads(self) -> bool:
        return self.method in ("GET", "HEAD") if self.writes is None else not self.writes


class StatusClaim(Struct, frozen=True):
    """What an `api` step claims of the reply. Of a step that asked again, the last reply counts."""

    step: int
    status: int


class Asked(Record, frozen=True, kw_only=True, tag="asked"):
    """Written before the request is sent. With no answer, it may or may not have taken effect."""

    write: int  # Counts from 1.
    verb: Verb
    subject: str = ""  # The ID of a job, an alloc or a node.
    job: JobPolicy | None = None  # Of a `submit`: what the job that was sent asks for.
    drain: Drain | None = None
    terms: Terms = Terms()
    claim: StatusClaim | None = None


class Answered(Record, frozen=True, kw_only=True, tag="answered"):
    write: int
    accepted: bool
    status: int | None = None  # Of HTTP. None if the request never left.
    in_doubt: bool = False  # It was not accepted, but may have taken effect all the same.
    child: str | None = None  # The ID of the job that a `dispatch` or a `launch` gave.
    saved_index: int | None = None  # Of a `save-snapshot`: it holds the changes up to this one.
    message: str = ""  # The words of a refusal.


WriteRecord = Asked | Answered
