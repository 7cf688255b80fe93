"""A node: one agent's identity, as the server knows it."""

from datetime import datetime
from typing import Literal

from msgspec import field

from simoom_system.model.base import ApiObject
from simoom_system.model.job import Resources

NodeStatus = Literal["initializing", "ready", "disconnected", "down"]
Eligibility = Literal["eligible", "ineligible"]


class DrainStrategy(ApiObject, frozen=True, kw_only=True):
    deadline: int = 0  # Negative forces the drain, and 0 is no deadline.
    ignore_system_jobs: bool = False
    force_deadline: datetime | None = None
    started_at: datetime | None = None


class CpuShares(ApiObject, frozen=True, kw_only=True):
    cpu_shares: int = field(default=0, name="CpuShares")


class Memory(ApiObject, frozen=True, kw_only=True):
    memory_mb: int = 0


class ReservedResources(ApiObject, frozen=True, kw_only=True):
    """The part of a node's resources that no alloc gets."""

    cpu: CpuShares = field(default=CpuShares(), name="Cpu")
    memory: Memory = Memory()

    @classmethod
    def of(cls, cpu_mhz: int, memory_mb: int) -> "ReservedResources":
        return cls(cpu=CpuShares(cpu_shares=cpu_mhz), memory=Memory(memory_mb=memory_mb))


class HostVolume(ApiObject, frozen=True, kw_only=True):
    name: str
    read_only: bool = False


class DriverInfo(ApiObject, frozen=True, kw_only=True):
    detected: bool = True
    healthy: bool = True


class Node(ApiObject, frozen=True, kw_only=True):
    id: str
    name: str
    datacenter: str = "dc1"
    attributes: dict[str, str] = field(default_factory=dict)
    node_pool: str = "default"
    node_class: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    host_volumes: dict[str, HostVolume] = field(default_factory=dict)
    drivers: dict[str, DriverInfo] = field(default_factory=lambda: {"raw_exec": DriverInfo()})
    resources: Resources
    reserved_resources: ReservedResources = ReservedResources()
    status: NodeStatus = "initializing"
    status_updated_at: int = 0  # In seconds, as in Nomad.
    scheduling_eligibility: Eligibility = "eligible"
    drain_strategy: DrainStrategy | None = None
    sync_index: int = 0  # Of the write that last made it `initializing`.
    create_index: int = 0
    modify_index: int = 0

    @property
    def takes_allocs(self) -> bool:
        return self.status == "ready" and self.scheduling_eligibility == "eligible"

    @property
    def away(self) -> bool:
        return self.status in ("disconnected", "down")
