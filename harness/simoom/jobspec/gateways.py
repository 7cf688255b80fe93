"""The Envoy tasks that a server adds to a group, for Consul's gateways and sidecar proxies."""

from typing import Any

from simoom.jobspec.defaults import CPU_MHZ, MEMORY_MB, SECOND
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


def make_room_for_proxies(group: dict[str, Any]) -> None:
    """Adds the resources of the sidecar proxies that Nomad would inject to the first main task."""
    tasks = group["Tasks"]
    if any(str(task.get("Kind")).startswith("connect-proxy:") for task in tasks):
        return
    main = next((task for task in tasks if "Lifecycle" not in task), tasks[0])
    for service in group.get("Services", ()):
        if service.get("Connect", {}).get("SidecarService") is not None:
            own, proxy = main.setdefault("Resources", {}), _resources(service)
            own["MemoryMB"] = (own.get("MemoryMB") or MEMORY_MB) + proxy["MemoryMB"]
            if not own.get("Cores"):
                own["CPU"] = (own.get("CPU") or CPU_MHZ) + proxy["CPU"]


def _is_gateway(service: dict[str, Any], kind: str) -> bool:
    gateway = service.get("Connect", {}).get("Gateway")
    return isinstance(gateway, dict) and gateway.get(kind) is not None


def _envoy(service: dict[str, Any], kind: str) -> dict[str, Any]:
    """Returns an Envoy task, with the defaults that Nomad's manual gives for `sidecar_task`."""
    own = service["Connect"].get("SidecarTask", {})
    return {
        "Name": str(own.get("Name") or f"connect-{kind.lower()}-{service.get('Name', '')}"),
        "Driver": str(own.get("Driver") or "docker"),
        "ShutdownDelay": 5 * SECOND,
        **_whole_numbers(own, "ShutdownDelay", "KillTimeout"),
        "Resources": _resources(service),
    }


def _resources(service: dict[str, Any]) -> dict[str, int]:
    own = service["Connect"].get("SidecarTask", {}).get("Resources", {})
    return _RESOURCES | _whole_numbers(own, *_RESOURCES)


def _whole_numbers(block: dict[str, Any], *keys: str) -> dict[str, int]:
    return {key: block[key] for key in keys if isinstance(block.get(key), int)}
