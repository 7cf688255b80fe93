"""What makes one policy block invalid. Each function takes the block with its defaults."""

from collections.abc import Collection, Iterator
from typing import Any, get_args

from simoom.durations import format_duration
from simoom.history.policy import Reconcile
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.schema import DISCONNECT, MIGRATE, RESOURCES, UPDATE
from simoom.jobspec.shapes import Shape
from simoom.suggestions import did_you_mean

Block = dict[str, Any]
# Each is the key at fault, by its name in the API, and the cause.
Faults = Iterator[tuple[str, str]]

_BARE_OPERATORS = ("is_set", "is_not_set", "distinct_hosts", "distinct_property")
_VALUE_OPERATORS = (
    *("=", "==", "is", "!=", "not", "<", "<=", ">", ">="),
    *("version", "semver", "regexp", "set_contains", "set_contains_all", "set_contains_any"),
)


def one_of(block: Block, key: str, name: str, options: Collection[str]) -> Faults:
    if (value := block.get(key, "")) not in options:
        listed = ", ".join(options)
        yield key, f"{name} is {value!r}, but must be one of {listed}{did_you_mean(value, options)}"


def negatives(block: Block, shape: Shape) -> Faults:
    for field in shape.fields:
        if field.strict and field.kind in ("integer", "duration") and block.get(field.api, 0) < 0:
            yield field.api, f"{field.hcl} cannot be negative"


def task_restart_faults(policy: Block) -> Faults:
    """Nomad holds a task's own policy to less than a group's."""
    yield from one_of(policy, "Mode", "mode", ("fail", "delay"))
    if policy["Delay"] < 0:
        yield "Delay", "delay cannot be negative"


def restart_faults(policy: Block) -> Faults:
    attempts, interval, delay = policy["Attempts"], policy["Interval"], policy["Delay"]
    yield from task_restart_faults(policy)
    if attempts == 0 and policy["Mode"] == "delay":
        yield "Mode", 'mode "delay" is ambiguous with 0 attempts'
    if interval < 5 * SECOND:
        yield "Interval", f"interval must be at least 5s, not {_shown(interval)}"
    if attempts * delay > interval:
        cause = f"{attempts} attempts with a delay of {_shown(delay)} do not fit"
        yield "Interval", f"{cause} in an interval of {_shown(interval)}"


def reschedule_faults(policy: Block) -> Faults:
    attempts, interval, delay = policy["Attempts"], policy["Interval"], policy["Delay"]
    if attempts <= 0 and not policy["Unlimited"]:
        return
    if attempts > 0 and policy["Unlimited"]:
        yield "Attempts", f"attempts = {attempts} is ambiguous unless unlimited = false is set"
    if delay < 5 * SECOND:
        yield "Delay", f"delay must be at least 5s, not {_shown(delay)}"
    functions = ("constant", "exponential", "fibonacci")
    yield from one_of(policy, "DelayFunction", "delay_function", functions)
    if policy["DelayFunction"] != "constant" and policy["MaxDelay"] < delay:
        yield "MaxDelay", f"max_delay ({_shown(policy['MaxDelay'])}) cannot be less than delay"
    if policy["Unlimited"]:
        return
    if interval < 15 * SECOND:
        yield "Interval", f"interval must be at least 15s, not {_shown(interval)}"
    if not _attempts_fit(policy):
        cause = f"{attempts} attempts with {policy['DelayFunction']} delays from {_shown(delay)}"
        yield "Interval", f"{cause} do not fit in an interval of {_shown(interval)}"


def _attempts_fit(policy: Block) -> bool:
    """Of growing delays, Nomad counts only the last below max_delay and those capped by it."""
    attempts, interval, delay = policy["Attempts"], policy["Interval"], policy["Delay"]
    if policy["DelayFunction"] == "constant":
        return bool(attempts * delay <= interval)
    doubles = policy["DelayFunction"] == "exponential"
    previous, capped = 0, attempts - 1
    while capped and (following := delay + (delay if doubles else previous)) <= policy["MaxDelay"]:
        previous, delay, capped = delay, following, capped - 1
    if doubles:
        return bool(delay + capped * policy["MaxDelay"] < interval)
    return bool((capped * policy["MaxDelay"] or delay) <= interval)


def update_faults(policy: Block) -> Faults:
    yield from negatives(policy, UPDATE)
    yield from one_of(policy, "HealthCheck", "health_check", ("checks", "task_states", "manual"))
    if policy["MinHealthyTime"] >= policy["HealthyDeadline"]:
        yield _too_slow_to_be_healthy(policy)
    if policy["AutoPromote"] and policy["Canary"] == 0:
        yield "AutoPromote", "auto_promote needs a canary count above 0"
    if 0 < policy["ProgressDeadline"] <= policy["HealthyDeadline"]:
        healthy, progress = _shown(policy["HealthyDeadline"]), _shown(policy["ProgressDeadline"])
        cause = f"healthy_deadline ({healthy}) must be less than progress_deadline ({progress})"
        yield "HealthyDeadline", cause
    if policy["Stagger"] == 0:
        yield "Stagger", "stagger must be above 0"


def migrate_faults(policy: Block) -> Faults:
    yield from negatives(policy, MIGRATE)
    yield from one_of(policy, "HealthCheck", "health_check", ("checks", "task_states"))
    if policy["MinHealthyTime"] > policy["HealthyDeadline"]:
        yield _too_slow_to_be_healthy(policy)


def _too_slow_to_be_healthy(policy: Block) -> tuple[str, str]:
    least, deadline = _shown(policy["MinHealthyTime"]), _shown(policy["HealthyDeadline"])
    cause = f"min_healthy_time ({least}) must be less than healthy_deadline ({deadline})"
    return "MinHealthyTime", cause


def disconnect_faults(policy: Block) -> Faults:
    yield from negatives(policy, DISCONNECT)
    yield from one_of(policy, "Reconcile", "reconcile", get_args(Reconcile))
    if policy["LostAfter"] and "StopOnClientAfter" in policy:
        yield "StopOnClientAfter", "lost_after and stop_on_client_after cannot both be set"


def resource_faults(resources: Block) -> Faults:
    yield from negatives(resources, RESOURCES)
    if resources["CPU"] and resources["Cores"]:
        yield "Cores", "cpu and cores cannot both be set"
    if not resources["CPU"] and not resources["Cores"]:
        yield "CPU", "cpu must be at least 1"
    if resources["MemoryMB"] < 10:
        yield "MemoryMB", "memory must be at least 10"


def constraint_faults(rule: Block) -> Faults:
    operator = rule["Operand"]
    yield from one_of(rule, "Operand", "operator", (*_VALUE_OPERATORS, *_BARE_OPERATORS))
    if operator != "distinct_hosts" and not rule.get("LTarget"):
        yield "LTarget", "it needs an attribute"
    if operator in _VALUE_OPERATORS and not rule.get("RTarget"):
        yield "RTarget", f"the operator {operator!r} needs a value"
    if operator in ("is_set", "is_not_set") and rule.get("RTarget"):
        yield "RTarget", f"the operator {operator!r} takes no value"


def affinity_faults(rule: Block) -> Faults:
    yield from one_of(rule, "Operand", "operator", _VALUE_OPERATORS)
    yield from constraint_faults(rule)
    if not 1 <= abs(rule.get("Weight", 1)) <= 100:
        yield "Weight", "weight must be from -100 to 100, and not 0"


def spread_faults(spread: Block) -> Faults:
    if not spread.get("Attribute"):
        yield "Attribute", "it needs an attribute"
    if not 1 <= spread.get("Weight", 1) <= 100:
        yield "Weight", "weight must be from 1 to 100"


def spread_target_faults(spread: Block) -> Faults:
    targets = spread.get("SpreadTarget", ())
    values = [target.get("Value") for target in targets]
    shares = [target.get("Percent", 0) for target in targets]
    if not all(value and isinstance(value, str) for value in values):
        yield "SpreadTarget", "each target needs a value"
    elif len(set(values)) < len(values):
        yield "SpreadTarget", "two targets have one value"
    if not all(isinstance(share, int) and share >= 0 for share in shares) or sum(shares) > 100:
        yield "SpreadTarget", "the targets' percents must be whole numbers, and 100 at most in all"


def _shown(nanoseconds: int) -> str:
    return format_duration(nanoseconds / SECOND)
