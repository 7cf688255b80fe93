import pytest
from msgspec.structs import replace

from simoom_system.model.evaluation import Evaluation
from simoom_system.scheduler.plan import Snapshot
from simoom_system.scheduler.schedule import schedule
from simoom_system.server.applier import apply_plan
from support.bench import Bench


def plan_for(bench, id, preempts=True):
    state = bench.state
    return schedule(
        Snapshot(
            evaluation=Evaluation(id=bench.new_id(), job_id=id, triggered_by="job-register"),
            job=state.jobs[id],
            allocs=state.allocs_by_job.of(id),
            fleet=state.fleet,
            now=bench.now,
            new_id=bench.new_id,
            preempts=preempts,
            allocs_on=state.allocs_by_node.of,
        )
    )


def register(bench, id, priority, memory, kind="batch", **group):
    task = {"Resources": {"MemoryMB": memory}}
    bench.register(kind, job={"ID": id, "Priority": priority}, task=task, **group)


def run(bench, id, *size, preempts=True, **settings):
    register(bench, id, *size, **settings)
    plan = plan_for(bench, id, preempts)
    assert bench.write(lambda write: apply_plan(write, plan)) == []
    return plan


def evicted(bench):
    allocs = bench.state.allocs.values()
    return sorted(alloc.job_id for alloc in allocs if alloc.desired_status == "evict")


@pytest.mark.parametrize("kind", ["system", "batch"])
@pytest.mark.parametrize(
    ("memory", "victims"),
    [
        (90, ""),
        (200, "tiny"),
        (1000, "low"),
        (1290, "low tiny"),
        (1500, "middle"),
        (2700, "low middle tiny"),
    ],
)
def test_the_lowest_go_first_and_none_that_can_be_spared(kind, memory, victims):
    bench = Bench(nodes=1)
    for job in (("middle", 40, 1500), ("low", 20, 1000), ("tiny", 20, 200), ("peer", 41, 1300)):
        run(bench, *job, preempts=False)
    assert not run(bench, "high", 50, memory, kind=kind).unplaced
    assert evicted(bench) == victims.split()


@pytest.mark.parametrize(
    ("priority", "memory", "preempts"), [(49, 2000, True), (50, 2000, False), (50, 5000, True)]
)
def test_nothing_is_evicted_in_vain_or_without_the_right(priority, memory, preempts):
    bench = Bench(nodes=1)
    run(bench, "low", 40, 4000)
    assert run(bench, "high", priority, memory, preempts=preempts).unplaced
    assert evicted(bench) == []


def test_a_free_node_comes_first_and_then_the_one_with_the_lowest_victim():
    bench = Bench(nodes=3)
    run(bench, "middle", 30, 4000)
    run(bench, "low", 25, 4000)
    run(bench, "high", 50, 4000)
    assert evicted(bench) == []
    run(bench, "higher", 60, 4000)
    assert evicted(bench) == ["low"]


def test_one_victim_makes_room_for_several_and_its_job_gets_an_eval():
    bench = Bench(nodes=1)
    run(bench, "low", 20, 4000)
    run(bench, "high", 50, 1000, Count=5)
    [victim], newcomers = map(bench.state.allocs_by_job.of, ("low", "high"))
    assert len(newcomers) == 4
    assert newcomers[0].preempted_allocations == (victim.id,)
    assert bench.state.evals_by_job.of("low")[-1].triggered_by == "preemption"


def test_room_that_is_being_vacated_costs_no_second_eviction():
    bench = Bench(nodes=1)
    run(bench, "low", 20, 3000)
    run(bench, "other", 20, 1000)
    run(bench, "high", 50, 2000)
    assert not run(bench, "also-high", 50, 1000).unplaced
    assert evicted(bench) == ["low"]


def test_the_applier_refuses_a_victim_that_is_not_low_enough():
    bench = Bench(nodes=1)
    run(bench, "low", 20, 4000)
    register(bench, "high", 50, 1000)
    plan = plan_for(bench, "high")
    [victim] = plan.nodes["n1"].evictions
    plan.nodes["n1"].evictions = [replace(victim, job=replace(victim.job, priority=41))]
    assert bench.write(lambda write: apply_plan(write, plan)) == ["n1"]
    assert evicted(bench) == []
