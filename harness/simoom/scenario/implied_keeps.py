"""Which blocks of each job must reach the cluster, because a step relies on them."""

from collections import defaultdict
from collections.abc import Iterator

from simoom.scenario.steps.children import IMPLIED_KEEPS
from simoom.scenario.value import Value


def implied_keeps(steps: Value) -> dict[str, set[str]]:
    """Returns the blocks by job label. It scans the unread steps, since jobs are read first."""
    implied: dict[str, set[str]] = defaultdict(set)
    for label, block in _implied(steps):
        implied[label].add(block)
    return implied


def _implied(value: Value) -> Iterator[tuple[str, str]]:
    match value.data:
        case list(items):
            for item in items:
                yield from _implied(item)
        case (
            {"together": Value() as inner}
            | {"repeat": Value() as inner}
            | {"steps": Value() as inner}
        ):
            yield from _implied(inner)
        case dict(entries):
            for keyword in entries.keys() & IMPLIED_KEEPS.keys():
                job = entries[keyword]
                job = job.data.get("job", job) if isinstance(job.data, dict) else job
                yield job.written, IMPLIED_KEEPS[keyword]
