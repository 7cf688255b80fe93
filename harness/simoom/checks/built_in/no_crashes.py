"""An agent that dies of what it finds on disk leaves its tasks running with no owner."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps
from simoom.checks.graces import GRACE
from simoom.checks.rules import permit
from simoom.history.history import History
from simoom.history.records import AgentChanged

NO_EXIT_UNASKED = permit(
    "An agent or server runs until it is told to stop, whatever it finds on disk.",
    "A server may refuse to start on a log that was damaged. On a full disk a client may refuse "
    "to start, and a server may exit. A cluster that never came up for its "
    "first step is an `error` instead",
)


def no_crashes(history: History) -> Iterator[Finding]:
    """No agent or server exits unasked, or refuses to start."""
    if not history.steps:
        return  # A cluster that never came up is the harness's error, and tested nothing.
    starts: dict[str, AgentChanged] = {}
    states: dict[str, str] = {}
    for record in history.of(AgentChanged):
        if record.state == "up" and states.get(record.node) != "paused":
            starts[record.node] = record
        elif record.crashed:
            start = starts.pop(record.node, None)
            refuses = start and _refuses_a_damaged_log(history, start, record)
            refuses = refuses or _refuses_a_full_disk(history, start, record)
            yield Held(record.node) if refuses else _crash(history, record, start)
        elif record.state == "down" and record.node in starts:
            del starts[record.node]
            yield Held(record.node)
        states[record.node] = record.state
    yield from map(Held, starts)
    yield from history.view(Gaps).in_runs()


def _refuses_a_damaged_log(history: History, start: AgentChanged, crash: AgentChanged) -> bool:
    """Whether a server refused to start on a damaged log, which could lose accepted writes."""
    if crash.node not in history.servers.names or crash.earliest > start.at + GRACE:
        return False
    faults = history.view(Faults)
    damage = faults.on(crash.node, "destroys-records", end=start.at)[-1:]
    return bool(damage) and damage[0] not in faults.on(crash.node, "removes-directories")


def _refuses_a_full_disk(history: History, start: AgentChanged | None, crash: AgentChanged) -> bool:
    """Whether a full disk explains the exit: of a client as it starts, or of a server."""
    is_starting = start is not None and crash.earliest <= start.at + GRACE
    may_refuse = is_starting or crash.node in history.servers.names
    return may_refuse and history.machine(crash.node).full.touches(crash.earliest, crash.at)


def _crash(history: History, crash: AgentChanged, start: AgentChanged | None) -> Violated:
    servers = history.servers.names
    who = f"the agent on {crash.node}"
    if crash.node in servers:
        who = "the server" if len(servers) == 1 else crash.node
    damage = history.view(Faults).on(crash.node, "destroys-records", end=crash.at)[-1:]
    story = stories.story(
        *((hit.end, f"the state on {crash.node} was damaged ({hit.text})") for hit in damage),
        (start.at, f"{who} started") if start else None,
        (crash.at, f"it exited: {crash.detail or 'no reason given'}"),
    )
    return Violated(
        crash.at, f"{who} exited unasked", story, NO_EXIT_UNASKED.promise, node=crash.node
    )
