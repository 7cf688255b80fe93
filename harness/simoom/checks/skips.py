"""Which checks are skipped after an event that they do not model, such as an `api` write."""

import re
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple
from urllib.parse import urlsplit

from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding, Violated
from simoom.checks.registry import CHECKS
from simoom.checks.restores import save_of
from simoom.history.history import History
from simoom.history.records import Restored
from simoom.history.writes import Write

_OF_THE_SERVERS = frozenset(CHECKS) - {"no-crashes"}
_OF_THE_STATE = _OF_THE_SERVERS - {"servers-agree"}
_OF_THE_WORK = _OF_THE_STATE - {"no-leaks"}

# By the path after `/v1/`. The first that matches counts.
_SKIPPED_BY_ROUTE: tuple[tuple[str, Iterable[str]], ...] = (
    (r"(vars?|search|namespaces?|acl|node/pools?|client/metadata)(/.*)?", ()),
    (r"jobs/(parse|statuses)|validate/job|job/[^/]+/plan|node/[^/]+/evaluate", ()),
    (r"system/reconcile/summaries", ()),
    (r"job/[^/]+/evaluate", ("reschedule-policy",)),
    (r"operator/scheduler/configuration", _OF_THE_WORK - {"true-status", "task-lifecycle"}),
    (r"service/.*", ("true-status",)),
    (r"(jobs?|allocation|deployment|evaluations?|node|system|client)(/.*)?", _OF_THE_WORK),
)


class Skip(NamedTuple):
    """Checks that are skipped from one moment on, and the event that is the reason."""

    since: float
    checks: frozenset[str]
    after: str
    until: float = inf

    def filtered(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """Drops violations in the skipped time and, if that never ends, other findings too."""
        for each in findings:
            if isinstance(each, Violated):
                yield from () if self.since <= each.at < self.until else [each]
            elif self.until < inf:
                yield each


def skips(history: History) -> list[Skip]:
    found = [*(_skip_after(history, write) for write in history.writes), *_lost_logs(history)]
    return sorted((each for each in found if each and each.checks), key=lambda each: each.since)


def skipped_checks(history: History) -> Iterator[str]:
    """Yields a line for each write after which more checks were skipped."""
    told: set[str] = set(history.header.skip_checks)
    for skip in history.view(skips):
        if names := sorted(skip.checks - told):
            how_many = "1 check" if len(names) == 1 else f"{len(names)} checks"
            yield f"{how_many} skipped after {skip.after} ({', '.join(names)})"
        told |= skip.checks if skip.until == inf else set()


def _skip_after(history: History, write: Write) -> Skip | None:
    if write.verb == "api":
        path = urlsplit(write.terms.path or "").path
        route = path.removeprefix("/v1/")
        matches = (names for pattern, names in _SKIPPED_BY_ROUTE if re.fullmatch(pattern, route))
        checks = frozenset(next(matches, _OF_THE_SERVERS))
        return Skip(write.start, checks, f"{write.terms.method} {path}")
    if write.verb == "restore-snapshot":
        was_seen = any(marker.write == write.number for marker in history.of(Restored))
        if not (was_seen and save_of(history, write)):
            return Skip(write.start, _OF_THE_STATE, "a restore that may or may not have happened")
    return None


def _lost_logs(history: History) -> Iterator[Skip]:
    """Yields a skip for each time that a majority of servers lost their logs between leaders."""
    servers, faults = history.servers, history.view(Faults)
    hits = sorted(
        (hit.start, name) for name in servers.names for hit in faults.on(name, "destroys-records")
    )
    for start, _ in hits if len(servers.names) > 1 else ():
        led_again, _ = next(servers.working.between(start, inf), (inf, inf))
        if len({name for at, name in hits if start <= at <= led_again}) >= servers.majority:
            until = next((marker.at for marker in history.of(Restored) if marker.at > start), inf)
            after = "most servers lost their records" + (" and until the restore" * (until < inf))
            yield Skip(start, _OF_THE_STATE, after, until)
