"""What `simoom up` refuses before it looks for an engine."""

from pathlib import Path

import pytest

from support.command_line import simoom

NOMAD = ("--target", "nomad:1.11.3")


@pytest.mark.parametrize(
    ("described", "arguments", "exit_code", "cause"),
    [
        ("servers: 3", (), 125, "docker lacks several servers (servers: 3)"),
        ("servers: 1", ("--servers", 5), 125, "several servers (servers: 5)"),
        ("clients: {db: {release: 1.9.7}}", (), 125, "releases (the release of db)"),
        ("client_config: client { gc_max_allocs = 5 }", (), 125, "client.gc_max_allocs"),
        ("clients: {win: {drivers: [docker]}}", NOMAD, 125, "the drivers of win"),
        ("servers: 2", NOMAD, 2, "cluster.yaml:1: `servers` must be 1, 3 or 5"),
        ("clients: 19", (*NOMAD, "--servers", 5), 2, "at most 16 clients beside 5 servers"),
        ("clients: {db: {}}", ("--clients", 2), 2, "which names its clients"),
    ],
)
def test_what_the_target_cannot_start_is_refused_by_name(described, arguments, exit_code, cause):
    Path("cluster.yaml").write_text(described)

    result = simoom("up", "--cluster", "cluster.yaml", *arguments)

    assert result.exit_code == exit_code
    assert cause in result.stderr
