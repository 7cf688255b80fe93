"""A full node, and work of a higher priority that wants to be on it."""

from simoom.explore import operations
from simoom.explore.client_traits import ports
from simoom.explore.plots import moves
from simoom.explore.plots.jobs import AN_HOUR, Block, group, job, task
from simoom.explore.plots.moves import after, nothing, rest, restart_server, start
from simoom.explore.plots.setup import Setup
from simoom.explore.situation import Move, Situation, Steps
from simoom.scenario.steps import StopJob, Submit

PREEMPTING = """\
server {
  default_scheduler_config {
    preemption_config { %s_scheduler_enabled = true }
  }
}
"""
# The tenants hold 300 each of a node's 1000, at these priorities.
_TENANTS = {"low": 20, "middle": 40, "high": 60}
# The priority of a job that may evict, how much it needs, and the static ports that it wants.
_CLAIMS: tuple[tuple[int, int, Block], ...] = (
    (70, 400, {}),  # One eviction is enough.
    (50, 700, {}),  # It takes two, the second with the least gap that allows it.
    (49, 700, {}),  # The one that it may evict is not enough, and so must stay.
    (90, 100, {}),  # There is room.
    (70, 100, ports(80)),
    (29, 400, {}),
    (90, 1000, {}),
)


def eviction(setup: Setup) -> Move:
    # `docker` takes no settings.
    can = setup.reach.capabilities
    kind = "system"
    if can.virtual_time or can.has(["agent settings"]):
        kind = setup.pick("claimants", "system", "system", "system", "service", "batch")
    if kind != "system":
        setup.server_config = PREEMPTING % kind
    scarce, key = setup.pick("resource", ("CPU", "cpu"), ("MemoryMB", "memory"))
    setup.described_cluster({key: 1200, "reserved": {key: 200}})

    def sized(name: str, kind: str, priority: int, size: int, settings: Block) -> str:
        main = task("app", AN_HOUR if kind == "batch" else None, stubborn=name == "low")
        main["KillTimeout"] = 25  # What takes its room has to wait for that long.
        main["Resources"][scarce] = size
        return setup.add(job(name, kind, group("app", main, **settings), Priority=priority))

    types = ("service", "batch", "system", "batch")
    kinds = [setup.pick(f"type of {name}", *types) for name in _TENANTS]
    tenants = [
        sized(name, own, priority, 300, ports(80) if name == "middle" else {})
        for (name, priority), own in zip(_TENANTS.items(), kinds, strict=True)
    ]
    claims = enumerate(setup.pick_several("claims", 3, _CLAIMS), 1)
    claimants = [sized(f"urgent{number}", kind, *claim) for number, claim in claims]
    # No other type may evict, however important it is.
    others = [each for each in ("service", "batch", "sysbatch") if each != kind]
    polite = sized("polite", setup.pick("polite", *others), 95, 400, {})
    troubles = setup.pick_several(
        "mishaps", 3, (nothing, moves.restart_agent, restart_server, moves.collect)
    )

    def story(now: Situation) -> Steps:
        yield from (Submit(label) for label in tenants)
        yield from start(polite)
        yield from after(now, 5)
        yield StopJob(polite, purge=True)
        for label, trouble in zip(claimants, troubles, strict=True):
            yield from start(label)
            yield from after(now, 2)
            yield from trouble(now)
            yield from rest(now)
            if label == claimants[-1] and setup.pick("refuge", True, False):
                yield from operations.add_client(now)
                yield from rest(now)
            yield StopJob(label)  # What it evicted comes back.
            yield from rest(now)

    return story
