from msgspec.structs import replace

from simoom.history.policy import Drain, JobPolicy, Update
from simoom.history.records import SERVER, AgentSettings, Forgot
from support.histories import Tale, rules
from unit.checks.twins.registry import running, twins


@twins(rules.JOB_CHANGE_IS_ASKED, right=["accepted", "unanswered"], wrong=["refused", "not sent"])
def a_job_gets_a_version_after_a_submission_that_was(fate):
    tale, _ = running()
    if fate != "not sent":
        tale.asks("submit", "web", {"accepted": True, "refused": False}.get(fate))
    tale.job_says(version=1)
    return tale


@twins(rules.JOB_CHANGE_IS_ASKED, right=1, wrong=2)
def one_submission_brings_so_many_versions(versions):
    tale, _ = running()
    tale.asks("submit", "web")
    for version in range(versions):
        tale.job_says(version=version + 1)
    return tale


@twins(rules.JOB_CHANGE_IS_ASKED, right="stop", wrong="evaluate")
def a_job_is_stopped_after_a(verb):
    tale, _ = running()
    tale.asks(verb, "web")
    tale.job_says(version=1, stopped=True)
    return tale


@twins(rules.JOB_CHANGE_IS_ASKED)
def a_stopped_job_stays_so_over_a_restart(stays):
    tale, _ = running()
    tale.stop_job()
    tale.at(60).agent(SERVER, "down")
    tale.at(61).agent(SERVER, "up")
    tale.job_says(stopped=stays)
    return tale


@twins(rules.REMOVAL_IS_ASKED, right="purge", wrong=["evaluate", "stop", "collect"])
def a_running_job_vanishes_after_a(verb):
    tale, _ = running()
    tale.asks(verb, "" if verb == "collect" else "web")
    tale.remove("job", "web")
    return tale


def _dead(**settings):
    tale, alloc = running(Tale(settings=AgentSettings(**settings)), kind="batch")
    tale.exits(alloc, 0)
    tale.job_says(status="dead")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=61, wrong=200)
def a_dead_job_goes_after_a_gc_at_60s(gone_at):
    tale = _dead()
    tale.at(60).step("gc", node=SERVER)
    tale.at(gone_at).remove("job", "web")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=60, wrong=3600)
def a_dead_job_goes_at_300s_under_a_job_gc_threshold_of(seconds):
    tale = _dead(job_gc_threshold=seconds)
    tale.at(300).remove("job", "web")
    return tale


@twins(rules.REMOVAL_IS_ASKED)
def a_purge_does_not_cover_the_next_job_of_that_name(stays):
    tale, _ = running()
    tale.purge()
    tale.at(60).job()
    if not stays:
        tale.at(65).remove("job", "web")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right="complete", wrong="running")
def a_gc_takes_an_alloc_that_is(status):
    tale, alloc = running(kind="batch")
    tale.says(alloc, status)
    tale.at(60).step("gc", node=SERVER)
    tale.remove("alloc", alloc)
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=("down", 60), wrong=[("down", 3600), ("ready", 60)])
def a_node_goes_at_300s_with_the_status_and_node_gc_threshold(status_and_seconds):
    status, seconds = status_and_seconds
    tale = Tale(settings=AgentSettings(node_gc_threshold=seconds))
    tale.at(50).node("client-1", status)
    tale.at(300).remove("node", "client-1")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=("failed", 60), wrong=[("failed", 3600), ("running", 60)])
def a_deployment_goes_at_300s_with_the_status_and_deployment_gc_threshold(status_and_seconds):
    status, seconds = status_and_seconds
    tale, _ = running(Tale(settings=AgentSettings(deployment_gc_threshold=seconds)))
    id = tale.deployment(status)
    tale.at(300).remove("deployment", id)
    return tale


@twins(rules.NODE_CHANGE_IS_ASKED, right=["cordon", "drain"], wrong="uncordon")
def a_node_becomes_ineligible_after_a(keyword):
    tale = Tale()
    tale.at(10).step(keyword, node="client-1")
    tale.node("client-1", "ready", eligible=False)
    return tale


@twins(rules.NODE_CHANGE_IS_ASKED, right="drain", wrong="cordon")
def a_node_begins_to_drain_after_a(keyword):
    tale = Tale()
    tale.at(10).step(keyword, node="client-1")
    tale.node("client-1", "ready", eligible=False, draining=True)
    return tale


@twins(rules.NODE_CHANGE_IS_ASKED)
def a_cordon_outlasts_a_restart_of_the_agent(outlasts):
    tale = a_node_becomes_ineligible_after_a("cordon")
    tale.at(20).agent("client-1", "down")
    tale.at(21).agent("client-1", "up")
    tale.node("client-1", "ready", eligible=not outlasts)
    return tale


@twins(rules.NODE_CHANGE_IS_ASKED)
def the_server_cordons_a_node_under_cordons_on_rejections(is_set):
    tale, _ = running(Tale(settings=AgentSettings(cordons_on_rejections=is_set)))
    tale.node("client-1", "ready", eligible=False)
    return tale


@twins(rules.NODE_CHANGE_IS_ASKED, right="stop_agent", wrong="kill_agent")
def a_node_drains_under_drain_on_shutdown_at_a(keyword):
    tale, _ = running(Tale(settings=AgentSettings(drain_on_shutdown=Drain(deadline=60))))
    tale.fault(keyword, node="client-1")
    tale.node("client-1", "ready", eligible=False, draining=True)
    return tale


@twins(rules.NOTHING_IS_FORGOTTEN)
def a_restarted_server_remembers(remembers):
    tale, _ = running()
    tale.agent(SERVER, "down")
    tale.at(51).agent(SERVER, "up")
    if not remembers:
        tale.add(Forgot, kind="job", id="web", shown=9, listed=4)
    return tale


@twins(rules.JOB_WRITE_SHOWS, right=3, wrong=2)
def a_count_of_3_is_stored_as(count):
    tale, _ = running()
    [group] = tale.groups_of(0)
    tale.asks("submit", "web", job=JobPolicy(kind="service", groups=(replace(group, count=3),)))
    tale.job_says(version=1, groups=(replace(group, count=count),))
    return tale


@twins(rules.JOB_WRITE_SHOWS, right=[False, None], wrong=True)
def a_new_job_never_appears_when_accepted_is(accepted):
    tale, _ = running()
    tale.asks("submit", "another", accepted)
    return tale


@twins(rules.JOB_WRITE_SHOWS, right=64, wrong=66)
def a_stop_at_50s_shows_at(moment):
    tale, _ = running()
    tale.asks("stop", "web")
    tale.at(moment).job_says(version=1, stopped=True)
    return tale


@twins(rules.JOB_WRITE_SHOWS)
def a_purge_removes_the_job_and_does_not_only_stop_it(removes):
    tale, _ = running()
    tale.asks("purge", "web")
    tale.job_says(version=1, stopped=True)
    if removes:
        tale.remove("job", "web")
    return tale


@twins(rules.NODE_WRITE_SHOWS, right="client-1", wrong="client-2")
def a_cordon_of_client_1_closes(node):
    tale = Tale()
    tale.at(10).step("cordon", node="client-1")
    tale.node(node, "ready", eligible=False)
    return tale


@twins(rules.NODE_WRITE_SHOWS)
def an_uncordon_calls_off_a_drain(calls_off):
    tale = Tale()
    tale.at(10).drain("client-1")
    tale.at(11).step("uncordon", node="client-1")
    tale.node("client-1", "ready", eligible=True, draining=not calls_off)
    return tale


@twins(rules.ALLOC_STOP_SHOWS, right=64, wrong=66)
def an_alloc_stop_at_50s_is_carried_out_at(moment):
    tale, alloc = running()
    tale.step("stop_alloc", alloc=alloc)
    tale.at(moment).swap(alloc)
    return tale


@twins(rules.ALLOC_STOP_SHOWS)
def a_stopped_alloc_stays_so(stays):
    tale, alloc = running()
    tale.step("stop_alloc", alloc=alloc)
    tale.stop(alloc)
    tale.at(52).says(alloc, desired="stop" if stays else "run")
    return tale


@twins(rules.PROMOTION_SHOWS, right=74, wrong=76)
def a_promotion_at_60s_shows_at(moment):
    tale, _ = running(update=Update(canary=1))
    tale.job(fingerprint="new")
    tale.deployment("running", desired_canaries=1)
    tale.at(60).step("promote", job="web")
    tale.at(moment).deployment("running", desired_canaries=1, promoted=True)
    return tale


@twins(rules.JOB_WRITE_SHOWS, right="storage", wrong="default")
def the_pool_storage_is_stored_as(pool):
    tale, _ = running()
    sent = JobPolicy(kind="service", groups=tale.groups_of(0), pool="storage")
    tale.asks("submit", "web", job=sent)
    tale.job_says(version=1, pool=pool)
    return tale


@twins(rules.JOB_CHANGE_IS_ASKED)
def a_job_keeps_its_count_within_a_version(keeps):
    tale, _ = running(count=2)
    tale.job_says(groups=(replace(tale.groups_of(0)[0], count=2 if keeps else 1),))
    return tale


@twins(rules.NOTHING_IS_FORGOTTEN, right="stop", wrong="run")
def an_alloc_that_was_stopped_is_later_desired_to(desired):
    tale, alloc = running()
    tale.stop(alloc)
    tale.at(51).says(alloc, desired=desired)
    return tale


@twins(rules.NOTHING_IS_FORGOTTEN)
def a_promoted_deployment_stays_so(stays):
    tale = a_promotion_at_60s_shows_at(60)
    tale.at(61).deployment("running", desired_canaries=1, promoted=stays)
    return tale


@twins(rules.NOTHING_IS_FORGOTTEN, right="paused", wrong=["failed", "cancelled", "successful"])
def a_deployment_runs_again_after_it_was(status):
    tale, _ = running(update=Update())
    tale.deployment(status)
    tale.at(51).deployment("running")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=60, wrong=3600)
def a_failed_alloc_goes_at_300s_under_an_eval_gc_threshold_of(seconds):
    tale, alloc = running(Tale(settings=AgentSettings(eval_gc_threshold=seconds)))
    tale.exits(alloc, 1)
    tale.at(300).remove("alloc", alloc)
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=60, wrong=3600)
def outdated_batch_work_goes_at_300s_under_a_batch_eval_gc_threshold_of(seconds):
    tale, alloc = running(
        Tale(settings=AgentSettings(batch_eval_gc_threshold=seconds)), kind="batch"
    )
    tale.exits(alloc, 0)
    tale.job(fingerprint="new")
    tale.at(300).remove("alloc", alloc)
    return tale


@twins(rules.COLLECTION_SHOWS)
def gc_collects_a_finished_batch_job(collects):
    tale, alloc = running(kind="batch")
    tale.exits(alloc, 0)
    tale.job_says(status="dead")
    tale.at(100).asks("collect")
    if collects:
        tale.remove("job", "web")
    return tale


@twins(rules.OLD_JOBS_ARE_COLLECTED, right=4.1, wrong=4.3)
def a_job_that_died_at_50s_is_collected_after_hours(hours):
    tale, alloc = running()
    tale.stop_job()
    tale.wind_up(alloc)
    tale.job_says(status="dead")
    tale.at(hours * 3600).remove("alloc", alloc)
    tale.remove("job", "web")
    return tale
