"""Running `simoom` and reading what a user would."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from typer.testing import CliRunner

from simoom.cli.app import app


def simoom(*arguments):
    """In this process. The result has `exit_code`, `stdout` and `stderr`."""
    return CliRunner().invoke(app, [str(argument) for argument in arguments], prog_name="simoom")


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def simoom_process(*arguments, env=None, module="simoom"):
    """In a process group of its own, as a shell would start it."""
    with subprocess.Popen(
        [sys.executable, "-m", module, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (env or {}),
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def without_an_engine(*arguments):
    """The exit code, stdout and stderr on a machine with no Docker, cache or network."""
    here = Path.cwd()
    env = {"DOCKER_HOST": f"unix://{here}/none", "SIMOOM_CACHE": str(here), "SIMOOM_OFFLINE": "1"}
    with simoom_process(*arguments, env=env) as process:
        stdout, stderr = process.communicate(timeout=120)
    return process.returncode, stdout, stderr


def wait_until(happened, within_seconds=60):
    deadline = time.monotonic() + within_seconds
    while not happened():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
