"""`Cluster`: a scenario's steps as blocking Python calls.

Each call is read as the same step in a file would be, and is kept, so that a Python test can be
saved and replayed as a scenario.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from msgspec.structs import replace

from simoom.checks.claims import rows
from simoom.engine.session import Session
from simoom.errors import BadInput
from simoom.jobspec import Masks
from simoom.scenario import steps
from simoom.scenario.job_reader import read_job_entry
from simoom.scenario.registry import STEPS
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import options_of
from simoom.scenario.step_reader import read_step
from simoom_faults.fault import Fault
from simoom_faults.step import Step

R = TypeVar("R", bound=rows.Row)

_JOB_ENTRY_KEYS = ("vars", "task", "translate")


@dataclass(frozen=True)
class SubmittedJob:
    """Stands for the job in any later call."""

    id: str
    _label: str


class TakenStep:
    """As a context manager, a fault, a cordon or a drain ends when the block does."""

    def __init__(self, step: Step, take: Callable[[Step], object]) -> None:
        self._step = step
        self._take = take

    def __enter__(self) -> Self:
        if self._ending() is None:
            raise BadInput(f"`{self._step.keyword}` leaves nothing for a `with` block to end")
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and (ending := self._ending()):
            self._take(ending)

    def _ending(self) -> Step | None:
        if isinstance(self._step, steps.Cordon | steps.Drain):
            return steps.Uncordon(self._step.node)
        return self._step.undo() if isinstance(self._step, Fault) else None


class _NodeOfAlloc(str):
    """A machine's name that replays as `LABEL.node`, wherever the alloc lands next time."""

    row: rows.Run | rows.Alloc


class Cluster:
    """Every step is a method of the same name: `cluster.partition("client-1", mode="drop")`.

    A step's ARGUMENT may be positional, and its options are keywords. `for` and `as` are spelt
    `for_` and `as_`.
    """

    def __init__(
        self,
        session: Session,
        folder: Path,
        perform: Callable[[Step], list[rows.Row]],
        masks: Masks | None = None,
    ) -> None:
        self._session = session
        self._folder = folder
        self._perform = perform
        self._scope = Scope(session.shape, session.jobs)
        self._scope.masks = masks or Masks()
        self._seen: dict[str, rows.Run | rows.Alloc] = {}
        self._labels: dict[str, str] = {}

    def __getattr__(self, keyword: str) -> Callable[..., TakenStep]:
        if keyword not in STEPS:
            raise AttributeError(f"no step is called {keyword!r}", name=keyword, obj=self)
        return partial(self._call, keyword)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *STEPS})

    def submit(self, job: SubmittedJob | Path | str, **options: Any) -> SubmittedJob:
        """A job file beside the test, HCL or JSON text, or a job submitted before.

        Takes `vars`, `task` and `translate` too, as a scenario's `jobs` do.
        """
        entry = {key: options.pop(key) for key in _JOB_ENTRY_KEYS if key in options}
        if isinstance(job, SubmittedJob):
            if entry:
                raise BadInput(f"`{next(iter(entry))}` goes with a job's file or text")
        else:
            job = self._add_job(job, entry)
        self._call("submit", job, **options)
        return job

    def together(self, *branches: Any) -> TakenStep:
        """Each is a step as a file would give it, a step taken before, or a list of those."""
        is_one_list = len(branches) == 1 and isinstance(branches[0], list)
        return self._call("together", branches[0] if is_one_list else list(branches))

    def wait(self, **query: Any) -> list[Any]:
        """Wait for a precondition, and return what matches."""
        return self._take(self._read("wait", query))

    def expect(self, **query: Any) -> list[Any]:
        """Claim that a query comes true, and return what matches."""
        return self._take(self._read("expect", query))

    def never(self, **query: Any) -> None:
        """Claim that a query holds at no moment from here on."""
        self._take(self._read("never", query))

    def runs(self, **filters: Any) -> list[rows.Run]:
        """The real task processes, ended ones too, oldest first."""
        return self._select("runs", filters, rows.Run)

    def allocs(self, **filters: Any) -> list[rows.Alloc]:
        return self._select("allocs", filters, rows.Alloc)

    def nodes(self, **filters: Any) -> list[rows.Node]:
        return self._select("nodes", filters, rows.Node)

    def evals(self, **filters: Any) -> list[rows.Evaluation]:
        return self._select("evals", filters, rows.Evaluation)

    def jobs(self, **filters: Any) -> list[rows.Job]:
        return self._select("jobs", filters, rows.Job)

    def deployments(self, **filters: Any) -> list[rows.Deployment]:
        return self._select("deployments", filters, rows.Deployment)

    def _add_job(self, source: Path | str, entry: dict[str, Any]) -> SubmittedJob:
        is_text = isinstance(source, str) and ("{" in source or "\n" in source)
        entry["spec" if is_text else "file"] = str(source)
        job = read_job_entry(self._plain(entry), self._folder, self._scope)
        jobs = self._scope.jobs
        label = next((label for label, other in jobs.items() if other == job), None)
        if label is None:
            label = job.id if job.id not in jobs else f"{job.id}-{len(jobs) + 1}"
            jobs[label] = job
        return SubmittedJob(job.id, label)

    def _call(self, keyword: str, /, *arguments: Any, **options: Any) -> TakenStep:
        names = list(options_of(STEPS[keyword]))
        if len(arguments) > len(names) or options.keys() & names[: len(arguments)]:
            raise TypeError(f"{keyword}() takes {', '.join(names)}, each at most once")
        step = self._read(keyword, dict(zip(names, arguments, strict=False)) | options)
        self._take(step)
        return TakenStep(step, self._undo)

    def _undo(self, ending: Step) -> None:
        """A fixture's `with` block outlasts the run, whose closing has ended everything."""
        if not self._session.is_over:
            self._take(ending)

    def _read(self, keyword: str, options: Mapping[str, Any]) -> Step:
        spelt = {name.removesuffix("_"): v for name, v in options.items() if v is not None}
        return read_step({keyword: self._plain(spelt)}, self._scope)

    def _take(self, step: Step) -> list[rows.Row]:
        return [self._hand_out(row) for row in self._perform(step)]

    def _select(self, subject: steps.Subject, filters: Mapping[str, Any], _: type[R]) -> list[R]:
        query = cast(steps.Wait, self._read("wait", {subject: filters})).query
        return [cast(R, self._hand_out(row)) for row in self._session.select(query)]

    def _hand_out(self, row: rows.Row) -> rows.Row:
        if not isinstance(row, rows.Run | rows.Alloc):
            return row
        self._seen[row.alloc] = row
        node = _NodeOfAlloc(row.node)
        node.row = row
        return replace(row, node=node)

    def _plain(self, value: Any) -> Any:
        """What a file would say in the place of a Python value."""
        match value:
            case SubmittedJob():
                return value._label
            case TakenStep():
                return value._step
            case rows.Run() | rows.Alloc():
                return self._label(value)
            case _NodeOfAlloc():
                return f"{self._label(value.row)}.node"
            case str() if value in self._seen:
                return self._label(self._seen[value])
            case timedelta():
                return value.total_seconds()
            case Mapping():
                return {
                    str(key): self._plain(item) if key not in ("env", "vars") else item
                    for key, item in value.items()
                }
            case list() | tuple():
                return [self._plain(item) for item in value]
        return value

    def _label(self, row: rows.Run | rows.Alloc) -> str:
        if row.alloc not in self._labels:
            label = self._labels[row.alloc] = f"alloc-{len(self._labels) + 1}"
            self._scope.bind(label)
            self._scope.bound_by[label] = [{"name": (row.name,)}]
            row = replace(row, node=str(row.node))
            self._session.bind(label, row, self._query_for(row))
        return self._labels[row.alloc]

    def _query_for(self, row: rows.Run | rows.Alloc) -> steps.Query:
        """The loosest whose oldest match is this alloc, so that it may fit on another seed."""
        named = {"name": (row.name,)}
        placed = named | {"node": (row.node,)}
        select = self._session.select
        found = cast(list[rows.Alloc], select(steps.Query("allocs", placed)))
        same = next((alloc for alloc in found if alloc.alloc == row.alloc), None)
        if same is None:  # The server has collected it.
            return steps.Query("runs", placed)
        if len(select(steps.Query("allocs", named))) == 1:
            return steps.Query("allocs", named)
        if same is found[0]:
            return steps.Query("allocs", placed)
        state = {"status": (same.status,), "desired": (same.desired,)}
        return steps.Query("allocs", {**placed, **state, "version": (same.version,)})
