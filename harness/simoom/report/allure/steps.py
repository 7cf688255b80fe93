"""A run's steps and checks as Allure steps. Their durations are cluster time."""

from allure_commons.model2 import Parameter, Status, StatusDetails, TestStepResult

from simoom.history.history import Step
from simoom.printable import printable
from simoom.report.allure.categories import violation_message
from simoom.report.cluster import resolved_machines
from simoom.report.stored import StoredRun

_STATUSES = {
    "done": Status.PASSED,
    "failed": Status.FAILED,
    "skipped": Status.SKIPPED,
    "unsupported": Status.SKIPPED,
}


def scenario_steps(run: StoredRun, began_ms: int) -> list[TestStepResult]:
    """The scenario's steps, then the closing steps, then the checks."""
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
    return top + _checks(run, began_ms + round(1000 * run.history.ends_at))


def _step(step: Step, began_ms: int, ends_at: float) -> TestStepResult:
    ended = step.ended
    return TestStepResult(
        name=printable(step.started.text),
        parameters=[
            Parameter(name=option, value=printable(names))
            for option, names in resolved_machines(step.started).items()
        ],
        status=_STATUSES.get(ended.outcome, Status.BROKEN) if ended else Status.BROKEN,
        statusDetails=StatusDetails(message=ended.message) if ended and ended.message else None,
        start=began_ms + round(1000 * step.started.at),
        stop=began_ms + round(1000 * (ended.at if ended else ends_at)),
    )


def _checks(run: StoredRun, at_ms: int) -> list[TestStepResult]:
    """Each violated check stands alone, and the others fold into one step."""
    summary, judgement = run.summary, run.summary.judgement

    def step(name: str, status: str) -> TestStepResult:
        return TestStepResult(name=printable(name), status=status, start=at_ms, stop=at_ms)

    violated: dict[str, TestStepResult] = {}
    for found in judgement.violations:
        if found.check not in violated:
            violated[found.check] = step(f"check {found.check}", Status.FAILED)
            violated[found.check].statusDetails = StatusDetails(
                message=violation_message(summary, found)
            )
    others = [
        step(f"{check}: {count} held", Status.PASSED)
        if count
        else step(f"{check}: nothing to judge", Status.SKIPPED)
        for check, count in judgement.judged.items()
        if check not in violated
    ]
    for check, reason in summary.header.skip_checks.items():
        others.append(step(f"{check}: skipped: {reason}", Status.SKIPPED))
    folded = [_group("other checks" if violated else "checks", others)] if others else []
    return [*violated.values(), *folded]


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
