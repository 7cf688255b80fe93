from support.bench import NO_DEPLOYMENT, Bench, changes_nothing

V2 = {"V": "2"}
CANARY = {"Canary": 1}


def versions(bench):
    return sorted(alloc.job_version for alloc in bench.live())


def step(bench):
    bench.run_pending()
    bench.evaluate()
    return versions(bench)


def test_an_update_rolls_on_as_allocs_become_healthy():
    bench = Bench()
    bench.start(Count=3, Update={"MaxParallel": 2})
    bench.submit(Count=3, Update={"MaxParallel": 2}, env=V2)
    assert versions(bench) == [0, 1, 1]
    assert changes_nothing(bench.plan())
    assert step(bench) == [1, 1, 1]
    assert bench.deployment.status == "running"
    step(bench)
    assert bench.deployment.status == "successful"
    assert bench.state.jobs["web"].stable


def test_max_parallel_0_replaces_all_together_with_no_deployment():
    bench = Bench()
    bench.start(Count=3, Update=NO_DEPLOYMENT)
    bench.submit(Count=3, Update=NO_DEPLOYMENT, env=V2)
    assert versions(bench) == [1, 1, 1]
    assert not bench.state.deployments


def test_an_update_takes_its_predecessors_room_or_leaves_it_running():
    bench = Bench(nodes=1, memory=400)
    bench.start()
    assert "app" in bench.submit(task={"Resources": {"MemoryMB": 500}}).unplaced
    assert versions(bench) == [0]
    bench.submit(task={"Resources": {"MemoryMB": 400}})
    assert versions(bench) == [2]


def test_a_canary_runs_beside_its_namesake_until_it_is_promoted():
    bench = Bench()
    bench.start(Count=2, Update=CANARY)
    bench.submit(Count=2, Update=CANARY, env=V2)
    assert step(bench) == [0, 0, 1]
    assert [alloc.name for alloc in bench.live() if alloc.canary] == ["web.app[0]"]
    assert bench.deployment.task_groups["app"].require_progress_by is None
    bench.promote()
    assert step(bench) == [1, 1]
    step(bench)
    assert sorted(alloc.name for alloc in bench.live()) == ["web.app[0]", "web.app[1]"]
    assert bench.deployment.status == "successful"


def test_an_old_alloc_lost_before_promotion_is_replaced_at_the_old_version():
    bench = Bench(nodes=3)
    [old] = bench.start(Update=CANARY)
    bench.submit(Update=CANARY, env=V2)
    bench.set_node(old.node_id, "down")
    assert step(bench) == [0, 1]
    bench.promote()
    assert step(bench) == [1]


def test_a_failed_deployment_stops_its_canaries_and_updates_no_more():
    bench = Bench()
    old = bench.start(Count=2, Update=CANARY)
    bench.submit(Count=2, Update=CANARY, env=V2)
    bench.fail_deployment()
    step(bench)
    assert [alloc.id for alloc in bench.live()] == [alloc.id for alloc in old]


def test_the_allocs_of_a_failed_deployment_are_not_rescheduled():
    bench = Bench()
    bench.submit()
    bench.report(bench.live()[0], "failed")
    bench.fail_deployment()
    bench.sleep(3600)
    assert changes_nothing(bench.plan())


def test_a_newer_version_cancels_the_deployment_and_replaces_a_failed_alloc_at_once():
    bench = Bench()
    bench.submit()
    first = bench.deployment
    bench.report(bench.live()[0], "failed")
    bench.submit(env=V2)
    assert bench.state.deployments[first.id].status == "cancelled"
    assert versions(bench) == [1]


def test_a_verdict_on_an_earlier_deployment_does_not_count_for_the_next():
    bench = Bench()
    bench.submit()
    [as_last_pulled] = bench.live()
    bench.submit(Count=2)
    bench.report(as_last_pulled, "running", healthy=True)
    assert bench.deployment.task_groups["app"].healthy_allocs == 0
