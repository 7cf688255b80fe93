"""The job files of the `simoom_jobs` setting as tests: one for each run of their drills."""

from collections.abc import Iterator
from glob import glob
from pathlib import Path

import pytest

from simoom.drill.files import find_job_files, read_job_files
from simoom.drill.pace import USUAL_MAX_WAIT_SECONDS, read_max_wait
from simoom.drill.plan import plan_drill
from simoom.errors import BadInput, SimoomError
from simoom.pytest_plugin.scenario_file import ScenarioItem
from simoom.pytest_plugin.settings import own_checks, settings_of

_PATHS = pytest.StashKey[dict[Path, None]]()


def job_paths(config: pytest.Config) -> dict[Path, None]:
    """Resolved, and in order."""
    if _PATHS not in config.stash:
        named = [path for entry in config.getini("simoom_jobs") for path in _meant(config, entry)]
        config.stash[_PATHS] = dict.fromkeys(path.resolve() for path in find_job_files(named))
    return config.stash[_PATHS]


def _meant(config: pytest.Config, entry: str) -> list[Path]:
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    if (folder / entry).exists():
        return [folder / entry]
    # Unlike Path's, this glob takes absolute patterns.
    if matches := sorted(glob(entry, root_dir=folder, recursive=True)):  # noqa: PTH207
        return [folder / match for match in matches]
    raise BadInput(f"{entry}: no such file or folder in {folder}")


class JobFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        config = self.config
        try:
            own_checks(self)
            given = config.getini("simoom_max_wait")
            max_wait = read_max_wait(given, "simoom_max_wait") if given else USUAL_MAX_WAIT_SECONDS
            [file] = read_job_files([self.path], {}, config.getini("simoom_var_files"))
            drills = [plan_drill(file, target, max_wait) for target in settings_of(config).targets]
        except SimoomError as error:
            raise self.CollectError(str(error)) from None
        for trial in (trial for drill in drills for trial in drill.trials):
            where = f"{trial.target}-open-bugs" if trial.column.defects else trial.target
            yield ScenarioItem.from_parent(
                self,
                name=f"{trial.fault.name}[{where}]",
                scenario=trial.scenario,
                target=trial.target,
                defects=trial.column.defects,
                review=trial.review,
            )
