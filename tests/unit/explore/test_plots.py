from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from simoom.engine.result import RunOptions
from simoom.explore.choices import Choices
from simoom.explore.generator import compose, run_seed
from simoom.explore.plots import (
    bad_releases,
    disconnects,
    drains,
    failures,
    halted_rollouts,
    ill_timed_writes,
    interventions,
    launches,
    placement,
    reconnects,
    rollouts,
    servers,
    system_rollouts,
)
from simoom.explore.plots.setup import Setup
from simoom.explore.reach import reach_of
from simoom.explore.recipe import Recipe
from simoom.explore.rotation import SHARES, turn_of
from simoom.history.records import (
    AllocChanged,
    DeploymentChanged,
    EvalChanged,
    JobChanged,
    LeaderChanged,
    NodeChanged,
    Removed,
)
from simoom.jobspec import TaskScript, spell_for
from simoom.jobspec.adapt import adapt
from simoom.jobspec.masks import Masks
from simoom.scenario.model import ScenarioJob
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect, Never, Submit
from simoom.scenario.walk import walk
from simoom.scenario.writer import write_scenario
from support.explored import explored
from support.scenario_files import save

SIM = reach_of("sim")
PLOTS = [plot for plot in SHARES if plot]


def seeds_of(plot):
    return [seed for seed in range(200) if turn_of(seed)[0] is plot]


def records(plot, kind):
    return [explored(seed).history.of(kind) for seed in seeds_of(plot)]


@pytest.mark.parametrize("first", [0, 37, 10**9])
def test_any_200_seeds_in_a_row_give_each_plot_its_share_and_its_turns_in_order(first):
    turns = [turn_of(seed) for seed in range(first, first + 200)]
    for plot, share in SHARES.items():
        own = [turn for each, turn in turns if each is plot]
        assert len(own) == share
        assert own == list(range(own[0], own[0] + len(own)))


def test_a_choice_gives_every_option_before_any_comes_again_and_then_in_another_order():
    dealt = [
        card
        for turn in range(10)
        for card in Choices("plot", turn).pick_several("deck", 3, range(10))
    ]
    rounds = [tuple(dealt[first : first + 10]) for first in (0, 10, 20)]
    assert all(sorted(each) == list(range(10)) for each in rounds)
    assert len(set(rounds)) == 3


@pytest.mark.parametrize("target", ["sim", "docker", "nomad:1.11.3"])
@pytest.mark.parametrize("plot", PLOTS, ids=lambda plot: plot.__name__)
def test_a_plot_sets_up_only_jobs_that_the_target_takes(plot, target):
    for turn in range(12):
        setup = Setup(plot.__name__, turn, replace(reach_of(target), packed=False))
        plot(setup)
        assert setup.workload().jobs


def test_a_plot_that_an_old_release_cannot_play_gives_way_to_random_moves():
    reach = replace(reach_of("nomad:1.3.14"), packed=False)
    for seed in seeds_of(disconnects.absence):
        for entry in compose(Recipe(seed), Random(seed), reach, {})[0].jobs.values():
            assert spell_for(entry.job, reach.spellings)


@pytest.mark.parametrize("plot", PLOTS, ids=lambda plot: plot.__name__)
def test_a_plot_plays_to_its_end_as_a_scenario_file_with_no_claim(plot, tmp_path):
    result = explored(seeds_of(plot)[0])
    assert all(step.ended.outcome == "done" for step in result.history.steps)
    assert not any(isinstance(step, Expect | Never) for step in walk(result.scenario.steps))
    path = save(tmp_path, write_scenario(result.scenario), "explored.chaos.yaml")
    assert replace(read_scenario(path), path=None) == result.scenario


def test_deployments_end_in_every_way():
    ends = Counter(
        status
        for plot in (bad_releases.bad_release, rollouts.canaries)
        for changes in records(plot, DeploymentChanged)
        for status in {change.status for change in changes}
    )
    assert min(ends[status] for status in ("successful", "failed", "cancelled")) >= 3


def test_a_drain_is_held_back_for_longer_than_a_grace():
    def spread(changes):
        marked = {}
        for change in changes:
            if change.migrate and (change.job, change.group) == ("web", "app"):
                marked.setdefault(change.id, change.at)
        return max(marked.values()) - min(marked.values())

    assert sum(spread(each) > 20 for each in records(drains.paced_drain, AllocChanged)) >= 5


def test_work_waits_for_room_in_every_seed_that_is_short_of_it():
    for changes in records(placement.scarce_room, EvalChanged):
        assert {"over", "rival", "snug"} <= {each.job for each in changes if each.unplaced_groups}


def test_two_nodes_are_updated_after_their_deployment_has_succeeded():
    for changes in records(system_rollouts.stragglers, DeploymentChanged):
        assert len({change.id for change in changes if change.version == 1}) == 2


def test_a_node_gets_back_the_old_version_while_a_system_rollout_is_halted():
    for changes in records(halted_rollouts.halted_system_rollout, AllocChanged):
        updated_at = min(change.at for change in changes if change.version == 1)
        before = {change.id for change in changes if change.at <= updated_at}
        again = {each.job for each in changes if each.version == 0 and each.id not in before}
        assert again == {"monitor", "logs"}


def test_batch_work_is_fenced_and_runs_again_in_every_seed_with_a_fence():
    for changes in records(disconnects.fence, AllocChanged):
        assert len({change.id for change in changes if change.job == "report"}) >= 2


def test_allocs_are_stopped_by_hand_in_every_state():
    states = set()
    for plot in (ill_timed_writes.ill_timed_writes, ill_timed_writes.not_yet_missed):
        for changes in records(plot, AllocChanged):
            marked = {each.id: each for each in reversed(changes) if each.migrate}
            states |= {each.status for each in marked.values()}
    assert {"pending", "running", "failed"} <= states


def test_an_alloc_is_killed_although_an_older_namesake_runs_on_its_node():
    with_canaries = [
        [each for each in changes if each.job == "pair" and each.canary]
        for changes in records(bad_releases.bad_release, AllocChanged)
    ]
    failed = [any(each.status == "failed" for each in own) for own in with_canaries if own]
    assert len(failed) >= 4 and all(failed)


def test_an_absence_ends_both_before_and_after_lost_after():
    statuses = [{n.status for n in each} for each in records(disconnects.absence, NodeChanged)]
    assert sum("disconnected" in each and "down" not in each for each in statuses) >= 2
    assert sum({"disconnected", "down"} <= each for each in statuses) >= 2


def test_a_reschedule_delay_grows_through_several_failures():
    longest = [
        max(Counter(name for name, _ in {(a.name, a.id) for a in changes}).values())
        for changes in records(failures.reschedule_delays, AllocChanged)
    ]
    assert sum(allocs >= 6 for allocs in longest) >= 3


def test_every_schedule_has_children_and_a_token_has_one():
    for changes in records(launches.schedules, JobChanged):
        assert len({each.id for each in changes if each.parent == "long"}) >= 2
    for changes in records(launches.dispatches, JobChanged):
        assert (
            len({each.id for each in changes if (each.parent, each.token) == ("encode", "b")}) == 1
        )


def test_a_rollout_is_paused_and_a_restore_takes_a_job_away():
    steered = records(interventions.steered_rollout, DeploymentChanged)
    assert sum(any(each.status == "paused" for each in changes) for changes in steered) >= 4
    for removals in records(interventions.snapshots, Removed):
        assert "late" in {each.id for each in removals}


def test_every_handover_has_a_second_election():
    for plot in (servers.handover_with_nodes, servers.handover_with_jobs):
        for changes in records(plot, LeaderChanged):
            assert sum(each.leader is not None for each in changes) >= 2


def test_own_jobs_get_random_moves_and_keep_their_settings():
    def own(name, kind, **settings):
        group = {"Name": "app", "Tasks": [{"Name": "app", "Resources": {"MemoryMB": 3000}}]}
        job = {"ID": name, "Type": kind, "TaskGroups": [group], **settings}
        return ScenarioJob(adapt(job, TaskScript(), Masks()).job)

    jobs = {
        "shop": own("shop", "service", Spreads=[{"Attribute": "${node.unique.name}"}]),
        "logs": own("logs", "system", Priority=90),
    }
    for seed in range(6):
        result = run_seed(RunOptions(seed=seed), SIM, jobs)
        assert result.judgement.verdict == "pass", result.as_json()
        assert {s.job for s in walk(result.scenario.steps) if isinstance(s, Submit)} == {*jobs}
    assert result.scenario.jobs["logs"].job["Priority"] == 90


def test_a_free_choice_after_a_power_cut_is_not_hidden_by_the_leaders_death():
    seed = 1606
    result = explored(seed)
    assert turn_of(seed)[0] is reconnects.reconnect_after_power_cut
    policies = (
        task.restart for job in result.history.of(JobChanged) for task in job.groups[0].tasks
    )
    assert any(restart.delay == 70 for restart in policies)
    assert result.judgement.verdict == "pass", result.judgement.reason
