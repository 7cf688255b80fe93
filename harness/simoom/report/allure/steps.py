"""A run's steps and checks as Allure steps. Their durations are cluster time."""

from allure_commons.model2 import Status, StatusDetails, TestStepResult

from simoom.history.history import Step
from simoom.printable import printable
from simoom.report.stored import StoredRun
from simoom.report.text import violation_lines

_STATUSES = {"done": Status.PASSED, "failed": Status.FAILED, "unsupported": Status.SKIPPED}


def scenario_steps(run: StoredRun, began_ms: int) -> list[TestStepResult]:
    """Those at the top of the scenario, then the harness's own, then the checks."""
    shown: dict[int | None, TestStepResult] = {}
    top: list[TestStepResult] = []
    closing: list[TestStepResult] = []
    for step in run.history.steps:
        started = step.started
        shown[started.step] = one = _step(step, began_ms, run.history.ends_at)
        if parent := shown.get(started.parent):
            parent.steps.append(one)
        else:
            (closing if started.closing else top).append(one)
    if closing:
        top.append(_group("heal and settle", closing))
    if checks := _checks(run, began_ms + round(1000 * run.history.ends_at)):
        top.append(_group("checks", checks))
    return top


def _step(step: Step, began_ms: int, ends_at: float) -> TestStepResult:
    ended = step.ended
    return TestStepResult(
        name=printable(step.started.text),
        status=_STATUSES.get(ended.outcome, Status.BROKEN) if ended else Status.BROKEN,
        statusDetails=StatusDetails(message=ended.message) if ended and ended.message else None,
        start=began_ms + round(1000 * step.started.at),
        stop=began_ms + round(1000 * (ended.at if ended else ends_at)),
    )


def _checks(run: StoredRun, at_ms: int) -> list[TestStepResult]:
    judgement, header = run.summary.judgement, run.summary.header
    firsts = {found.check: found for found in reversed(judgement.violations)}
    steps = []

    def add(name: str, status: str, details: StatusDetails | None = None) -> None:
        step = TestStepResult(name=printable(name), status=status, statusDetails=details)
        step.start = step.stop = at_ms
        steps.append(step)

    for check, count in judgement.judged.items():
        if found := firsts.get(check):
            story = "\n".join(map(printable, violation_lines(found, header)))
            add(f"{check}: violated", Status.FAILED, StatusDetails(message=story))
        elif count:
            add(f"{check}: {count} held", Status.PASSED)
        else:
            add(f"{check}: nothing to judge", Status.SKIPPED)
    for check, reason in header.skip_checks.items():
        add(f"{check}: skipped: {reason}", Status.SKIPPED)
    return steps


def _group(name: str, steps: list[TestStepResult]) -> TestStepResult:
    statuses = {step.status for step in steps}
    worst_first = (Status.FAILED, Status.BROKEN, Status.PASSED, Status.SKIPPED)
    return TestStepResult(
        name=name,
        status=next(status for status in worst_first if status in statuses),
        steps=steps,
        start=steps[0].start,
        stop=max(step.stop for step in steps),
    )
