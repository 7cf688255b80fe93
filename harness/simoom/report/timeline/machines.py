"""One lane for each machine: its faults, what the server made of it, and its work."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.records import SERVER, FaultLanded, LinkChanged, NodeChanged
from simoom.report.timeline.allocs import alloc_blocks
from simoom.report.timeline.shapes import Bar, Block, Lane, Row, pack, period, stretches

# In a larger cluster, the lanes in which nothing went wrong are drawn slim, and last.
MOST_FULL_LANES = 12
# These show as a span of the link, the agent or the power. Any other fault gets a mark.
_FAULTS_WITH_SPANS = (
    *("partition", "latency", "throttle", "heal"),
    *("kill_agent", "stop_agent", "start_agent", "restart_agent", "pause", "resume"),
    *("power_off", "power_on", "reboot"),
)
_LABEL_SHARE = 0.08  # Of the chart's width: about what a fault's label needs.
_MOST_FAULT_ROWS = 4


def machine_lanes(history: History, involved: Collection[str], end: float) -> list[Lane]:
    work = alloc_blocks(history, involved, end)
    work[SERVER] += _scheduler_blocks(history, end)
    marks = _instant_faults(history)
    clients = {*history.machines, *work} - {SERVER}
    ranked: list[tuple[int, Lane]] = []
    for name in [SERVER, *sorted(clients, key=lambda name: (len(name), name))]:
        machine = history.machine(name)
        spans = list(_fault_spans(machine, end))
        faults = spans + marks[name]
        rows = _fault_rows(faults, end)
        if machine.nodes:
            rows.append(Row("server says", list(_node_beliefs(machine, end))))
        shades = [Bar(span.start, span.end, "shade", "") for span in spans]
        lane = Lane([Block(name, rows), *work[name]], shades)
        suspect = any(block.involved for block in lane.blocks)
        ranked.append((0 if name == SERVER else 1 if suspect else 2 if faults else 3, lane))
    if len(ranked) > MOST_FULL_LANES:
        ranked.sort(key=lambda entry: entry[0])
        for rank, lane in ranked:
            lane.style = "slim" if rank == 3 else ""
    return [lane for _, lane in ranked]


def _fault_rows(faults: list[Bar], end: float) -> list[Row]:
    def with_label(bar: Bar) -> tuple[float, float]:
        return bar.start, max(bar.end, bar.start + _LABEL_SHARE * end)

    return [Row("faults", row) for row in pack(faults, with_label, _MOST_FAULT_ROWS)]


def _fault_spans(machine: Machine, end: float) -> Iterator[Bar]:
    def span(start: float, until: float, label: str, more: str | None = None) -> Bar:
        details = [f"{machine.name}: {label}", period(start, until, end), more]
        return Bar(start, until, "fault", label, "\n".join(filter(None, details)))

    power_cuts = []
    for on, power, until in stretches(machine.power.changes, lambda power: power.on, end):
        if not on:
            power_cuts.append((power.earliest, power.at))
            yield span(power.at, until, "power off")
    for state, agent, until in stretches(machine.agent.changes, lambda agent: agent.state, end):
        with_power = any(first <= agent.at and agent.earliest <= last for first, last in power_cuts)
        if state != "up" and not with_power:
            label = "agent crashed" if agent.crashed else f"agent {state}"
            yield span(agent.at, until, label, agent.detail)
    for trouble, link, until in stretches(machine.link.changes, _link_trouble, end):
        if trouble:
            yield span(link.at, until, trouble)


def _link_trouble(link: LinkChanged) -> str:
    parts = []
    if link.cut:
        one_way = "" if link.direction == "both" else f", {link.direction}"
        parts.append(f"partition ({link.cut}{one_way})")
    if link.delay or link.jitter:
        parts.append(f"latency {link.delay:g}s" + (f" ± {link.jitter:g}s" if link.jitter else ""))
    if link.rate_kb_per_s is not None:
        parts.append(f"throttled to {link.rate_kb_per_s} KB/s")
    return ", ".join(parts)


def _instant_faults(history: History) -> dict[str, list[Bar]]:
    marks: dict[str, list[Bar]] = defaultdict(list)
    for fault in history.of(FaultLanded):
        if fault.keyword not in _FAULTS_WITH_SPANS:
            runs = history.runs_by_alloc.get(str(fault.options.get("alloc")))
            node = runs[0].node if runs else str(fault.options.get("node"))
            options = [f"{key}: {value}" for key, value in fault.options.items()]
            details = "\n".join([f"{fault.keyword} (step {fault.step})", f"at {fault.at:.3f}s"])
            details = "\n".join([details, *options])
            marks[node].append(Bar(fault.at, fault.at, "fault", fault.keyword, details))
    return marks


def _node_beliefs(machine: Machine, end: float) -> Iterator[Bar]:
    """After a wiped data directory, the newest of the machine's node IDs is the one shown."""
    for node, successor in zip(machine.nodes, [*machine.nodes[1:], None], strict=True):
        over = successor.first if successor else node.removed
        last = over.at if over else end
        for label, change, until in stretches(node.changes, _node_belief, last):
            if change.at <= last:
                when = period(change.at, min(until, last), end)
                details = f"The server says {machine.name} is {label}\nnode {change.id}\n{when}"
                yield Bar(change.at, min(until, last), f"belief {change.status}", label, details)


def _node_belief(node: NodeChanged) -> str:
    if node.draining:
        return f"{node.status}, draining"
    return node.status if node.eligible else f"{node.status}, ineligible"


def _scheduler_blocks(history: History, end: float) -> list[Block]:
    evals: dict[str, list[Bar]] = defaultdict(list)
    for id, evaluation in history.evals.items():
        first, last = evaluation.first, evaluation.last
        lines = [f"Evaluation {id[:8]} of {first.job}: {first.triggered_by}"]
        if first.wait_until is not None:
            lines.append(f"due at {first.wait_until:.3f}s")
        lines += [f"{change.status} at {change.at:.3f}s" for change in evaluation.changes]
        lines += [f"no room for {group}" for group in last.unplaced_groups]
        evals[first.job].append(Bar(first.at, first.at, "tick", "", "\n".join(lines)))
    deployments: dict[str, list[Bar]] = defaultdict(list)
    for deployment in history.deployments.values():
        began, latest = deployment.first, deployment.last
        over = deployment.when(lambda one: one.status in ("successful", "failed", "cancelled"))
        until = over.at if over else end
        label = f"v{began.version} {latest.status}"
        details = f"Deployment of {began.job} {label}\n{period(began.at, until, end)}"
        deployments[began.job].append(Bar(began.at, until, "belief", label, details))
    blocks = []
    for job in dict.fromkeys([*evals, *deployments]):
        rows = [Row("evals", evals[job]), Row("deployments", deployments[job])]
        blocks.append(Block(job, [row for row in rows if row.bars], job))
    return blocks
