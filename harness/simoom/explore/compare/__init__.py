"""Comparing what came of a scenario on Nomad with what comes of it on `sim`."""

from simoom.explore.compare.with_sim import check_comparable, compared, with_differences

__all__ = ["check_comparable", "compared", "with_differences"]
