"""Of the checks against too much haste or work: reschedules, evals, restores and crashes."""

from simoom.history.policy import Disconnect, Reschedule
from simoom.history.records import AgentHolds
from support.histories import Tale, rules
from unit.checks.twins.registry import missed, running, twins

AFTER_30S = Reschedule(unlimited=True, delay=30)
AN_HOUR = Disconnect(lost_after=3600)


def _crash_loop(policy, waits):
    tale, alloc = running(reschedule=policy)
    for wait in waits:
        tale.after(1).exits(alloc, 1)
        tale.after(wait).stop(alloc)
        alloc = tale.launch("client-1", previous=alloc)
    return tale


@twins(rules.ATTEMPTS_ARE_KEPT, right=2, wrong=3)
def with_two_attempts_an_alloc_is_rescheduled_so_often(times):
    return _crash_loop(Reschedule(attempts=2, interval=3600, delay=5), [5] * times)


@twins(rules.DELAY_IS_KEPT, right=25, wrong=24)
def under_a_delay_of_30s_a_failed_alloc_is_replaced_after(seconds):
    return _crash_loop(AFTER_30S, [seconds])


@twins(rules.UNKNOWN_IS_RESCHEDULED, right=25, wrong=[0, 24])
def under_a_delay_of_30s_an_unknown_alloc_is_replaced_after(seconds):
    tale, alloc = missed("unknown", disconnect=AN_HOUR, reschedule=AFTER_30S)
    tale.after(seconds).launch("client-2", previous=alloc)
    return tale


@twins(rules.UNKNOWN_IS_RESCHEDULED, right="1.9.7", wrong=["1.11.2", None])
def with_no_attempts_an_unknown_alloc_is_replaced_on(release):
    tale = Tale(nomad_version=release)
    tale, alloc = missed("unknown", tale, disconnect=AN_HOUR, reschedule=Reschedule())
    tale.at(100).launch("client-2", previous=alloc)
    return tale


@twins(rules.FEW_FOLLOW_UPS, right=2, wrong=3)
def one_eval_leaves_so_many_that_are_due_together(evals):
    tale, _ = running()
    parent = tale.eval("node-update")
    for _ in range(evals):
        tale.eval(previous=parent, wait_until=80)
    return tale


@twins(rules.DELAYS_DO_NOT_CHAIN, right=None, wrong=110)
def a_delayed_eval_leaves_one_that_waits_until(moment):
    tale, _ = running()
    parent = tale.eval(wait_until=80)
    tale.at(80).eval(previous=parent, wait_until=moment)
    return tale


@twins(rules.QUIET_MAKES_NO_EVALS, right=4, wrong=5)
def a_quiet_cluster_makes_so_many_evals(evals):
    tale, _ = running()
    for _ in range(evals):
        tale.after(20).eval()
    return tale


@twins(rules.COLLECTED_STAYS_GONE, right=False, wrong=True)
def a_restarted_agent_takes_up_what_it_had_collected(takes_up):
    tale, alloc = running(kind="batch")
    tale.exits(alloc, 0)
    tale.at(60).add(AgentHolds, node="client-1", after="gc", runners=(alloc,))
    tale.at(70).agent("client-1", "down")
    tale.at(71).agent("client-1", "up")
    tale.at(74).add(AgentHolds, node="client-1", after="start", runners=(alloc,) * takes_up)
    return tale


@twins(rules.NO_EXIT_UNASKED)
def an_agent_exits_when_asked(asked):
    tale = Tale()
    tale.at(10).step("stop_agent" if asked else "sleep", node="client-1")
    tale.agent("client-1", "down", crashed=not asked)
    return tale


@twins(
    rules.BLOCKED_EVALS_END,
    right=[("waits", False), ("is placed", True), ("is stopped", True)],
    wrong=[("is placed", False), ("is stopped", False)],
)
def a_job_with_a_blocked_eval_then_and_the_eval_is_cancelled(case):
    what, is_cancelled = case
    tale = Tale()
    tale.job()
    blocked = tale.eval("queued-allocs", status="blocked")
    if what == "is placed":
        tale.at(50).launch("client-1")
    elif what == "is stopped":
        tale.at(50).stop_job()
    if is_cancelled:
        tale.remove("eval", blocked)
    return tale
