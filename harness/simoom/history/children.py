"""What the ID of a launched or dispatched job tells. A run may be heard of before its job."""

import re

_CHILD = re.compile(r"(.+?)/(?:periodic-[0-9]+$|dispatch-)", re.DOTALL)
_LAUNCH = re.compile(r".+/periodic-([0-9]+)", re.DOTALL)


def submitted_as(job: str) -> str:
    """The ID of the submitted job that it descends from, or else its own."""
    return child[1] if "/" in job and (child := _CHILD.match(job)) else job


def name_as_submitted(name: str, job: str) -> str:
    """An alloc's name, with that ID in place of its job's."""
    return submitted_as(job) + name[len(job) :] if name.startswith(job) else name


def launch_time(job: str) -> int | None:
    return int(launch[1]) if (launch := _LAUNCH.fullmatch(job)) else None
