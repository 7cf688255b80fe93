"""The shell functions that a report's steps call. A report defines only those that it uses."""

import re
from importlib.resources import files

# Where each machine keeps its agent's files. The script calls it `$REPRO`.
HOME = "/var/lib/repro"
DATA_DIR = f"{HOME}/data"


def definitions_for(script: str) -> list[str]:
    """Those that the script calls, and those that they call."""
    functions = (files(__package__) / "functions.sh").read_text(encoding="utf-8").split("\n\n")
    needed: list[str] = []
    for function in reversed(functions):  # Each calls only earlier ones.
        name = function.partition("(")[0]
        if re.search(rf"\b{name}\b", "\n".join([script, *needed])):
            needed.insert(0, function.rstrip())
    return needed
