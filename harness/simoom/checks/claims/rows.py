"""What queries match and Python tests see. Each is a snapshot; its fields are the filters."""

from msgspec import Struct

from simoom.history.records import AllocChanged


class Run(Struct, frozen=True, kw_only=True):
    """One life of one task process."""

    id: str
    job: str
    group: str
    alloc: str
    name: str
    node: str
    task: str
    started_at: float
    ended_at: float | None = None
    alive: bool = True
    exit_code: int | None = None
    found_mark: bool | None = None
    # Of its node, as the server last told it while the run lived.
    datacenter: str | None = None
    pool: str | None = None


class Alloc(Struct, frozen=True, kw_only=True):
    """An alloc, as the server tells it."""

    alloc: str
    job: str
    group: str
    name: str
    node: str
    status: str
    desired: str
    version: int
    replaces: str | None
    canary: bool
    healthy: bool | None


class Node(Struct, frozen=True, kw_only=True):
    """A machine. A server, and a client that has not registered, have no `status`."""

    node: str
    status: str | None = None
    eligible: bool | None = None
    draining: bool | None = None
    agent: str = "down"
    datacenter: str | None = None
    pool: str | None = None
    is_server: bool = False
    leader: bool = False


class Evaluation(Struct, frozen=True, kw_only=True):
    id: str
    job: str
    status: str
    triggered_by: str
    failed_placements: bool = False


class Job(Struct, frozen=True, kw_only=True):
    job: str
    status: str
    version: int
    child: bool = False


class Deployment(Struct, frozen=True, kw_only=True):
    id: str
    job: str
    status: str
    version: int


class Task(Struct, frozen=True, kw_only=True):
    """One task of one alloc, as the server tells it."""

    job: str
    group: str
    alloc: str
    name: str
    node: str
    task: str
    state: str
    failed: bool
    restarts: int
    events: tuple[str, ...]  # The filter `event` matches any of them.
    exit_code: int | None


class Service(Struct, frozen=True, kw_only=True):
    """A registration with Nomad's own provider."""

    id: str
    name: str
    job: str
    alloc: str
    node: str | None


Row = Run | Alloc | Node | Evaluation | Job | Deployment | Task | Service


def tasks_of(alloc: AllocChanged) -> dict[str, Task]:
    return {
        f"{alloc.id}/{name}": Task(
            job=alloc.job,
            group=alloc.group,
            alloc=alloc.id,
            name=alloc.name,
            node=alloc.node,
            task=name,
            state=report.state,
            failed=report.failed,
            restarts=report.restarts,
            events=tuple(event.type for event in report.events),
            exit_code=report.exit_code,
        )
        for name, report in alloc.tasks.items()
    }
