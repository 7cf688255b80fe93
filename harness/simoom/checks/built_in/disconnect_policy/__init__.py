"""Calling a node `down` or `disconnected` sets off replacements, so it must really be silent."""

from collections.abc import Iterator

from simoom.checks.built_in.disconnect_policy.allocs import judge_alloc
from simoom.checks.built_in.disconnect_policy.nodes import judge_node
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def disconnect_policy(history: History) -> Iterator[Finding]:
    """A node is missed only after it fell silent, and an alloc is lost only as its job says."""
    for node in history.nodes.values():
        yield from judge_node(history, node)
    for job in history.jobs:
        for alloc in job.allocs:
            yield from judge_alloc(history, job, alloc)
    yield from history.view(Gaps).in_server()
