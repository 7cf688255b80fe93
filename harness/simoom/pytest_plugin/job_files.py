"""The job files of the `simoom_jobs` setting as tests: one for each run of their drills."""

from collections.abc import Iterator
from functools import partial
from glob import glob
from pathlib import Path
from typing import Any

import pytest

from simoom.drill.files import find_job_files, names_of, read_job_file
from simoom.drill.options import DrillOptions, read_drill_options
from simoom.drill.plan import Drill, Trial, plan_drill
from simoom.drill.results import Result
from simoom.drill.table import answer_of
from simoom.engine.result import RunResult
from simoom.errors import BadInput, SimoomError
from simoom.pytest_plugin.drill_summary import DRILLED, UNREAD, DrilledRun
from simoom.pytest_plugin.scenario_file import ScenarioItem
from simoom.pytest_plugin.settings import own_checks, settings_of
from simoom.report.publish import publish_answer

_NAMES = pytest.StashKey[dict[Path, str]]()
_WISHES = pytest.StashKey[DrillOptions]()


def job_paths(config: pytest.Config) -> dict[Path, str]:
    """The resolved path of each job file, in order, with a name that no other has."""
    if _NAMES not in config.stash:
        named = [
            path
            for entry in config.getini("simoom_jobs")
            for path in _paths_matching(config, entry)
        ]
        out = config.invocation_params.dir / config.getoption("simoom_out")
        paths = [path.resolve() for path in find_job_files(named, leave_out=[out])]
        config.stash[_NAMES] = dict(zip(paths, names_of(paths), strict=True))
    return config.stash[_NAMES]


def wishes_of(config: pytest.Config) -> DrillOptions:
    def given(name: str) -> str | None:
        return str(config.getini(f"simoom_{name}")) or None

    if _WISHES not in config.stash:
        cluster, repeat = given("cluster"), given("repeat")
        if repeat is not None and not (repeat.isdecimal() and len(repeat) < 4 and int(repeat)):
            raise BadInput(f"simoom_repeat takes a number from 1 to 999, not {repeat!r}")
        config.stash[_WISHES] = read_drill_options(
            "simoom_{}".format,
            max_wait=given("max_wait"),
            cluster=_config_folder(config) / cluster if cluster else None,
            max_outage=given("max_outage"),
            max_twice=given("max_twice"),
            start_time=given("start_time"),
            faults=config.getini("simoom_faults"),
            repeat=int(repeat) if repeat else None,
        )
    return config.stash[_WISHES]


def publish_drills(config: pytest.Config, runs: list[DrilledRun], idle: list[str]) -> None:
    """Under xdist the runs were planned in other processes, so they are planned again."""
    out = settings_of(config).options.out or Path()
    folder = config.getoption("allure_report_dir", None)
    allure_results = config.invocation_params.dir / folder if folder else None
    for path in dict.fromkeys(run["path"] for run in runs):
        for drill in _drills(config, Path(path)):
            own = (run for run in runs if (run["path"], run["target"]) == (path, drill.target))
            if results := [Result(drill.trials[run["trial"]], run["fields"]) for run in own]:
                publish_answer(out, answer_of(drill, results, out, idle), allure_results)


def _config_folder(config: pytest.Config) -> Path:
    return config.inipath.parent if config.inipath else config.invocation_params.dir


def _paths_matching(config: pytest.Config, entry: str) -> list[Path]:
    folder = _config_folder(config)
    if (folder / entry).exists():
        return [folder / entry]
    # Unlike Path's, this glob takes absolute patterns.
    if matches := sorted(glob(entry, root_dir=folder, recursive=True)):  # noqa: PTH207
        return [folder / match for match in matches]
    raise BadInput(f"simoom_jobs: {entry}: no such file or folder in {folder}")


def _drills(config: pytest.Config, path: Path) -> list[Drill]:
    drill_options, name, here = (
        wishes_of(config),
        job_paths(config)[path],
        config.invocation_params.dir,
    )
    shown = path.relative_to(here) if path.is_relative_to(here) and here == Path.cwd() else path
    variable_files = config.getini("simoom_var_files")
    file = read_job_file(shown, name, variable_files, described=drill_options.cluster is not None)
    return [plan_drill(file, target, drill_options) for target in settings_of(config).targets]


class JobFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            own_checks(self)
        except SimoomError as error:
            raise self.CollectError(str(error)) from None
        try:
            drills = _drills(self.config, self.path.resolve())
        except SimoomError as error:  # An error in collection would stop the other files' drills.
            yield _Unreadable.from_parent(self, name="read", problem=str(error))
            return
        for drill in drills:
            for number, trial in enumerate(drill.trials):
                for seed_offset in range(drill.seeds):
                    yield self._item(number, trial, seed_offset)

    def _item(self, number: int, trial: Trial, seed_offset: int) -> pytest.Item:
        where = [trial.target, *["open-bugs"] * bool(trial.column.defects)]
        where += [f"copy-{trial.turn + 1}"] * bool(trial.turn)
        where += [f"repeat-{seed_offset + 1}"] * bool(seed_offset)
        return ScenarioItem.from_parent(
            self,
            name=f"{trial.fault.key}[{'-'.join(where)}]",
            scenario=trial.scenario,
            target=trial.target,
            defects=trial.column.defects,
            seed_offset=seed_offset,
            review=partial(self._review, number, trial),
        )

    def _review(self, number: int, trial: Trial, item: pytest.Item, result: RunResult) -> RunResult:
        result, path = trial.review(result), self.path.resolve()
        fields: dict[str, Any] = result.as_json() | trial.fields(result, path)
        item.stash[DRILLED] = DrilledRun(
            path=str(path),
            target=trial.target,
            trial=number,
            own_checks=list(result.history.header.own_checks),
            fields=fields,
        )
        return result


class _Unreadable(pytest.Item):
    def __init__(self, *, name: str, parent: pytest.Collector, problem: str) -> None:
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self._problem = problem
        self.add_marker("simoom")
        self.user_properties.append((UNREAD, True))

    def runtest(self) -> None:
        pytest.fail(self._problem, pytrace=False)

    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, self.name
