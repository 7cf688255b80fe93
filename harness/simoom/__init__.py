"""A chaos test harness for Nomad-style schedulers.

The names here are the public Python API. Every module below this one is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simoom.checks.custom import check
    from simoom.checks.findings import Held, Undecided, Violated
    from simoom.cluster import Cluster
    from simoom.errors import BadInput
    from simoom.history.history import History

__all__ = ["BadInput", "Cluster", "Held", "History", "Undecided", "Violated", "check"]

# Loaded on first use, so that `simoom --help` and a pytest run without scenarios stay quick.
_HOMES = {
    "BadInput": "simoom.errors",
    "Cluster": "simoom.cluster",
    "Held": "simoom.checks.findings",
    "History": "simoom.history.history",
    "Undecided": "simoom.checks.findings",
    "Violated": "simoom.checks.findings",
    "check": "simoom.checks.custom",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'simoom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
