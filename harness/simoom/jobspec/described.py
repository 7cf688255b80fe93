"""The placement settings that reach a cluster whose clients are described.

They are copied key by key, like all else that is sent. What they hold beyond placement, such as a
network's mode or a mount, would need a driver or a privilege that the stand-in lacks.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from simoom.errors import BadInput
from simoom.history.records import ClientShape
from simoom.jobspec.hcl.budget import Runaway
from simoom.jobspec.hcl.values import Unfit
from simoom.jobspec.patterns import Patterns
from simoom.jobspec.placement import describe_rule, only, portable_rule
from simoom.suggestions import did_you_mean

_Block = dict[str, Any]

_BUILT_IN_POOLS = ("default", "all")
_HIGHEST_PORT = 65535
# What an agent finds of the drivers and services that no stand-in uses.
_OF_WHAT_IS_SET_ASIDE = re.compile(
    r"\$\{attr\.((?:driver|consul|unique\.consul|vault|plugins)\..*)\}"
)
_DRIVER_NAME = re.compile(r"[\w-]+", re.ASCII)


class Described:
    def __init__(self, clients: Collection[ClientShape]) -> None:
        self._clients = clients
        self._lists_drivers = any(client.drivers for client in clients)

    def datacenters_and_pool(self, job: _Block) -> _Block:
        pool = job.get("NodePool") or "default"
        pools = {*_BUILT_IN_POOLS, *(client.pool for client in self._clients)}
        if not isinstance(pool, str) or pool not in pools:  # Nomad refuses it too.
            hint = did_you_mean(str(pool), sorted(pools))
            raise BadInput(f"job {job['ID']!r}: no client is in the node pool {pool!r}{hint}")
        datacenters = job.get("Datacenters") or ["*"]
        if not isinstance(datacenters, list) or not all(datacenters):
            raise BadInput(f"job {job['ID']!r}: datacenters must be a list of names")
        return {"Datacenters": datacenters} | ({} if pool == "default" else {"NodePool": pool})

    def rule(self, rule: _Block, owner: str) -> _Block | None:
        """Returns the constraint or affinity, unless no client has been given its attribute."""
        if rule["Operand"] == "distinct_hosts":
            return portable_rule(rule, ())
        if not self._is_answered(rule.get("LTarget", "")):
            return None
        if rule["Operand"] == "regexp":
            self._try_pattern(rule, owner)
        return only(rule, "LTarget", "RTarget", "Operand", "Weight")

    def driver_rule(self, task: _Block) -> _Block | None:
        """Returns a constraint for the task's real driver, if the clients list their drivers."""
        driver = str(task.get("Driver", "raw_exec"))
        if not self._lists_drivers or driver == "raw_exec" or not _DRIVER_NAME.fullmatch(driver):
            return None
        return {"LTarget": f"${{attr.driver.{driver}}}", "Operand": "is_set"}

    def _is_answered(self, attribute: str) -> bool:
        found = _OF_WHAT_IS_SET_ASIDE.fullmatch(attribute)
        if not found or found[1] == "driver.raw_exec":
            return True
        names_a_driver = found[1].startswith("driver.") and found[1].count(".") == 1
        given = any(found[1] in client.attributes for client in self._clients)
        return given or (names_a_driver and self._lists_drivers)

    def _try_pattern(self, rule: _Block, owner: str) -> None:
        """Refuses a pattern that is too slow for the reference, though Nomad's would be linear."""
        patterns = Patterns()
        try:
            for value in {value for client in self._clients for value in _values(client)}:
                next(patterns.matches(rule["RTarget"], value), None)
        except (Unfit, Runaway) as error:
            raise BadInput(f"{owner}: the rule {describe_rule(rule)}: {error}") from None


def _values(client: ClientShape) -> Iterator[str]:
    yield from (client.name, client.datacenter, client.pool, client.node_class)
    yield from (*client.meta.values(), *client.attributes.values())


def spread(block: _Block) -> _Block:
    targets = [only(target, "Value", "Percent") for target in block.get("SpreadTarget", ())]
    return only(block | {"SpreadTarget": targets}, "Attribute", "Weight", "SpreadTarget")


def host_volumes(group: _Block) -> dict[str, _Block]:
    """Returns the host volumes by name, without `per_alloc` ones, whose sources vary."""
    volumes, kept = group.get("Volumes"), {}
    for name, written in volumes.items() if isinstance(volumes, Mapping) else ():
        given = written if isinstance(written, Mapping) else {}
        volume = {key.lower(): value for key, value in given.items()}
        if volume.get("type") != "host" or volume.get("peralloc"):
            continue
        if not (source := volume.get("source")) or not isinstance(source, str):
            raise BadInput(f"group {group['Name']!r}: the volume {name!r} needs a source")
        kept[name] = {"Name": name, "Type": "host", "Source": source}
        if volume.get("readonly") is True:
            kept[name]["ReadOnly"] = True
    return kept


def static_ports(group: _Block) -> list[_Block]:
    """Returns a network of the static ports alone. Each counts once: clients have one address."""
    ports: dict[int, _Block] = {}
    for network in group.get("Networks", ()):
        for port in network.get("ReservedPorts", ()):
            number, label = port.get("Value"), port.get("Label")
            if not isinstance(number, int) or not 0 < number <= _HIGHEST_PORT or not label:
                raise BadInput(
                    f"group {group['Name']!r}: a static port needs a name, "
                    f"and a number from 1 to {_HIGHEST_PORT}"
                )
            if port.get("IgnoreCollision") is not True:
                ports.setdefault(number, {"Label": label, "Value": number})
    return [{"ReservedPorts": list(ports.values())}] if ports else []
