"""When a node comes back, one of each original and its replacement has to go, and the right one.

https://github.com/hashicorp/nomad/issues/15144 is the choice going wrong: the original died with
its machine, starts again on first contact, and pushes out a replacement that never stopped.
"""

from collections.abc import Callable, Iterator
from functools import cache
from math import inf

from simoom.checks import stories
from simoom.checks.built_in.reconnect_choice import rules
from simoom.checks.built_in.reconnect_choice.reconnects import Reconnect, is_a_choice, reconnects
from simoom.checks.built_in.reconnect_choice.table import has_finished, who_may_survive
from simoom.checks.findings import Finding, Held, Violated
from simoom.checks.gaps import Gaps, doubt
from simoom.checks.graces import GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.counting import excess, shares_its_name
from simoom.checks.rules import Rule
from simoom.checks.wanted.reconnects import choice_deferred
from simoom.checks.wanted.stopping import is_live, is_wanted
from simoom.checks.wanted.writes import Writes
from simoom.history.history import History
from simoom.history.objects import Alloc
from simoom.history.records import AllocChanged, Gap
from simoom.history.spans import Spans

_ONE_SURVIVES = rules.ONE_SURVIVES.promise


def reconnect_choice(history: History) -> Iterator[Finding]:
    """After a reconnect, the right one of an original and its replacement survives."""
    for case in reconnects(history):
        findings = (judge(history, case) for judge in (_wrong_stop, _both_stay, _outlasts_failure))
        yield next(filter(None, findings), Held(str(case.original)))
    yield from history.view(Gaps).in_either()


def _lost_the_choice(history: History, case: Reconnect, alloc: Alloc) -> AllocChanged | None:
    stop = case.stop_of(alloc)
    if stop is None or not is_a_choice(history, alloc) or _lost_to_an_older_alloc(case, stop):
        return None
    return stop


def _lost_to_an_older_alloc(case: Reconnect, stop: AllocChanged) -> bool:
    """Whether an older alloc returned at about that time and stayed. That is judged apart."""
    return any(
        isinstance(report, AllocChanged)
        and case.back.earliest - GRACE <= report.at
        and report.index <= stop.index
        and is_live(older.as_of(stop.index) or report)
        for older in case.rivals
        if older.turn < case.original.turn
        for _, report in older.stretches(lambda state: state.status == "unknown")
    )


def _had_a_later_reconnect(case: Reconnect, rival: Alloc, stop: AllocChanged) -> bool:
    """Whether the rival outlasted the original and then had a reconnect of its own."""
    return any(
        isinstance(report, AllocChanged)
        and case.back.index < report.index <= stop.index
        and not is_wanted(case.original.as_of(report.index - 1) or case.back)
        for _, report in rival.stretches(lambda state: state.status == "unknown")
    )


def _took_over_during_the_absence(history: History, case: Reconnect, rival: Alloc) -> bool:
    node = history.nodes.get(case.original.node_id)
    then = node.as_of(rival.first.index) if node else None
    return rival.turn > case.original.turn and then is not None and then.status != "ready"


def _last_rival_to_lose(history: History, case: Reconnect) -> AllocChanged | None:
    """Returns the stop that left no rival. Earlier ones may have lost only to each other."""
    live = [r for r in case.rivals if is_wanted(r.as_of(case.back.index - 1) or r.first)]
    if any(_took_over_during_the_absence(history, case, rival) for rival in live):
        # An older alloc that has been away is an original too, and is judged as one.
        live = [r for r in live if r.turn > case.original.turn or "unknown" not in r.statuses]
    stops = {rival: _lost_the_choice(history, case, rival) for rival in live}
    if any(stop and _had_a_later_reconnect(case, rival, stop) for rival, stop in stops.items()):
        return None
    last = max(filter(None, stops.values()), key=lambda stop: stop.index, default=None)
    if last and all(stop or rival.first.index >= last.index for rival, stop in stops.items()):
        return last
    return None


def _wrong_stop(history: History, case: Reconnect) -> Finding | None:
    original = case.original
    ours, theirs = _lost_the_choice(history, case, original), _last_rival_to_lose(history, case)
    if not (decision := ours or theirs):
        return None
    alone = not case.rivals_at(decision)
    if alone and (
        excess(case.job, original, decision) > 0 or shares_its_name(history, original, decision)
    ):
        return None

    ruling = who_may_survive(history, case, decision)
    if ours and theirs:
        decision = max(ours, theirs, key=lambda stop: stop.index)
        claim, promise = f"{original.name} kept neither alloc", _ONE_SURVIVES
    else:
        claim, promise = f"{original.name} kept the wrong alloc", ruling.promise
    wrong = (ours and theirs) or ("replacement" if ours else "original") not in ruling.survivors
    gap = history.view(Gaps).over(
        case.back.earliest, decision.at, case.job.id, [original.node], or_overload=bool(wrong)
    )
    # That either may stay is a doubt if it could be the gap that leaves the facts open.
    if gap and (wrong or (len(ruling.survivors) > 1 and not _were_done(case, decision, gap))):
        return doubt(gap, claim, decision.at, original.id)
    if not wrong:
        return None
    if alone:
        claim = f"{original.name} was stopped on its return, with no replacement to take over"
    return _violation(case, decision.at, claim, promise)


def _were_done(case: Reconnect, decision: AllocChanged, gap: Gap) -> bool:
    """Whether the rivals had completed before the gap, in which case either may stay."""
    states = [rival.at(gap.earliest) for rival in case.rivals_at(decision)]
    return bool(states) and all(state and state.status == "complete" for state in states)


def _live_spans(history: History) -> Callable[[Alloc], Spans]:
    """Returns a cached look-up of when an alloc was live."""
    return cache(lambda alloc: alloc.surely(is_live))


def _both_stay(history: History, case: Reconnect) -> Finding | None:
    """Finds an original and a replacement that are both still wanted after the grace."""
    if not case.rivals:
        return None
    original, graces = case.original, history.view(Graces)
    there = history.view(_live_spans)
    since = _until_next_absence(case)
    both = Spans(span for rival in case.rivals for span in there(rival) & since)
    if not graces.lasting(both):
        return None
    if has_finished(case) and not case.back.migrate:  # With that mark it loses outright.
        both &= _same_version(case)
    else:
        both &= there(original) - choice_deferred(original, case.group)
    claim = f"{original.name} kept both allocs"
    return _demand(history, case, rules.ONE_SURVIVES, claim, both, "both were still wanted")


def _outlasts_failure(history: History, case: Reconnect) -> Finding | None:
    """Finds an original that stays under `keep_replacement`, where even a failed one wins."""
    rivals, original = case.rivals_at(case.back), case.original
    if case.group.disconnect.reconcile != "keep_replacement" or not rivals:
        return None
    writes = history.view(Writes)
    for rival in rivals:
        state = rival.as_of(case.back.index - 1) or rival.first
        collected = rival.removed is not None and rival.removed.earliest <= case.settled_by
        if state.status != "failed" or collected or writes.about(rival.id, "stop-alloc"):
            return None
    ruling = who_may_survive(history, case, case.back)
    if "original" in ruling.survivors:
        return None
    stays = history.view(_live_spans)(original) & _until_next_absence(case) & _same_version(case)
    claim = f"{original.name} kept the wrong alloc"
    told = "the original was still wanted, in place of its failed replacement"
    return _demand(
        history, case, rules.ONE_SURVIVES._replace(promise=ruling.promise), claim, stays, told
    )


def _demand(
    history: History, case: Reconnect, rule: Rule, claim: str, unmet: Spans, told: str
) -> Finding | None:
    seconds = GRACE + history.view(Graces).longest_ttl
    found = demand(
        history,
        rule,
        claim,
        unmet,
        lambda _: (),
        of=case.job,
        node=case.original.node,
        seconds=seconds,
    )
    if not isinstance(found, Violated):
        return found
    return _violation(case, found.at, claim, rule.promise, (found.at, told))


def _until_next_absence(case: Reconnect) -> Spans:
    return Spans([(case.back.at, case.next_mark.earliest if case.next_mark else inf)])


def _same_version(case: Reconnect) -> Spans:
    return Spans(era for job, era in case.job.eras if job.version == case.back.version)


def _violation(
    case: Reconnect, at: float, claim: str, promise: str, *more: stories.Line
) -> Violated:
    original = case.original
    lines: list[stories.Line | None] = [
        (case.mark.at, f"the original on {original.node} was marked unknown"),
        (case.back.at, f"{original.node} was back, with the original {case.back.status}"),
        *more,
    ]
    for run in original.runs:
        if case.left_at <= run.gone_by <= at:
            lines.append(stories.ended(run, "the original"))
        if case.left_at <= run.start <= at:
            lines.append(stories.started(run, "the original"))
    for rival in case.rivals:
        lines += [stories.started(run, "its replacement") for run in rival.runs[:1]]
        if case.stop_of(rival):
            lines.append(stories.stopped(rival, "the replacement"))
    if case.stop_of(original):
        lines.append(stories.stopped(original, "the original"))
    allocs = (original.id, *(rival.id for rival in case.rivals))
    return Violated(at, claim, stories.story(*lines), promise, allocs)
