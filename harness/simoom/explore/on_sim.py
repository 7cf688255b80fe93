"""A scenario for Nomad, less what `sim` refuses and the scheduler's decisions hardly depend on."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from simoom.checks.registry import CHECKS
from simoom.explore.references import with_each_step
from simoom.scenario.model import Scenario
from simoom.scenario.walk import all_clients
from simoom_faults.step import Step

BLOCKS_LEFT_OUT = ("Services", "EphemeralDisk", "Scaling")
_PARTS = ("TaskGroups", "Tasks")


def for_sim(scenario: Scenario, checks: Collection[str] = ()) -> Scenario:
    """Of the built-in checks only those named are run, since the others would only take time."""
    clients = all_clients(scenario)

    def direct(step: Any) -> Step:
        changed: Step = replace(step, via=None) if getattr(step, "via", None) in clients else step
        return changed

    skipped = dict.fromkeys((name for name in CHECKS if name not in checks), "it only rehearses")
    return replace(
        scenario,
        jobs={label: replace(each, job=_plain(each.job)) for label, each in scenario.jobs.items()},
        steps=with_each_step(scenario.steps, direct),
        client_config="",
        skip_checks={**skipped, **scenario.skip_checks},
    )


def blocks_left_out(block: dict[str, Any]) -> list[Any]:
    """Those of a job, or of a part of one."""
    own = [block[key] for key in BLOCKS_LEFT_OUT if key in block]
    return own + [
        each for key in _PARTS for part in block.get(key, ()) for each in blocks_left_out(part)
    ]


def _plain(block: dict[str, Any]) -> dict[str, Any]:
    return {
        key: [_plain(part) for part in value] if key in _PARTS else value
        for key, value in block.items()
        if key not in BLOCKS_LEFT_OUT
    }
