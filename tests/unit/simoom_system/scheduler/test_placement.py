from collections import Counter
from random import Random

import pytest

from support.bench import Bench


def nodes_used(bench):
    return Counter(alloc.node_id for alloc in bench.live())


@pytest.mark.parametrize("seed", range(20))
def test_each_alloc_gets_the_node_that_scoring_them_all_would_give(seed):
    random = Random(seed)
    bench = Bench(nodes=0)
    memory = {f"n{number}": random.choice([300, 700, 1500, 4096]) for number in range(8)}
    for name, size in memory.items():
        bench.add_node(name, size)
    count = random.randint(1, 40)
    bench.submit(Count=count)

    placed = Counter()

    def score(node):
        after = placed[node] + 1
        fit = (20 - 10 ** (1 - after * 100 / 4000) - 10 ** (1 - after * 300 / memory[node])) / 18
        return (fit - after / count) / 2 if placed[node] else fit

    allocs = sorted(bench.live(), key=lambda alloc: int(alloc.name[8:-1]))
    assert len(allocs) == min(count, sum(size // 300 for size in memory.values()))
    for alloc in allocs:
        best = max(score(node) for node in memory if (placed[node] + 1) * 300 <= memory[node])
        assert score(alloc.node_id) == pytest.approx(best, abs=1e-5)
        assert alloc.metrics.score_meta_data[0].norm_score == pytest.approx(best, abs=1e-5)
        placed[alloc.node_id] += 1


def test_distinct_hosts_leaves_the_rest_unplaced_but_lets_an_update_through():
    bench = Bench()
    distinct = [{"Operand": "distinct_hosts", "RTarget": "true"}]
    failure = bench.submit(Count=4, Constraints=distinct).unplaced["app"]
    assert (failure.nodes_filtered, failure.coalesced_failures) == (2, 1)
    bench.submit(Count=2, Constraints=distinct, env={"V": "2"}, Update={"MaxParallel": 2})
    assert nodes_used(bench) == {"n1": 1, "n2": 1}
    assert {alloc.job_version for alloc in bench.live()} == {1}


def test_distinct_property_counts_across_nodes():
    bench = Bench(nodes=3)
    limit = {"Operand": "distinct_property", "LTarget": "${node.datacenter}", "RTarget": "2"}
    bench.submit(Count=3, Constraints=[limit])
    assert len(bench.live()) == 2


def test_a_new_constraint_moves_the_alloc_that_breaks_it():
    bench = Bench()
    [alloc] = bench.start()
    elsewhere = {"LTarget": "${node.unique.name}", "Operand": "!=", "RTarget": alloc.node_name}
    bench.submit(Constraints=[elsewhere])
    assert alloc.node_id not in nodes_used(bench)
    assert len(bench.live()) == 1


def test_a_stopped_alloc_holds_its_room_until_it_has_ended():
    bench = Bench(nodes=1, memory=300)
    [alloc] = bench.start()
    bench.stop_job()
    bench.evaluate()
    assert bench.submit().unplaced["app"].nodes_exhausted == 1
    bench.report(alloc, "complete")
    assert not bench.evaluate().unplaced
