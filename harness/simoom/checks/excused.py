"""What the checks cannot reckon with, and the checks that it could excuse from then on."""

import re
from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple
from urllib.parse import urlsplit

from simoom.checks.facts.faults import Faults
from simoom.checks.findings import Finding, Violated
from simoom.checks.registry import CHECKS
from simoom.checks.timelines import save_of
from simoom.history.history import History
from simoom.history.records import Restored
from simoom.history.writes import Write

_OF_THE_SERVERS = frozenset(CHECKS) - {"no-crashes"}
_OF_THE_STATE = _OF_THE_SERVERS - {"servers-agree"}
_OF_THE_WORK = _OF_THE_STATE - {"no-leaks"}

# By the path after `/v1/`. The first that matches counts.
_EXCUSES: tuple[tuple[str, Iterable[str]], ...] = (
    (r"(vars?|search|namespaces?|acl|node/pools?|client/metadata)(/.*)?", ()),
    (r"jobs/(parse|statuses)|validate/job|job/[^/]+/plan|node/[^/]+/evaluate", ()),
    (r"system/reconcile/summaries", ()),
    (r"job/[^/]+/evaluate", ("reschedule-policy",)),
    (r"operator/scheduler/configuration", _OF_THE_WORK - {"true-status", "task-lifecycle"}),
    (r"service/.*", ("true-status",)),
    (r"(jobs?|allocation|deployment|evaluations?|node|system|client)(/.*)?", _OF_THE_WORK),
)


class Excuse(NamedTuple):
    since: float
    checks: frozenset[str]
    after: str
    until: float = inf

    def sifted(self, findings: Iterable[Finding]) -> Iterator[Finding]:
        """What was wrong before stays wrong. If it lasts, nothing else counts as judged."""
        for each in findings:
            if isinstance(each, Violated):
                yield from () if self.since <= each.at < self.until else [each]
            elif self.until < inf:
                yield each


def excuses(history: History) -> list[Excuse]:
    found = [*(_excuse(history, write) for write in history.writes), *_lost_logs(history)]
    return sorted((each for each in found if each and each.checks), key=lambda each: each.since)


def skipped_checks(history: History) -> Iterator[str]:
    """A line for each write after which more checks were skipped."""
    told: set[str] = set(history.header.skip_checks)
    for excuse in history.view(excuses):
        if names := sorted(excuse.checks - told):
            how_many = "1 check" if len(names) == 1 else f"{len(names)} checks"
            yield f"{how_many} skipped after {excuse.after} ({', '.join(names)})"
        told |= excuse.checks if excuse.until == inf else set()


def _excuse(history: History, write: Write) -> Excuse | None:
    if write.verb == "api":
        path = urlsplit(write.terms.path or "").path
        route = path.removeprefix("/v1/")
        matches = (names for pattern, names in _EXCUSES if re.fullmatch(pattern, route))
        checks = frozenset(next(matches, _OF_THE_SERVERS))
        return Excuse(write.start, checks, f"{write.terms.method} {path}")
    if write.verb == "restore-snapshot":
        was_seen = any(marker.write == write.number for marker in history.of(Restored))
        if not (was_seen and save_of(history, write)):
            return Excuse(write.start, _OF_THE_STATE, "a restore that may or may not have happened")
    return None


def _lost_logs(history: History) -> Iterator[Excuse]:
    """A majority of the servers lost their records, with no leader to hand them out in between."""
    servers, faults = history.servers, history.view(Faults)
    hits = sorted(
        (hit.start, name) for name in servers.names for hit in faults.on(name, "destroys-records")
    )
    for start, _ in hits if len(servers.names) > 1 else ():
        led_again, _ = next(servers.working.between(start, inf), (inf, inf))
        if len({name for at, name in hits if start <= at <= led_again}) >= servers.majority:
            until = next((marker.at for marker in history.of(Restored) if marker.at > start), inf)
            after = "most servers lost their records" + (" and until the restore" * (until < inf))
            yield Excuse(start, _OF_THE_STATE, after, until)
