"""What the losses came to, as it is printed and stored."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from simoom.errors import BadInput

REPORT_FILE = "losses.json"

Verdict = Literal["violation", "inconclusive", "pass"]
WORST_FIRST: tuple[Verdict, ...] = ("violation", "inconclusive", "pass")


class OfGroup(Struct, frozen=True, kw_only=True, omit_defaults=True):
    namespace: str | None = None  # None for `default`.
    job: str
    group: str


class Missing(OfGroup, frozen=True, kw_only=True):
    missing: int
    why: str


class Evicted(OfGroup, frozen=True, kw_only=True):
    count: int
    by: str


class Unlaunchable(OfGroup, frozen=True, kw_only=True):
    why: str


class Doubt(OfGroup, frozen=True, kw_only=True):
    only_if: str


class Room(Struct, frozen=True, kw_only=True):
    """On the eligible nodes of a pool, in MHz and MB."""

    free_cpu: int
    free_memory: int
    cpu: int
    memory: int


class Loss(Struct, frozen=True, kw_only=True):
    """What the loss of one set of clients came to, in the worst of its tries."""

    lost: list[str]
    stranded: list[Missing]
    verdict: Verdict
    by: str  # `node`, `datacenter` or `meta.KEY`.
    value: str
    evicted: list[Evicted]
    moved: int
    doubts: list[Doubt]  # What moved, if nodes have something of which the cluster file is silent.
    cannot_launch: list[Unlaunchable]  # Periodic and parameterized jobs.
    room: dict[str, Room]  # By pool.
    unplaced_before: list[Missing]
    tries: int
    tries_stranding: int
    same_as: str | None = None  # The value whose run stands for this one too.


class Report(Struct, frozen=True, kw_only=True):
    losses: list[Loss]
    unplaced_before: list[Missing]
    remarks: list[str]

    @property
    def verdict(self) -> Verdict:
        return min((loss.verdict for loss in self.losses), key=WORST_FIRST.index)


def write_report(report: Report, out: Path) -> None:
    (out / REPORT_FILE).write_bytes(msgspec.json.encode(report))


def read_report(path: Path) -> Report:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Report)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise BadInput(f"{path}: this is not a report of losses: {error}") from None
