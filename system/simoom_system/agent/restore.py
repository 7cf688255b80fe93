"""What an agent believes when it starts.

The state DB alone is not enough. It can be damaged, missing or an old copy, and the agent can die
between starting a process and recording it. Trusting it then runs finished work again
(https://github.com/hashicorp/nomad/pull/6216) or leaves processes that nobody owns
(https://github.com/hashicorp/nomad/issues/9512). So each question goes to whatever knows best:

- which processes live: the operating system;
- how far a task got: the note in its directory, else the DB, else the server;
- how it ended: the executor's exit file;
- whether it is still wanted: the server. Nothing found dead starts before the first pull.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from simoom_system.agent.database import (
    SET_ASIDE,
    StaleState,
    StoredState,
    UnreadableState,
    read_state,
    set_aside,
)
from simoom_system.agent.directories import TaskDirectory
from simoom_system.agent.records import TaskRecord
from simoom_system.config import AgentConfig
from simoom_system.defects import Defect
from simoom_system.host.interface import Disk, Host
from simoom_system.model.alloc import Allocation, TaskState


def trusted_state(host: Host, config: AgentConfig, node_id: str) -> StoredState:
    """Returns what the DB holds that is fit to restore."""
    try:
        state = read_state(host.disk, node_id)
    except (UnreadableState, StaleState) as error:
        if isinstance(error, UnreadableState) and Defect.EXIT_ON_DAMAGED_STATE in config.defects:
            raise
        host.log(f"{error}; moving it to {SET_ASIDE}")
        set_aside(host.disk)
        return StoredState()
    if Defect.RESTORE_WITHOUT_LOCAL_STATE not in config.defects:
        for key, alloc in state.allocs.items():
            if key not in state.tasks and _has_a_note(host.disk, alloc):
                state.tasks[key] = {}
        # With no task record, nothing says that it has not run. The server can send it again.
        state.allocs = {key: alloc for key, alloc in state.allocs.items() if key in state.tasks}
    return state


def _has_a_note(disk: Disk, alloc: Allocation) -> bool:
    """A launch is noted before the DB hears of it, and a stopped alloc is never sent again."""
    return any(TaskDirectory(disk, alloc.id, task.name).note() for task in alloc.group.tasks)


def task_records(
    disk: Disk, alloc: Allocation, stored: Mapping[str, TaskRecord]
) -> dict[str, TaskRecord]:
    """Returns the newest record that can be found of each of the alloc's tasks."""
    return {
        task.name: _best_record(
            TaskDirectory(disk, alloc.id, task.name),
            stored.get(task.name),
            alloc.task_states.get(task.name, TaskState()),
        )
        for task in alloc.group.tasks
    }


def _best_record(
    directory: TaskDirectory, stored: TaskRecord | None, reported: TaskState
) -> TaskRecord:
    if note := directory.note():
        same_run = stored is not None and stored.state == note.state and note.launched
        return replace(note, handle=stored.handle) if stored and same_run else note
    record = stored or TaskRecord(state=reported, launched=reported.state == "running")
    if record.state.state != "dead" and directory.exit_code() is not None:
        return replace(record, launched=True)
    return record
