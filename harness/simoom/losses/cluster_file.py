"""A cluster file with its `now` key: which clients are eligible, and where allocs run."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simoom.scenario.cluster_reader import ClusterSetup, read_cluster_file
from simoom.scenario.document import read_document
from simoom.scenario.value import Value

ALGORITHMS = ("binpack", "spread")

_ALLOC_NAME = re.compile(r"(.+\..+)\[([0-9]{1,9})\]", re.DOTALL)


class RunningAlloc(NamedTuple):
    namespace: str
    job_and_group: str  # Either may hold dots, so only the jobs can say where one ends.
    number: int
    client: str
    written: Value


@dataclass(frozen=True)
class ClusterNow:
    setup: ClusterSetup
    algorithm: str = "binpack"
    ineligible: frozenset[str] = frozenset()
    allocs: tuple[RunningAlloc, ...] | None = None  # None if the file does not say.


def read_cluster_now(path: Path) -> ClusterNow:
    setup = read_cluster_file(path)
    now = read_document(path).entries("a cluster file").get("now")
    if now is None:
        return ClusterNow(setup)
    given = now.options("`now`", ("algorithm", "ineligible", "allocs"))
    clients = set(setup.shape.client_names)
    algorithm = given.get("algorithm", Value.of(ALGORITHMS[0]))
    ineligible = given.get("ineligible", Value([])).one_or_more()
    return ClusterNow(
        setup,
        algorithm.choice("`algorithm`", ALGORITHMS),
        frozenset(each.name("client", clients) for each in ineligible),
        tuple(_allocs(given["allocs"], clients)) if "allocs" in given else None,
    )


def _allocs(allocs: Value, clients: Collection[str]) -> Iterator[RunningAlloc]:
    for namespace, by_client in allocs.entries("`allocs`").items():
        what = "a namespace of `allocs`, which lists them by client,"
        for client, names in by_client.entries(what).items():
            by_client.key(client).name("client", clients)
            for name in names.one_or_more():
                if not (parts := _ALLOC_NAME.fullmatch(name.text("an alloc's name"))):
                    raise name.expected("an alloc's name", 'such as "web.app[0]"')
                yield RunningAlloc(namespace, parts[1], int(parts[2]), client, name)
