"""A scenario's `wait` and `expect` as loops over what the `nomad` command and `ps` print."""

import math
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from simoom.durations import parse_duration
from simoom.report.issue.names import IS_LEADER, Names

_OF_AN_ALLOC = ("job", "group", "alloc", "name", "node")
# The function that lists each subject, and the filters that its lines can answer.
_LISTS = {
    "runs": ("list_processes", (*_OF_AN_ALLOC, "task")),
    "allocs": ("list_allocs", (*_OF_AN_ALLOC, "status", "desired", "version")),
    "nodes": ("list_nodes", ("node", "status", "draining", "datacenter")),
    "servers": ("list_servers", ("node", "leader")),
    "deployments": ("list_deployments", ("job", "status", "version")),
}
_BOUNDS = {"count": ("-ge", "-le"), "min": ("-ge",), "max": ("-le",)}


def wait_commands(written: Mapping[str, Any], took: float, names: Names) -> Iterator[str]:
    """A query that no list can answer becomes a sleep as long as the recorded wait."""
    subject, filters = _query(written, names)
    bounds = [(test, written[key]) for key in _BOUNDS if key in written for test in _BOUNDS[key]]
    alive = filters.pop("alive", None)
    if alive == "false" and "alloc" in filters and not bounds:
        alive, bounds = "true", [("-le", "0")]
    is_listed = subject in _LISTS and (subject != "runs" or alive == "true")
    listing, keys = _LISTS[subject if is_listed else "allocs"]
    pairs = [_pair(key, value, names) for key, value in filters.items() if key in keys]
    query = " ".join([listing, *filter(None, pairs)])
    if is_listed and len(pairs) == len(filters) and all(pairs):
        tests = [bound for bound in bounds or [("-ge", "1")] if bound != ("-ge", "0")]
        yield from (f"await {test} {count} {query}" for test, count in tests)
        if "for" in written:
            yield f"sleep {parse_duration(written['for']):g}"
    elif took >= 0.1:
        yield f"sleep {math.ceil(took)}"
    if label := written.get("as"):
        pick = "oldest"
        if replaced := names.variable(str(filters.get("replaces"))):  # No list has that link.
            pick, query = "newest", f'{query} "name=$(oldest name list_allocs alloc={replaced})"'
        yield f"{names.bind(f'{label}.node')}=$({pick} node {query})"
        if subject == "servers":
            names.servers.add(f"{label}.node")
        elif subject != "nodes":
            yield f"{names.bind(label)}=$({pick} alloc {query})"


def _query(written: Mapping[str, Any], names: Names) -> tuple[str, dict[str, Any]]:
    """Nomad lists servers apart from nodes, and a scenario does not."""
    subject = next((key for key, value in written.items() if isinstance(value, dict)), "")
    filters = dict(written.get(subject, {}))
    if subject != "nodes":
        return subject, filters
    node = str(filters.get("node"))
    if node in IS_LEADER:
        filters["leader"] = IS_LEADER[filters.pop("node")]
    return "servers" if "leader" in filters or node in names.servers else subject, filters


def _pair(key: str, value: object, names: Names) -> str | None:
    if not isinstance(value, str):
        return None
    if key in ("alloc", "node") and (variable := names.variable(value)):
        return f"{key}={variable}"
    return shlex.quote(f"{key}={names.job_ids.get(value, value) if key == 'job' else value}")
