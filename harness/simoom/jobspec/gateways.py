"""The task that a server adds to a group that holds only a Consul gateway."""

from typing import Any

from simoom.jobspec.defaults import SECOND
from simoom.jobspec.source import ApiJob

_KINDS = ("Ingress", "Terminating", "Mesh")
_RESOURCES = {"CPU": 250, "MemoryMB": 128}


def add_gateway_tasks(job: ApiJob) -> None:
    for group in job.get("TaskGroups", ()):
        if not group.get("Tasks"):
            group["Tasks"] = [
                _envoy(service, kind)
                for service in group.get("Services", ())
                for kind in _KINDS
                if _is_gateway(service, kind)
            ]


def _is_gateway(service: dict[str, Any], kind: str) -> bool:
    gateway = service.get("Connect", {}).get("Gateway")
    return isinstance(gateway, dict) and gateway.get(kind) is not None


def _envoy(service: dict[str, Any], kind: str) -> dict[str, Any]:
    """With the defaults that Nomad's manual gives for `sidecar_task`."""
    own = service["Connect"].get("SidecarTask", {})
    resources = _RESOURCES | _whole_numbers(own.get("Resources", {}), *_RESOURCES)
    return {
        "Name": str(own.get("Name") or f"connect-{kind.lower()}-{service.get('Name', '')}"),
        "Driver": str(own.get("Driver") or "docker"),
        "ShutdownDelay": 5 * SECOND,
        **_whole_numbers(own, "ShutdownDelay", "KillTimeout"),
        "Resources": resources,
    }


def _whole_numbers(block: dict[str, Any], *keys: str) -> dict[str, int]:
    return {key: block[key] for key in keys if isinstance(block.get(key), int)}
