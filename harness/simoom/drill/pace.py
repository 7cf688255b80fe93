"""What a target can afford: how long a drill may wait there, and how large a job it takes."""

from dataclasses import dataclass

from simoom.durations import format_duration, parse_duration
from simoom.errors import BadInput
from simoom.history.timing import longest_ttl
from simoom.targets.capabilities import Spelling
from simoom.targets.names import capabilities_of, spellings_of_target

USUAL_MAX_WAIT_SECONDS = 300.0
LEAST_MAX_WAIT_SECONDS = 5.0  # Nomad refuses a shorter reschedule delay.
# Virtual time is not free: every heartbeat in it is computed.
SIMULATED_MAX_WAIT_SECONDS = 6 * 3600.0
PRODUCTION_HEARTBEAT_SECONDS = 10.0


@dataclass(frozen=True, kw_only=True)
class Pace:
    heartbeat: float
    heartbeat_grace: float
    max_wait: float
    least_wait: float  # For a wait that has to end well before `max_wait`.
    long_outage: float  # The least that counts as long.
    most_copies: int  # Of one group.
    spellings: frozenset[Spelling]  # The disconnect settings that the drilled Nomad obeys.

    @property
    def noticed_within(self) -> float:
        """The longest that the server takes to miss a silent node."""
        return longest_ttl(self.heartbeat) + self.heartbeat_grace


def read_duration(text: str, setting: str) -> float:
    """A bare number is seconds."""
    try:
        seconds = parse_duration(f"{text}s" if text.replace(".", "", 1).isdigit() else text)
    except ValueError:
        seconds = -1.0
    if seconds < 0:
        raise BadInput(f"{setting} takes a duration such as 30s or 5m, not {text!r}")
    return seconds


def read_max_wait(text: str, setting: str) -> float:
    seconds = read_duration(text, setting)
    if seconds < LEAST_MAX_WAIT_SECONDS:
        least = format_duration(LEAST_MAX_WAIT_SECONDS)
        raise BadInput(f"{setting} must be at least {least}, Nomad's shortest reschedule delay")
    return seconds


def pace_of(target: str, max_wait: float, decisive: float = 0.0) -> Pace:
    """Returns the target's limits. No wait is shortened to `decisive` seconds or less."""
    least_wait = decisive + LEAST_MAX_WAIT_SECONDS
    above_that = decisive and least_wait + 3 * LEAST_MAX_WAIT_SECONDS
    if capabilities_of(target).virtual_time:
        return Pace(
            heartbeat=PRODUCTION_HEARTBEAT_SECONDS,
            heartbeat_grace=PRODUCTION_HEARTBEAT_SECONDS,
            max_wait=max(max_wait, SIMULATED_MAX_WAIT_SECONDS, above_that),
            least_wait=least_wait,
            long_outage=300.0,
            most_copies=100,
            spellings=_spellings(target),
        )
    # Quick heartbeats save time. The grace stays long, so that a restarting agent is not missed.
    return Pace(
        heartbeat=1.0,
        heartbeat_grace=min(PRODUCTION_HEARTBEAT_SECONDS, max_wait),
        max_wait=max(max_wait, above_that),
        least_wait=least_wait,
        long_outage=min(30.0, max_wait),
        most_copies=5,
        spellings=_spellings(target),
    )


def _spellings(target: str) -> frozenset[Spelling]:
    """Returns the disconnect keys that are obeyed. The reference stands for the newest Nomad."""
    from simoom.targets.nomad.releases import SPELLINGS_SINCE

    if capabilities_of(target).scheduler == "reference":
        return SPELLINGS_SINCE[max(SPELLINGS_SINCE)]
    return spellings_of_target(target)
