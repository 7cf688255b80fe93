"""The work that the server says it still has to do."""

from simoom.history.history import History
from simoom.history.records import EvalChanged
from simoom.history.series import Series


def is_open(evaluation: EvalChanged) -> bool:
    return evaluation.status in ("pending", "blocked")


def evals_by_job(history: History) -> dict[str, list[Series[EvalChanged]]]:
    evals: dict[str, list[Series[EvalChanged]]] = {}
    for evaluation in history.evals.values():
        evals.setdefault(evaluation.first.job, []).append(evaluation)
    return evals
