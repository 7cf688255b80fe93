"""Seeds of the clean reference on `sim`, each run once in a process."""

from functools import cache

from simoom.engine.result import RunOptions
from simoom.explore.generator import run_seed
from simoom.explore.reach import reach_of


@cache
def explored(seed):
    return run_seed(RunOptions(seed=seed), reach_of("sim"), {})
