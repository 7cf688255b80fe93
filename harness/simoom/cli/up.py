"""`simoom up`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show, show_json
from simoom.errors import BadInput

if TYPE_CHECKING:
    from simoom.scenario.cluster_reader import ClusterSetup


def up(
    target: Annotated[
        str, typer.Option("--target", metavar="TARGET", help="docker, nomad:VERSION or nomad:PATH.")
    ] = "docker",
    servers: Annotated[
        int | None, typer.Option(metavar="N", help="How many servers: 1 (the default), 3 or 5.")
    ] = None,
    clients: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many clients: 2 by default.")
    ] = None,
    cluster: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A file that describes the cluster.")
    ] = None,
    defects: options.Defects = None,
    as_json: options.Json = False,
) -> int:
    """Start a cluster of containers to use without a scenario."""
    from simoom.engine.support import cluster_needs
    from simoom.targets.names import capabilities_of, check_target, profile_for

    chosen = options.distinct(defects)
    shape, server_config, client_config = _cluster(cluster, servers, clients)
    check_target(target, chosen, shape.clients, shape.servers)
    if not capabilities_of(target).containers:
        raise BadInput("`up` needs containers: give --target docker or --target nomad:VERSION")
    capabilities_of(target).require(cluster_needs(shape, server_config, client_config))

    from simoom.targets.docker import up_and_down

    message = up_and_down.up(profile_for(target), shape, chosen, server_config, client_config)
    if as_json:
        counts = {"servers": shape.servers, "clients": shape.clients}
        show_json({"target": target, **counts, "defects": chosen, "message": message})
    else:
        show(message)
    return OK


def _cluster(file: Path | None, servers: int | None, clients: int | None) -> "ClusterSetup":
    """The cluster file's settings, with `--servers` and `--clients` in place of its own."""
    from msgspec.structs import replace

    from simoom.history.records import ClusterShape
    from simoom.scenario.cluster_reader import ClusterSetup, read_cluster_file
    from simoom.scenario.limits import SERVER_COUNTS

    if servers not in (None, *SERVER_COUNTS):
        raise BadInput(f"--servers must be 1, 3 or 5, not {servers}")
    setup = read_cluster_file(file) if file else ClusterSetup(ClusterShape(), "", "")
    shape = setup.shape
    if clients and shape.described:
        raise BadInput(f"--clients cannot go with {file}, which names its clients")
    shape = replace(shape, servers=servers or shape.servers, clients=clients or shape.clients)
    return setup._replace(shape=shape)
