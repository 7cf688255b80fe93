"""The rules of `placement`."""

from simoom.checks.rules import permit

PLACEMENT_FILLS_A_VACANCY = permit(
    "An alloc is placed only for a vacancy in a job that runs, at its latest version.",
    "Canaries and allocs that have been away fill none. An old version may be placed while "
    "canaries await promotion, or after the deployment has failed",
)
NODE_IS_OPEN = permit(
    "An alloc is placed only on a node that is ready and eligible.",
    "On Nomad, a change of the node may overtake by up to 1s a plan whose eval came first",
)
NODE_SUITS = permit(
    "An alloc is placed only where its datacenters, pool, constraints and host volumes allow.",
    "`distinct_hosts` and `distinct_property` too. An update in place counts as a placement. "
    "A pre-release version, or a `regexp` that takes too long, is not judged",
)
NODE_HAS_ROOM = permit(
    "An alloc is placed only where there is room for its CPU, memory and static ports.",
    "By what the node registered, less what is reserved. Stopped allocs take no room. `cores` "
    "are counted too",
)
EVICTION_IS_FOR_ROOM = permit(
    "Only a higher priority evicts, and only for room.",
    "A priority at least 10 higher, of a type of job that may preempt. Of the allocs that one "
    "write evicts from a node, at least one must be needed",
)
EVICTION_TAKES_THE_LOWEST = permit(
    "An alloc is not evicted while evicting only lower priorities would make the room."
)
EVICTION_IS_THE_LAST_RESORT = permit(
    "A service or batch job evicts only when no node that suits it has room.",
    "Judged only if no node changed and nothing else was placed between the eval and its plan",
)
AFFINITY_COUNTS = permit(
    "An alloc does not pass over a node that its affinities prefer and that surely scores higher.",
    "By Nomad's scoring, under either `scheduler_algorithm`, on up to 100 nodes, and only if no "
    "node changed and nothing else was placed between the eval and its plan. Before 1.11 a node "
    "that matches no affinity may win, unless the two are otherwise alike. Not an alloc that "
    "follows a sticky `ephemeral_disk`",
)
SPREAD_COUNTS = permit(
    "An alloc does not pass over a node that its spreads prefer and that surely scores higher.",
    "As for affinities, and in whatever order the allocs of one plan were placed. Not for two "
    "spreads on one attribute, or a target `*`",
)
