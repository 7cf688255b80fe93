"""The functions that a job file can call."""

from simoom.jobspec.hcl.functions import (
    collections,
    encoding,
    formats,
    numbers,
    system,
    terraform,
    text,
    times,
    yaml_text,
)
from simoom.jobspec.hcl.functions.registry import Context, call_function

# Importing a module registers its functions.
__all__ = [
    "Context",
    "call_function",
    "collections",
    "encoding",
    "formats",
    "numbers",
    "system",
    "terraform",
    "text",
    "times",
    "yaml_text",
]
