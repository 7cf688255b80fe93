"""What differs between Nomad's releases."""

from packaging.version import Version

from simoom.errors import BadInput
from simoom.targets.capabilities import Spelling

# From each release on, until the next row. Since 1.10 the legacy keys are accepted and ignored.
SPELLINGS_SINCE: dict[Version, frozenset[Spelling]] = {
    Version("1.3.0"): frozenset({"legacy-durations"}),
    Version("1.7.0"): frozenset({"legacy-durations", "legacy-prevent"}),
    Version("1.8.0"): frozenset({"legacy-durations", "legacy-prevent", "block"}),
    Version("1.10.0"): frozenset({"block"}),
}


def spellings_of(version: str) -> frozenset[Spelling]:
    """The disconnect settings that a release obeys. One newer than we know gets the newest row."""
    reached = [since for since in SPELLINGS_SINCE if since <= Version(version)]
    if not reached:
        raise BadInput(
            f"Nomad {version} is too old: Simoom needs {min(SPELLINGS_SINCE)} or newer, "
            "the first with disconnected clients."
        )
    return SPELLINGS_SINCE[max(reached)]


def has_node_pools(version: str) -> bool:
    return Version(version) >= Version("1.6.0")


def has_keyring(version: str) -> bool:
    return Version(version) >= Version("1.4.0")
