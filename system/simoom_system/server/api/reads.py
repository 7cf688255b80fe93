"""The GET routes."""

from typing import NoReturn, TypeVar

from msgspec import Raw

from simoom_system.model.alloc import Allocation
from simoom_system.model.deployment import Deployment
from simoom_system.model.evaluation import Evaluation
from simoom_system.model.node import Node
from simoom_system.server import jobs, snapshots
from simoom_system.server.api import views
from simoom_system.server.api.call import ApiError, Call, Download, Handler

T = TypeVar("T", Allocation, Deployment)

_NODES, _JOBS, _ALLOCS = ("Node",), ("Job",), ("Allocation",)
_EVALS, _DEPLOYMENTS = ("Evaluation",), ("Deployment",)


def _agent_self(call: Call) -> object:
    return {
        "config": {"NodeName": call.config.name, "Region": "global", "Datacenter": "dc1"},
        "member": {"Name": call.config.name, "Status": "alive", "Tags": {"role": "nomad"}},
        "stats": {"nomad": {"leader": "true" if call.member.term else "false", "server": "true"}},
    }


def _health(call: Call) -> object:
    if call.member.leader is None:
        raise ApiError(500, '{"server":{"ok":false,"message":"no leader"}}')
    return {"server": {"ok": True, "message": "ok"}}


def _address(server: str | None) -> str:
    return f"{server}:4647" if server else ""


def _of_this_job(call: Call, values: list[T]) -> list[T]:
    """Without `all`, leave out what belongs to a purged job of the same ID."""
    job = call.state.jobs.get(call.id)
    if job is None or call.flag("all"):
        return values
    return [value for value in values if value.job_create_index == job.create_index]


def _job_allocs(call: Call) -> object:
    return list(map(views.alloc_stub, _of_this_job(call, call.state.allocs_by_job.of(call.id))))


def _job_deployments(call: Call) -> list[Raw]:
    deployments = _of_this_job(call, call.state.deployments_by_job.of(call.id))
    return list(map(views.plain, reversed(deployments)))


def _job_versions(call: Call) -> object:
    versions = jobs.tracked_versions(call.state, call.find("job", call.state.jobs))
    return {"Versions": list(map(views.job, versions)), "Diffs": None}


def _eval_allocs(call: Call) -> object:
    allocs = call.state.allocs_by_job.of(call.find("eval", call.state.evals).job_id)
    return [views.alloc_stub(alloc) for alloc in allocs if alloc.eval_id == call.id]


def _deployment_allocs(call: Call) -> object:
    allocs = call.state.allocs_by_job.of(call.find("deployment", call.state.deployments).job_id)
    return [views.alloc_stub(alloc) for alloc in allocs if alloc.deployment_id == call.id]


def _evals(call: Call) -> object:
    job_id, status = call.parameter("job"), call.parameter("status")
    evals = call.matching(call.state.evals)
    if job_id or status:
        evals = [e for e in evals if job_id in ("", e.job_id) and status in ("", e.status)]
    return call.member.listings.of(Evaluation, evals, views.plain)


def _allocs(call: Call) -> object:
    return call.member.listings.of(Allocation, call.matching(call.state.allocs), views.alloc_stub)


def _nodes(call: Call) -> object:
    return call.member.listings.of(Node, call.matching(call.state.nodes), views.node)


def _deployments(call: Call) -> object:
    return call.member.listings.of(Deployment, call.matching(call.state.deployments), views.plain)


def _snapshot(call: Call) -> Download:
    replica = call.member.replica
    return Download(snapshots.save(replica.database), replica.index)


def _ask_the_agent(call: Call) -> NoReturn:
    raise ApiError(
        501, "the reference server forwards only restarts to a client: ask the node's own agent"
    )


# Each with the topics whose writes end a blocking query on it.
READS: dict[str, tuple[Handler, tuple[str, ...]]] = {
    "allocation/:id": (lambda c: views.alloc(c.find("alloc", c.state.allocs)), _ALLOCS),
    "allocations": (_allocs, _ALLOCS),
    "status/leader": (lambda c: _address(c.member.leader), ()),
    "status/peers": (lambda c: list(map(_address, c.config.servers)), ()),
    "agent/health": (_health, ()),
    "agent/self": (_agent_self, ()),
    "jobs": (
        lambda c: [views.job_stub(c.state, job) for job in c.matching(c.state.jobs)],
        _JOBS + _ALLOCS,
    ),
    "job/:id": (lambda c: views.job(c.find("job", c.state.jobs)), _JOBS),
    "job/:id/summary": (
        lambda c: views.job_summary(c.state, c.find("job", c.state.jobs)),
        _JOBS + _ALLOCS,
    ),
    "job/:id/versions": (_job_versions, _JOBS),
    "job/:id/scale": (
        lambda c: views.scale_status(c.state, c.find("job", c.state.jobs)),
        _JOBS + _ALLOCS,
    ),
    "job/:id/allocations": (_job_allocs, _ALLOCS),
    "job/:id/evaluations": (
        lambda c: list(map(views.plain, c.state.evals_by_job.of(c.id))),
        _EVALS,
    ),
    "job/:id/deployment": (lambda c: next(iter(_job_deployments(c)), None), _DEPLOYMENTS),
    "job/:id/deployments": (_job_deployments, _DEPLOYMENTS),
    "nodes": (_nodes, _NODES),
    "node/:id": (lambda c: views.node(c.find("node", c.state.nodes)), _NODES),
    "node/:id/allocations": (
        lambda c: list(map(views.alloc, c.state.allocs_by_node.of(c.id))),
        _ALLOCS,
    ),
    "evaluations": (_evals, _EVALS),
    "evaluation/:id": (lambda c: views.plain(c.find("eval", c.state.evals)), _EVALS),
    "evaluation/:id/allocations": (_eval_allocs, _ALLOCS),
    "deployments": (_deployments, _DEPLOYMENTS),
    "deployment/:id": (
        lambda c: views.plain(c.find("deployment", c.state.deployments)),
        _DEPLOYMENTS,
    ),
    "deployment/allocations/:id": (_deployment_allocs, _ALLOCS),
    "operator/snapshot": (_snapshot, ()),
    "client/.+": (_ask_the_agent, ()),
}
