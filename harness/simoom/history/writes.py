"""The operator's writes: each request together with its answer."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from simoom.history.policy import Drain, JobPolicy
from simoom.history.records import Answered, Asked, Terms, Verb


class Write(NamedTuple):
    """An operator's request. If it took effect, it did so between `start` and `end`."""

    verb: Verb
    subject: str
    start: float
    end: float
    accepted: bool  # Otherwise no answer came.
    job: JobPolicy | None = None
    drain: Drain | None = None
    terms: Terms = Terms()
    child: str | None = None
    saved_index: int | None = None
    number: int = 0  # The `write` of its records.


def collect_writes(requests: Iterable[Asked], answers: Iterable[Answered]) -> list[Write]:
    """Returns the writes, without those that were refused and `api` calls that only read."""
    answer_to = {answer.write: answer for answer in answers if not answer.in_doubt}
    writes = []
    for asked in requests:
        answer = answer_to.get(asked.write)
        if (answer is None or answer.accepted) and not asked.terms.only_reads:
            writes.append(
                Write(
                    asked.verb,
                    asked.subject,
                    start=asked.earliest,
                    end=answer.at if answer else inf,
                    accepted=answer is not None,
                    job=asked.job,
                    drain=asked.drain,
                    terms=asked.terms,
                    child=answer.child if answer else None,
                    saved_index=answer.saved_index if answer else None,
                    number=asked.write,
                )
            )
    return writes
