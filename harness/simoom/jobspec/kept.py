"""The blocks that a job entry's `keep` lets through to the cluster.

They are copied key by key, like all else that is sent. A service keeps no check, address or port:
a check could run a script or call another host, and no stand-in listens.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, get_args
from zoneinfo import available_timezones

from simoom.errors import BadInput
from simoom.jobspec.defaults import BATCH_TYPES, count_of
from simoom.jobspec.fields import api_value
from simoom.jobspec.hcl.values import Unfit
from simoom.jobspec.shapes import Kind
from simoom.jobspec.source import ApiJob
from simoom.suggestions import did_you_mean

Keepable = Literal["periodic", "parameterized", "ephemeral_disk", "service", "scaling", "cores"]
KEEPABLE: tuple[Keepable, ...] = get_args(Keepable)
KEEP_OF: dict[str, Keepable] = {
    "Periodic": "periodic",
    "ParameterizedJob": "parameterized",
    "EphemeralDisk": "ephemeral_disk",
    "Services": "service",
    "Scaling": "scaling",
    "Cores": "cores",
}

_Block = dict[str, Any]

_PAYLOADS = ("optional", "required", "forbidden")
_LEAST_DISK_MB = 10
NO_LOGS = {"Disabled": True}
_USUAL_LOGS_MB = 100
_SHORTHANDS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@hourly")


class Unkeepable(BadInput):
    """A kept block that Nomad would refuse."""


def kept_in(job: ApiJob) -> tuple[Keepable, ...]:
    """Returns the names of the keepable blocks that an adapted job has."""
    keys = {key for block in _blocks(job) for key in block}
    return tuple(name for key, name in KEEP_OF.items() if key in keys)


def _blocks(job: ApiJob) -> Iterator[_Block]:
    yield job
    for group in job["TaskGroups"]:
        yield group
        for task in group["Tasks"]:
            yield from (task, task.get("Resources", {}))


def periodic(job: ApiJob) -> _Block:
    what = _for_batch_work(job, "periodic")
    kinds: dict[str, Kind] = {"Spec": "text", "Specs": "texts", "TimeZone": "text"}
    block = _read(job["Periodic"], what, **kinds, ProhibitOverlap="flag", Enabled="flag")
    if bool(block.get("Spec")) == bool(block.get("Specs")):
        raise Unkeepable(f"{what} needs either cron or crons")
    for cron in block.get("Specs") or [block["Spec"]]:
        if not _is_cron(cron):
            raise Unkeepable(f"{what}: {cron!r} is no cron expression, such as '*/5 * * * *'")
    zone = block.get("TimeZone", "UTC")
    if zone != "UTC" and zone not in (zones := available_timezones()):
        raise Unkeepable(f"{what}: no time zone is called {zone!r}{did_you_mean(zone, zones)}")
    return {"Enabled": True, "SpecType": "cron"} | block


def _is_cron(text: str) -> bool:
    """Whether Nomad takes the line: five fields, then a year, and with seven the seconds first."""
    from croniter import croniter  # Slow to load.

    fields = text.split()
    if len(fields) in (5, 6):
        fields = ["0", *fields, "*"][:7]
    if len(fields) != 7:
        return text.strip() in _SHORTHANDS
    fields[3] = "*" if "W" in fields[3].upper() else fields[3]  # The nearest weekday.
    fields[5] = fields[5].upper().replace("L", "")  # The last such day of the month.
    return bool(croniter.is_valid(" ".join(fields), second_at_beginning=True))


def parameterized(job: ApiJob) -> _Block:
    what = _for_batch_work(job, "parameterized")
    given = job["ParameterizedJob"]
    block = _read(given, what, Payload="text", MetaRequired="texts", MetaOptional="texts")
    if block.setdefault("Payload", "optional") not in _PAYLOADS:
        raise Unkeepable(f"{what}: payload must be one of {', '.join(_PAYLOADS)}")
    if both := set(block.get("MetaRequired", ())) & set(block.get("MetaOptional", ())):
        raise Unkeepable(f"{what}: the meta key {min(both)!r} is both required and optional")
    return block


def ephemeral_disk(group: _Block) -> _Block:
    what = f"group {group['Name']!r}: the ephemeral_disk block"
    block = _read(group["EphemeralDisk"], what, Sticky="flag", Migrate="flag", SizeMB="integer")
    if block.get("SizeMB", _LEAST_DISK_MB) < _LEAST_DISK_MB:
        raise Unkeepable(f"{what} needs a size of at least {_LEAST_DISK_MB}")
    return block


def scaling(group: _Block) -> _Block:
    """Returns the scaling block without its policy, which only an autoscaler reads."""
    what = f"group {group['Name']!r}: the scaling block"
    block = _read(group["Scaling"], what, Min="integer", Max="integer", Enabled="flag")
    if "Max" not in block:
        raise Unkeepable(f"{what} needs max")
    if not 0 <= block.get("Min", 0) <= count_of(group) <= block["Max"]:
        raise Unkeepable(f"{what}: the group's count must be from min to max")
    return block


def is_nomads_own(service: _Block) -> bool:
    return _folded(service).get("provider") == "nomad"


def service(given: _Block, names: Sequence[str], mask: Callable[[str], str]) -> _Block:
    """`names` are the job's, the group's and perhaps a task's.

    The name is spelt out as a server would store it. Tags are masked: routers read passwords there.
    """
    block = _read(
        given, f"a service of {names[-1]!r}", Name="text", Tags="texts", CanaryTags="texts"
    )
    tags = {key: [mask(tag) for tag in block[key]] for key in block if key != "Name"}
    name = block.get("Name", "${BASE}").replace("${BASE}", "-".join(names))
    for variable, value in zip(("${JOB}", "${TASKGROUP}", "${TASK}"), names, strict=False):
        name = name.replace(variable, value)
    return {"Name": name, "Provider": "nomad", **tags}


def left_out(given: _Block, kept: _Block) -> _Block:
    """What the user set in a block, and the cluster does not get."""
    sent = _folded(kept)
    return {key: value for key, value in given.items() if value and key.lower() not in sent}


def fit_logs_to_disks(job: ApiJob) -> None:
    """Nomad refuses a disk with no room for the usual logs. The job's own are set aside."""
    for group in job["TaskGroups"]:
        if group.get("EphemeralDisk", {}).get("SizeMB", _USUAL_LOGS_MB + 1) <= _USUAL_LOGS_MB:
            for task in group["Tasks"]:
                task["LogConfig"] = task.get("LogConfig", {}) | {"MaxFiles": 1, "MaxFileSizeMB": 1}


def _for_batch_work(job: ApiJob, name: str) -> str:
    what = f"job {job['ID']!r}: the {name} block"
    if job.get("Type") not in BATCH_TYPES:
        raise Unkeepable(f"{what} needs a job of type batch or sysbatch")
    return what


def _read(given: Mapping[str, Any], what: str, **kinds: Kind) -> _Block:
    folded, block = _folded(given), {}
    for key, kind in kinds.items():
        if (value := folded.get(key.lower())) not in (None, "", []):
            try:
                block[key] = api_value(kind, value)
            except Unfit as error:
                raise Unkeepable(f"{what}: {key}: {error}") from None
    return block


def _folded(block: Mapping[str, Any]) -> _Block:
    """Returns the block with its keys in lower case, since Go reads JSON keys in any case."""
    return {key.lower(): value for key, value in block.items()}
