from support.histories import Tale, rules
from unit.checks.twins.registry import running, twins


def grown(tale=None):
    """At 100s. What was saved at 50s had one alloc, and a second has come since."""
    tale, first = running(tale)
    saved = tale.save()
    tale.at(60).job(count=2)
    second = tale.launch("client-2", number=1)
    return tale.at(100), saved, first, second


@twins(rules.RESTORE_SHOWS, right="as saved", wrong=["as before", "empty"])
def after_a_restore_the_server_is(what):
    tale, saved, _, _ = grown()
    _, now = tale.save()
    nodes = {key: each for key, each in now.items() if key[1].startswith("client")}
    tale.restore(saved, {"as before": now, "empty": nodes}.get(what))
    return tale


@twins(rules.UNWANTED_IS_ENDED, right=[(1, True), (3, True)], wrong=[(1, False), (3, False)])
def with_so_many_servers_an_alloc_that_vanished_in_a_restore_is_ended(case):
    servers, is_ended = case
    tale, saved, _, second = grown(Tale(servers=servers))
    tale.restore(saved)
    if is_ended:
        tale.at(102).end(second, "stopped", 0)
    return tale


@twins(rules.KILL_HAS_A_PERMIT, right="vanished", wrong="saved")
def after_a_restore_the_agent_ends_the_alloc_that(was):
    tale, saved, first, second = grown()
    tale.restore(saved)
    tale.at(102).end(first if was == "saved" else second, "stopped", 0)
    return tale


@twins(rules.KILL_HAS_A_PERMIT)
def an_alloc_is_stopped_between_a_save_and_its_restore_and_that_was_asked(asked):
    tale, saved, first, _ = grown()
    if asked:
        tale.asks("stop-alloc", first)
    tale.wind_up(first)
    tale.at(110).restore(saved)
    return tale


@twins(rules.KILL_HAS_A_PERMIT, right="web", wrong="other")
def an_agent_ends_an_alloc_of_web_after_a_restore_has_undone_the_purge_of(job):
    tale, alloc = running(shutdown_delay=6)
    tale.job("other", count=0)
    saved = tale.at(55).save()
    tale.at(60).purge(job)
    tale.at(63).restore(saved)
    tale.at(66).end(alloc, "stopped", 0)
    return tale


@twins(rules.WORK_IS_PLACED)
def a_stop_is_undone_by_a_restore_and_the_work_comes_back(does):
    tale, alloc = running()
    saved = tale.save()
    tale.at(60).stop_job()
    tale.wind_up(alloc)
    tale.at(100).restore(saved)
    tale.at(102).says(alloc, "complete")
    if does:
        tale.launch("client-2")
    return tale


@twins(rules.NODE_IS_FOLLOWED)
def a_node_is_ready_again_by_a_restore_after_it_has_gone_and_is_missed(is_missed):
    tale, alloc = running()
    saved = tale.save()
    tale.at(60).power_off("client-1")
    tale.at(64).miss(alloc, "lost")
    other = tale.launch("client-2")
    tale.at(100).restore(saved)
    tale.at(101).end(other, "stopped", 0)
    if is_missed:
        tale.at(133).miss(alloc, "lost")
        tale.launch("client-2")
    return tale


@twins(rules.WORK_IS_PLACED, right=1, wrong=2)
def two_restores_end_with_one_alloc_and_the_last_had_saved_a_count_of(count):
    tale, first_save, _, second = grown()
    second_save = tale.save()
    tale.at(110).restore(first_save)
    tale.at(111).end(second, "stopped", 0)
    tale.at(150).restore(first_save if count == 1 else second_save)
    if count == 2:
        tale.at(152).says(second, "complete")
    return tale


@twins(rules.RESTORE_SHOWS, right="before", wrong="after")
def a_job_is_back_that_was_submitted_in_the_instant_of_the_save_and(when):
    tale = Tale().at(50)
    early = tale.save()
    tale.job()
    late = tale.save()
    tale.at(100).restore(late if when == "before" else early, late[1])
    return tale
