"""Whether lines have gone from the middle of a stored history.

Its `end` says how many records came before it. One of format 1, or one that is cut off, has no
such count, so its structure must tell: what is numbered, what comes in pairs, and what one record
says of another. Only what the harness and the machines guarantee is used. What a scheduler might
get wrong is for the checks, so a line that nothing else points to can go unnoticed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from simoom.history import records as r

Records = Sequence[r.AnyRecord]

# The record that a step always leaves once it is done.
_LEFT_BY_STEP: dict[str, type] = {"submit": r.JobSubmitted, "expect": r.Claim}
_FIRST_STATUSES = ("initializing", "pending", "blocked")
_ALWAYS_LAND = ("reboot", "restart_agent", "reset_connections", "kill_task")
# Those of which a fault leaves at least one, if it landed. The first sort has no other cause.
_MADE_BY_HARNESS: dict[str, type] = {
    **dict.fromkeys(("partition", "latency", "throttle", "heal"), r.LinkChanged),
    **dict.fromkeys(("power_off", "power_on", "reboot"), r.PowerChanged),
}
_LEFT_BY_FAULT: dict[str, type] = {
    **_MADE_BY_HARNESS,
    **dict.fromkeys(("stop_agent", "start_agent", "restart_agent"), r.AgentChanged),
    **dict.fromkeys(("pause", "resume"), r.AgentChanged),
    "kill_task": r.RunEnded,
}
# A stand-in that does not ignore the signal ends at once. This is for a starved machine.
_ENDS_WITHIN_SECONDS = 15.0


def records_of_damage(header: r.Header, records: Records) -> list[r.Gap | r.Aborted]:
    """Returns the gap or abort to add to the records that were read, if any are missing."""
    at = max((record.at for record in records), default=0.0)
    end = next((record for record in reversed(records) if isinstance(record, r.End)), None)
    if end is not None and end.records is not None:
        surplus = len(records) - 1 - end.records
        if surplus > 0:
            message = f"the history has {surplus} more records than the run wrote"
            return [r.Aborted(at=at, outcome="inconclusive", message=message)]
        hole = f"the run wrote {end.records + 1}, and {len(records)} are left" if surplus else None
    else:
        hole = next(_holes(header, records, end), None)
    return [r.Gap(at=at, slack=at, of="file", reason=hole)] if hole else []


def _holes(header: r.Header, records: Records, end: r.End | None) -> Iterator[str]:
    gaps = {record.of for record in records if isinstance(record, r.Gap)}
    yield from _in_steps(records, is_whole=end is not None)
    yield from _in_writes(records)
    if "runs" not in gaps:
        yield from _in_runs(records)
        yield from _in_machines(records, is_whole=end is not None)
    # The rest looks ahead, and may find nothing there only because the record was cut off.
    if end is not None:
        if "runs" not in gaps:
            yield from _in_effects(records)
            yield from _in_endings(records, end)
        if _saw_all_of_the_server(records):
            yield from _in_allocs(records)
            if header.target == "sim":
                yield from _in_simulated_server(records)


def _in_steps(records: Records, *, is_whole: bool) -> Iterator[str]:
    started, unfinished = 0, set()
    for record in records:
        if isinstance(record, r.StepStarted):
            started += 1
            if record.step != started:
                yield f"step {started} never starts"
            unfinished.add(record.step)
        elif isinstance(record, r.StepEnded | r.FaultLanded | r.Claim):
            if record.step > started:
                yield f"step {record.step} never starts"
            if isinstance(record, r.StepEnded):
                unfinished.discard(record.step)
    if is_whole:
        yield from (f"step {step} never ends" for step in sorted(unfinished))
        if not any(isinstance(record, r.StepStarted) and record.closing for record in records):
            yield "the steps that close every run are not there"


def _in_writes(records: Records) -> Iterator[str]:
    asked = 0
    for record in records:
        if isinstance(record, r.Asked | r.Answered):
            asked += isinstance(record, r.Asked)
            if record.write > asked:
                yield f"a write before number {record.write + 1} is never asked for"


def _in_runs(records: Records) -> Iterator[str]:
    counts: Counter[str] = Counter()
    started, signalled = set(), set()
    for record in records:
        if isinstance(record, r.RunStarted):
            counts[record.node] += 1
            if record.run != (expected := f"{record.node}/{counts[record.node]}"):
                yield f"the run {expected} never starts"
            started.add(record.run)
        elif isinstance(record, r.RunSignalled | r.RunEnded):
            if record.run not in started:
                yield f"the run {record.run} never starts"
            if isinstance(record, r.RunSignalled):
                signalled.add(record.run)
            elif record.cause == "stopped" and record.run not in signalled:
                yield f"the run {record.run} obeys a signal that it never gets"


def _in_machines(records: Records, *, is_whole: bool) -> Iterator[str]:
    power: dict[str, bool] = {}
    agents: dict[str, str] = {}
    for record in records:
        if isinstance(record, r.PowerChanged):
            if power.get(record.node, False) == record.on:
                yield f"{record.node} is powered {'on' if record.on else 'off'} twice in a row"
            if record.on and agents.get(record.node, "down") != "down":
                yield f"the agent of {record.node} outlives the power"
            power[record.node] = record.on
        elif isinstance(record, r.AgentChanged | r.RunStarted | r.NodeChanged):
            if record.node not in power:
                yield f"{record.node} is never powered on"
            if isinstance(record, r.AgentChanged):
                if agents.get(record.node, "down") == record.state and not record.crashed:
                    yield f"the agent of {record.node} is {record.state} twice in a row"
                agents[record.node] = record.state
            elif record.node not in agents:
                yield f"the agent of {record.node} never starts"
    if is_whole:
        unpowered = (node for node, state in agents.items() if state != "down" and not power[node])
        yield from (f"the agent of {node} runs with no power" for node in unpowered)


def _in_effects(records: Records) -> Iterator[str]:
    """Each step must be followed by what it did. A machine's word of that may come late."""
    latest: dict[object, int] = {}
    for position, record in enumerate(records):
        latest[type(record)] = latest[type(record), getattr(record, "node", None)] = position
    landed = {record.step for record in records if isinstance(record, r.FaultLanded)}
    nested = {each.step for each in records if isinstance(each, r.StepStarted) and each.parent}
    began: dict[int, tuple[int, str]] = {}
    for position, record in enumerate(records):
        if isinstance(record, r.StepStarted):
            began[record.step] = position, record.keyword
        elif isinstance(record, r.StepEnded) and record.outcome == "done":
            start, keyword = began[record.step]
            kinds = set(map(type, records[start + 1 : position]))
            lacks_own = keyword in _LEFT_BY_STEP and _LEFT_BY_STEP[keyword] not in kinds
            # A fault that changes nothing does not land. Beside others, the change may be theirs.
            did_change = record.step not in nested and _MADE_BY_HARNESS.get(keyword) in kinds
            if lacks_own or (record.step not in landed and (did_change or keyword in _ALWAYS_LAND)):
                yield f"step {record.step} ({keyword}) leaves no record of what it did"
        elif isinstance(record, r.FaultLanded) and (kind := _LEFT_BY_FAULT.get(record.keyword)):
            node, start = record.options.get("node"), began[record.step][0]
            if kind is r.LinkChanged:  # The harness writes these itself, so they are never late.
                shows = any(isinstance(each, kind) for each in records[start:position])
            else:
                shows = latest.get((kind, node) if isinstance(node, str) else kind, -1) > start
            if not shows:
                yield f"step {record.step} ({record.keyword}) leaves no record of what it did"


def _in_endings(records: Records, end: r.End) -> Iterator[str]:
    """Yields each run that has no end, although no process could have lived on."""
    ended = {record.run for record in records if isinstance(record, r.RunEnded)}
    # By job, since a run does not say which version's script it follows.
    stubborn = {
        record.job.get("ID")
        for record in records
        if isinstance(record, r.JobSubmitted)
        and any(setting in str(record.job) for setting in ("ignores_stop", "stops_after"))
    }
    endless: dict[str, r.RunStarted] = {}
    for record in records:
        if isinstance(record, r.RunStarted) and record.run not in ended:
            endless[record.run] = record
        elif isinstance(record, r.PowerChanged) and not record.on:
            lived = (run for run in endless.values() if run.node == record.node)
            yield from (f"the run {run.run} outlives the power" for run in lived)
        elif isinstance(record, r.RunSignalled) and record.run in endless:
            is_overdue = record.at + _ENDS_WITHIN_SECONDS < end.at
            if is_overdue and endless[record.run].job not in stubborn:
                yield f"the run {record.run} obeys signals, and never ends after one"


def _saw_all_of_the_server(records: Records) -> bool:
    return not any(
        (isinstance(record, r.Gap) and record.of == "server" and (record.jobs or record.nodes))
        or isinstance(record, r.Restored)
        or (isinstance(record, r.AgentChanged) and record.crashed and record.node == r.SERVER)
        for record in records
    )


def _in_allocs(records: Records) -> Iterator[str]:
    nodes = {record.id for record in records if isinstance(record, r.NodeChanged)}
    jobs = {record.id for record in records if isinstance(record, r.JobChanged)}
    allocs = {record.id for record in records if isinstance(record, r.AllocChanged)}
    for record in records:
        if isinstance(record, r.AllocChanged):
            if record.node_id not in nodes or record.job not in jobs:
                yield f"the node or the job of the alloc {record.name} is not there"
            if any(id and id not in allocs for id in (record.previous, record.next)):
                yield f"an alloc before or after {record.name} is not there"
        elif isinstance(record, r.RunStarted) and record.alloc not in allocs:
            yield f"the alloc of the run {record.run} is not there"


def _in_simulated_server(records: Records) -> Iterator[str]:
    """On `sim` the recorder hears every write, so each object is seen from its creation."""
    seen: set[str] = set()
    versions: dict[tuple[str, int], int] = {}
    for record in records:
        if isinstance(record, r.JobChanged):
            before = versions.get((record.id, record.created))
            if record.index != record.created if before is None else record.version > before + 1:
                yield f"a version of the job {record.id} is not there"
            versions[record.id, record.created] = record.version
        elif isinstance(record, r.NodeChanged | r.AllocChanged | r.EvalChanged):
            if record.id not in seen and record.status not in _FIRST_STATUSES:
                yield f"{record.id} is {record.status} before it is created"
            seen.add(record.id)
