"""Faults as shell commands on plain Linux machines."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from simoom.history.records import StepStarted
from simoom.report.issue.functions import DATA_DIR, HOME

_STOP = "stop_agent {node} TERM"
_COMMANDS = {
    "kill_agent": ["stop_agent {node} KILL"],
    "stop_agent": [_STOP],
    "restart_agent": [_STOP, "start_agent {node}"],
    "pause": ["signal_agent {node} STOP"],
    "resume": ["signal_agent {node} CONT"],
    "power_off": ["power_off {node}"],
    "remove_client": ["power_off {node}"],
    "power_on": ["start_agent {node}"],
    "reboot": ["power_off {node}", "sleep {down_for:g}", "start_agent {node}"],
    "fill_disk": [f"ssh -n {{node}} 'cat /dev/zero >{HOME}/filler'"],
    "free_disk": [f"ssh -n {{node}} rm {HOME}/filler"],
    "reset_connections": ["ssh -n {node} ss -K 'sport = :4647 or dport = :4647'"],
}
# Simoom aims at a record that its seed chooses. These take the first page after the two headers.
_DAMAGE = {
    "truncate": "truncate -s 8192 {file}",
    "zero-page": "dd if=/dev/zero of={file} bs=4096 seek=2 count=1 conv=notrunc",
    "flip-bit": "dd if=/dev/urandom of={file} bs=1 seek=8300 count=1 conv=notrunc",
    "garbage": "shred -n 1 {file}",
    "delete": "rm {file}",
    "rollback": f"cp {HOME}/saved.db {{file}}",
}
_PORTS = {None: "4647,4648", "rpc": "4647", "gossip": "4648"}


@dataclass(frozen=True)
class _Standing:
    ends: frozenset[str]  # Its machine and any peers, by their names in the recorded run.
    undo: str
    is_clock: bool = False


class FaultCommands:
    """Remembers what stands, so that `heal` can undo it. Machines are given as shell words."""

    def __init__(self) -> None:
        self._standing: list[_Standing] = []

    def of(
        self, step: StepStarted, options: Mapping[str, Any], *, is_server: bool
    ) -> list[str] | None:
        """None for a step that is no fault, or one with no plain form."""
        node, keyword = options.get("node", ""), step.keyword
        recorded, peers = step.options.get("node"), step.options.get("from", ())
        ends = frozenset(filter(None, [recorded, *peers]))
        file = f"{DATA_DIR}/{'server/raft/raft.db' if is_server else 'client/state.db'}"
        match keyword:
            case "partition":
                return list(self._partition(options, ends, is_server=is_server))
            case "latency" | "throttle":
                return [self._slow_down(options, ends)]
            case "shift_clock":
                return [self._shift_clock(node, options["by"], ends)]
            case "heal":
                return self._heal(recorded, ends if peers else None)
            case "save_state":
                return [f"ssh -n {node} cp {file} {HOME}/saved.db"]
            case "corrupt_state" if options["how"] in _DAMAGE:
                return [f"ssh -n {node} {_DAMAGE[options['how']].format(file=file)}"]
            case "wipe":
                doomed = f"{DATA_DIR}/alloc/*" if options["what"] == "alloc-dirs" else DATA_DIR
                return [f"ssh -n {node} 'rm -rf {doomed}'"]
            case "kill_task" | "kill_executor":
                return [_kill(options, parents=keyword == "kill_executor")]
        commands = _COMMANDS.get(keyword)
        return commands and [command.format_map(options) for command in commands]

    def _partition(
        self, options: Mapping[str, Any], ends: frozenset[str], *, is_server: bool
    ) -> Iterator[str]:
        node, peers, only = options["node"], tuple(options.get("from", ())), options.get("only")
        refuses, only_dialled = options["mode"] == "refuse", options.get("opened_by") == "peer"
        chains = {"in": ("INPUT", "-s", "--dports"), "out": ("OUTPUT", "-d", "--sports")}
        ways = chains if options["direction"] == "both" or refuses else [options["direction"]]
        for protocol in ("tcp", "udp") if is_server and only != "rpc" else ("tcp",):
            action = "REJECT --reject-with tcp-reset" if refuses and protocol == "tcp" else "DROP"
            for chain, other_end, own_port in map(chains.__getitem__, ways):
                ports = f"{own_port if only_dialled else '--ports'} {_PORTS[only]}"
                others = f" {other_end} {','.join(peers)}" if peers else ""
                rule = f"{chain}{others} -p {protocol} -m multiport {ports} -j {action}"
                self._standing.append(_Standing(ends, f"ssh -n {node} iptables -D {rule}"))
                yield f"ssh -n {node} iptables -I {rule}"

    def _slow_down(self, options: Mapping[str, Any], ends: frozenset[str]) -> str:
        """netem holds up all that the machine sends, so it takes the delay of both ways."""
        node = options["node"]
        if "rate" in options:
            effect = f"rate {options['rate']}kbps"
        else:
            effect = f"delay {2000 * options['delay']:g}ms {2000 * options['jitter']:g}ms"
        standing = _Standing(ends, f"ssh -n {node} tc qdisc del dev eth0 root")
        if standing not in self._standing:
            self._standing.append(standing)
        return f"ssh -n {node} tc qdisc replace dev eth0 root netem {effect}"

    def _shift_clock(self, node: str, seconds: float, ends: frozenset[str]) -> str:
        def shift(by: float) -> str:
            return f"ssh -n {node} \"date -s '{by:+.0f} seconds'\""

        self._standing.append(_Standing(ends, shift(-seconds), is_clock=True))
        return shift(seconds)

    def _heal(self, node: str | None, between: frozenset[str] | None) -> list[str]:
        def is_healed(fault: _Standing) -> bool:
            if node is not None and node not in fault.ends:
                return False
            return between is None or (fault.ends <= between and not fault.is_clock)

        healed = [fault.undo for fault in self._standing if is_healed(fault)]
        self._standing = [fault for fault in self._standing if not is_healed(fault)]
        return healed


def _kill(options: Mapping[str, Any], *, parents: bool) -> str:
    task = shlex.quote(f"task={options['task']} " if "task" in options else "task=")
    column = "ppid" if parents else "pid"
    listing = f"ssh -n $client ps -ww -e -o {column}=,args="
    pids = f"{listing} | grep -F {task} | grep -F alloc={options['alloc']} | awk '{{print $1}}'"
    return f"for client in $CLIENTS; do {pids} | ssh $client xargs -r kill -KILL; done"
