"""A Dask scheduler and workers, each a process of its own on loopback."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support.command_line import wait_until

# Workers on other machines could not open the caller's files, so these may not either.
_WORKER = """
import os, sys
from distributed.cli.dask_worker import main

def refuse(event, arguments):
    if event in ("open", "os.mkdir") and "/caller/" in str(arguments[0]):
        raise FileNotFoundError(2, "No such file or directory", arguments[0])

sys.addaudithook(refuse)
main()
"""
_LOOPBACK_ONLY = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class DaskCluster:
    """Its workers see nothing under a folder called `caller`."""

    def __init__(self, folder, client):
        self.client = client
        self.address = client.scheduler.address
        self._folder = folder

    @contextmanager
    def worker(self, **environment):
        before = set(self.client.nthreads())
        options = ("--no-nanny", "--nthreads", "1", *_LOOPBACK_ONLY)
        with _python(self._folder, "-c", _WORKER, self.address, *options, **environment) as process:
            wait_until(lambda: set(self.client.nthreads()) - before)
            yield process
        wait_until(lambda: set(self.client.nthreads()) <= before)


@contextmanager
def dask_cluster(folder):
    """It starts with no workers."""
    distributed = pytest.importorskip("distributed")
    file = folder / "scheduler.json"
    options = ("--port", "0", "--scheduler-file", file, *_LOOPBACK_ONLY)
    with _python(folder, "-m", "distributed.cli.dask_scheduler", *options):
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            yield DaskCluster(folder, client)


@contextmanager
def _python(folder, *arguments, **environment):
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)} | environment
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()
