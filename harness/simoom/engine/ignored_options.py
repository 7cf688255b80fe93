"""The options of an `api` call that the reference system would pass over in silence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_PARAMETERS = {
    *("index", "wait", "stale", "pretty", "prefix", "all", "job", "status"),
    *("purge", "reschedule", "idempotency_token"),
}
_AS_IF_ABSENT = {"namespace": "default", "region": "global"}
_REPEAT_THE_PATH = {"JobID", "NodeID", "DeploymentID"}
# In this spelling alone, although Nomad reads any letter case.
BODY_KEYS = {
    *("Job", "EnforceIndex", "JobModifyIndex", "Target", "Count"),
    *("JobVersion", "EnforcePriorVersion"),
    *("Payload", "Meta", "IdempotencyToken", "IdPrefixTemplate", "Priority"),
    *("DrainSpec", "Deadline", "IgnoreSystemJobs", "MarkEligible", "Eligibility"),
    *("All", "Groups", "Pause", "TaskName", "AllTasks"),
}


def ignored_options(query: Mapping[str, Sequence[str]], body: Any) -> Iterator[str]:
    for name, values in query.items():
        if name not in _PARAMETERS and list(values) != [_AS_IF_ABSENT.get(name)]:
            yield f"the parameter {name}"
    if isinstance(body, dict):
        drain = body.get("DrainSpec")
        for key, value in (body | drain if isinstance(drain, dict) else body).items():
            if key not in BODY_KEYS | _REPEAT_THE_PATH and value is not None and value is not False:
                yield f"{key} in the body"
