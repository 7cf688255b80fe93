"""A live job without its secrets.

It is built up from the settings that scheduling reads, so one that this module has never heard of
cannot reach the disk.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from simoom.jobspec import ApiJob, Masks, spell_for
from simoom.jobspec.levels import levels
from simoom.jobspec.schema import GROUP, JOB, TASK
from simoom.jobspec.shapes import Shape
from simoom.jobspec.spelling import without_legacy_keys
from simoom.snapshot.secrets import may_be_secret
from simoom.targets.nomad.releases import spellings_of

_Block = dict[str, Any]

# Beyond the strict fields of the schema: for each block that says where a job runs, what is kept.
_PORTS = ("Label", "Value", "To", "HostNetwork", "IgnoreCollision")
_KEPT: dict[str, tuple[str, ...]] = {
    "Networks": ("Mode", "ReservedPorts", "DynamicPorts"),
    "ReservedPorts": _PORTS,
    "DynamicPorts": _PORTS,
    "Volumes": (
        "Name", "Type", "Source", "ReadOnly", "PerAlloc", "Sticky", "AccessMode", "AttachmentMode",
    ),
    "Devices": ("Name", "Count"),
    "SpreadTarget": ("Value", "Percent"),
    "EphemeralDisk": ("SizeMB", "Sticky", "Migrate"),
    "Scaling": ("Min", "Max", "Enabled"),
    "Periodic": ("Enabled", "Spec", "Specs", "SpecType", "ProhibitOverlap", "TimeZone"),
    "ParameterizedJob": ("Payload", "MetaRequired", "MetaOptional"),
}  # fmt: skip
_PLAIN = ("Namespace", "Datacenters", "NodePool", "Driver", "MemoryMaxMB")
_OWN_META = re.compile(r"simoom[_-](max[_-](outage|twice)|start[_-]time)", re.IGNORECASE)
_OF_A_NODE = ("${meta.", "${attr.")
_SURVIVES_MASKING = ("=", "==", "is", "!=", "not")
_UNSET: tuple[object, ...] = (None, "", [], {})


def masked_job(live: ApiJob, version: str | None, masks: Masks) -> ApiJob:
    job = _block(live, JOB, masks)
    if live.get("ParentID"):  # A launch is a job of its own, and launches nothing.
        job.pop("Periodic", None)
        job.pop("ParameterizedJob", None)
    for _, block, key in list(_secret_values(job)):
        block[key] = masks.mask(block[key])
    return _as_obeyed(job, version) if version else job


def changed_by_masking(job: ApiJob) -> Iterator[str]:
    """Yields the attribute of each masked rule that tests for more than equality."""
    for attribute, block, _ in _secret_values(job):
        if block.get("Operand", "=") not in _SURVIVES_MASKING:
            yield attribute


def _secret_values(job: ApiJob) -> Iterator[tuple[str, _Block, str]]:
    for attribute, block, key in _compared_values(job):
        value = block.get(key, "")
        name = attribute.partition(".")[2].removesuffix("}")
        is_literal = not value.startswith(_OF_A_NODE)
        if attribute.startswith(_OF_A_NODE) and is_literal and may_be_secret(name, value):
            yield attribute, block, key


def _compared_values(job: ApiJob) -> Iterator[tuple[str, _Block, str]]:
    """An attribute, and where the value stands that it is compared with."""
    for _, block in levels(job):
        for rule in (*block.get("Constraints", ()), *block.get("Affinities", ())):
            if rule.get("Operand") != "distinct_property":
                yield rule.get("LTarget", ""), rule, "RTarget"
                yield rule.get("RTarget", ""), rule, "LTarget"
        for spread in block.get("Spreads", ()):
            for target in spread.get("SpreadTarget", ()):
                yield spread.get("Attribute", ""), target, "Value"


def _block(live: Mapping[str, Any], shape: Shape, masks: Masks) -> _Block:
    block = {shape.label: live.get(shape.label)} if shape.label else {}
    for field in shape.fields:
        value: Any = live.get(field.api)
        if value in _UNSET:
            continue
        if field.api in ("Env", "Meta") and shape in (JOB, GROUP, TASK):
            is_meta = field.api == "Meta"
            block[field.api] = {
                key: text if is_meta and _OWN_META.fullmatch(key) else masks.mask(text)
                for key, text in value.items()
            }
        elif field.api == "Config":
            block["Config"] = {"origin": masks.mask(json.dumps(value, sort_keys=True))}
        elif field.api == "Volumes":
            block["Volumes"] = {name: _kept("Volumes", each) for name, each in value.items()}
        elif field.api in _KEPT:
            block[field.api] = _kept(field.api, value)
        elif field.strict and isinstance(inner := field.kind, Shape):
            is_one = field.form == "one"
            blocks = [_block(each, inner, masks) for each in ([value] if is_one else value)]
            block[field.api] = blocks[0] if is_one else blocks
        elif field.strict or field.api in _PLAIN:
            block[field.api] = value
    return block


def _kept(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_kept(name, each) for each in value]
    return {
        key: _kept(key, value[key]) if key in _KEPT else value[key]
        for key in _KEPT[name]
        if value.get(key) not in _UNSET
    }


def _as_obeyed(job: ApiJob, version: str) -> ApiJob:
    """Moves the disconnect keys that this release obeys into the `disconnect` block."""
    if "legacy-durations" in spellings_of(version):
        return spell_for(job, frozenset({"block"}))
    has_both = all("Disconnect" in group for group in job["TaskGroups"])
    return without_legacy_keys(job) if has_both else job
