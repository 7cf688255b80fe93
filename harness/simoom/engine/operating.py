"""The operator's steps, through Nomad's HTTP API. None is sent twice: it may have taken effect."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct, json

from simoom import jobspec
from simoom.durations import format_duration
from simoom.engine.settling import Settler
from simoom.engine.stage import Stage
from simoom.engine.watchers import record_holdings
from simoom.errors import HarnessError, Inconclusive
from simoom.history.records import SERVER, DeploymentChanged, JobSubmitted, NodeChanged
from simoom.recorder.client import ANSWER_WITHIN_SECONDS, Refused, await_listening, route, send
from simoom.scenario import steps
from simoom.scenario.model import ScenarioJob
from simoom.targets.interface import Query, Target
from simoom_faults.power import PowerOff

JOIN_WITHIN_SECONDS = 60.0

# A server that is asked to stop hangs up before its process ends.
SERVER_ENDS_WITHIN_SECONDS = 15.0

# Nomad answers `system gc` before it collects, and the work shows nowhere but in the lists.
NOMAD_COLLECTS_WITHIN_SECONDS = 1.0


class _Receipt(Struct):
    EvalID: str = ""


def job_for(target: Target, entry: ScenarioJob) -> dict[str, Any]:
    """Raises `Unsupported`."""
    return jobspec.spell_for(entry.job, target.spellings) if entry.translate else entry.job


class Operator:
    def __init__(self, stage: Stage, settler: Settler) -> None:
        self._stage = stage
        self._view = stage.view
        self._settler = settler
        self._counts: dict[str, int | None] = {}
        self._envs: dict[str, Mapping[str, str]] = {}
        self.removed: set[str] = set()

    async def submit(self, step: steps.Submit, label: str, entry: ScenarioJob) -> None:
        if step.count is not None:
            self._counts[label] = step.count
        if step.env is not None:
            self._envs[label] = step.env
        job = jobspec.with_overrides(
            job_for(self._stage.target, entry), self._counts.get(label), self._envs.get(label, {})
        )
        deadline = self._stage.now() + step.within
        await self._stage.server_ready()
        self._stage.journal.add(
            JobSubmitted(**self._stage.stamp(), label=label, job=job, set_aside=entry.set_aside)
        )
        await self._write_and_see_eval("PUT", route("jobs"), {"Job": job})
        if step.wait and not await self._stage.until(lambda: not self._rollout(step.job), deadline):
            within = format_duration(step.within)
            raise Inconclusive(f"{step.job} did not come up in {within}: {self._rollout(step.job)}")
        await self._stage.target.catch_up()

    def _rollout(self, job_id: str) -> str | None:
        """What the job's rollout still waits for."""
        job, evals = self._view.jobs.get(job_id), self._view.open_evals[job_id].values()
        if job is None:
            return None
        if any(e.status == "pending" and e.wait_until is None for e in evals):
            return "an evaluation is pending"
        deployment = self._view.deployments.get(job_id)
        if deployment and deployment.job_created == job.created:
            if deployment.version == job.version and deployment.status == "failed":
                return None
            waits_for_room = any(e.status == "blocked" for e in evals)
            running = deployment.status in ("initializing", "running")
            if running and not waits_for_room and not _awaits_promotion(deployment):
                return "its deployment is still running"
        unstarted = len(self._view.unstarted[job_id])
        return f"{unstarted} of its allocs have not started" if unstarted else None

    async def stop_job(self, step: steps.StopJob) -> None:
        job = self._view.jobs.get(step.job)
        if job is None or (job.stopped and not step.purge):
            return
        query = {"purge": ["true" if step.purge else "false"]}
        await self._write_and_see_eval("DELETE", route("job", step.job), query=query)
        if step.purge and self._stage.target.nomad_version is not None:
            # Nomad 1.11 deletes the job's allocs and deployments with it, and sends no event.
            with contextlib.suppress(ConnectionError, Refused):
                await self._stage.recorder.sweep()

    async def promote(self, step: steps.Promote) -> None:
        deployment = self._view.deployments.get(step.job)
        groups = deployment.groups.values() if deployment else ()
        if deployment is None or not any(group.desired_canaries for group in groups):
            raise Inconclusive(f"{step.job} has no deployment with canaries")
        if any(group.desired_canaries and not group.promoted for group in groups):
            path = route("deployment", "promote", deployment.id)
            await self._write_and_see_eval(
                "PUT", path, {"DeploymentID": deployment.id, "All": True}
            )

    async def evaluate(self, step: steps.Evaluate) -> None:
        await self._write_and_see_eval(
            "PUT", route("job", step.job, "evaluate"), {"JobID": step.job}
        )

    async def stop_alloc(self, step: steps.StopAlloc) -> None:
        alloc = self._view.allocs.get(step.alloc)
        if alloc is None or alloc.desired == "run":
            await self._write_and_see_eval("PUT", route("allocation", step.alloc, "stop"), {})

    async def drain(self, step: steps.Drain) -> None:
        node = await self._node(step.node)
        deadline = -1 if step.force else round(step.deadline * 1e9)
        spec = {"Deadline": deadline, "IgnoreSystemJobs": step.ignore_system}
        await self._write("PUT", route("node", node.id, "drain"), {"DrainSpec": spec})
        if step.force or step.deadline:
            seconds = 0.0 if step.force else step.deadline
            self._settler.drain_deadlines[step.node] = self._stage.now() + seconds
        await self._see_node(step.node, lambda node: not node.eligible)

    async def cordon(self, step: steps.Cordon) -> None:
        node = await self._node(step.node)
        if node.eligible:
            await self._set_eligibility(node, "ineligible")
            await self._see_node(step.node, lambda node: not node.eligible)

    async def uncordon(self, step: steps.Uncordon) -> None:
        node = await self._node(step.node)
        if node.draining:
            body = {"DrainSpec": None, "MarkEligible": True}
            await self._write("PUT", route("node", node.id, "drain"), body)
        elif not node.eligible:
            await self._set_eligibility(node, "eligible")
        await self._see_node(step.node, lambda node: node.eligible)

    async def gc(self, step: steps.Gc) -> None:
        try:
            await (self._server_gc() if step.node == SERVER else self._client_gc(step.node))
        except (ConnectionError, Refused) as error:
            raise Inconclusive(f"{step.node} did not collect: {error}") from error

    async def _server_gc(self) -> None:
        await self._write("PUT", route("system", "gc"))
        if self._stage.target.nomad_version is not None:
            await self._stage.sleep_until(self._stage.now() + NOMAD_COLLECTS_WITHIN_SECONDS)
        await self._stage.recorder.sweep()

    async def _client_gc(self, node: str) -> None:
        if (state := self._view.machines[node].agent) != "up":
            raise Inconclusive(f"the agent of {node} is {state}")
        api = self._stage.target.api(node)
        await await_listening(api)
        await send(api, "GET", route("client", "gc"))
        await record_holdings(self._stage, node, "gc")

    async def add_client(self, step: steps.AddClient) -> None:
        if step.name in self.removed:
            raise Inconclusive(f"{step.name} was removed for good")
        if step.name not in self._stage.target.machines:
            await self._stage.target.add_client(step.name)
            await self._stage.server_ready()
            await self.await_joining([step.name])

    async def remove_client(self, step: steps.RemoveClient) -> None:
        self.removed.add(step.node)
        await PowerOff(step.node).inject(self._stage.target)
        await self._stage.target.catch_up()

    async def await_joining(self, clients: list[str]) -> None:
        waiting = clients[::-1]

        def joined_or_failed() -> bool:
            while waiting and (node := self._view.machines[waiting[-1]].node):
                if node.status != "ready":
                    break
                waiting.pop()
            return not waiting or self._view.machines[waiting[-1]].crashed

        await self._stage.until(joined_or_failed, self._stage.now() + JOIN_WITHIN_SECONDS)
        if waiting:
            raise Inconclusive(f"{waiting[-1]} did not join the cluster; see its log")

    async def _node(self, name: str) -> NodeChanged:
        """If the machine is about to register, as after a wipe, the node that it becomes."""
        machine = self._view.machines[name]

        def is_current() -> bool:
            registered = machine.node is not None and machine.node.id != machine.wiped_node
            return registered or not self._view.is_reachable(name)

        await self._stage.server_ready()
        await self._stage.catch_up()
        await self._stage.until(is_current, self._stage.now() + JOIN_WITHIN_SECONDS)
        node = machine.node
        if node is None:
            raise Inconclusive(f"the server knows no node called {name}")
        return node

    async def _set_eligibility(self, node: NodeChanged, eligibility: str) -> None:
        body = {"NodeID": node.id, "Eligibility": eligibility}
        await self._write("PUT", route("node", node.id, "eligibility"), body)

    async def _write(
        self, method: str, path: str, body: Any = None, query: Query | None = None
    ) -> bytes:
        await self._stage.server_ready()
        self._settler.changed_at = self._stage.now()
        server = self._view.machines[SERVER]
        before = (server.agent, server.starts, server.changed_at)
        try:
            return await send(self._stage.target.api(SERVER), method, path, body, query)
        except Refused as refusal:
            raise Inconclusive(f"the server refused: {refusal}") from refusal
        except ConnectionError as error:
            if not await self._stage.until(
                lambda: (server.agent, server.starts, server.changed_at) != before,
                self._stage.now() + SERVER_ENDS_WITHIN_SECONDS,
            ):
                raise HarnessError(f"lost touch with the server: {error}") from error
            raise Inconclusive("the server went away before it answered") from error

    async def _write_and_see_eval(
        self, method: str, path: str, body: Any = None, query: Query | None = None
    ) -> None:
        receipt = json.decode(await self._write(method, path, body, query), type=_Receipt)
        evals = self._view.tables.rows["evals"]
        await self._see(lambda: not receipt.EvalID or receipt.EvalID in evals)

    async def _see_node(self, name: str, shows: Callable[[NodeChanged], bool]) -> None:
        machine = self._view.machines[name]
        await self._see(lambda: machine.node is None or shows(machine.node))

    async def _see(self, shows: Callable[[], bool]) -> None:
        """Wait for a write to reach the record, so that the next step does not act on the past."""
        await self._stage.until(
            lambda: shows() or not self._view.server_is_up,
            self._stage.now() + ANSWER_WITHIN_SECONDS,
        )


def _awaits_promotion(deployment: DeploymentChanged) -> bool:
    waiting = [g for g in deployment.groups.values() if g.desired_canaries and not g.promoted]
    automatic = all(group.auto_promote for group in waiting)
    return not automatic and all(group.healthy >= group.desired_canaries for group in waiting)
