import json

import pytest

from support.agent_rig import task


def finished_batch(rig):
    return rig.place(task(runs_for=0.1), type="batch")


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_gc_empties_finished_allocs_and_their_runners_stay_until_the_server_forgets(rig, method):
    live, done = rig.place(), finished_batch(rig)
    assert rig.get("/v1/client/gc", method).status == 200
    assert (rig.disk.entries("alloc"), rig.holds(done)) == ([live], True)
    rig.server.forget(done)
    rig.sleep(1)
    assert not rig.holds(done)


def test_gc_spares_an_alloc_whose_end_the_server_has_not_heard_of(rig):
    rig.server.refuses_reports = True
    done = finished_batch(rig)
    rig.get("/v1/client/gc")
    assert rig.disk.entries("alloc") == [done]


def test_above_fifty_allocs_the_oldest_finished_ones_go(rig):
    live = rig.place()
    done = [finished_batch(rig) for _ in range(55)]
    assert rig.disk.entries("alloc") == sorted([live, *done[6:]])


def test_a_live_alloc_that_the_server_forgets_is_stopped_and_destroyed(rig):
    rig.server.forget(rig.place())
    rig.sleep(1)
    assert (rig.alive(), rig.disk.entries("alloc")) == ([], [])


def test_the_agent_says_who_it_is_and_refuses_what_it_does_not_serve(rig):
    described = json.loads(rig.get("/v1/agent/self").body)
    assert described["stats"]["client"]["node_id"] == rig.server.node_id
    assert json.loads(rig.get("/v1/agent/health").body)["client"]["ok"]
    assert rig.get("/v1/jobs").status == 404
    assert rig.get("/v1/client/gc", "DELETE").status == 405
