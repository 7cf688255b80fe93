"""An alloc's marks, `unknown` and `lost`: no sooner than its job says, and no later."""

from collections.abc import Iterator
from math import inf

from simoom.checks.breaches import breach, verdict_on
from simoom.checks.built_in.disconnect_policy import rules
from simoom.checks.facts.releases import server_is_before
from simoom.checks.findings import Finding
from simoom.checks.graces import BATCHING_SECONDS, GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.permits.marks import Marks, away_by_node, away_since, expires_by
from simoom.checks.wanted.stopping import is_live, policies_in_force
from simoom.durations import format_duration
from simoom.history.history import History
from simoom.history.objects import Alloc, Job
from simoom.history.spans import Spans


def judge_alloc(history: History, job: Job, alloc: Alloc) -> Iterator[Finding]:
    # Nothing replaces an alloc of a job that runs on every node, so Nomad waits for `down`.
    away = history.view(_down if job.per_node else away_by_node).get(alloc.node_id)
    unmarked = _unmarked(history, alloc, away)
    if unmarked or alloc.first_called("unknown", "lost"):
        findings = [*_judge_marks(history, alloc), *_expiries(history, alloc, away), unmarked]
        yield from verdict_on(alloc, findings)


def _down(history: History) -> dict[str, Spans]:
    return {id: node.surely(lambda n: n.status == "down") for id, node in history.nodes.items()}


def _judge_marks(history: History, alloc: Alloc) -> Iterator[Finding]:
    marks = history.view(Marks)
    for status in ("unknown", "lost"):
        for mark, _ in alloc.stretches(lambda state: state.status == status):  # noqa: B023
            line = mark.at, f"{alloc} on {alloc.node} was marked {status}"
            absence = marks.absence(alloc, mark)
            if absence is None:
                claim = f"{alloc.name} was marked {status}, but its node had not fallen silent"
                since = mark.earliest - GRACE
                yield breach(
                    history,
                    rules.MARKED_WHEN_AWAY,
                    claim,
                    mark,
                    line,
                    of=alloc,
                    since=since,
                    lateness_excuses=True,
                )
            elif status == "lost" and mark.at < (due := marks.may_be_lost_from(alloc, mark)):
                began = away_since(history, alloc, mark)
                held_for = format_duration(round(due + BATCHING_SECONDS - began, 3))
                waited = f"{mark.at - began:.1f}s of its lost_after of {held_for}"
                claim = f"{alloc.name} was lost after {waited}"
                yield breach(
                    history,
                    rules.LOST_AFTER_IS_KEPT,
                    claim,
                    mark,
                    line,
                    *absence.lines(),
                    of=alloc,
                    since=absence.at,
                )


def _unmarked(history: History, alloc: Alloc, away: Spans | None) -> Finding | None:
    if not away or not history.view(Graces).lasting(away):
        return None
    live = alloc.surely(is_live)
    unmarked = live & away
    if alloc.stopped:  # The server may wait for its word as long as the node might reconnect.
        down = history.view(_down)[alloc.node_id]
        unmarked |= down & alloc.surely(lambda state: state.status in ("pending", "running"))
    told = f"{alloc.node} was missed", f"{alloc} was neither unknown nor lost"
    claim = f"{alloc.name} is not marked although {alloc.node} is gone"
    return demand(history, rules.ABSENCE_IS_MARKED, claim, unmarked, told, of=alloc)


def _expiries(history: History, alloc: Alloc, away: Spans | None) -> Iterator[Finding | None]:
    for mark, end in alloc.stretches(lambda s: s.status == "unknown" and s.desired == "run"):
        settings = [
            g.disconnect for g in (*alloc.policies(), *policies_in_force(alloc, alloc.last))
        ]
        holds = [each for each in settings if not each.replace]
        for_good = any(not each.lost_after or server_is_before(history, 1, 10) for each in holds)
        if away and settings and not for_good:
            due = expires_by(history, mark, max(each.lost_after or 0.0 for each in settings))
            unmet = away.between(due, end.earliest if end else inf)
            told = "its lost_after had run out", f"{alloc} was still unknown"
            claim = f"{alloc.name} stays unknown beyond its lost_after"
            yield demand(history, rules.UNKNOWN_EXPIRES, claim, unmet, told, of=alloc)
