"""Short ways to write a plot's jobs: Nomad's API form, but with durations in seconds."""

import math
from copy import deepcopy
from typing import Any

from simoom.jobspec import Override

Block = dict[str, Any]

SCRIPT = "Script"  # A task's key for what its stand-in does.
AN_HOUR = 3600
NODE_NAME = "${node.unique.name}"

NO_RESTARTS: Block = {"Attempts": 0}
QUICK_RESTARTS: Block = {"Attempts": 5, "Delay": 2}
NO_RESCHEDULES: Block = {"Attempts": 0, "Unlimited": False}
NO_DEPLOYMENT: Block = {"MaxParallel": 0}
QUICK_DEPLOYMENT: Block = {"MaxParallel": 3, "MinHealthyTime": 1}
DISTINCT_HOSTS: Block = {"Operand": "distinct_hosts", "RTarget": "true"}


def job(name: str, kind: str, *groups: Block, **settings: Any) -> Block:
    """A service job makes no deployment unless it, or one of its groups, has an `Update`."""
    if kind == "service" and not any("Update" in each for each in (settings, *groups)):
        settings["Update"] = NO_DEPLOYMENT
    return {"ID": name, "Type": kind, "TaskGroups": list(groups or [group()]), **settings}


def group(name: str = "app", *tasks: Block, **settings: Any) -> Block:
    return {"Name": name, "Tasks": list(tasks or [task(name)]), **settings}


def task(
    name: str,
    runs_for: float | None = None,
    exit_code: int | None = None,
    *,
    stubborn: bool = False,
    stops_after: float | None = None,
    fails_to_start: bool = False,
    **settings: Any,
) -> Block:
    script = Override(runs_for, exit_code, stubborn or None, stops_after, fails_to_start or None)
    return {"Name": name, SCRIPT: script, "Resources": {"CPU": 50, "MemoryMB": 50}, **settings}


def hooked(hook: str, plain: Block, *, sidecar: bool = False) -> Block:
    return plain | {"Lifecycle": {"Hook": hook} | ({"Sidecar": True} if sidecar else {})}


NEVER_UP = task("app"), hooked("prestart", task("setup", math.inf))  # Its setup never ends.


def rule(operand: str, value: str = "", attribute: str = NODE_NAME) -> Block:
    return {"LTarget": attribute, "Operand": operand} | ({"RTarget": value} if value else {})


def reschedules(delay: float, function: str = "constant", **settings: Any) -> Block:
    """Unlimited, unless `Attempts` is given."""
    policy = {"Delay": delay, "DelayFunction": function, "Attempts": 0, **settings}
    return policy | {"Unlimited": not policy["Attempts"]}


def tasks_of(block: Block) -> list[Block]:
    return [each for group in block["TaskGroups"] for each in group["Tasks"]]


def released(old: Block, number: int) -> Block:
    """The job with a change that replaces every alloc."""
    new = deepcopy(old)
    for each in tasks_of(new):
        each["Env"] = {"RELEASE": token(number)}
    return new


def token(number: int) -> str:
    """Scenario files hold an env or meta value in this form."""
    return f"hidden-{number}"
