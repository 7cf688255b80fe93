"""Tests that need containers skip where there are none, except in CI, where they fail."""

import functools
import gc
import os
import signal
import warnings

import pytest

# A shell starts a background job with Ctrl-C ignored, and tests of interrupts need it heard.
signal.signal(signal.SIGINT, signal.default_int_handler)


@functools.cache
def _engine_problem():
    from simoom.targets.docker.doctor import engine_problem

    return engine_problem()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    needs_engine = item.get_closest_marker("docker") or item.get_closest_marker("nomad")
    if needs_engine and (problem := _engine_problem()):
        pytest.skip(problem)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    needs_tools = any(item.get_closest_marker(name) for name in ("docker", "nomad", "browser"))
    skipped = report.skipped and not hasattr(report, "wasxfail")
    if skipped and needs_tools and os.environ.get("SIMOOM_REQUIRE_TOOLS"):
        report.outcome = "failed"
        report.longrepr = f"A missing tool may not skip a test here. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _no_garbage_of_earlier_tests(request):
    """A test that makes warnings errors would be blamed for a socket that another left open."""
    if request.node.get_closest_marker("filterwarnings"):
        with warnings.catch_warnings(action="ignore"):
            gc.unfreeze()
            gc.collect()
