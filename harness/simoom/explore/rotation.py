"""Which seed tells which kind of story. Taken in turn, none is missing from a run of seeds."""

from simoom.explore.plots import (
    bad_releases,
    changes,
    disconnects,
    drains,
    failures,
    gc,
    halted_rollouts,
    hardware,
    ill_timed_writes,
    in_place,
    interventions,
    launches,
    lifecycle,
    placement,
    preemption,
    reconnects,
    restores,
    rollouts,
    servers,
    system_rollouts,
    unlike_clients,
    writes,
)
from simoom.explore.plots.setup import Plot

Shares = dict[Plot | None, int]

HANDOVERS = (servers.handover_with_nodes, servers.handover_with_jobs)

# How many seeds of each 200 it gets. None stands for random moves.
SHARES: Shares = {
    None: 11,
    restores.restore: 9,
    reconnects.reconnect: 7,
    reconnects.reconnect_of_batch_work: 2,
    reconnects.reconnect_amid_trouble: 2,
    reconnects.reconnect_after_power_cut: 3,
    disconnects.absence: 7,
    disconnects.lone_node: 2,
    disconnects.fence: 7,
    writes.everyday_writes: 4,
    writes.resubmissions: 2,
    ill_timed_writes.ill_timed_writes: 4,
    ill_timed_writes.not_yet_missed: 3,
    changes.changes: 5,
    in_place.updated_in_place: 2,
    rollouts.rolling_update: 5,
    rollouts.canaries: 7,
    bad_releases.bad_release: 7,
    system_rollouts.system_rollout: 5,
    system_rollouts.stragglers: 2,
    halted_rollouts.halted_rollout: 3,
    halted_rollouts.halted_system_rollout: 2,
    drains.paced_drain: 6,
    drains.drain_deadline: 4,
    placement.scarce_room: 5,
    placement.queue: 3,
    placement.constraints: 3,
    placement.distinct_hosts: 2,
    unlike_clients.suitable_nodes: 4,
    unlike_clients.static_ports: 2,
    unlike_clients.preferences: 3,
    preemption.eviction: 4,
    lifecycle.task_order: 5,
    lifecycle.stopping: 5,
    failures.restarts: 4,
    failures.reschedule_delays: 4,
    failures.killed_in_turn: 3,
    gc.half_finished: 4,
    gc.unreported: 2,
    gc.crowd: 1,
    launches.schedules: 5,
    launches.dispatches: 2,
    interventions.requested_restarts: 2,
    interventions.steered_rollout: 5,
    interventions.snapshots: 4,
    hardware.wrong_clock: 3,
    hardware.full_disk: 3,
    servers.server_clock: 2,
    servers.server_hardware: 2,
    servers.handover_with_nodes: 4,
    servers.handover_with_jobs: 3,
}
# Whoever asks for several servers is after what a change of leader does.
SHARES_WITH_SEVERAL: Shares = {plot: (share + 1) // 2 for plot, share in SHARES.items()} | {
    None: 16,
    servers.server_hardware: 6,
    servers.handover_with_nodes: 44,
    servers.handover_with_jobs: 36,
}


def _round(shares: Shares) -> list[tuple[Plot | None, int]]:
    """Each plot with its turns, spread evenly."""
    offsets = {plot: index * _GOLDEN_RATIO % 1 for index, plot in enumerate(shares)}
    turns = ((plot, turn) for plot, share in shares.items() for turn in range(share))
    return sorted(turns, key=lambda pair: (pair[1] + offsets[pair[0]]) / shares[pair[0]])


_GOLDEN_RATIO = 0.618  # Its multiples fall evenly between 0 and 1, however many are taken.
_ROUNDS = [(shares, _round(shares)) for shares in (SHARES, SHARES_WITH_SEVERAL)]


def turn_of(seed: int, servers: int | None = None) -> tuple[Plot | None, int]:
    """The seed's plot, and how many lower seeds have the same."""
    shares, turns = _ROUNDS[(servers or 1) > 1]
    rounds, place = divmod(seed, len(turns))
    plot, turn = turns[place]
    return plot, rounds * shares[plot] + turn
