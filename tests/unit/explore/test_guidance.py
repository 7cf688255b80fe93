"""Coverage points, the guides, and the corpus, mostly with made-up runs."""

import json
import shutil
from itertools import count
from random import Random

import pytest

from simoom.engine.result import RunOptions
from simoom.errors import BadInput
from simoom.explore.generator import run_seed
from simoom.explore.guidance.archive import cheapest_cover
from simoom.explore.guidance.corpus import Corpus, Entry
from simoom.explore.guidance.mutations import extended, reseeded
from simoom.explore.guidance.on_containers import REHEARSALS_PER_RUN, ContainerGuide
from simoom.explore.guidance.on_sim import SimGuide
from simoom.explore.guidance.points import described_points, points_of
from simoom.explore.reach import reach_of
from simoom.explore.recipe import Recipe
from simoom.explore.rotation import turn_of
from simoom.explore.tasks import Rehearsal, Rehearse
from simoom.pool import Lost
from support.campaigns import explore, tried
from support.explored import explored
from support.histories import Tale


def entry(seed, points, cost=10):
    return Entry(recipe=Recipe(seed), cost=cost, points=frozenset(points))


def failing_alloc(job="web", node="client-1", at=10, cut=False, **header):
    tale = Tale(**header)
    tale.job(job)
    alloc = tale.launch(node, job=job)
    if cut:
        tale.cut(node)
    tale.at(at).says(alloc, "failed")
    return tale.history()


def test_names_times_targets_and_defects_make_no_other_points():
    other = failing_alloc("api", "client-2", 99, target="docker", defects=("pull-terminal-allocs",))
    assert points_of(other) == points_of(failing_alloc())


def test_an_event_under_a_standing_fault_is_another_point():
    gained = described_points(failing_alloc(cut=True)) - described_points(failing_alloc())
    assert gained == {("service run/running > service run/failed", "cut")}


def steps_of(recipe):
    result = run_seed(RunOptions(seed=recipe.seed), reach_of("sim"), {}, recipe=recipe)
    assert result.judgement.verdict == "pass"
    return result.scenario.steps


def test_an_extended_plot_goes_on_from_where_it_ended():
    seed = next(seed for seed in count() if turn_of(seed)[0] is not None)
    usual, longer = explored(seed).scenario.steps, steps_of(extended(Recipe(seed), Random(0)))
    assert len(longer) > len(usual) + 1 and longer[: len(usual)] == usual


def test_reseeded_random_moves_begin_alike_and_then_go_another_way():
    seed = next(seed for seed in count() if turn_of(seed)[0] is None)
    usual, other = explored(seed).scenario.steps, steps_of(reseeded(Recipe(seed), Random(0), 4))
    assert other[:4] == usual[:4] and other != usual


def test_the_cover_begins_with_most_points_for_the_cost_and_leaves_out_what_adds_none():
    entries = [entry(0, [1, 2, 3, 4], cost=40), entry(1, [1, 2]), entry(2, [2]), entry(3, [3])]
    assert [each.recipe.seed for each in cheapest_cover(entries, set())] == [1, 3, 0]


def search_on_sim(folder, seeds, at_once=1):
    recipes = {}

    def work(task):
        recipes[task.seed] = task.recipe
        random = Random(repr(task.recipe))
        return tried(task.seed, points=[int(random.expovariate(0.01)) for _ in range(5)])

    explore(work, seeds, at_once=at_once, guide=SimGuide(seeds.start, Corpus(folder)))
    return recipes


def test_the_same_seeds_and_corpus_give_the_same_runs_and_corpus_on_any_number_of_workers(tmp_path):
    search_on_sim(tmp_path / "first", range(100))
    outcomes = []
    for at_once in (1, 7, 500):
        folder = shutil.copytree(tmp_path / "first", tmp_path / str(at_once))
        outcomes.append((search_on_sim(folder, range(400), at_once), Corpus(folder).entries))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert any(recipe.extensions for recipe in outcomes[0][0].values())


def test_the_next_search_replays_the_corpus_and_otherwise_draws_nothing_twice(tmp_path):
    first = set(search_on_sim(tmp_path, range(200)).values())
    kept = {each.recipe for each in Corpus(tmp_path).entries}
    repeated = first & set(search_on_sim(tmp_path, range(200)).values())
    assert repeated and repeated <= kept < first


def test_an_entry_whose_points_a_cheaper_one_reaches_leaves_the_corpus(tmp_path):
    for each in (entry(1, [1, 2], cost=50), entry(2, [1, 2, 3]), entry(3, [4], cost=50)):
        Corpus(tmp_path).add(each)
    SimGuide(0, Corpus(tmp_path)).finish()
    assert sorted(each.recipe.seed for each in Corpus(tmp_path).entries) == [2, 3]


def test_the_search_turns_to_the_plot_that_keeps_reaching_new_points():
    productive, _ = turn_of(1)
    plots = []

    def work(task):
        plots.append(turn_of(task.recipe.seed)[0])
        return tried(task.seed, points=[0, task.seed] if plots[-1] is productive else [0])

    explore(work, range(400), guide=SimGuide(0, Corpus()))
    assert plots[:200] == [turn_of(seed)[0] for seed in range(200)]
    assert plots[200:].count(productive) > 80 and len(set(plots[200:])) > 30


def search_on_containers(rehearse, run, runs, at_once=1):
    """Returns, for each run, the number of the rehearsal whose recipe was sent."""
    rehearsed, sent = [], {}

    def work(task):
        if isinstance(task, Rehearse):
            rehearsed.append(task.recipe)
            return rehearse(len(rehearsed) - 1)
        sent[task.seed] = rehearsed.index(task.recipe) if task.recipe in rehearsed else None
        return run(task.seed)

    guide = ContainerGuide(0, Corpus())
    explore(work, range(runs), at_once=at_once, guide=guide, real_time=True)
    return [sent[seed] for seed in range(runs)]


def rehearsal(points, seconds=100, passed=True):
    return Rehearsal(passed=passed, cluster_seconds=seconds, points=frozenset(points))


def test_the_candidate_with_most_new_points_for_each_second_is_sent():
    drawn = {
        0: rehearsal(range(12), seconds=400),
        1: rehearsal(range(10)),
        2: rehearsal(range(99), passed=False),
    }
    assert search_on_containers(lambda n: drawn.get(n, rehearsal([1])), tried, runs=1) == [1]


@pytest.mark.parametrize(("verdict", "second"), [("pass", 2), ("inconclusive", 1)])
def test_what_a_real_run_has_reached_and_judged_is_not_sent_for_again(verdict, second):
    drawn = {0: rehearsal(range(20)), 1: rehearsal(range(20, 30)), 2: rehearsal(range(30, 35))}
    sent = search_on_containers(
        lambda n: drawn.get(n, rehearsal([])),
        lambda seed: tried(seed, verdict, reason="why", points=range(30)),
        runs=2,
    )
    assert sent == [0, second]


def test_clusters_side_by_side_are_not_sent_for_the_same_points():
    drawn = {0: rehearsal(range(20)), 1: rehearsal(range(19)), 2: rehearsal(range(30, 35))}
    at_once = 2 * REHEARSALS_PER_RUN
    sent = search_on_containers(lambda n: drawn.get(n, rehearsal([])), tried, 2, at_once)
    assert sent == [0, 2]


def test_runs_go_on_when_no_candidate_can_be_rehearsed():
    assert search_on_containers(lambda n: Lost("it died"), tried, runs=2) == [None, None]


def test_two_explorations_at_once_both_add_to_a_corpus(tmp_path):
    one, other = Corpus(tmp_path), Corpus(tmp_path)
    for corpus, seed in ((one, 1), (other, 2), (one, 3), (other, 3)):
        corpus.add(entry(seed, [seed]))
        corpus.note_runs(10 * seed)
    both = Corpus(tmp_path)
    assert sorted(each.recipe.seed for each in both.entries) == [1, 2, 3]
    assert both.earlier_runs == 60


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"format": 1, "recipe": {"se',
        b"\xff\xfe\x00",
        b'{"format": 1, "recipe": {"seed": 1}, "cost": 0, "points": []}',
        b'{"x": ' + b"[" * 100_000,
        b" " * 2**21,
    ],
    ids=["empty", "cut short", "no text", "no cost", "too deep", "too large"],
)
def test_a_damaged_entry_is_named_and_left_out_and_stays_on_disk(tmp_path, content):
    Corpus(tmp_path).add(entry(1, [1]))
    damaged, warnings = tmp_path / "entries/damaged.json", []
    damaged.write_bytes(content)
    assert Corpus(tmp_path, warnings.append).entries == [entry(1, [1])]
    assert [line.partition(": left out")[0] for line in warnings] == [str(damaged)]
    assert damaged.read_bytes() == content


def test_an_entry_that_an_editor_has_saved_reads_as_before(tmp_path):
    Corpus(tmp_path).add(entry(1, [1]))
    [path] = (tmp_path / "entries").iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), "utf-8-sig", newline="\r\n")
    assert Corpus(tmp_path).entries == [entry(1, [1])]


def test_a_corpus_of_another_format_is_refused(tmp_path):
    Corpus(tmp_path)
    (tmp_path / "entries/next.json").write_text('{"format": 2}')
    with pytest.raises(BadInput, match=r"next\.json: the corpus has format 2"):
        Corpus(tmp_path)


def test_a_corpus_that_can_no_longer_be_written_says_so_once_and_stops_nothing(tmp_path):
    warnings = []
    corpus = Corpus(tmp_path / "corpus", warnings.append)
    shutil.rmtree(tmp_path / "corpus")
    corpus.add(entry(1, [1]))
    corpus.note_runs(1)
    [warning] = warnings
    assert "the corpus is no longer being saved" in warning
