"""A run in allure-pytest's terms. Without `--alluredir`, none of this does anything."""

import contextlib
from collections.abc import Iterator

import allure

from simoom.engine.performer import StepsEnded
from simoom.engine.result import RunResult
from simoom.history.file import encode_line
from simoom.history.records import AnyRecord, StepEnded, StepStarted
from simoom.scenario.writer import step_text, write_scenario
from simoom_faults.step import Step


class _ClaimFailed(AssertionError):
    """Allure shows an AssertionError as `failed`, and anything else as `broken`."""


class LiveSteps:
    """Steps inside steps run on the target's loop, so they are shown once their parent returns."""

    def __init__(self) -> None:
        self._inner: list[StepStarted] = []
        self._ends: dict[int, StepEnded] = {}

    def observe(self, record: AnyRecord) -> None:
        if isinstance(record, StepStarted) and (record.parent is not None or record.closing):
            self._inner.append(record)
        elif isinstance(record, StepEnded):
            self._ends[record.step] = record

    def showing(self, step: Step) -> contextlib.AbstractContextManager[None]:
        return self._step(step_text(step))

    def closing(self) -> contextlib.AbstractContextManager[None]:
        return self._step("heal, settle and judge")

    @contextlib.contextmanager
    def _step(self, title: str) -> Iterator[None]:
        __tracebackhide__ = True
        ended = None
        with contextlib.suppress(_ClaimFailed, StepsEnded), allure.step(title):
            try:
                yield
            except StepsEnded as error:
                ended = error
                raise _as_allure_tells_them(error) from None
            finally:
                self._show_inner()
        if ended is not None:
            raise ended

    def _show_inner(self) -> None:
        inner, self._inner = self._inner, []
        for started in inner:
            end = self._ends.get(started.step)
            with contextlib.suppress(_ClaimFailed, StepsEnded), allure.step(started.text):
                if end is not None and end.outcome != "done":
                    raise _as_allure_tells_them(StepsEnded(end.outcome, end.message or ""))


def _as_allure_tells_them(ended: StepsEnded) -> Exception:
    return _ClaimFailed(str(ended)) if ended.outcome == "failed" else ended


def describe(result: RunResult) -> None:
    history = result.history
    lines = b"".join(map(encode_line, [history.header, *history.records]))
    allure.attach(lines, "history.jsonl", "text/plain", "jsonl")
    if result.scenario is not None and result.scenario.steps:
        allure.attach(write_scenario(result.scenario), "scenario.chaos.yaml", "text/plain", "yaml")
    for machine, log in result.logs.items():
        allure.attach(log, f"{machine}.log", "text/plain", "log")
