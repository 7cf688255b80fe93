"""Shell words for the machines and allocs of a step.

Placement and leadership differ from run to run. So where the scenario said `original.node` or
`leader`, the script uses a variable, and not the name that the recorded run happened to have.
"""

import re
import shlex
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any

import yaml

from simoom.history.records import StepStarted

_NODE_OF = ".node"
IS_LEADER = {"leader": "true", "follower": "false"}


def as_written(step: StepStarted) -> Mapping[str, Any]:
    """The step's options with the scenario's labels. Every plain value is a text."""
    try:
        parsed = yaml.load(step.text, yaml.BaseLoader)
    except yaml.YAMLError:
        return {}
    value = parsed.get(step.keyword) if isinstance(parsed, dict) else None
    if isinstance(value, dict):
        return value
    return dict(zip(step.options, [value], strict=False)) if value else {}


class Names:
    def __init__(self, servers: Iterable[str]) -> None:
        self.servers = set(servers)  # Their names, and each `LABEL.node` that stands for one.
        self.job_ids: dict[str, str] = {}  # By label.
        self._variables: dict[str, str] = {}  # By `LABEL`, `LABEL.node`, `leader` or `follower`.
        self._taken: set[str] = set()
        self._last_called: dict[str, str] = {}  # By a machine's name in the recorded run.

    def bind(self, label: str) -> str:
        """A new variable for the label."""
        stem = "the_" + re.sub(r"\W", "_", label, flags=re.ASCII).lower()
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        variable = next(name for name in names if name not in self._taken)
        self._taken.add(variable)
        self._variables[label] = variable
        return variable

    def variable(self, label: str) -> str | None:
        return f"${self._variables[label]}" if label in self._variables else None

    def node_of(self, label: str) -> str | None:
        return self.variable(label + _NODE_OF)

    def word(self, recorded: str, written: object, *, closing: bool) -> str:
        """The closing steps undo faults by a machine's name, whatever the scenario called it."""
        if isinstance(written, str) and written != recorded and (word := self.variable(written)):
            self._last_called[recorded] = word
            return word
        if closing and recorded in self._last_called:
            return self._last_called[recorded]
        self._last_called.pop(recorded, None)
        return shlex.quote(recorded)


def name_to_keep(kept: dict[str, Any], content: object, stem: str, ending: str = "") -> str:
    """The name under which it is kept. Equal contents share one."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{ending}" for number in count(1))
    return next(name for name in names if kept.setdefault(name, content) == content)
