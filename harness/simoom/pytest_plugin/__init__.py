"""The pytest plugin. It loads in every pytest run, so the rest of Simoom waits until it is used."""

import os
from collections.abc import Collection, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from simoom.errors import BadInput
from simoom.pytest_plugin.cases import TARGET_PARAMETER, number_cases, parametrizes_its_target
from simoom.pytest_plugin.outside_paths import restart_if_config_was_missed

if TYPE_CHECKING:
    from simoom.cluster import Cluster
    from simoom.pytest_plugin.chaos_test import ChaosTest

_SCENARIO_ENDINGS = (".chaos.yaml", ".chaos.yml")
_ALLURE_PLAN = "ALLURE_TESTPLAN_PATH"
_RUNNING: "pytest.StashKey[ChaosTest]" = pytest.StashKey()
_ENDED_IN_SETUP = pytest.StashKey[BaseException]()
_TEST_OUTCOMES = (Exception, pytest.fail.Exception, pytest.skip.Exception)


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
    group.addoption(
        "--simoom-keep",
        action="store_true",
        help="leave up the containers of each test that fails; `simoom down` removes them",
    )
    parser.addini("simoom_jobs", "Nomad job files, folders or patterns to drill", type="args")
    parser.addini("simoom_var_files", "variable files for simoom_jobs", type="paths")
    parser.addini("simoom_max_wait", "shorten the longer policies of simoom_jobs to this (5m)")
    parser.addini("simoom_cluster", "the cluster file on which simoom_jobs are drilled")
    parser.addini("simoom_max_outage", "the longest outage that a drill may show")
    parser.addini("simoom_max_twice", "the longest that a drill may run work twice")
    parser.addini("simoom_start_time", "how long a task takes to be of use; outages include it")
    parser.addini("simoom_faults", "the faults to drill, each NAME or NAME=DURATION", type="args")
    parser.addini("simoom_repeat", "seeds for each fault (1; on sim with a limit, 5)")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    return restart_if_config_was_missed(config)


def pytest_configure(config: pytest.Config) -> None:
    from simoom.pytest_plugin.drill_summary import DrillSummary
    from simoom.pytest_plugin.index import IndexRefresher
    from simoom.pytest_plugin.kept_clusters import KeptClusters
    from simoom.pytest_plugin.summary import VerdictSummary
    from simoom.pytest_plugin.xdist_controller import XdistController

    config.addinivalue_line(
        "markers",
        "simoom(servers=1, clients=2, ...): the `cluster` settings of a scenario, or "
        "cluster=FILE, and its title, source, known and skip_checks",
    )
    config.pluginmanager.register(VerdictSummary(), "simoom-summary")
    config.pluginmanager.register(IndexRefresher(), "simoom-index")
    if config.getini("simoom_jobs"):
        config.pluginmanager.register(DrillSummary(), "simoom-drills")
    if config.getoption("dist", "no") != "no":
        config.pluginmanager.register(XdistController(config), "simoom-xdist")
    if config.getoption("simoom_keep"):
        config.pluginmanager.register(KeptClusters(), "simoom-keep")
    if any(config.getoption(f"simoom_{name}") for name in ("target", "defect", "seed", "checks")):
        from simoom.pytest_plugin.settings import settings_of

        try:
            settings_of(config)
        except BadInput as error:
            pytest.exit(str(error), returncode=2)


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.getini("simoom_jobs"):
        from simoom.pytest_plugin.job_files import job_paths, wishes_of

        try:
            job_paths(session.config)
            wishes_of(session.config)
        except BadInput as error:
            pytest.exit(str(error), returncode=2)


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


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    if any(item.path.name.lower().endswith(_SCENARIO_ENDINGS) for item in items):
        from simoom.pytest_plugin.scenario_file import without_linked_repeats

        items[:] = without_linked_repeats(items)
    with pytest.MonkeyPatch.context() as patch:
        if (plan := os.environ.get(_ALLURE_PLAN)) and hasattr(config.option, "inversion"):
            from simoom.pytest_plugin.allure_plan import selected_by_plan

            _deselect_others(config, items, selected_by_plan(config, items, plan))
            patch.delenv(_ALLURE_PLAN)  # Or allure-pytest would now drop the chaos tests.
        yield


def _deselect_others(
    config: pytest.Config, items: list[pytest.Item], selected: Collection[pytest.Item]
) -> None:
    config.hook.pytest_deselected(items=[item for item in items if item not in selected])
    items[:] = [item for item in items if item in selected]


def _targets(config: pytest.Config) -> list[str]:
    return list(dict.fromkeys(config.getoption("simoom_target") or ["sim"]))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if TARGET_PARAMETER in metafunc.fixturenames and not parametrizes_its_target(
        metafunc.definition
    ):
        metafunc.parametrize(TARGET_PARAMETER, _targets(metafunc.config))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem() -> Generator[None, object, object]:
    collected = yield
    if isinstance(collected, list):
        number_cases(collected)
    return collected


@pytest.fixture
def simoom_target(request: pytest.FixtureRequest) -> str:
    """The name of the test's target, such as `sim` or `nomad:1.11.3`."""
    # Parametrizing replaces this fixture. It runs only for a test that asks after collection.
    target, *others = _targets(request.config)
    if others:
        pytest.fail(
            "this test asks for its cluster as it runs, too late to be repeated on each "
            "--simoom-target: add `simoom_target` to the test's arguments",
            pytrace=False,
        )
    return target


@pytest.fixture
def cluster(request: pytest.FixtureRequest, simoom_target: str) -> Iterator["Cluster"]:
    """A fresh cluster, whose methods are the steps of a scenario. Its checks end the test."""
    from simoom.pytest_plugin.chaos_test import ChaosTest

    with ChaosTest.for_function(request.node, simoom_target) as test:
        request.node.stash[_RUNNING] = test
        yield test.cluster()
    del request.node.stash[_RUNNING]


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    """A fixture that fails a step or skips the test leaves a run to judge, like the test itself."""
    __tracebackhide__ = True
    try:
        yield
    except _TEST_OUTCOMES as error:
        if _RUNNING not in item.stash or not item.stash[_RUNNING].is_judged_after(error):
            raise
        item.stash[_ENDED_IN_SETUP] = error


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge inside the call, so that a violation is the test's failure and not a teardown error."""
    __tracebackhide__ = True
    if ending := item.stash.get(_ENDED_IN_SETUP, None):
        del item.stash[_ENDED_IN_SETUP]
        item.stash[_RUNNING].judge(ending)
        raise ending  # The test's body must not run without its fixtures.
    error: BaseException | None = None
    try:
        yield
    except _TEST_OUTCOMES as raised:
        if _RUNNING not in item.stash or isinstance(raised, pytest.exit.Exception):
            raise
        error = raised
    if _RUNNING in item.stash:  # Only now, since the body may have asked for the fixture.
        item.stash[_RUNNING].judge(error)
