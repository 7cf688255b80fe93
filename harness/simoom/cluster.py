"""`Cluster`: a scenario's steps as blocking Python calls.

Each call is read as the same step in a file would be, and is kept, so that a Python test can be
saved and replayed as a scenario.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from simoom.checks.claims import rows
from simoom.engine.session import Session
from simoom.errors import BadInput
from simoom.handles import FoundServer, Handles
from simoom.jobspec import Masks
from simoom.scenario import steps
from simoom.scenario.job_reader import read_job_entry
from simoom.scenario.registry import STEPS
from simoom.scenario.scope import Scope
from simoom.scenario.step_options import options_of
from simoom.scenario.step_reader import read_step
from simoom.scenario.steps.base import OperatorStep
from simoom.scenario.steps.children import IMPLIED_KEEPS
from simoom_faults.fault import Fault
from simoom_faults.step import Step

R = TypeVar("R", bound=rows.Row)

_JOB_ENTRY_KEYS = ("vars", "task", "keep", "translate")
_PLAIN_DATA = ("env", "vars", "meta", "attributes", "body")


@dataclass(frozen=True)
class SubmittedJob:
    """Stands for the job in any later call."""

    id: str
    _label: str


@dataclass(frozen=True)
class ApiAnswer:
    status: int
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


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
        return self._step.undo() if isinstance(self._step, Fault | OperatorStep) else None


class Cluster:
    """Every step is a method of the same name: `cluster.partition("client-1", mode="drop")`.

    A step's ARGUMENT may be positional, and its options are keywords. `for`, `as`, `from` and
    `class` are spelt `for_`, `as_`, `from_` and `class_`.
    """

    def __init__(
        self,
        session: Session,
        folder: Path,
        perform: Callable[[Step], list[rows.Row]],
        masks: Masks | None = None,
        test: Callable[..., object] | None = None,
    ) -> None:
        """A job is sent before any `dispatch` or `launch`, so those are looked for in `test`."""
        names = getattr(getattr(test, "__code__", None), "co_names", ())
        self._implied = [block for step, block in IMPLIED_KEEPS.items() if step in names]
        self._session = session
        self._folder = folder
        self._perform = perform
        self._scope = Scope(session.shape, session.jobs)
        self._scope.masks = masks or Masks()
        self._handles = Handles(session, self._scope)

    def __getattr__(self, keyword: str) -> Callable[..., TakenStep]:
        if keyword not in STEPS:
            raise AttributeError(f"no step is called {keyword!r}", name=keyword, obj=self)
        return partial(self._call, keyword)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *STEPS})

    @property
    def servers(self) -> list[str]:
        return self._session.shape.server_names

    @property
    def leader(self) -> str:
        """The server that leads now. With none, it waits for one as `wait` does."""
        found = self.nodes(leader=True) or self.wait(nodes={"leader": True})
        return found[0].node

    @property
    def follower(self) -> str:
        """The lowest-numbered server that is up and does not lead."""
        return cast(str, self.wait(nodes={"node": steps.FOLLOWER})[0].node)

    def submit(self, job: SubmittedJob | Path | str, **options: Any) -> SubmittedJob:
        """A job file beside the test, HCL or JSON text, or a job submitted before.

        Takes `vars`, `task`, `keep` and `translate` too, as a scenario's `jobs` do.
        """
        entry = {key: options.pop(key) for key in _JOB_ENTRY_KEYS if key in options}
        if isinstance(job, SubmittedJob):
            if entry:
                raise BadInput(f"`{next(iter(entry))}` goes with a job's file or text")
        else:
            job = self._add_job(job, entry)
        self._call("submit", job, **options)
        return job

    def api(self, *arguments: str, **options: Any) -> ApiAnswer | None:
        """`api("/v1/nodes")`, or `api("PUT", path, body=...)`. None if a write got no reply."""
        if len(arguments) == 2:
            arguments = arguments[::-1]
        if "body" in options:
            options["body"] = self._handles.with_placeholders(options["body"])
        if "path" in options:
            options["path"] = self._handles.with_placeholders(options["path"])
        self._call("api", *map(self._handles.with_placeholders, arguments), **options)
        reply = self._session.step_runner.operator.replies[-1]
        return reply and ApiAnswer(reply.status, reply.body)

    def together(self, *branches: Any) -> TakenStep:
        """Each is a step as a file would give it, a step taken before, or a list of those."""
        is_one_list = len(branches) == 1 and isinstance(branches[0], list)
        return self._call("together", branches[0] if is_one_list else list(branches))

    def wait(self, **query: Any) -> list[Any]:
        """Wait for a precondition, and return what matches."""
        return self._watch("wait", query)

    def expect(self, **query: Any) -> list[Any]:
        """Claim that a query comes true, and return what matches."""
        return self._watch("expect", query)

    def never(self, **query: Any) -> None:
        """Claim that a query holds at no moment from here on."""
        self._perform(self._read("never", query))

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

    def tasks(self, **filters: Any) -> list[rows.Task]:
        """As the server reports them. `runs` has what really ran."""
        return self._select("tasks", filters, rows.Task)

    def services(self, **filters: Any) -> list[rows.Service]:
        return self._select("services", filters, rows.Service)

    def _add_job(self, source: Path | str, entry: dict[str, Any]) -> SubmittedJob:
        is_text = isinstance(source, str) and ("{" in source or "\n" in source)
        entry["spec" if is_text else "file"] = str(source)
        job = read_job_entry(self._plain(entry), self._folder, self._scope, self._implied)
        jobs = self._scope.jobs
        label = next((label for label, other in jobs.items() if other == job), None)
        if label is None:
            label = job.id if job.id not in jobs else f"{job.id}-{len(jobs) + 1}"
            jobs[label] = job
        return SubmittedJob(job.id, label)

    def _call(self, keyword: str, /, *arguments: Any, **options: Any) -> TakenStep:
        names = list(options_of(STEPS[keyword]))
        if STEPS[keyword] is steps.AddClient:
            names.remove("keys")  # They are keywords of their own.
        if len(arguments) > len(names) or options.keys() & names[: len(arguments)]:
            raise TypeError(f"{keyword}() takes {', '.join(names)}, each at most once")
        step = self._read(keyword, dict(zip(names, arguments, strict=False)) | options)
        before = self._handles.last_step
        self._perform(step)
        return TakenStep(step, partial(self._undo, self._handles.server_roles(before)))

    def _undo(self, server_roles: dict[str, FoundServer], ending: Step) -> None:
        """Ends the fault, unless the run is over: a fixture's `with` block can outlast it."""
        if not self._session.is_over:
            self._perform(self._handles.pinned(ending, server_roles))

    def _read(self, keyword: str, options: Mapping[str, Any]) -> Step:
        spelt = {name.removesuffix("_"): v for name, v in options.items() if v is not None}
        return read_step({keyword: self._plain(spelt)}, self._scope)

    def _watch(self, keyword: str, options: Mapping[str, Any]) -> list[rows.Row]:
        step = cast(steps.Watch, self._read(keyword, options))
        return self._handles.hand_out(self._perform(step), step.query)

    def _select(self, subject: steps.Subject, filters: Mapping[str, Any], _: type[R]) -> list[R]:
        query = cast(steps.Wait, self._read("wait", {subject: filters})).query
        return cast(list[R], self._handles.hand_out(self._session.select(query), query))

    def _plain(self, value: Any) -> Any:
        """What a file would say in the place of a Python value."""
        match value:
            case SubmittedJob():
                return value._label
            case TakenStep():
                return value._step
            case timedelta():
                return value.total_seconds()
            case Mapping():
                return {
                    str(key): self._plain(item) if key not in _PLAIN_DATA else item
                    for key, item in value.items()
                }
            case list() | tuple():
                return [self._plain(item) for item in value]
        return self._handles.in_a_file(value)
