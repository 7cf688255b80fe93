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
        "--simoom-checks", type=Path, metavar="FILE.py", help="a file of your own checks"
    )


def pytest_configure(config: pytest.Config) -> None:
    from simoom.pytest_plugin.summary import VerdictSummary

    config.addinivalue_line(
        "markers",
        "simoom(clients=2, ...): the `cluster` settings of a scenario, and its title, source, "
        "known and skip_checks",
    )
    config.pluginmanager.register(VerdictSummary(), "simoom-summary")
    if any(config.getoption(f"simoom_{name}") for name in ("target", "defect", "seed", "checks")):
        from simoom.pytest_plugin.settings import settings_of

        try:
            settings_of(config)
        except BadInput as error:
            pytest.exit(str(error), returncode=2)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith(_SCENARIO_ENDINGS):
        return None
    # Results hold a copy of each scenario that ran, which is not one more test.
    if (file_path.parent / "history.jsonl").exists() and not parent.session.isinitpath(file_path):
        return None
    from simoom.pytest_plugin.scenario_file import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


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
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Judge inside the call, so that a violation is the test's failure and not a teardown error."""
    __tracebackhide__ = True
    test = item.stash.get(_RUNNING, None)
    if test is None:
        return (yield)
    del item.stash[_RUNNING]
    error = None
    try:
        yield
    except Exception as raised:
        error = raised
    return test.judge(error)
