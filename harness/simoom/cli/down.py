"""`simoom down`."""

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show_removed


def down(as_json: options.Json = False) -> int:
    """Remove the clusters left by `up` and `run --keep`."""
    from simoom.targets.docker import up_and_down

    show_removed(up_and_down.down(), as_json=as_json)
    return OK
