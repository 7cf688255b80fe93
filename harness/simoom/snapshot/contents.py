"""What a snapshot's files hold."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from simoom.errors import BadInput, HarnessError
from simoom.jobspec import ApiJob, JobSource, Masks, read_job
from simoom.losses import needs, sizes
from simoom.losses.wording import job_label
from simoom.scenario.limits import MAX_CLIENTS, SERVER_COUNTS
from simoom.snapshot.clients import client_keys, client_names, unfit_volumes
from simoom.snapshot.jobs import changed_by_masking, masked_job
from simoom.snapshot.live import LiveCluster
from simoom.snapshot.payloads import Preemption
from simoom.targets.nomad import hcl

# Nomad's defaults. The API tells the real ones only to those who may read an agent's settings.
_HEARTBEATS = {"heartbeat": "10s", "heartbeat_grace": "10s"}
_ALWAYS_KEPT = (
    needs.NODE_ID,
    needs.NODE_NAME,
    needs.RAW_EXEC,
    needs.RESERVED_PORTS,
    sizes.CORES,
    sizes.DISK_MB,
    sizes.MAX_ALLOCS,
)


@dataclass(frozen=True)
class Contents:
    cluster: dict[str, Any]
    jobs: list[ApiJob]
    allocs: int
    remarks: list[str]


def contents_of(live: LiveCluster) -> Contents:
    ready = {node.id: node for node in live.nodes if node.status == "ready"}
    if not ready:
        raise HarnessError("the cluster has no client that is ready, so there is nothing to drill")
    if len(ready) > MAX_CLIENTS:
        raise BadInput(f"the cluster has {len(ready):,} clients, and the limit is {MAX_CLIENTS:,}")
    masks = Masks()
    names = client_names(list(ready.values()))
    jobs = [masked_job(job, live.version, masks) for job in live.jobs]
    allocs = _allocs(live, names)
    closed = [names[each] for each in names if ready[each].scheduling_eligibility != "eligible"]
    cluster = {
        "servers": max(count for count in SERVER_COUNTS if count <= max(live.servers, 1)),
        **_HEARTBEATS,
        **_server_config(live.scheduler.preemption_config),
        "clients": {name: client_keys(ready[node_id], masks) for node_id, name in names.items()},
        "now": {
            "algorithm": live.scheduler.scheduler_algorithm or "binpack",
            "ineligible": closed,
            "allocs": allocs,
        },
    }
    total = sum(len(each) for by_client in allocs.values() for each in by_client.values())
    remarks = [*live.remarks, *_about_the_cluster(live), *_about_jobs(jobs)]
    return Contents(cluster, jobs, total, remarks)


def with_fewer_attributes(contents: Contents) -> Contents:
    """Keeps only the attributes that jobs name, for a cluster whose file would be too large."""
    asked = {*_ALWAYS_KEPT, *re.findall(r"\$\{attr\.([^}]+)\}", json.dumps(contents.jobs))}
    clients = {}
    for name, keys in contents.cluster["clients"].items():
        kept = asked | set(map(needs.read_only, keys.get("host_volumes", ())))
        attributes = {key: value for key, value in keys["attributes"].items() if key in kept}
        clients[name] = keys | {"attributes": attributes}
    remarks = [
        *contents.remarks,
        "To fit in one file, clients have only the attributes that jobs name",
    ]
    return Contents(
        contents.cluster | {"clients": clients}, contents.jobs, contents.allocs, remarks
    )


def _allocs(live: LiveCluster, names: dict[str, str]) -> dict[str, dict[str, list[str]]]:
    """Returns alloc names by namespace and client, without those whose job or group is gone."""
    groups = {(j["Namespace"], j["ID"], g["Name"]) for j in live.jobs for g in j["TaskGroups"]}
    allocs: dict[str, dict[str, list[str]]] = {}
    for alloc in sorted(live.allocs, key=lambda a: (a.namespace, names.get(a.node_id, ""), a.name)):
        if alloc.node_id in names and (alloc.namespace, alloc.job_id, alloc.task_group) in groups:
            name = f"{alloc.job_id}.{alloc.task_group}[{alloc.name.rpartition('[')[2]}"
            allocs.setdefault(alloc.namespace, {}).setdefault(names[alloc.node_id], []).append(name)
    return allocs


def _server_config(preemption: Preemption) -> dict[str, str]:
    if preemption == Preemption():
        return {}
    kinds = msgspec.structs.asdict(preemption)
    flags: hcl.Settings = {f"{kind}_scheduler_enabled": is_on for kind, is_on in kinds.items()}
    settings: hcl.Settings = {"server": {"default_scheduler_config": {"preemption_config": flags}}}
    return {"server_config": hcl.write(hcl.block_of(settings))}


def _about_the_cluster(live: LiveCluster) -> Iterator[str]:
    if live.servers not in SERVER_COUNTS:
        yield f"The cluster has {live.servers} servers, and a drill has 1, 3 or 5"
    if live.scheduler.pause_eval_broker:
        yield "The eval broker is paused, so this cluster replaces nothing. A drill's is not"
    for node in live.nodes:
        if node.status != "ready":
            yield f"The node {node.name} is {node.status}, and is left out with its allocs"
            continue
        if node.drain:
            yield f"The node {node.name} is draining, and a drill takes its allocs to stay there"
        for volume in unfit_volumes(node):
            yield f"The host volume {volume!r} of {node.name} is left out: its name is not plain"


def _about_jobs(jobs: list[ApiJob]) -> Iterator[str]:
    for job in jobs:
        label = job_label(job["Namespace"], job["ID"])
        for attribute in changed_by_masking(job):
            yield f"{label}: its rule on {attribute} is masked, and may choose other nodes now"
        try:
            read_job(JobSource(json.dumps(job), label), described=True)
        except BadInput as error:
            yield f"A drill will refuse this job until its file is changed: {error}"
