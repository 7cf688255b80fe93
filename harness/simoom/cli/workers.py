"""From `--workers` and `--dask` to the workers that a command uses."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from simoom.errors import BadInput
from simoom.pool import LocalWorkers, Workers
from simoom.scenario.model import Scenario


def open_workers(
    count: int, dask: str | None, targets: Iterable[str], scenarios: Iterable[Scenario] = ()
) -> AbstractContextManager[Workers]:
    """Dask's workers are first checked for what the targets and scenarios need."""
    if dask is None:
        return nullcontext(LocalWorkers(count))
    if count != 1:
        raise BadInput("--workers cannot go with --dask, whose cluster has its own")
    from simoom.remote.cluster import connect
    from simoom.remote.needs import Needs

    return connect(dask, Needs.of(targets, scenarios))
