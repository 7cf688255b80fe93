"""The pytest plugin. It loads in every pytest run, so the rest of Simoom waits until it is used."""

from collections.abc import Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from simoom.errors import BadInput
from simoom.pytest_plugin.cases import number_cases

if TYPE_CHECKING:
    from simoom.cluster import Cluster
    from simoom.pytest_plugin.chaos_test import ChaosTest

_SCENARIO_ENDINGS = (".chaos.yaml", ".chaos.yml")
_RUNNING: "pytest.StashKey[ChaosTest]" = pytest.StashKey()
_FAILED_STEP = pytest.StashKey[Exception]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("simoom", "chaos scenarios")
    group.addoption(
        "--simoom-target",
        action="append",
        default=[],
        metavar="TARGET",
        help="sim (default), docker, nomad:VERSION or nomad:PATH; repeatable",
    )
    group.addoption(
        "--simoom-defect",
        action="append",
        default=[],
        metavar="NAME",
        help="put a known bug back into the reference system; repeatable",
    )
    group.addoption("--simoom-seed", type=int, default=0, metavar="N", help="default: 0")
    group.addoption(
        "--simoom-out",
        type=Path,
        default=Path("simoom-results"),
        metavar="FOLDER",
        help="where histories and logs go (default: simoom-results)",
    )
    group.addoption(
        "--simoom-checks",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="your own checks, beside those in conftest.py; repeatable",
    )
    parser.addini("simoom_jobs", "Nomad job files, folders or patterns to drill", type="args")
    parser.addini("simoom_var_files", "variable files for simoom_jobs", type="paths")
    parser.addini("simoom_max_wait", "shorten the longer policies of simoom_jobs to this (5m)")


def pytest_configure(config: pytest.Config) -> None:
    from simoom.pytest_plugin.summary import VerdictSummary

    config.addinivalue_line(
        "markers",
        "simoom(clients=2, ...): the `cluster` settings of a scenario, and its title, source, "
        "known and skip_checks",
    )
    config.pluginmanager.register(VerdictSummary(), "simoom-summary")
    if config.getoption("dist", "no") != "no":
        config.pluginmanager.register(_StopAtBadScenario(config), "simoom-bad-scenario")
    if any(config.getoption(f"simoom_{name}") for name in ("target", "defect", "seed", "checks")):
        from simoom.pytest_plugin.settings import settings_of

        try:
            settings_of(config)
        except BadInput as error:
            pytest.exit(str(error), returncode=2)


class _StopAtBadScenario:
    """Unlike pytest alone, xdist runs the other tests after a collection error, and exits 1."""

    def __init__(self, config: pytest.Config) -> None:
        self._goes_on = config.getoption("continue_on_collection_errors")

    @pytest.hookimpl(trylast=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if (
            report.failed
            and report.nodeid.lower().endswith(_SCENARIO_ENDINGS)
            and not self._goes_on
        ):
            pytest.exit("a scenario file was refused", returncode=2)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if parent.config.getini("simoom_jobs") and _paths_were_given(parent.config):
        from simoom.pytest_plugin.job_files import JobFile, job_paths

        if file_path.resolve() in job_paths(parent.config):
            return JobFile.from_parent(parent, path=file_path)
    # Editors and macOS leave hidden twins beside the real files.
    if not file_path.name.lower().endswith(_SCENARIO_ENDINGS) or file_path.name.startswith("."):
        return None
    # Results hold a copy of each scenario that ran, which is not one more test.
    if (file_path.parent / "history.jsonl").exists() and not parent.session.isinitpath(file_path):
        return None
    from simoom.pytest_plugin.scenario_file import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A bare `pytest` drills every job, also those that `testpaths` would not reach."""
    report = yield
    config = collector.config
    whole = isinstance(collector, pytest.Session) and not _paths_were_given(config)
    if whole and config.getini("simoom_jobs"):
        from simoom.pytest_plugin.job_files import JobFile, job_paths

        report.result += [JobFile.from_parent(collector, path=path) for path in job_paths(config)]
    return report


def _paths_were_given(config: pytest.Config) -> bool:
    return config.args_source is pytest.Config.ArgsSource.ARGS


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "simoom_target" in metafunc.fixturenames:
        targets = metafunc.config.getoption("simoom_target") or ["sim"]
        metafunc.parametrize("simoom_target", list(dict.fromkeys(targets)))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, object, object]:
    collected = yield
    if isinstance(collected, list):
        number_cases(collected)
    return collected


@pytest.fixture
def cluster(request: pytest.FixtureRequest, simoom_target: str) -> Iterator["Cluster"]:
    """A fresh cluster, whose methods are the steps of a scenario. Its checks end the test."""
    from simoom.pytest_plugin.chaos_test import ChaosTest

    with ChaosTest.for_function(request.node, simoom_target) as test:
        request.node.stash[_RUNNING] = test
        yield test.cluster()


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """A step that fails in a fixture gives the test its verdict, like any other step."""
    __tracebackhide__ = True
    try:
        yield
    except Exception as error:
        if _RUNNING not in item.stash or not item.stash[_RUNNING].is_failed_step(error):
            raise
        item.stash[_FAILED_STEP] = error


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge inside the call, so that a violation is the test's failure and not a teardown error."""
    __tracebackhide__ = True
    test = item.stash.get(_RUNNING, None)
    if test is None:
        return (yield)
    del item.stash[_RUNNING]
    if failed_step := item.stash.get(_FAILED_STEP, None):
        del item.stash[_FAILED_STEP]
        test.judge(failed_step)
        raise failed_step  # The test's body must not run without its fixtures.
    error: BaseException | None = None
    try:
        yield
    except pytest.xfail.Exception:
        raise
    except (Exception, pytest.fail.Exception) as raised:
        error = raised
    return test.judge(error)
