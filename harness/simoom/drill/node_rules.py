"""A job's rules about nodes, when the drill has none of the user's nodes to go by."""

from typing import Any

from simoom.drill.node_needs import NAMES_ONE_NODE, pins_to_one_node
from simoom.jobspec import ApiJob
from simoom.jobspec.defaults import SYSTEM_TYPES
from simoom.jobspec.levels import levels
from simoom.jobspec.placement import describe_rule

_Block = dict[str, Any]


def drop_node_rules(job: ApiJob) -> list[str]:
    """Removes the constraints and affinities about the user's own nodes, and names them."""
    dropped = []
    for owner, block in levels(job):
        for key, word in (("Constraints", "constraint"), ("Affinities", "affinity")):
            for rule in block.pop(key, ()):
                on_one_node = NAMES_ONE_NODE.fullmatch(rule.get("LTarget", ""))
                if rule["Operand"] in ("=", "distinct_hosts") and not on_one_node:
                    block.setdefault(key, []).append(rule)
                else:
                    dropped.append(f"{owner}: the {word} {describe_rule(rule)}")
    return dropped


def take_pins(job: ApiJob) -> dict[str, _Block]:
    """Removes the rules that name one node, and gives the first that binds each group."""
    if job.get("Type") in SYSTEM_TYPES:
        return {}
    pins: dict[str, _Block] = {}
    for group in job["TaskGroups"]:
        for block in (job, group, *group["Tasks"]):
            for rule in filter(pins_to_one_node, block.get("Constraints", ())):
                pins.setdefault(group["Name"], rule)
    for _, block in levels(job):
        if rules := block.get("Constraints"):
            block["Constraints"] = [rule for rule in rules if not pins_to_one_node(rule)]
    return pins


def pin(job: ApiJob, pins: dict[str, _Block]) -> int:
    """Pins each group to a client that stands for its named node. Returns how many are used."""
    named = list(dict.fromkeys(rule.get("RTarget") for rule in pins.values()))
    for group in job["TaskGroups"]:
        if rule := pins.get(group["Name"]):
            client = f"client-{named.index(rule.get('RTarget')) + 1}"
            rule = {"LTarget": "${node.unique.name}", "RTarget": client, "Operand": "="}
            group.setdefault("Constraints", []).append(rule)
    return len(named)
