"""The two spellings of a disconnect policy: the `disconnect` block, and the legacy group keys."""

from typing import Any, NamedTuple

from simoom.errors import Unsupported
from simoom.jobspec.defaults import with_defaults
from simoom.jobspec.source import ApiJob, copy_of


class _Setting(NamedTuple):
    api: str
    hcl: str
    legacy_api: str
    legacy_hcl: str
    legacy_spelling: str


DURATIONS = (
    _Setting(
        "LostAfter",
        "lost_after",
        "MaxClientDisconnect",
        "max_client_disconnect",
        "legacy-durations",
    ),
    _Setting(
        "StopOnClientAfter",
        "stop_on_client_after",
        "StopAfterClientDisconnect",
        "stop_after_client_disconnect",
        "legacy-durations",
    ),
)
_REPLACE = _Setting(
    "Replace",
    "replace = false",
    "PreventRescheduleOnLost",
    "prevent_reschedule_on_lost",
    "legacy-prevent",
)
_SETTINGS = (*DURATIONS, _REPLACE)


def spell_for(job: ApiJob, spellings: frozenset[str]) -> ApiJob:
    """A copy whose disconnect policies such a target obeys. Raises Unsupported."""
    job = copy_of(job)
    for index, group in enumerate(job["TaskGroups"]):
        if "block" not in spellings and "Disconnect" in group:
            _to_legacy(group)
            if group.get(_REPLACE.legacy_api) and group.get("MaxClientDisconnect"):
                policy = with_defaults(job)["TaskGroups"][index].get("ReschedulePolicy", {})
                if policy.get("Attempts"):
                    raise _lacks(group, "replace = false with lost_after and reschedule attempts")
        # A release that obeys both spellings refuses a group that mixes them.
        mixed = "Disconnect" in group
        for setting in _SETTINGS:
            if setting.legacy_spelling in spellings and not mixed:
                continue
            if not (value := group.pop(setting.legacy_api, None)):
                continue
            if "block" not in spellings:
                raise _lacks(group, f"{setting.hcl} ({setting.legacy_hcl})")
            translated = False if setting is _REPLACE else value
            group.setdefault("Disconnect", {})[setting.api] = translated
    return job


def without_legacy_keys(job: ApiJob) -> ApiJob:
    """A copy that means to any target what the job means to a release that ignores them."""
    job = copy_of(job)
    for group in job["TaskGroups"]:
        for setting in _SETTINGS:
            group.pop(setting.legacy_api, None)
    return job


def unobeyed(job: ApiJob, spellings: frozenset[str], who: str = "the target") -> list[str]:
    """Remarks on the disconnect keys that such a target accepts and ignores."""
    remarks = []
    for group in job["TaskGroups"]:
        ignored = f"group {group['Name']}: {who} accepts and ignores"
        if "block" not in spellings and group.get("Disconnect"):
            remarks.append(f"{ignored} the disconnect block, which needs Nomad 1.8 or newer")
        for setting in _SETTINGS:
            if group.get(setting.legacy_api) and setting.legacy_spelling not in spellings:
                advice = f"; use {setting.hcl} in a disconnect block" * ("block" in spellings)
                remarks.append(f"{ignored} {setting.legacy_hcl}{advice}")
    return remarks


def _to_legacy(group: dict[str, Any]) -> None:
    block = group.pop("Disconnect")
    if block.get("Reconcile", "best_score") != "best_score":
        raise _lacks(group, f'reconcile = "{block["Reconcile"]}"')
    for setting in DURATIONS:
        if block.get(setting.api):
            group[setting.legacy_api] = block[setting.api]
    if block.get(_REPLACE.api) is False:
        group[_REPLACE.legacy_api] = True


def _lacks(group: dict[str, Any], what: str) -> Unsupported:
    return Unsupported(f"the target has no way to say {what}, which group {group['Name']!r} needs")
