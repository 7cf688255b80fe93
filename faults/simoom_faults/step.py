"""What makes a value a step of a scenario.

A step is a frozen dataclass. `keyword` is its name in a scenario file, the first line of its
docstring is its summary, and its first field is the ARGUMENT of `keyword: ARGUMENT`. Field types
say how each option is read, so a new step needs no parser of its own. A file leaves out the
underscore that ends a field such as `from_`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, ClassVar


class Role(Enum):
    NODE = auto()  # A machine's name, or LABEL.node until the engine resolves it.
    CLIENT = auto()  # The same, but not the server.
    NEW_CLIENT = auto()
    ALLOC = auto()  # A label bound by `as`, until the engine resolves it to an alloc's ID.
    NEW_LABEL = auto()
    JOB = auto()  # A label under `jobs`, until the engine resolves it to the job's ID.
    DEFECT = auto()
    RELEASE = auto()  # A Nomad version, or the path of a binary.
    DURATION = auto()
    SHIFT = auto()  # A duration that may be negative.
    POSITIVE = auto()
    CLIENT_KEYS = auto()  # Plain data, under the keys that describe a client in a scenario file.


Node = Annotated[str, Role.NODE]
Client = Annotated[str, Role.CLIENT]
Alloc = Annotated[str, Role.ALLOC]
Seconds = Annotated[float, Role.DURATION]
Shift = Annotated[float, Role.SHIFT]
Positive = Annotated[int, Role.POSITIVE]
ClientKeys = Annotated[Mapping[str, Any], Role.CLIENT_KEYS]


@dataclass(frozen=True)
class Step:
    """A plain `int` option is never negative."""

    keyword: ClassVar[str]
