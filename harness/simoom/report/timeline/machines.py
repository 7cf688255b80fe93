"""One lane for each machine: its faults, its status as the server reports it, and its allocs."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from simoom.durations import format_duration
from simoom.history.children import submitted_as
from simoom.history.history import History
from simoom.history.machines import Machine
from simoom.history.records import FaultLanded, NodeChanged
from simoom.report.cluster import terms
from simoom.report.timeline.allocs import alloc_blocks
from simoom.report.timeline.links import link_faults
from simoom.report.timeline.overview import term_bar
from simoom.report.timeline.scale import Scale
from simoom.report.timeline.scheduler import scheduler_blocks
from simoom.report.timeline.shapes import Bar, Block, Lane, Row, labelled_rows, period, stretches

# In a larger cluster, the lanes in which nothing went wrong are drawn slim, and last.
MOST_FULL_LANES = 12
# These show as a span of a link, the agent, the power, the clock or the disk.
# Any other fault gets a mark.
_FAULTS_WITH_SPANS = (
    *("partition", "latency", "throttle", "heal"),
    *("kill_agent", "stop_agent", "start_agent", "restart_agent", "pause", "resume"),
    *("power_off", "power_on", "reboot", "shift_clock", "fill_disk", "free_disk"),
)


def machine_lanes(history: History, involved: Collection[str], scale: Scale) -> list[Lane]:
    servers, end = history.servers.names, scale.end
    work = alloc_blocks(history, involved, end)
    marks = _instant_faults(history)
    on_links, leading = link_faults(history, end), terms(history)
    clients = {*history.machines, *work}.difference(servers)
    ranked: list[tuple[int, Lane]] = []
    for name in [*servers, *sorted(clients, key=lambda name: (len(name), name))]:
        machine = history.machine(name)
        spans = list(_fault_spans(machine, end))
        shades = [Bar(span.start, span.end, "shade", "") for span in spans]
        for start, until, label, ways, with_everyone in on_links.get(name, ()):
            spans.append(_span(name, start, until, end, label, *ways))
            shades += [Bar(start, until, "shade", "")] if with_everyone else []
        faults = spans + marks[name]
        rows = labelled_rows("faults", faults, scale)
        if led := [term_bar(term, "leader", end) for term in leading if term.leader == name]:
            rows.append(Row("role", led))
        if machine.nodes:
            rows.append(Row("server says", list(_node_statuses(machine, end))))
        lane = Lane([Block(name, rows), *work[name]], shades, machines=[name])
        is_involved = any(block.involved for block in lane.blocks)
        ranked.append((0 if name in servers else 1 if is_involved else 2 if faults else 3, lane))
    scheduling = scheduler_blocks(history, scale)
    if len(servers) == 1:
        ranked[0][1].blocks += scheduling
    elif scheduling:  # It is the work of whichever server leads.
        ranked.insert(
            len(servers), (0, Lane([Block("Scheduler", []), *scheduling], machines=list(servers)))
        )
    if len(ranked) > MOST_FULL_LANES:
        ranked.sort(key=lambda entry: entry[0])
        for rank, lane in ranked:
            lane.style = "slim" if rank == 3 else ""
    return [lane for _, lane in ranked]


def _span(name: str, start: float, until: float, end: float, label: str, *more: str | None) -> Bar:
    details = [f"{name}: {label}", period(start, until, end), *more]
    return Bar(start, until, "fault", label, "\n".join(filter(None, details)))


def _fault_spans(machine: Machine, end: float) -> Iterator[Bar]:
    power_cuts = []
    for on, power, until in stretches(machine.power.changes, lambda power: power.on, end):
        if not on:
            power_cuts.append((power.earliest, power.at))
            yield _span(machine.name, power.at, until, end, "power off")
    for state, agent, until in stretches(machine.agent.changes, lambda agent: agent.state, end):
        with_power = any(first <= agent.at and agent.earliest <= last for first, last in power_cuts)
        if state != "up" and not with_power:
            label = "agent crashed" if agent.crashed else f"agent {state}"
            yield _span(machine.name, agent.at, until, end, label, agent.detail)
    for offset, shift, until in stretches(machine.clock.changes, lambda clock: clock.offset, end):
        if offset:
            label = f"clock {format_duration(abs(offset))} {'ahead' if offset > 0 else 'behind'}"
            yield _span(machine.name, shift.at, until, end, label)
    for is_full, disk, until in stretches(machine.disk.changes, lambda disk: disk.full, end):
        if is_full:
            yield _span(machine.name, disk.at, until, end, "disk full")


def _instant_faults(history: History) -> dict[str, list[Bar]]:
    marks: dict[str, list[Bar]] = defaultdict(list)
    for fault in history.of(FaultLanded):
        if fault.keyword not in _FAULTS_WITH_SPANS:
            runs = history.runs_by_alloc.get(str(fault.options.get("alloc")))
            node = runs[0].node if runs else str(fault.options.get("node"))
            options = [f"{key}: {value}" for key, value in fault.options.items() if value != []]
            details = "\n".join([f"{fault.keyword} (step {fault.step})", f"at {fault.at:.3f}s"])
            details = "\n".join([details, *options])
            job = submitted_as(runs[0].job) if runs else None
            marks[node].append(Bar(fault.at, fault.at, "fault", fault.keyword, details, job))
    return marks


def _node_statuses(machine: Machine, end: float) -> Iterator[Bar]:
    """After a wiped data directory, the newest of the machine's node IDs is the one shown."""
    for node, successor in zip(machine.nodes, [*machine.nodes[1:], None], strict=True):
        over = successor.first if successor else node.removed
        last = over.at if over else end
        for label, change, until in stretches(node.changes, _node_status, last):
            if change.at <= last:
                when = period(change.at, min(until, last), end)
                details = f"The server says {machine.name} is {label}\nnode {change.id}\n{when}"
                details += "".join(f"\n{line}" for line in _offer(change))
                yield Bar(change.at, min(until, last), f"belief {change.status}", label, details)


def _node_status(node: NodeChanged) -> str:
    words: list[str] = [node.status]
    if node.draining or not node.eligible:
        words.append("draining" if node.draining else "ineligible")
    attributes = node.offer.attributes if node.offer else {}
    for key, usual, said in (("datacenter", "dc1", "in"), ("pool", "default", "in the pool")):
        if (value := attributes.get(f"node.{key}") or usual) != usual:
            words.append(f"{said} {value}")
    return ", ".join(words)


def _offer(node: NodeChanged) -> Iterator[str]:
    if offer := node.offer:
        yield f"{offer.cpu} MHz and {offer.memory} MB for allocs"
        if node_class := offer.attributes.get("node.class"):
            yield f"class {node_class}"
        if offer.host_volumes:
            yield f"host volumes {', '.join(offer.host_volumes)}"
