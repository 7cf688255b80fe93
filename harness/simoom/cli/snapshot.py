"""`simoom snapshot`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import complain, show, show_json


def snapshot(
    address: Annotated[
        str | None, typer.Option(metavar="URL", help="Of any Nomad agent. NOMAD_ADDR by default.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="A new or empty folder to write to.")
    ] = Path("simoom-snapshot"),
    as_json: options.Json = False,
) -> int:
    """Read a live Nomad cluster into files that `simoom drill` takes. It changes nothing there."""
    import asyncio

    from simoom.snapshot.connection import connection_from
    from simoom.snapshot.contents import contents_of
    from simoom.snapshot.folder import CLUSTER_FILE, JOBS_FOLDER, require_unused, write_snapshot
    from simoom.snapshot.live import read_live_cluster

    connection = connection_from(address, os.environ)
    require_unused(out)
    written = write_snapshot(contents_of(asyncio.run(read_live_cluster(connection))), out)
    counts = {
        "clients": len(written.cluster["clients"]),
        "jobs": len(written.jobs),
        "allocs": written.allocs,
    }
    if as_json:
        show_json({"folder": str(out), **counts, "remarks": written.remarks})
        return OK
    for remark in written.remarks:
        complain(remark)
    show(
        f"Wrote {out} ({', '.join(f'{what}: {number}' for what, number in counts.items())}). Next:"
    )
    paths = [str(out / JOBS_FOLDER), "--cluster", str(out / CLUSTER_FILE)]
    show(f"  simoom drill {shlex.join(paths)} --lose node")
    return OK
