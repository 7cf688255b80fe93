"""The `simoom` command.

Each command is one module with one function. `--help` loads them all, so each keeps its
slow imports inside that function.
"""

from simoom.garbage import collect_rarely, never_collect_what_exists


def main() -> None:
    collect_rarely()
    from simoom.cli.app import app

    try:
        app(prog_name="simoom")
    finally:
        never_collect_what_exists()
