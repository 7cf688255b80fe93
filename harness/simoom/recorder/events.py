"""What the events of one write mean. Their type names the write, not what it did to each object."""

from collections.abc import Iterable

from simoom.recorder.decoding import Unreadable
from simoom.recorder.payloads import ApiObject, Event, Job, Node, Service

TOPICS = ("Node", "Job", "Deployment", "Allocation", "Evaluation", "Service")
_DEREGISTRATIONS = ("JobDeregistered", "JobBatchDeregistered", "NodeDeregistration")


def changed_and_gone(
    events: Iterable[Event], write_index: int
) -> tuple[list[ApiObject], list[ApiObject]]:
    changed: list[ApiObject] = []
    gone: list[ApiObject] = []
    for event in events:
        content = event.payload.content
        if content is None:
            raise Unreadable("it holds no node, job, deployment, alloc, eval or service")
        # A stop has the same type as a purge, but only a purge leaves the object untouched.
        is_untouched = content.ModifyIndex < write_index
        (gone if is_untouched and _may_remove(event.type, content) else changed).append(content)
    return changed, gone


def _may_remove(write: str, content: ApiObject) -> bool:
    """Whether a write of that type can remove the object. Many types remove a service."""
    # An eval that comes with a purge may be kept.
    is_subject = isinstance(content, Job | Node)
    return isinstance(content, Service) or (is_subject and write in _DEREGISTRATIONS)
