"""Policies at the durations that real jobs use, which only virtual time makes bearable."""

import pytest

PRODUCTION = {"heartbeat": "10s", "heartbeat_grace": "10s"}


def service(*settings):
    lines = "\n".join(settings)
    return f'job "web" {{\n group "app" {{\n{lines}\n task "server" {{ driver = "exec" }}\n }}\n}}'


@pytest.mark.simoom(**PRODUCTION)
def test_an_alloc_is_lost_when_lost_after_ends_and_not_before(cluster):
    web = cluster.submit(service('disconnect { lost_after = "1h" }'))
    [original] = cluster.runs(job=web, alive=True)

    with cluster.partition(original.node):
        cluster.wait(allocs={"alloc": original, "status": "unknown"})
        cluster.expect(allocs={"alloc": original, "status": "unknown"}, for_="59m")
        cluster.expect(allocs={"alloc": original, "status": "lost"}, within="2m")

    cluster.expect(runs={"alloc": original, "alive": False})


@pytest.mark.simoom(**PRODUCTION)
def test_a_held_alloc_is_replaced_once_its_node_has_been_away_for_a_day(cluster):
    web = cluster.submit(service("disconnect {", 'lost_after = "24h"', "replace = false", "}"))
    [original] = cluster.runs(job=web, alive=True)

    cluster.remove_client(original.node)

    cluster.expect(runs={"job": web}, count=1, for_="23h59m")
    cluster.expect(allocs={"replaces": original, "status": "running"}, within="5m")


@pytest.mark.simoom(**PRODUCTION)
def test_the_reschedule_delay_doubles(cluster):
    web = cluster.submit(service("restart { attempts = 0 }"))
    delays = []
    for _ in range(4):
        [run] = cluster.wait(runs={"job": web, "alive": True})
        cluster.kill_task(run)
        [killed] = cluster.runs(alloc=run)
        [successor] = cluster.wait(runs={"job": web, "alive": True}, within="10m")
        delays.append(successor.started_at - killed.ended_at)

    assert delays == pytest.approx([30, 60, 120, 240], abs=2)


@pytest.mark.simoom(**PRODUCTION)
def test_the_server_collects_a_stopped_job_after_four_hours(cluster):
    web = cluster.submit(service())
    cluster.stop_job(web)

    cluster.expect(jobs={"job": web, "status": "dead"}, for_="3h50m")
    cluster.expect(jobs={"job": web}, count=0, within="30m")
    cluster.expect(allocs={"job": web}, count=0, within="5m")
