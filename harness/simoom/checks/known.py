"""Expected violations: which of a scenario's `known` entries speak of this run."""

import re
from collections.abc import Collection

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from simoom.history.records import Header, Known

_REFERENCE_TARGETS = ("sim", "docker")
_CRASHES = "no-crashes"
_RELEASE = re.compile(r"\d+(\.\d+)*", re.ASCII)


def applicable(header: Header) -> tuple[Known, ...]:
    return tuple(
        entry
        for entry in header.known
        if (entry.defects and all(defect in header.defects for defect in entry.defects))
        or any(_matches(pattern, header) for pattern in entry.targets)
    )


def is_known(header: Header, violated: Collection[str]) -> bool:
    """A known bug may violate more checks than its entry names, but explains no crash unnamed."""
    if header.requirements.has_limits and "requirement" in violated:
        return False  # The operator's limits hold whoever is to blame.
    named = {check for entry in applicable(header) for check in entry.violates}
    return not named.isdisjoint(violated) and (_CRASHES in named or _CRASHES not in violated)


def under_test(header: Header) -> tuple[Known, ...]:
    """A Nomad release is tested for the bugs of every other, whether it is known to have them."""
    of_releases = (entry for entry in header.known if entry.targets and on_nomad(header))
    return (*applicable(header), *of_releases)


def validate_target_pattern(text: str) -> None:
    """Raises ValueError."""
    if text not in _REFERENCE_TARGETS:
        _releases(text)


def on_nomad(header: Header) -> bool:
    return header.target.startswith("nomad:")


def _releases(pattern: str) -> SpecifierSet:
    problem = ValueError(
        f"{pattern!r} is not a target pattern such as nomad:*, nomad:1.5.6 or nomad:>=1.6.3,<1.7.7"
    )
    kind, _, releases = pattern.partition(":")
    parts = [part.strip() for part in releases.split(",")]
    if kind != "nomad" or not all(parts):
        raise problem
    if parts == ["*"]:
        return SpecifierSet()
    try:
        exact = len(parts) == 1 and parts[0][0].isdigit()
        return SpecifierSet(f"=={parts[0]}" if exact else releases)
    except InvalidSpecifier:
        raise problem from None


def _matches(pattern: str, header: Header) -> bool:
    if pattern in _REFERENCE_TARGETS or not on_nomad(header):
        return pattern == header.target
    return names_release(pattern, header.nomad_version or "")


def names_release(pattern: str, version: str) -> bool:
    """Whether a target pattern covers that version of Nomad."""
    try:
        releases = _releases(pattern)
    except ValueError:  # It names `sim` or `docker`, or stands in a history that was edited.
        return False
    # A build such as 1.9.8-dev or 1.9.8+ent counts as its release.
    release = _RELEASE.match(version.removeprefix("v"))
    return release[0] in releases if release else not releases
