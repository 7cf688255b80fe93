"""What makes one policy block invalid. Each function takes the block with its defaults."""

from collections.abc import Collection, Iterator
from typing import Any, get_args

from simoom.durations import format_duration
from simoom.history.policy import Reconcile
from simoom.jobspec.defaults import SECOND
from simoom.jobspec.schema import DISCONNECT, MIGRATE, RESTART, UPDATE, Shape
from simoom.jobspec.source import did_you_mean

Block = dict[str, Any]
# Each is the key at fault, by its name in the API, and the cause.
Faults = Iterator[tuple[str, str]]


def one_of(block: Block, key: str, name: str, options: Collection[str]) -> Faults:
    if (value := block.get(key, "")) not in options:
        listed = ", ".join(options)
        yield key, f"{name} is {value!r}, but must be one of {listed}{did_you_mean(value, options)}"


def negatives(block: Block, shape: Shape) -> Faults:
    for field in shape.fields:
        if field.strict and field.kind in ("integer", "duration") and block.get(field.api, 0) < 0:
            yield field.api, f"{field.hcl} cannot be negative"


def restart_faults(policy: Block) -> Faults:
    attempts, interval, delay = policy["Attempts"], policy["Interval"], policy["Delay"]
    yield from negatives(policy, RESTART)
    yield from one_of(policy, "Mode", "mode", ("fail", "delay"))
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
    attempts, interval, delay = policy["Attempts"], policy["Interval"], policy["Delay"]
    if policy["DelayFunction"] == "constant":
        return bool(attempts * delay <= interval)
    previous = total = 0
    for attempt in range(attempts):
        if delay >= policy["MaxDelay"]:
            return bool(total + (attempts - attempt) * policy["MaxDelay"] <= interval)
        total += delay
        step = delay if policy["DelayFunction"] == "exponential" else previous
        previous, delay = delay, delay + step
    return bool(total <= interval)


def update_faults(policy: Block) -> Faults:
    yield from negatives(policy, UPDATE)
    yield from one_of(policy, "HealthCheck", "health_check", ("checks", "task_states", "manual"))
    yield from _deadline_faults(policy)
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
    yield from _deadline_faults(policy)


def _deadline_faults(policy: Block) -> Faults:
    if policy["MinHealthyTime"] >= policy["HealthyDeadline"]:
        least, deadline = _shown(policy["MinHealthyTime"]), _shown(policy["HealthyDeadline"])
        cause = f"min_healthy_time ({least}) must be less than healthy_deadline ({deadline})"
        yield "MinHealthyTime", cause


def disconnect_faults(policy: Block) -> Faults:
    yield from negatives(policy, DISCONNECT)
    yield from one_of(policy, "Reconcile", "reconcile", get_args(Reconcile))


def _shown(nanoseconds: int) -> str:
    return format_duration(nanoseconds / SECOND)
