"""The functions that a job file can call."""

from pathlib import Path
from typing import Any

from simoom.jobspec.hcl.budget import Budget
from simoom.jobspec.hcl.values import Lacking


def call_function(name: str, arguments: list[Any], budget: Budget, folder: Path) -> Any:
    raise Lacking(f"Simoom knows no function called {name!r}")
