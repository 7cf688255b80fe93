"""The operator's steps as `nomad` commands."""

import shlex
from collections.abc import Mapping
from typing import Any

from simoom.durations import format_duration

# `{job}`, `{alloc}` and `{node}` are shell words already.
_COMMANDS = {
    "promote": "nomad job promote -detach {job}",
    "evaluate": "nomad job eval -detach {job}",
    "launch": "nomad job periodic force -detach {job}",
    "revert": "nomad job revert -detach {job} {version}",
    "pause_deployment": "nomad deployment pause $(deployment_id {job})",
    "resume_deployment": "nomad deployment resume -detach $(deployment_id {job})",
    "fail_deployment": "nomad deployment fail -detach $(deployment_id {job})",
    "stop_alloc": "nomad alloc stop -detach {alloc}",
    "cordon": "nomad node eligibility -disable $(node_id {node})",
    "uncordon": "nomad node drain -disable -yes $(node_id {node})",
    "save_snapshot": "nomad operator snapshot save {name}",
    "restore_snapshot": "nomad operator snapshot restore {name}",
}


def operator_command(keyword: str, options: Mapping[str, Any]) -> str | None:
    """None for a step that is not the operator's."""
    match keyword:
        case "stop_job":
            words = ["nomad job stop -detach -yes", _flag("-purge", options), options["job"]]
        case "scale":
            group, count = _optional(options.get("group")), str(options["count"])
            words = ["nomad job scale -detach", options["job"], group, count]
        case "restart_alloc":
            words = ["nomad alloc restart", options["alloc"], _optional(options.get("task"))]
        case "drain":
            words = _drain(options)
        case "dispatch":
            return _dispatch(options)
        case _ if keyword in _COMMANDS:
            snapshot = shlex.quote(f"./{options.get('name')}.snap")
            return _COMMANDS[keyword].format_map({**options, "name": snapshot})
        case _:
            return None
    return " ".join(filter(None, words))


def _drain(options: Mapping[str, Any]) -> list[str]:
    seconds = options["deadline"]
    deadline = f"-deadline {format_duration(seconds)}" if seconds else "-no-deadline"
    return [
        "nomad node drain -enable -yes -detach",
        _flag("-force", options) or deadline,
        _flag("-ignore-system", options),
        f"$(node_id {options['node']})",
    ]


def _dispatch(options: Mapping[str, Any]) -> str:
    words = ["nomad", "job", "dispatch", "-detach"]
    if "token" in options:
        words += ["-idempotency-token", options["token"]]
    for key, value in options.get("meta", {}).items():
        words += ["-meta", f"{key}={value}"]
    command = f"{shlex.join(words)} {options['job']}"
    times = options.get("at_once", 1)
    return command if times == 1 else f"for _ in $(seq {times}); do {command} & done; wait"


def _flag(flag: str, options: Mapping[str, Any]) -> str:
    return flag if options.get(flag[1:].replace("-", "_")) else ""


def _optional(text: str | None) -> str:
    return shlex.quote(text) if text else ""
