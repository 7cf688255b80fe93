"""What a node registered: its room, and what constraints can ask about it."""

from simoom.history.records import NodeOffer
from simoom.recorder import payloads

# Measured again and again, so that each new value would be a record.
_ALWAYS_CHANGING = ("unique.storage.", "cpu.frequency")


def offer_of(node: payloads.Node) -> NodeOffer:
    size = node.Resources or payloads.NodeSize()
    cpu, memory = _shares(node.NodeResources) if node.NodeResources else (size.CPU, size.MemoryMB)
    reserved_cpu, reserved_memory = _shares(node.ReservedResources or payloads.NodeShares())
    processor = (node.NodeResources and node.NodeResources.Cpu) or payloads.CpuShare()
    own = {
        "node.unique.id": node.ID,
        "node.unique.name": node.Name,
        "node.datacenter": node.Datacenter,
        "node.pool": node.NodePool,
        "node.class": node.NodeClass,
    }
    return NodeOffer(
        cpu=cpu - reserved_cpu,
        memory=memory - reserved_memory,
        cores=len(processor.ReservableCpuCores or ()),
        core_mhz=cpu // processor.TotalCpuCores if processor.TotalCpuCores else 0,
        attributes={
            **{name: value for name, value in own.items() if value},
            **{
                f"attr.{name}": value
                for name, value in (node.Attributes or {}).items()
                if not name.startswith(_ALWAYS_CHANGING)
            },
            **{f"meta.{name}": value for name, value in (node.Meta or {}).items()},
        },
        host_volumes=tuple(sorted(node.HostVolumes or ())),
    )


def _shares(shares: payloads.NodeShares) -> tuple[int, int]:
    return shares.Cpu.CpuShares if shares.Cpu else 0, shares.Memory.MemoryMB if shares.Memory else 0
