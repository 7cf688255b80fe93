"""The rules on preferences and on the choice of victims."""

from simoom.checks.rules import _permit

_CHECK = "placement"
EVICTION_TAKES_THE_LOWEST = _permit(
    _CHECK, "An alloc is not evicted while evicting only lower priorities would make the room."
)
EVICTION_IS_THE_LAST_RESORT = _permit(
    _CHECK,
    "A service or batch job evicts only when no node that suits it has room.",
    "Judged only if no node changed and nothing else was placed between the eval and its plan",
)
AFFINITY_COUNTS = _permit(
    _CHECK,
    "An alloc does not pass over a node that its affinities prefer and that surely scores higher.",
    "By Nomad's scoring, under either `scheduler_algorithm`, on up to 100 nodes, and only if no "
    "node changed and nothing else was placed between the eval and its plan. Before 1.11 a node "
    "that matches no affinity may win, unless the two are otherwise alike",
)
SPREAD_COUNTS = _permit(
    _CHECK,
    "An alloc does not pass over a node that its spreads prefer and that surely scores higher.",
    "As for affinities, and in whatever order the allocs of one plan were placed. Not for two "
    "spreads on one attribute, or a target `*`",
)
