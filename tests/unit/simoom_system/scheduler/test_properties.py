"""Random walks through submissions, reports and node changes, with an eval after most steps."""

from collections import Counter
from random import Random

import pytest

from simoom_system.model.base import SECOND
from simoom_system.server.deployments import why_not_promotable
from support.bench import LOST_AFTER, Bench, changes_nothing

RULES = ["best_score", "longest_running", "keep_original", "keep_replacement"]
DISCONNECTS = [
    None,
    {"Replace": False},
    {"StopOnClientAfter": 10 * SECOND},
    LOST_AFTER | {"Replace": False},
    *(LOST_AFTER | {"Reconcile": rule} for rule in RULES),
]


class Walk:
    def __init__(self, seed):
        self.random = random = Random(seed)
        self.bench = Bench(nodes=3, memory=random.choice([900, 4096]))
        self.kind = random.choice(["service", "service", "service", "batch", "system", "sysbatch"])
        self.everywhere = self.kind.startswith("sys")
        self.settings = {
            "Disconnect": random.choice(DISCONNECTS[3:] if self.everywhere else DISCONNECTS),
            "Update": {"MaxParallel": random.randint(0, 2), "Canary": random.choice([0, 0, 1, 3])},
        }
        self.submit()

    def step(self):
        steps = [self.submit, self.node, self.node, self.report, self.report, self.operate]
        self.random.choice([*steps, self.sleep, self.bench.run_pending])()

    def submit(self):
        if not self.everywhere:
            self.settings["Count"] = self.random.randint(0, 4)
        self.bench.register(self.kind, env={"V": self.random.choice("12")}, **self.settings)

    def sleep(self):
        self.bench.sleep(self.random.choice([1, 10, 40, 700]))

    def node(self):
        node = self.random.choice(list(self.bench.state.nodes.values()))
        if node.status == "ready":
            self.bench.set_node(node.id, self.random.choice(["disconnected", "down"]))
        else:
            self.come_back(node.id, self.random.choice(["ready", "ready", "initializing", "down"]))

    def come_back(self, node_id, status):
        self.bench.set_node(node_id, "initializing")
        for alloc in self.bench.live():
            if alloc.node_id == node_id:
                self.report(alloc)
        self.bench.set_node(node_id, status)

    def report(self, alloc=None):
        in_touch = [a for a in self.bench.live() if not self.bench.state.nodes[a.node_id].away]
        if in_touch:
            status = self.random.choice(["running", "running", "pending", "failed", "complete"])
            self.bench.report(
                alloc or self.random.choice(in_touch),
                status,
                lived=status == "running" and self.random.random() < 0.7,
                succeeded=status == "complete" and self.random.random() < 0.7,
            )

    def operate(self):
        bench, choice = self.bench, self.random.random()
        if choice < 0.1 and "web" in bench.state.jobs:
            bench.stop_job(purge=choice < 0.05)
        elif choice < 0.2 and bench.state.deployments and bench.deployment.status == "running":
            bench.fail_deployment()
        elif choice < 0.5 and bench.live():
            bench.flag(self.random.choice(bench.live()), migrate=True)
        else:
            self.promote()

    def promote(self):
        bench = self.bench
        if bench.state.deployments and bench.deployment.task_groups["app"].needs_promotion:
            refusal = why_not_promotable(bench.state, bench.deployment, ["app"])
            if refusal is None:
                bench.promote()


def counted(bench):
    return [a for a in bench.live() if not a.canary and a.reconnect == "none"]


@pytest.mark.parametrize("first_seed", range(0, 120, 20))
def test_a_plan_is_accepted_whole_is_final_and_never_exceeds_count(first_seed):
    for seed in range(first_seed, first_seed + 20):
        walk = Walk(seed)
        bench = walk.bench
        for step in range(60):
            where = f"seed {seed}, step {step}"
            walk.step()
            if walk.random.random() < 0.2:
                assert bench.evaluate(delayed=True).followups == [], where
                continue
            bench.evaluate()
            assert bench.refused == [], where
            assert changes_nothing(bench.plan()), where
            places = Counter(a.node_id if walk.everywhere else a.name for a in counted(bench))
            assert max(places.values(), default=0) <= 1, where
            assert walk.everywhere or len(counted(bench)) <= walk.settings["Count"], where
            homes = Counter((a.name, a.node_id, a.canary) for a in bench.live() if not a.waits_for)
            assert max(homes.values(), default=0) <= 1, where


@pytest.mark.parametrize("first_seed", range(0, 120, 20))
def test_once_all_is_well_a_new_version_comes_to_run_in_full(first_seed):
    for seed in range(first_seed, first_seed + 20):
        walk = Walk(seed)
        bench = walk.bench
        for _ in range(40):
            walk.step()
            bench.evaluate()
        count = 1 if walk.everywhere else 3
        bench.register(walk.kind, env={"V": "last"}, **walk.settings | {"Count": count})
        for node_id in bench.state.nodes:
            bench.set_node(node_id, "ready")
        for _ in range(10):
            bench.run_pending()
            walk.promote()
            bench.sleep(60)
            bench.evaluate()
        tasks = [alloc.group.tasks[0].env for alloc in bench.live() if not alloc.waits_for]
        assert tasks == [{"V": "last"}] * 3, f"seed {seed}"
        assert all(each.status != "running" for each in bench.state.deployments.values())
