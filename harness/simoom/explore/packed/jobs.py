"""The jobs of a packed scenario. Each is built around one policy, and gets a few others by chance.

Durations are in real seconds: long enough for a fault to land inside them, and short enough to
run out within a round.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

from simoom.explore import client_traits
from simoom.explore.plots.jobs import (
    AN_HOUR,
    DISTINCT_HOSTS,
    NO_RESCHEDULES,
    NO_RESTARTS,
    SCRIPT,
    Block,
    group,
    hooked,
    job,
    reschedules,
    rule,
    task,
    tasks_of,
)
from simoom.explore.plots.setup import Setup
from simoom.jobspec import Override
from simoom.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES
from simoom.jobspec.kept import NO_LOGS
from simoom.targets.capabilities import Capabilities

T = TypeVar("T")

# Most jobs prefer it, so that a fault on it meets them all, in a replay too.
BUSY_CLIENT = "client-1"
CLIENT_MEMORY_MB = 4096

_RECONCILE = ("best_score", "keep_original", "keep_replacement", "longest_running")
_SETUP = hooked("prestart", task("setup", 4))
_PROXY = hooked("prestart", task("proxy", stops_after=2), sidecar=True)
_ANNOUNCE = hooked("poststart", task("announce", 4))
_WATCH = hooked("poststart", task("watch"), sidecar=True)
_TIDY = hooked("poststop", task("tidy", 4))
_HELPERS: tuple[list[Block], ...] = (
    [_SETUP],
    [_PROXY],
    [_TIDY],
    [_ANNOUNCE],
    [_WATCH],
    [task("peer")],
    [_SETUP, _TIDY],
    [_PROXY, _TIDY],
    [_SETUP, _WATCH],
)


class Picker(NamedTuple):
    """The choices for one job."""

    setup: Setup
    name: str

    def __call__(self, what: str, *options: T) -> T:
        return self.setup.pick(f"{self.name}: {what}", *options)


Template = Callable[[Picker], Block]


def _restarts(pick: Picker) -> Block:
    return pick(
        "restart",
        NO_RESTARTS,
        NO_RESTARTS,
        {"Attempts": 1, "Delay": 3},
        {"Attempts": 2, "Delay": 10},
        {"Attempts": 1, "Delay": 2, "Mode": "delay", "Interval": 25},
    )


def _reschedules(pick: Picker) -> Block:
    return pick(
        "reschedule",
        reschedules(5),
        reschedules(5),
        reschedules(15),
        reschedules(5, "exponential", MaxDelay=20),
        reschedules(5, Attempts=1, Interval=AN_HOUR),
        reschedules(8, Attempts=2, Interval=AN_HOUR),
        NO_RESCHEDULES,
    )


def _update(pick: Picker, **settings: Any) -> Block:
    policy = {
        "MaxParallel": pick("max_parallel", 1, 1, 2),
        "MinHealthyTime": pick("min_healthy_time", 2, 3, 6),
        "AutoRevert": pick("auto_revert", True, False),
        "HealthyDeadline": 20,
        "ProgressDeadline": pick("progress_deadline", 25, 25, 600),
    }
    return policy | settings


def _disconnect(pick: Picker, kind: str) -> Block:
    policy: Block = {"LostAfter": pick("lost_after", AN_HOUR, AN_HOUR, 8, 20)}
    if kind not in SYSTEM_TYPES and "block" in pick.setup.reach.spellings:
        policy["Reconcile"] = pick("reconcile", *_RECONCILE)
        policy["Replace"] = pick("replace", True, True, True, False)
        if not policy["Replace"] and pick("no lost_after", True, False, False):
            del policy["LostAfter"]
    return policy


def _lifetime(pick: Picker) -> float:
    return pick("lifetime", 3, 12, 16, 22, 30, 55)


def _main(pick: Picker, kind: str, name: str = "app") -> Block:
    return task(name, _lifetime(pick) if kind in BATCH_TYPES else None)


def _plain(pick: Picker, kind: str, *tasks: Block, **settings: Any) -> Block:
    if kind not in SYSTEM_TYPES:
        settings.setdefault("Count", pick("count", 1, 1, 2, 2, 3))
    return job(pick.name, kind, group("app", *(tasks or [_main(pick, kind)]), **settings))


def rolling(pick: Picker) -> Block:
    return _plain(pick, "service", Count=3, Update=_update(pick))


def canary(pick: Picker) -> Block:
    settings = {"Canary": pick("canaries", 1, 1, 2), "AutoPromote": pick("auto", True, False)}
    return _plain(pick, "service", Count=2, Update=_update(pick, **settings))


def pair(pick: Picker) -> Block:
    """Two groups that share a deployment, or of which one finishes long before the other."""
    kind = pick("type", "service", "service", "batch")
    first, second = group("app", _main(pick, kind)), group("side", task("side"))
    if kind == "service":
        first["Update"] = _update(pick, Canary=pick("canaries", 0, 1))
        second["Update"] = _update(pick, Canary=pick("side canaries", 0, 0, 1), MinHealthyTime=1)
    return job(pick.name, kind, first, second)


def tolerant(pick: Picker) -> Block:
    return _plain(pick, "service", Disconnect=_disconnect(pick, "service"))


def roaming(pick: Picker) -> Block:
    """Batch work that outlives a disconnect, or ends during one."""
    return _plain(pick, "batch", Disconnect=_disconnect(pick, "batch"))


def fenced(pick: Picker) -> Block:
    fence = {"StopOnClientAfter": pick("stop_on_client_after", 4, 10, 18)}
    return _plain(pick, pick("type", "service", "service", "batch"), Disconnect=fence)


def report(pick: Picker) -> Block:
    return _plain(pick, "batch")


def monitor(pick: Picker) -> Block:
    update = {"MaxParallel": pick("max_parallel", 1, 1, 2), "MinHealthyTime": 3, "Stagger": 3}
    return _plain(pick, "system", **pick("update", {}, {"Update": update}, {"Update": update}))


def cleanup(pick: Picker) -> Block:
    return _plain(pick, "sysbatch")


def cron(pick: Picker) -> Block:
    seconds, overlap = pick("schedule", ("*/30", False), ("*/20", True), ("*/15", True))
    main = task("app", pick("lifetime", 4, 25))
    schedule = {"Spec": f"{seconds} * * * * * *", "ProhibitOverlap": overlap}
    once = reschedules(5, Attempts=1, Interval=AN_HOUR)  # Or failing launches would pile up.
    return _plain(pick, "batch", main, Count=1, ReschedulePolicy=once) | {"Periodic": schedule}


def encode(pick: Picker) -> Block:
    kind = pick("type", "batch", "batch", "batch", "sysbatch")
    return _plain(pick, kind, Count=1) | {"ParameterizedJob": {}}


def hooks(pick: Picker) -> Block:
    kind = pick("type", "service", "service", "batch")
    main = _main(pick, kind) | pick("leader", {}, {}, {"Leader": True})
    return _plain(pick, kind, main, *pick("helpers", *_HELPERS), Count=1)


def slow(pick: Picker) -> Block:
    """It takes long enough to stop that a fault lands in the middle."""
    main = pick(
        "stopping",
        task("app", stubborn=True, KillTimeout=10),
        task("app", stops_after=8, KillTimeout=20),
        task("app", stops_after=2, ShutdownDelay=8),
    )
    helpers = pick("helpers", [], [_TIDY], [_PROXY])
    delay = pick("shutdown_delay", {}, {}, {"ShutdownDelay": 6})
    return _plain(pick, "service", main, *helpers, Count=1, **delay)


def flaky(pick: Picker) -> Block:
    main = task("app", pick("lifetime", 10, 16, 25), 1)
    return _plain(pick, pick("type", "service", "batch"), main, Count=1)


def single(pick: Picker) -> Block:
    """A replacement has few places to go, or none."""
    settings = pick(
        "bound by",
        {"Count": 3, "Constraints": [DISTINCT_HOSTS]},
        {"Count": 1, "Constraints": [rule("=", BUSY_CLIENT)]},
        {"Count": 1, **client_traits.volumes("pgdata")},
        {"Count": 2, "Constraints": [rule("distinct_property", "", client_traits.RACK)]},
        {"Count": 2, **client_traits.ports(8080)},
    )
    if pick("tolerant", True, False):
        settings = settings | {"Disconnect": _disconnect(pick, "service")}
    return _plain(pick, "service", **settings)


def bulky(pick: Picker) -> Block:
    """Two allocs of this size do not fit on one client, and `urgent` may evict it."""
    kind = pick("type", "service", "service", "batch")
    main = task("app", 55 if kind == "batch" else None)
    main["Resources"]["MemoryMB"] = CLIENT_MEMORY_MB // 2 + 100
    return _plain(pick, kind, main, Count=pick("count", 2, 3)) | {"Priority": 20}


def urgent(pick: Picker, kind: str) -> Block:
    main = task("app", 15 if kind == "batch" else None)
    main["Resources"]["MemoryMB"] = CLIENT_MEMORY_MB // 2
    settings = {"Constraints": [rule("=", BUSY_CLIENT)], "Count": 1}
    return _plain(pick, kind, main, **settings) | {"Priority": 80}


# A scenario has one job from each row.
TEMPLATES: tuple[tuple[Template, ...], ...] = (
    (rolling, pair),
    (canary,),
    (tolerant,),
    (fenced,),
    (monitor,),
    (cleanup, flaky),
    (cron, encode),
    (hooks,),
    (slow,),
    (single,),
    (bulky, roaming),
    (report,),
)


def with_other_policies(pick: Picker, plain: Block, can: Capabilities) -> Block:
    """Bugs lie where two features meet. The same choices are made whatever the target `can` do."""
    block, kind = deepcopy(plain), plain["Type"]
    extras: Block = {"RestartPolicy": _restarts(pick)}
    if pick("disconnects", True, False, False):
        extras["Disconnect"] = _disconnect(pick, kind)
    if kind not in SYSTEM_TYPES:
        extras["ReschedulePolicy"] = _reschedules(pick)
        preference = {"Affinities": [rule("=", BUSY_CLIENT) | {"Weight": 100}]}
        spread = {"Spreads": [{"Attribute": client_traits.RACK, "Weight": 50}]}
        extras |= pick("preference", *[preference] * 4, spread, {})
        disk = pick("disk", None, None, None, None, {"Sticky": True}, {"Migrate": True})
        if disk and can.has(["ephemeral_disk"]):
            extras["EphemeralDisk"] = disk
    if kind == "service":
        extras["Migrate"] = {"MaxParallel": 1, "MinHealthyTime": pick("migration", 1, 4)}
        if "Update" in block and pick("deploys", True, False):
            del block["Update"]
            extras["Update"] = _update(pick, Canary=pick("canaries", 0, 0, 0, 1))
    if pick("registers", True, False, False) and can.has(["service"]):
        extras["Services"] = [{"Name": pick.name, "Provider": "nomad"}]
    block["TaskGroups"] = [extras | each for each in block["TaskGroups"]]
    tasks = block["TaskGroups"][0]["Tasks"]
    if len(tasks) == 1 and pick("has a helper", True, *[False] * 6):
        tasks.append(deepcopy(pick("helper", _SETUP, _PROXY, _TIDY, _WATCH)))
    return block


def without_logs(block: Block) -> Block:
    """The processes that collect tasks' logs took a seventh of a packed cluster's CPU time."""
    quiet = deepcopy(block)
    for each in tasks_of(quiet):
        each["LogConfig"] = NO_LOGS
    return quiet


def next_release(pick: Picker, old: Block) -> Block:
    """The job with one change, which may or may not need new allocs, and may be a bad one."""
    new = deepcopy(old)
    first = new["TaskGroups"][0]

    def fail(how: Override) -> None:
        """A quick loop with no end would always leave a grace open, and the run no verdict."""
        first["Tasks"][0][SCRIPT] = how
        if first.get("ReschedulePolicy", {}).get("Unlimited"):
            first["ReschedulePolicy"] = reschedules(5, Attempts=3, Interval=AN_HOUR)

    changes: list[Callable[[], object]] = [
        lambda: fail(Override(runs_for=1.5, exit_code=1)),
        lambda: fail(Override(fails_to_start=True)),
        lambda: first.update(Constraints=[rule("!=", BUSY_CLIENT)]),
        lambda: new["TaskGroups"].append({**first, "Name": "extra", "Tasks": [task("extra")]}),
        lambda: first.update(Name="renamed"),
        lambda: first.update(RestartPolicy={"Attempts": 3, "Delay": 6}),
        lambda: tasks_of(new)[0].update(KillTimeout=3),
        lambda: first.update(Disconnect={"LostAfter": 15}),
        lambda: first.pop("Disconnect", None) or new.update(Priority=55),
    ]
    # A deployment is there to catch a bad release.
    pick("change", *changes, *(changes[:2] * 2 if "Update" in first else ()))()
    return new
