"""A deployment's promotion, failure and success: each only when earned, and then in time."""

from collections.abc import Iterator
from itertools import pairwise
from math import inf

from simoom.checks.breaches import breach
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.built_in.rollout_policy.failures import why_not_failed
from simoom.checks.built_in.rollout_policy.progress import REPORT_LAG_SECONDS, Progress
from simoom.checks.facts.clocks import Clocks
from simoom.checks.findings import Finding
from simoom.checks.graces import Graces
from simoom.checks.obligations import demand
from simoom.checks.rules import Rule
from simoom.checks.wanted.rollouts import Deployment, is_paused, unpromoted, update_block
from simoom.checks.wanted.stopping import is_live, is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.records import DeploymentChanged, Restored
from simoom.history.spans import Span, Spans


def judge_deployment(
    history: History, job: Job, deployment: Deployment
) -> Iterator[Finding | None]:
    version = deployment.first.version
    groups = [
        Progress(history, job, deployment, name, update)
        for name in deployment.last.groups
        if (update := update_block(job, name, version))
    ]
    for old, new in pairwise([None, *deployment.changes]) if groups else ():
        assert new is not None
        promoted = [g for g in groups if _is_promoted(new, g) and not _is_promoted(old, g)]
        if promoted and (why := _why_not_promoted(history, job, promoted, new)):
            yield _unearned(
                history, job, deployment, new, rules.PROMOTION_IS_ALLOWED, f"was promoted {why}"
            )
        if old and old.status == new.status:
            continue
        if new.status == "failed" and (fault := why_not_failed(history, deployment, groups, new)):
            yield _unearned(history, job, deployment, new, *fault)
        if new.status == "cancelled" and not _is_superseded(history, job, new):
            why = "was cancelled, although its version was the latest"
            yield _unearned(history, job, deployment, new, rules.CANCEL_IS_EARNED, why)
        if new.status == "successful" and (why := _why_not_successful(history, job, groups, new)):
            yield _unearned(
                history, job, deployment, new, rules.SUCCESS_IS_EARNED, f"succeeded {why}"
            )
    yield from _judge_progress(history, job, deployment, groups)


def _judge_progress(
    history: History, job: Job, deployment: Deployment, groups: list[Progress]
) -> Iterator[Finding | None]:
    running = deployment.surely(lambda state: state.status == "running")
    if history.view(Graces).lasting(running | deployment.surely(is_paused)):
        for claim, unmet, cause in _stalls(history, job, deployment, groups, running):
            told = cause, "it was still running as before"
            yield demand(
                history,
                rules.DEPLOYMENT_MOVES_ON,
                f"the deployment of {job.id} {claim}",
                unmet,
                told,
                of=job,
            )


def _unearned(
    history: History,
    job: Job,
    deployment: Deployment,
    state: DeploymentChanged,
    rule: Rule,
    what: str,
) -> Finding:
    began = deployment.first
    lines = (began.at, f"the deployment of version {began.version} began"), (state.at, f"it {what}")
    return breach(
        history,
        rule,
        f"the deployment of {job.id} {what}",
        state,
        *lines,
        of=job,
        since=began.earliest,
    )


def _is_superseded(history: History, job: Job, state: DeploymentChanged) -> bool:
    latest = job.as_of(state.index) or job.first
    ending = history.view(Writes).ending(job, state.earliest, state.at)
    return latest.version > state.version or ending is not None


def _is_promoted(state: DeploymentChanged | None, group: Progress) -> bool:
    own = state.groups.get(group.name) if state else None
    return own is not None and own.promoted and own.desired_canaries > 0


def _why_not_promoted(
    history: History, job: Job, groups: list[Progress], state: DeploymentChanged
) -> str | None:
    writes = history.view(Writes)
    asked = (
        w
        for w in writes.about(job.id, "promote", end=state.at)
        if state.earliest <= writes.shown_by(w)
    )
    if not all(group.update.auto_promote for group in groups) and not any(asked):
        return "although nobody asked"
    for group in groups:
        wanted = group.canaries_wanted(state.index)
        healthy = group.healthy_canaries(state.index)
        if healthy < wanted:
            return f"with {healthy} of the {wanted} canaries of {group.name} healthy"
    return None


def _why_not_successful(
    history: History, job: Job, groups: list[Progress], state: DeploymentChanged
) -> str | None:
    if waiting := unpromoted(job, state):
        return f"before the canaries of {waiting[0]} were promoted"
    for group in groups:
        # An alloc that had proved itself and was then lost need not be proved again.
        proved = sum(bool(s.healthy) and s.index <= state.index for _, s in group.verdicts)
        live = group.count(state.index, is_live)
        policy = job.policy(group.name, state.version)
        if proved < min(live, policy.count if policy and not job.per_node else live):
            return f"with {proved} of the {live} allocs of {group.name} healthy"
        for alloc in () if job.per_node else job.groups[group.name]:
            if _was_left_behind(history, job, alloc, state):
                return f"while {alloc.name} still ran an old version"
    return None


def _was_left_behind(history: History, job: Job, alloc: Alloc, success: DeploymentChanged) -> bool:
    born, group = (
        job.policy(alloc.group, alloc.first.version),
        job.policy(alloc.group, success.version),
    )
    now, node = alloc.as_of(success.index), history.nodes.get(alloc.node_id)
    if (
        not (born and group and now and node)
        or born.fingerprint == group.fingerprint
        or not is_wanted(now)
    ):
        return False
    lately = success.earliest - REPORT_LAG_SECONDS, success.earliest
    within_reach = node.surely(lambda state: state.status == "ready").covers(*lately)
    return within_reach and alloc.surely(lambda state: state.status == "running").covers(*lately)


def _stalls(
    history: History, job: Job, deployment: Deployment, groups: list[Progress], running: Spans
) -> Iterator[tuple[str, Spans | list[Span], str]]:
    version = deployment.first.version
    outdated = job.surely(lambda state: state.version > version or state.stopped) | job.stopped
    going = running | deployment.surely(is_paused)
    yield "is not cancelled", going & outdated, "its job was stopped, or got a later version"
    running -= job.possibly(lambda state: state.version > version or state.stopped) | job.stopped
    done = running if groups else Spans()
    for group in groups:
        done &= group.is_complete
        yield (
            "does not fail",
            _without_progress(history, deployment, group, running),
            f"the progress_deadline of {group.name} had passed",
        )
    yield "does not succeed", done, "all its allocs were healthy"
    waiting = [group for group in groups if group.awaits_promotion]
    if waiting and all(group.update.auto_promote for group in groups if group.update.canary):
        for group in waiting:
            running &= group.has_its_canaries
        yield "is not promoted", running, "all its canaries were healthy, under auto_promote"


def _without_progress(
    history: History, deployment: Deployment, group: Progress, running: Spans
) -> list[Span]:
    if not (deadline := group.update.progress_deadline):
        unhealthy_at = min(
            (state.at for _, state in group.verdicts if not state.healthy), default=inf
        )
        return list(running.between(unhealthy_at, inf))
    promotion = deployment.when(lambda state: _is_promoted(state, group))
    steps = [state for _, state in group.verdicts if state.healthy] + (
        [promotion] if promotion else []
    )
    # A restore takes back the progress made since the snapshot, so the time may begin anew.
    restarts = (*steps, *history.of(Restored))
    stuck = (group.unproven & running) - Spans((each.earliest, each.at + 1e-6) for each in restarts)
    clocks, began = history.view(Clocks), deployment.first.earliest
    agents = [alloc.node for alloc, state in group.verdicts if state.healthy]
    dues = (
        (clocks.latest((began, start), start + deadline, dated_by=agents), end)
        for start, end in stuck
    )
    return [(due, end) for due, end in dues if due < end]
