"""What a target can be asked to do, and how much time it has for that."""

from dataclasses import dataclass

from simoom.targets.capabilities import Capabilities
from simoom.targets.names import capabilities_of, spellings_of_target

_NEVER_SHORTENED_SECONDS = 5.0


@dataclass(frozen=True, kw_only=True)
class Reach:
    capabilities: Capabilities
    spellings: frozenset[str]
    client_counts: tuple[int, ...]
    heartbeats: tuple[tuple[float, float], ...]  # Each with its grace.
    move_counts: tuple[int, ...]
    longest_pause_seconds: float
    story_seconds: float  # No move begins after it.
    # A process that ends by itself within this time may be gone before a step gets to it.
    reaction_seconds: float
    servers: int | None = None  # If the user has fixed their number.
    packed: bool = False  # Each seed takes many jobs through one run of faults.

    @property
    def real_time(self) -> bool:
        return not self.capabilities.virtual_time

    def paced(self, seconds: float) -> float:
        """A plot's duration here. Shortened ones keep their order, and Nomad's lower limits."""
        is_shortened = self.real_time and not self.packed  # Packed stories are written short.
        spare = max(0.0, seconds - _NEVER_SHORTENED_SECONDS) if is_shortened else 0.0
        return float(seconds - spare * 3 / 4)


def reach_of(target: str, servers: int | None = None) -> Reach:
    capabilities, spellings = capabilities_of(target), frozenset(spellings_of_target(target))
    if capabilities.virtual_time:
        return Reach(
            capabilities=capabilities,
            spellings=spellings,
            client_counts=(1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 5),
            heartbeats=((1.0, 2.0), (2.0, 2.0), (2.0, 10.0), (3.0, 2.0), (5.0, 5.0), (10.0, 10.0)),
            move_counts=(3, 4, 5, 7, 10),
            longest_pause_seconds=130.0,
            story_seconds=400.0,
            reaction_seconds=0.1,
            servers=servers,
        )
    return Reach(
        capabilities=capabilities,
        spellings=spellings,
        client_counts=(1, 2, 2, 3),
        heartbeats=((1.0, 2.0), (1.0, 2.0), (1.0, 6.0)),
        move_counts=(3, 5, 8),
        longest_pause_seconds=20.0,
        story_seconds=50.0,
        reaction_seconds=2.0,
        packed=True,
        servers=servers,
    )
