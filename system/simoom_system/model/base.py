"""What all API objects share: Go-style field names, and time in nanoseconds."""

from datetime import UTC, datetime, timedelta
from random import Random

from msgspec import Struct

SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

_EPOCH = datetime.fromtimestamp(0, UTC)
_INITIALISMS = {"id": "ID", "cpu": "CPU", "mb": "MB", "http": "HTTP", "tg": "TG"}


def _go_name(field: str) -> str:
    return "".join(_INITIALISMS.get(word, word.capitalize()) for word in field.split("_"))


class ApiObject(Struct, frozen=True, kw_only=True, rename=_go_name, gc=False):
    """Immutable, so that a snapshot of the state is free: change one with `structs.replace`."""


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def timestamp(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def to_datetime(moment: int) -> datetime:
    return _EPOCH + timedelta(microseconds=moment // 1000)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1) * 1000


def new_id(random: Random) -> str:
    digits = f"{random.getrandbits(128):032x}"
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"
