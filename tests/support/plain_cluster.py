"""Following a bug report as its reader would: on bare machines, with nothing of Simoom running."""

import os
import re
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest
from docker.types import Mount

from simoom.targets.docker import labels
from simoom.targets.docker.engine import connect
from simoom.targets.docker.image import node_image
from simoom.targets.tools.nomad import nomad_binary

# The reader's own machine is one more container, since no route leads into the network.
COMMANDS = {
    "ssh": '[ "$1" = -n ] && { shift; exec </dev/null; }\n'
    'machine=$1; shift; exec docker exec -i "$PREFIX$machine" sh -c "$*"',
    "nomad": "exec docker exec -i -w /var/lib/repro -e NOMAD_ADDR -e CHECKPOINT_DISABLE=1 "
    '"${PREFIX}laptop" nomad "$@"',
}


def files_in(report):
    return {
        name: text for name, _, text in re.findall(r"`(\S+)`:\n(`+)hcl\n(.*?\n)\2\n", report, re.S)
    }


def script_in(report):
    return "\n".join(text for _, text in re.findall(r"^(`+)sh\n(.*?\n)\1\n", report, re.S | re.M))


def follow(report, folder, within_seconds=200):
    """What the report's commands print."""
    release = re.search(r"^Nomad v(\S+)", report, re.M)[1]
    machines = re.findall(r"`(.*?)`", re.search(r"on these machines: (.*?`)\.", report)[1])
    files = files_in(report) | {
        f"bin/{name}": f"#!/bin/sh\n{text}\n" for name, text in COMMANDS.items()
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    with bare_machines([*machines, "laptop"], release) as prefix:
        if subprocess.run(
            ["docker", "exec", f"{prefix}laptop", "ps"], capture_output=True
        ).returncode:
            pytest.skip("the base image has no `ps`")
        return subprocess.run(
            [
                "sh",
                "-c",
                f"tar -c *.hcl | ssh laptop tar -C /var/lib/repro -x\n{script_in(report)}",
            ],
            cwd=folder,
            env=os.environ | {"PATH": f"{folder / 'bin'}:{os.environ['PATH']}", "PREFIX": prefix},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=within_seconds,
        ).stdout


@contextmanager
def bare_machines(names, release):
    own = labels.of_new_cluster()
    prefix = labels.name_of(own[labels.CLUSTER], "")
    with closing(connect()) as api, ExitStack() as removals:
        image = node_image(api)
        program = nomad_binary(release, image.architecture)
        network = api.create_network(f"{prefix}inside", internal=True, labels=own)["Id"]
        removals.callback(api.remove_network, network)
        for name in names:
            container = api.create_container(
                image.name,
                name=prefix + name,
                hostname=name,
                entrypoint=["sleep", "600"],
                labels=own,
                host_config=api.create_host_config(
                    network_mode=network,
                    cap_drop=["ALL"],
                    security_opt=["no-new-privileges"],
                    dns=["127.0.0.1"],
                    tmpfs={"/var/lib/repro": "mode=1777"},
                    mounts=[Mount("/usr/local/bin/nomad", str(program), "bind", read_only=True)],
                ),
                networking_config={"EndpointsConfig": {network: {"Aliases": [name]}}},
                use_config_proxy=False,
            )["Id"]
            removals.callback(api.remove_container, container, force=True)
            api.start(container)
        yield prefix
