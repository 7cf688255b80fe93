"""The `simoom` command.

Each command is one module with one function. `--help` loads them all, so a command imports what
does its work only when it runs.
"""


def main() -> None:
    from simoom.cli.app import app

    app(prog_name="simoom")
