"""An agent that dies of what it finds on disk leaves its tasks running with no owner."""

from collections.abc import Iterator

from simoom.checks import stories
from simoom.checks.acts import DAMAGE
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps
from simoom.history.history import History
from simoom.history.records import SERVER, AgentChanged, FaultLanded

_PROMISE = "An agent or server runs until it is told to stop, whatever it finds on disk."


def no_crashes(history: History) -> Iterator[Finding]:
    """No agent or server exits unasked, or refuses to start."""
    if not history.steps:
        return  # A cluster that never came up is the harness's error, and tested nothing.
    last_damage: dict[str, FaultLanded] = {}
    starts: dict[str, AgentChanged] = {}
    states: dict[str, str] = {}
    for record in history.records:
        if type(record) is FaultLanded and record.keyword in DAMAGE:
            last_damage[str(record.options.get("node"))] = record
        if type(record) is not AgentChanged:
            continue
        if record.state == "up" and states.get(record.node) != "paused":
            starts[record.node] = record
        elif record.crashed:
            yield _crash(record, starts.pop(record.node, None), last_damage.get(record.node))
        elif record.state == "down" and record.node in starts:
            del starts[record.node]
            yield Held(record.node)
        states[record.node] = record.state
    yield from map(Held, starts)
    yield from history.view(Gaps).in_runs()


def _crash(crash: AgentChanged, start: AgentChanged | None, damage: FaultLanded | None) -> Violated:
    who = "the server" if crash.node == SERVER else f"the agent on {crash.node}"
    how = damage and (damage.options.get("how") or damage.options.get("what"))
    story = stories.story(
        (damage.at, f"the state on {crash.node} was damaged ({how})") if damage else None,
        (start.at, f"{who} started") if start else None,
        (crash.at, f"it exited: {crash.detail or 'no reason given'}"),
    )
    return Violated(crash.at, f"{who} exited unasked", story, _PROMISE)
