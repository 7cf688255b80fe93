"""What each kind of target can do. It is known from the target's name, and starts nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from packaging.version import Version

from simoom.errors import Unsupported
from simoom_faults.fault import FaultFeature

Feature = (
    FaultFeature
    | Literal[
        "affinities",
        "spreads",
        "preemption",
        "agent settings",
        "several servers",
        "forwarding clients",
        "periodic",
        "crons",
        "parameterized",
        "ephemeral_disk",
        "service",
        "scaling",
        "cores",
        "max_run_duration",
        "rescheduling stops",
        "the whole API",
        "failed starts by node",
    ]
)

# The first release of Nomad with each of these.
SINCE: dict[Feature, str] = {
    "crons": "1.6.2",
    "rescheduling stops": "1.11.0",
    "max_run_duration": "2.0.3",
}

# The disconnect settings that a target obeys: the `disconnect` block, the two legacy durations,
# and the legacy `prevent_reschedule_on_lost`.
Spelling = Literal["block", "legacy-durations", "legacy-prevent"]

REFERENCE_SPELLINGS: frozenset[Spelling] = frozenset(
    {"block", "legacy-durations", "legacy-prevent"}
)


class Need(NamedTuple):
    feature: Feature
    by: str  # What asks for it, in the user's words.


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    name: str
    scheduler: Literal["reference", "nomad"]  # Whose behaviour a run tells of.
    features: frozenset[Feature]
    most_clients: int
    virtual_time: bool  # Waiting costs nothing.
    repeatable: bool  # A seed gives the same history each time.
    containers: bool  # It needs an engine, and its cluster can be kept.
    # `gc` is answered before it is done, and a purge takes the job's allocs along with no event.
    deletes_silently: bool

    def has(self, features: Iterable[Feature]) -> bool:
        return self.features.issuperset(features)

    def on_release(self, release: str | None) -> "Capabilities":
        """Without what came with a later Nomad. The reference system has no release."""
        if release is None:
            return self
        later = {feature for feature, first in SINCE.items() if Version(release) < Version(first)}
        return replace(self, name=f"nomad:{release}", features=self.features - later)

    def require(self, needs: Iterable[Need]) -> None:
        """Raises `Unsupported`, naming all that is lacking."""
        needed: dict[Feature, dict[str, None]] = {}
        for need in needs:
            needed.setdefault(need.feature, {})[need.by] = None
        if lacking := {name: by for name, by in needed.items() if name not in self.features}:
            named = "; ".join(f"{feature} ({', '.join(by)})" for feature, by in lacking.items())
            able = " or ".join(other.name for other in KINDS if other.has(needed))
            if NOMAD.has(needed) and (firsts := [SINCE[name] for name in needed if name in SINCE]):
                able += f", from {max(firsts, key=Version)} on"
            advice = f"Use {able}" if able else "No target has all that this needs"
            raise Unsupported(f"{self.name} lacks {named}. {advice}")


_OF_ALL: frozenset[Feature] = frozenset(
    {"affinities", "spreads", "preemption", "periodic", "crons", "parameterized"}
)
_OF_THE_REFERENCE = _OF_ALL | frozenset[Feature](
    {"crash points", "defect switches", "editable state"}
)
_OF_NOMADS_AGENTS: frozenset[Feature] = frozenset(
    {"releases", "agent settings", "several servers", "forwarding clients", "the whole API"}
)
_OF_NOMADS_JOBS: frozenset[Feature] = frozenset(
    {"ephemeral_disk", "service", "scaling", "cores", "max_run_duration", "rescheduling stops"}
)

SIM = Capabilities(
    name="sim",
    scheduler="reference",
    features=_OF_THE_REFERENCE | {"several servers", "made-up attributes", "failed starts by node"},
    most_clients=1000,
    virtual_time=True,
    repeatable=True,
    containers=False,
    deletes_silently=False,
)
DOCKER = replace(
    SIM,
    name="docker",
    features=_OF_THE_REFERENCE,
    most_clients=20,
    virtual_time=False,
    repeatable=False,
    containers=True,
)
NOMAD = replace(
    DOCKER,
    name="nomad:VERSION",
    scheduler="nomad",
    features=_OF_ALL | _OF_NOMADS_AGENTS | _OF_NOMADS_JOBS,
    deletes_silently=True,
)
KINDS = (SIM, DOCKER, NOMAD)
