import threading
import time

import pytest

from simoom.engine import admission
from simoom.engine.admission import Admission
from simoom.history.records import Gap


def starved(*nodes):
    return [Gap(at=1.0, of="processor", reason="overloaded", nodes=(node,)) for node in nodes]


def starting(folder):
    """A cluster that asks for its turn, and the event of its getting it."""
    admitted = threading.Event()

    def start():
        with Admission(folder, 3).turn_to_start():
            admitted.set()

    threading.Thread(target=start, daemon=True).start()
    return admitted


@pytest.fixture(autouse=True)
def _quick_looks(monkeypatch):
    monkeypatch.setattr(admission, "_LOOK_EVERY_SECONDS", 0.01)
    monkeypatch.setattr(admission, "CALM_SECONDS", 600.0)


def test_clusters_start_one_at_a_time(tmp_path):
    with Admission(tmp_path, 3).turn_to_start():
        second = starting(tmp_path)
        assert not second.wait(0.2)
    assert second.wait(30)


def test_no_cluster_starts_until_a_starved_one_has_been_calm(tmp_path, monkeypatch):
    Admission(tmp_path, 3).hear(starved("server-1", "client-1"))
    second = starting(tmp_path)
    assert not second.wait(0.2)
    monkeypatch.setattr(admission, "CALM_SECONDS", 0.1)
    assert second.wait(30)


def test_one_starved_machine_holds_nobody_up(tmp_path):
    Admission(tmp_path, 3).hear(starved("client-1"))
    assert starting(tmp_path).wait(30)


def test_a_host_that_stays_starved_does_not_stop_the_search(tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", 0.1)
    Admission(tmp_path, 3).hear(starved("server-1", "client-1"))
    began = time.monotonic()
    assert starting(tmp_path).wait(30)
    assert time.monotonic() - began >= 0.1


def test_a_folder_that_cannot_be_written_admits_every_cluster(tmp_path):
    (tmp_path / "file").touch()
    Admission(tmp_path / "file" / "cache", 3).hear(starved("server-1", "client-1"))
    assert starting(tmp_path / "file" / "cache").wait(30)
