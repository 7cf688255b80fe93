"""False alarms, and bugs of the reference system, that were found with no defect on.

A file is named `WHAT-HOLDS.seed-N.chaos.yaml`, since many reach their situation only on that seed.
It must pass, and the test of its name must find that situation in its history: a change that lets
a scenario drift away from it would otherwise leave a pass that shows nothing.
"""

from itertools import pairwise
from pathlib import Path

import pytest

from simoom.checks.graces import BATCHING_SECONDS, GRACE
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.records import DeploymentChanged, LeaderChanged, Removed, Restored
from simoom.report.text import format_result
from simoom.scenario.reader import read_scenario

FILES = {
    f"test_{path.name.partition('.')[0].replace('-', '_')}": path
    for path in Path(__file__).parent.glob("*.chaos.yaml")
}


@pytest.fixture
def history(request):
    """That of the scenario with the test's name, which has passed."""
    path = FILES[request.function.__name__]
    seed = int(path.name.split(".")[1].removeprefix("seed-"))
    result = run_scenario(read_scenario(path), RunOptions(seed=seed))
    assert result.judgement.verdict == "pass", format_result(result)
    return result.history


def test_every_scenario_has_its_test():
    assert FILES.keys() - globals().keys() == set()


def named(history, name):
    """The allocs of that name, oldest first."""
    return [alloc for alloc in history.allocs.values() if alloc.name == name]


def steps(history, keyword):
    return [step.started for step in history.steps if step.started.keyword == keyword]


def absences(alloc):
    """Each mark `unknown`, with the report that ended it."""
    return alloc.stretches(lambda state: state.status == "unknown")


def node_statuses(history, alloc):
    """Each change of its node's status."""
    changes = history.nodes[alloc.node_id].changes
    return [new for old, new in pairwise(changes) if old.status != new.status]


def lost_on_return(alloc):
    """Whether it was stopped within a second of its last report after an absence."""
    _, back = absences(alloc)[-1]
    return alloc.stopped is not None and abs(alloc.stopped.at - back.at) < 1


def test_batch_drained_while_away(history):
    [alloc] = history.allocs.values()
    marked = alloc.when(lambda state: state.migrate)
    assert marked.status == "unknown"
    assert alloc.stopped.at - marked.at > 30 + GRACE  # Well past its reschedule delay.


def test_batched_reschedule_is_not_earlier_still(history):
    first, first_again = named(history, "web.app[0]")
    second, second_again = named(history, "web.app[1]")
    [evaluate] = steps(history, "evaluate")
    early_by = second.runs[0].end + 20 - second_again.first.at
    assert second_again.first.index == first_again.first.index
    assert 0 < first.runs[0].end + 20 - evaluate.at < 1
    assert 4 < early_by <= BATCHING_SECONDS


def test_between_processes_at_the_cut(history):
    original, replacement = history.allocs.values()
    [cut], [(mark, _)] = steps(history, "partition"), absences(original)
    before, after = original.task_runs["peer"]
    assert before.end < cut.at < after.start < mark.at
    assert lost_on_return(original)
    assert replacement.stopped is None


def test_collected_node_is_no_longer_drained(history):
    drained, new = history.allocs.values()
    [collected] = [each for each in history.of(Removed) if each.kind == "node"]
    assert drained.stopped.migrate
    assert collected.id == drained.node_id == new.node_id
    assert collected.at < new.runs[0].start < history.ends_at - GRACE
    assert new.stopped is None


def test_finished_but_marked_for_migration(history):
    original, replacement = named(history, "report.side[1]")
    [(_, back)] = absences(original)
    assert original.runs[0].succeeded
    assert (back.status, back.migrate) == ("complete", True)
    assert replacement.first.at < back.at
    assert replacement.stopped is None


def test_group_with_no_main_task_rests(history):
    [alloc] = history.allocs.values()
    assert (alloc.last.status, alloc.last.desired) == ("complete", "run")


def test_heartbeat_between_two_pauses(history):
    (first, second), resume = steps(history, "pause"), steps(history, "resume")[0]
    [node], shape = history.nodes.values(), history.header.cluster
    missed = node.when(lambda state: state.status == "down")
    assert second.at - resume.at < 0.01
    # Only a heartbeat in that instant can have put the mark off so long.
    assert missed.at > first.at + shape.longest_ttl + shape.heartbeat_grace + GRACE


def test_lost_twice_waits_twice(history):
    original, replacement = history.allocs.values()
    [_, (again, _)] = original.stretches(lambda state: state.status == "lost")
    assert replacement.first.at >= again.at + 30 + 20  # stop_on_client_after and kill_timeout.


def test_next_canary_is_no_rival(history):
    *_, returned, next_canary = (a for a in named(history, "web.app[0]") if a.first.canary)
    _, back = absences(returned)[-1]
    assert back.canary
    assert next_canary.first.version > back.version
    assert 0 < next_canary.first.at - back.at < GRACE
    assert returned.stopped is next_canary.stopped is None
    assert history.ends_at > next_canary.first.at + GRACE


def test_next_leaders_clock_is_behind(history):
    [cut] = steps(history, "partition")
    launches = [job.first for job in history.jobs if job.first.parent == "minutely"]
    before = [launch for launch in launches if launch.at < cut.at][-1]
    after = next(launch for launch in launches if launch.at > cut.at)
    elected = next(each for each in history.of(LeaderChanged) if each.at > cut.at and each.leader)
    assert cut.at < before.at + 60 < elected.at  # A launch fell due under the cut-off leader.
    assert after.at > before.at + 60 + GRACE
    assert after.launch_time < before.launch_time


def test_node_left_the_pool_before_the_update(history):
    alloc = named(history, "picky1.app[1]")[0]
    node, update = history.nodes[alloc.node_id], alloc.job.submissions[1]
    pools = [node.at(at).offer.attributes["node.pool"] for at in (alloc.first.at, update.at)]
    later = alloc.at(update.at + 2 * GRACE)
    assert pools == ["default", "storage"]
    assert (later.version, later.desired, later.status) == (0, "run", "running")


def test_oldest_of_three_wins(history):
    oldest, *_, second, third = named(history, "web.app[0]")
    (_, back), [(_, second_back)] = absences(oldest)[-1], absences(second)
    assert abs(back.at - second_back.at) < 1
    assert all(abs(alloc.stopped.at - back.at) < 1 for alloc in (second, third))
    assert oldest.stopped is None


def test_one_absence_one_chance(history):
    _, replacement = history.allocs.values()  # That was the one attempt in a minute.
    (first, _), (second, back) = absences(replacement)
    between = [c.status for c in node_statuses(history, replacement) if first.at < c.at < second.at]
    assert first.at < replacement.first.at + 60 < second.at
    assert "initializing" in between
    assert "ready" not in between
    assert back.at > second.at + 10 + GRACE  # A replacement would have been overdue.


def test_power_cut_as_the_report_arrives(history):
    original, replacement = history.allocs.values()
    [(_, back)], run = absences(original), original.runs[0]
    assert run.ended.cause == "power"
    assert abs(run.end - back.at) < 0.01
    assert run.end <= replacement.stopped.at
    assert original.stopped is None


def test_reboot_just_before_a_cut(history):
    original, replacement = history.allocs.values()
    [cut], (before, after) = steps(history, "partition"), original.runs
    assert before.ended.cause == "power"
    assert 0 < cut.at - after.start < history.header.cluster.heartbeat
    assert replacement.runs[0].start < absences(original)[0][1].at <= replacement.stopped.at
    assert original.stopped is None


def test_replacement_waits_for_poststop_timeout(history):
    original, replacement = named(history, "web.app[0]")
    waited = replacement.first.at - original.first_called("lost").at
    assert waited == pytest.approx(4 + 20, abs=0.5)  # stop_on_client_after, and tidy's timeout.


def test_restart_loses_no_record(history):
    updated = [alloc for alloc in history.allocs.values() if alloc.first.version == 1]
    [restart], server = steps(history, "restart_agent"), history.machines["server-1"]
    down = server.agent.when(lambda agent: agent.state == "down")
    assert len(updated) == 3
    for alloc in updated:
        assert restart.at < alloc.first.at <= down.at
        assert alloc.replaces.stopped.index == alloc.first.index


def test_sidecar_doubles_until_original_restarts(history):
    original, replacement = history.allocs.values()
    [(_, back)], restarted = absences(original), original.task_runs["main"][1]
    assert restarted.start > back.at + 2 * GRACE
    for alloc in (original, replacement):
        [proxy] = alloc.task_runs["proxy"]
        assert proxy.start < back.at < restarted.start < proxy.end
    assert 0 < replacement.stopped.at - restarted.start < 1


def test_sidecar_fails_as_the_work_ends(history):
    first, again, *_ = history.allocs.values()
    [main], [proxy] = first.task_runs["main"], first.task_runs["proxy"]
    assert main.succeeded
    assert 0 < main.end - proxy.end < 1
    assert first.last.status == "failed"
    assert again.task_runs["main"]


def test_stale_sync_is_redone(history):
    [alloc] = history.allocs.values()
    *_, first_try, missed_again, second_try, ready = node_statuses(history, alloc)
    statuses = [change.status for change in (first_try, missed_again, second_try, ready)]
    assert statuses == ["initializing", "down", "initializing", "ready"]
    assert ready.at - second_try.at < 1  # It did not wait for the next heartbeat, 10s on.


def test_successor_of_outdated_original_loses_later(history):
    outdated, successor, last = named(history, "web.app[0]")
    assert outdated.last.version < successor.first.version
    assert successor.replaces is outdated
    assert lost_on_return(outdated)
    assert lost_on_return(successor)
    assert last.stopped is None


def test_two_return_and_lose_to_a_third(history):
    first, second, third = history.allocs.values()
    assert lost_on_return(first)
    assert lost_on_return(second)
    assert abs(first.stopped.at - second.stopped.at) < 1
    assert third.stopped is None


def test_waits_for_one_that_was_stopping(history):
    low, waiting = named(history, "low.app[0]")[0], named(history, "middle.app[0]")[1]
    assert low.stopped.desired == "stop"  # It was not evicted.
    assert low.stopped.at < waiting.first.at
    assert waiting.first.at + GRACE < low.runs[0].end <= waiting.runs[0].start


def test_winner_loses_its_own_reconnect(history):
    original, winner, *_ = named(history, "web.app[0]")
    [(mark, _)] = absences(winner)
    assert lost_on_return(original)
    assert winner.first.at < original.stopped.at < mark.at
    assert lost_on_return(winner)


def test_work_is_done_before_the_original_restarts(history):
    original, replacement = history.allocs.values()
    [(_, back)], [work] = absences(original), replacement.runs
    assert back.status == "pending"
    assert len(original.runs) == 1
    assert work.succeeded
    assert back.at + 2 * GRACE < work.end < original.stopped.at < work.end + 1


def test_two_allocs_wait_for_one_evicted(history):
    low = named(history, "low.app[0]")[0]
    for name in ("first.app[0]", "second.app[0]"):
        [waiting] = named(history, name)
        assert waiting.first.at + GRACE < low.runs[0].end <= waiting.runs[0].start


def test_restore_restarts_a_progress_deadline(history):
    [restore] = history.of(Restored)
    failed = next(each for each in history.of(DeploymentChanged) if each.status == "failed")
    assert 60 + GRACE < failed.at == pytest.approx(restore.at + 60, abs=1)


def test_lost_beyond_the_count_is_replaced(history):
    lost, replacement = (each for each in named(history, "web.app[1]") if not each.first.canary)
    assert lost.stopped.status == "lost"
    assert (replacement.first.previous, replacement.first.version) == (lost.id, 0)


def test_outdated_system_alloc_fails_unreplaced(history):
    [old] = (each for each in named(history, "monitor.app[0]") if "failed" in each.statuses)
    _, new = (each for each in named(history, "monitor.app[0]") if each.node == old.node)
    assert (old.last.version, new.first.version) == (0, 1)
    assert old.first_called("failed").at + GRACE < new.first.at


def test_collected_failure_still_halts_an_update(history):
    new = [each for each in named(history, "monitor.app[0]") if each.first.version == 1]
    [old] = (
        each for each in named(history, "monitor.app[0]") if not each.stopped and each not in new
    )
    assert new
    assert all(each.removed and each.removed.at + GRACE < history.ends_at for each in new)
    assert old.runs[0].end > history.ends_at


def test_killed_as_the_agent_starts_spends_no_attempt(history):
    [alloc] = history.allocs.values()
    first, _, third = alloc.runs
    assert first.end == pytest.approx(history.machine("client-1").starts[-1].at, abs=0.01)
    assert third.end > history.ends_at


def test_held_heartbeat_ends_the_failover(history):
    [restart], [node] = steps(history, "restart_agent"), history.nodes.values()
    down = node.when(lambda state: state.status == "down")
    assert history.machine("client-1").silent.covers(restart.at, down.at)
    assert down.at < restart.at + history.header.cluster.failover_heartbeat


def test_missed_as_the_server_reboots(history):
    [node] = history.nodes.values()
    assert node.when(lambda state: state.status == "down").at == history.servers.terms[1].begun.at
