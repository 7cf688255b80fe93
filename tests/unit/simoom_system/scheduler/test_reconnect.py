import pytest

from support.bench import LOST_AFTER, Bench, changes_nothing


def away_and_replaced(bench, reconcile="best_score", kind="service"):
    [original] = bench.start(kind, Disconnect=LOST_AFTER | {"Reconcile": reconcile})
    return original, cut_off_and_replace(bench, original)


def cut_off_and_replace(bench, alloc):
    bench.set_node(alloc.node_id, "disconnected")
    bench.evaluate()
    bench.sleep(60)
    bench.evaluate()
    bench.report(bench.replacement(alloc), "running")
    return bench.replacement(alloc)


def come_back(bench, alloc, status="running", **report):
    bench.set_node(alloc.node_id, "initializing")
    bench.report(alloc, status, **report)
    bench.set_node(alloc.node_id, "ready")
    bench.evaluate()


def wanted(bench):
    return [alloc.id for alloc in bench.allocs() if not alloc.server_terminal]


@pytest.mark.parametrize(
    ("reconcile", "lived", "original_wins"),
    [
        ("best_score", True, True),
        ("best_score", False, False),
        ("longest_running", True, True),
        ("longest_running", False, False),
        ("keep_replacement", True, False),
        ("keep_replacement", False, False),
        ("keep_original", True, True),
        ("keep_original", False, True),
    ],
)
def test_the_survivor_follows_reconcile_and_the_originals_fate(reconcile, lived, original_wins):
    bench = Bench()
    original, replacement = away_and_replaced(bench, reconcile)
    come_back(bench, original, lived=lived)
    assert wanted(bench) == [original.id if original_wins else replacement.id]
    assert changes_nothing(bench.plan())


def test_by_score_alone_a_dead_original_wins_the_tie():
    bench = Bench(defects=["reconnect-by-score-only"])
    original, _ = away_and_replaced(bench)
    come_back(bench, original, "pending", lived=False)
    assert wanted(bench) == [original.id]


def test_a_running_replacement_with_a_higher_score_wins():
    bench = Bench(nodes=1)
    [original] = bench.start(Disconnect=LOST_AFTER)
    bench.add_node("snug", memory=512)
    replacement = cut_off_and_replace(bench, original)
    come_back(bench, original)
    assert wanted(bench) == [replacement.id]


@pytest.mark.parametrize(("fate", "original_wins"), [("running", True), ("failed", False)])
def test_keep_original_keeps_the_replacement_until_the_original_runs_again(fate, original_wins):
    bench = Bench()
    original, replacement = away_and_replaced(bench, "keep_original")
    come_back(bench, original, "pending", lived=False)
    assert bench[original].reconnect == "restarting"
    assert wanted(bench) == [original.id, replacement.id]
    bench.report(original, fate, lived=False)
    bench.evaluate()
    assert wanted(bench) == [original.id if original_wins else replacement.id]


def test_a_live_original_beats_a_failed_replacement():
    bench = Bench()
    original, replacement = away_and_replaced(bench)
    bench.report(replacement, "failed")
    come_back(bench, original)
    bench.sleep(3600)
    bench.evaluate()
    assert wanted(bench) == [original.id]


def test_nothing_is_settled_before_the_node_is_ready_and_a_death_is_not_forgotten():
    bench = Bench()
    original, replacement = away_and_replaced(bench)
    bench.set_node(original.node_id, "initializing")
    bench.report(original, "running", lived=False)
    assert changes_nothing(bench.plan())
    bench.set_node(original.node_id, "down")
    assert bench.evaluate().followups == []
    assert bench.status(original) == ("run", "unknown")
    come_back(bench, original, lived=True)
    assert wanted(bench) == [replacement.id]


def test_an_outdated_original_stops_even_with_no_replacement():
    bench = Bench(nodes=1)
    [original] = bench.start(Disconnect=LOST_AFTER)
    bench.set_node("n1", "disconnected")
    bench.evaluate()
    bench.submit(Disconnect=LOST_AFTER, env={"V": "2"})
    come_back(bench, original)
    assert wanted(bench) == [bench.replacement(original).id]
    assert bench.replacement(original).waits_for == original.id


def test_a_batch_original_that_finished_ends_its_replacement():
    bench = Bench()
    original, replacement = away_and_replaced(bench, kind="batch")
    come_back(bench, original, "complete", succeeded=True)
    bench.report(replacement, "complete")
    assert wanted(bench) == [original.id]
    assert changes_nothing(bench.plan())


def test_a_chain_of_unknown_allocs_is_settled_as_each_comes_back():
    bench = Bench(nodes=3)
    first, second = away_and_replaced(bench)
    cut_off_and_replace(bench, second)
    come_back(bench, second)
    assert wanted(bench) == [first.id, second.id]
    come_back(bench, first)
    assert wanted(bench) == [first.id]


def test_an_original_that_won_is_later_rescheduled_like_any_other():
    bench = Bench()
    original, _ = away_and_replaced(bench)
    come_back(bench, original)
    bench.report(original, "failed")
    assert bench.delays(bench.evaluate()) == [("alloc-failure", 30)]
    assert bench.live() == []


@pytest.mark.parametrize(
    ("defects", "versions"), [((), [1]), (["skip-any-with-next-alloc"], [0, 1])]
)
def test_an_original_that_won_is_updated_like_any_other(defects, versions):
    bench = Bench(defects=defects)
    original, _ = away_and_replaced(bench)
    come_back(bench, original)
    bench.submit(Disconnect=LOST_AFTER, env={"V": "2"})
    assert [alloc.job_version for alloc in bench.live()] == versions
