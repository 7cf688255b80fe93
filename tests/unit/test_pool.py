import itertools
import os
from contextlib import closing

import pytest

from simoom.pool import Lost, run_all
from support.command_line import wait_until
from support.pool_work import hold_until_interrupted, square


@pytest.mark.parametrize("workers", [1, 2])
def test_every_item_gets_a_result_or_the_reason_for_none(workers):
    news = []
    results = run_all(square, [2, "x", 3], workers=workers, on_news=lambda *said: news.append(said))
    by_item = dict(results)
    assert (by_item[2], by_item[3]) == (4, 9)
    assert by_item["x"].reason.startswith("Simoom failed: TypeError")
    assert (3, "squaring") in news


def test_dead_workers_are_replaced():
    results = list(run_all(square, [-1, -1, 4], workers=2))
    assert results.count((-1, Lost("its worker process exited with status 3"))) == 2
    assert (4, 16) in results


def test_items_can_wait_for_a_result():
    seen = []

    def each_from_the_last():
        yield 2
        for count in (1, 2):
            while len(seen) < count:
                yield None
            yield seen[-1]

    for _, result in run_all(square, each_from_the_last(), workers=2):
        seen.append(result)
    assert seen == [4, 16, 256]


def test_closing_an_endless_stream_lets_the_work_in_hand_clean_up(tmp_path):
    marker = tmp_path / "cluster"
    items = itertools.chain([marker], itertools.repeat(""))
    with closing(run_all(hold_until_interrupted, items, workers=2)) as results:
        assert next(results) == ("", None)
        wait_until(lambda: marker.exists() and marker.read_text())
        worker = int(marker.read_text())
    assert not marker.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
