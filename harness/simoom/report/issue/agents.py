"""The commands that configure and start agents, and the files and programs that they need."""

import shlex
from collections.abc import Mapping
from typing import Any

from simoom.engine.folder import file_name
from simoom.history.records import ClientShape, ClusterShape, StepStarted
from simoom.report.issue.functions import DATA_DIR, HOME
from simoom.report.issue.names import name_to_keep
from simoom.targets.nomad.agent_config import plain_agent_files


class Agents:
    def __init__(self, shape: ClusterShape, server_config: str, client_config: str) -> None:
        self.programs = {"nomad"}
        self._shape = shape
        self._extra = {"server": server_config, "client": client_config}
        self._clients = {client.name: client for client in shape.client_shapes}
        self._folders: dict[str, dict[str, str]] = {}

    @property
    def files(self) -> dict[str, str]:
        """By `FOLDER/NAME`."""
        return {
            f"{folder}/{name}": text
            for folder, files in self._folders.items()
            for name, text in files.items()
        }

    def start_cluster(self) -> list[str]:
        folder = self._folder(None)
        return [
            f"REPRO={HOME}",
            f"SERVERS={shlex.quote(' '.join(self._shape.server_names))}",
            f"CLIENTS={shlex.quote(' '.join(self._clients))}",
            f"for each in $SERVERS; do configure $each {folder}; start_agent $each; done",
            "reach_leader; sleep 2",
            *map(self._join, self._clients.values()),
            f"await -ge {len(self._clients)} list_nodes status=ready",
        ]

    def commands(self, step: StepStarted, options: Mapping[str, Any]) -> list[str] | None:
        """None if the step is not about an agent."""
        node = options.get("node")
        match step.keyword:
            case "add_client":
                client = ClientShape(name=options["name"]).changed(options.get("keys", {}))
                self._clients[client.name] = client
                name = shlex.quote(client.name)
                await_it = f"await -ge 1 list_nodes node={name} status=ready"
                return [f'CLIENTS="$CLIENTS "{name}', self._join(client), await_it]
            case "start_agent":
                commands, keys = [], options.get("set", {})
                if keys:
                    client = self._clients[step.options["node"]].changed(keys)
                    self._clients[client.name] = client
                    commands.append(f"configure {node} {self._folder(client)}")
                program = self._program(keys.get("release", options.get("release")))
                return [*commands, f"start_agent {node}{program}"]
            case "gc" if step.options["node"] in self._shape.server_names:
                return ["nomad system gc"]
            case "gc":
                return [f"nomad operator api -address=http://{node}:4646 /v1/client/gc </dev/null"]
        return None

    def _join(self, client: ClientShape) -> str:
        name, program = shlex.quote(client.name), self._program(client.release)
        return f"configure {name} {self._folder(client)}; start_agent {name}{program}"

    def _program(self, release: str | None) -> str:
        """The last argument of `start_agent`, if it needs one."""
        if not release:
            return ""
        name = f"nomad-{file_name(release)}"
        self.programs.add(name)
        return f" {shlex.quote(name)}"

    def _folder(self, client: ClientShape | None) -> str:
        role = "client" if client else "server"
        files = plain_agent_files(client, self._shape, self._extra[role], DATA_DIR)
        return name_to_keep(self._folders, files, f"{role}-config")
