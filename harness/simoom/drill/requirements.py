"""The limits that a job sets for itself, in its `meta`."""

from typing import Any

import msgspec

from simoom.drill.pace import read_duration
from simoom.errors import BadInput
from simoom.history.records.header import Requirements
from simoom.jobspec import ApiJob
from simoom.jobspec.levels import levels
from simoom.suggestions import did_you_mean

_PREFIX = "simoom_"
_KEYS = ("simoom_max_outage", "simoom_max_twice", "simoom_start_time")
_NO_LIMIT = "none"


def requirements_of(job: ApiJob, usual: Requirements) -> Requirements:
    """Returns the job's limits. A misspelt key is refused, or it would silently set no limit."""
    own: dict[str, Any] = {}
    for owner, block in levels(job):
        for written, text in (block.get("Meta") or {}).items():
            key = written.lower().replace("-", "_")
            if not key.startswith(_PREFIX):
                continue
            if key not in _KEYS:
                hint = did_you_mean(key, _KEYS) or f". There are {', '.join(_KEYS)}"
                raise BadInput(f"{owner}: Simoom reads no meta key called {written!r}{hint}")
            if block is not job:
                raise BadInput(f"{owner}: {written} belongs in the meta of the job itself")
            name = key.removeprefix(_PREFIX)
            is_waived = name.startswith("max_") and str(text).lower() == _NO_LIMIT
            own[name] = None if is_waived else read_duration(str(text), f"the meta key {written}")
    return msgspec.structs.replace(usual, **own)
