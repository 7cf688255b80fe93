"""What every record has."""

import re
from functools import lru_cache

from msgspec import Struct

SERVER_NAME = re.compile(r"server-(\d+)")


def server_name(number: int) -> str:
    return f"server-{number}"


SERVER = server_name(1)  # The first server, and on most clusters the only one.


@lru_cache(maxsize=16, typed=True)
def to_microsecond(seconds: float) -> float:
    """Rounds a record's time. That is slow, and on `sim` many records have the same."""
    return round(seconds, 6)


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    at: float
    slack: float = 0.0

    @property
    def earliest(self) -> float:
        return self.at - self.slack
