"""How a link's faults become toxics, and how bytes must then behave.

Adding or removing a toxic interrupts its neighbour, which lets a stalled chunk through, and
removing one can hang the API (https://github.com/Shopify/toxiproxy/issues/558). So the whole chain
is added once, switched off, and from then on its toxics are only updated.
"""

from collections.abc import Mapping
from typing import Any

from simoom.targets.docker.toxiproxy import Toxic, Toxiproxy
from simoom_faults.machine import LinkFaults

STALL_MS = 365 * 24 * 3600 * 1000
PROBE_SECONDS = 0.1
THROTTLED_PROBE_SECONDS = 0.02  # How long the probe's bytes should take under a throttle.
LARGEST_PROBE_BYTES = 16384  # It must fit in a socket's buffer.
TOLERANCE_SECONDS = 0.002  # Toxiproxy counts whole milliseconds.
STREAMS = {"out": "upstream", "in": "downstream"}


def toxics_for(faults: LinkFaults) -> dict[str, Toxic]:
    """The cuts come first in each chain, so that the others are never stuck behind one."""
    delay = {
        "latency": round(faults.delay_seconds * 1000),
        "jitter": round(faults.jitter_seconds * 1000),
    }
    toxics = {}
    for direction, stream in STREAMS.items():
        cut = faults.cut if is_cut(faults, direction) else None
        for name, kind, is_on, attributes in (
            ("stall", "latency", cut == "stall", {"latency": STALL_MS, "jitter": 0}),
            ("drop", "timeout", cut == "drop", {"timeout": 0}),
            ("delay", "latency", any(delay.values()), delay),
            ("rate", "bandwidth", bool(faults.rate_kb_per_s), {"rate": faults.rate_kb_per_s or 0}),
        ):
            toxic = Toxic(f"{name}-{direction}", kind, stream, int(is_on), attributes)
            toxics[toxic.name] = toxic
    return toxics


def ready_chain(server: Toxiproxy, proxy: str) -> None:
    present = server.state_of(proxy).toxics
    for toxic in toxics_for(LinkFaults()).values():
        if toxic.name not in present:
            server.add(proxy, toxic)


def apply(server: Toxiproxy, proxy: str, faults: LinkFaults) -> None:
    """No byte slips through between one kind of cut and another, if the chain is ready.

    A proxy that carries nothing meanwhile can do without the chain.
    """
    standing = server.state_of(proxy)
    present = toxics_for(LinkFaults()) | standing.toxics
    changed = [each for each in toxics_for(faults).values() if each != present[each.name]]
    # A connection that has lost bytes cannot carry on.
    ends_a_drop = any(each.type == "timeout" and not each.toxicity for each in changed)
    enabled = standing.enabled
    if enabled and (ends_a_drop or faults.cut == "refuse"):
        server.set_enabled(proxy, enabled := False)
    # Cuts end last. Once held bytes flow, they may jam the toxics behind, which then take no order.
    changed.reverse()
    for toxic in sorted(changed, key=lambda each: not each.toxicity):
        (server.update if toxic.name in standing.toxics else server.add)(proxy, toxic)
    if not enabled and faults.cut != "refuse":
        server.set_enabled(proxy, True)


def is_applied(server: Toxiproxy, proxy: str, faults: LinkFaults) -> bool:
    standing = server.state_of(proxy)
    return standing.enabled == (faults.cut != "refuse") and (
        _working(standing.toxics) == _working(toxics_for(faults))
    )


def probe_size_bytes(faults: LinkFaults) -> int:
    if faults.rate_kb_per_s is None:
        return 1
    return min(round(faults.rate_kb_per_s * 1000 * THROTTLED_PROBE_SECONDS), LARGEST_PROBE_BYTES)


def behaves_as(faults: LinkFaults, probe: Mapping[str, Any]) -> bool:
    """Judges what `simoom_node.proxy.probe` saw."""
    if probe.get("refused") or faults.cut == "refuse":
        return bool(probe.get("refused")) and faults.cut == "refuse"
    return _fits(faults, "out", probe["outward_seconds"]) and _fits(
        faults, "in", probe["inward_seconds"]
    )


def sends_as(faults: LinkFaults, took_seconds: float | None) -> bool:
    """Judges a probe by datagram. Those go one way only, and any kind of cut loses them."""
    return _fits(faults, "out", took_seconds)


def is_cut(faults: LinkFaults, direction: str) -> bool:
    return faults.cut is not None and faults.direction in (direction, "both")


def _fits(faults: LinkFaults, direction: str, took_seconds: float | None) -> bool:
    if is_cut(faults, direction):
        return took_seconds is None
    rate = faults.rate_kb_per_s
    sending = probe_size_bytes(faults) / (rate * 1000) if rate else 0.0
    if took_seconds is None:
        return faults.delay_seconds + faults.jitter_seconds + sending > PROBE_SECONDS / 2
    least = max(faults.delay_seconds - faults.jitter_seconds, sending)
    return took_seconds >= least - TOLERANCE_SECONDS


def _working(toxics: Mapping[str, Toxic]) -> dict[str, Toxic]:
    return {name: toxic for name, toxic in toxics.items() if toxic.toxicity}
