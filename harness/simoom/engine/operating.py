"""The operator's steps, through Nomad's HTTP API."""

import contextlib
from functools import partial

from simoom.durations import format_duration
from simoom.engine.opening import JOIN_WITHIN_SECONDS, await_joining
from simoom.engine.rollouts import rollout_awaits
from simoom.engine.settling import Settler
from simoom.engine.stage import Stage
from simoom.engine.submissions import Submissions
from simoom.engine.watchers import record_holdings
from simoom.engine.writes import Wish, Writer
from simoom.errors import Inconclusive
from simoom.history.policy import Drain
from simoom.history.records import SERVER, ClientShape, JobSubmitted, NodeChanged
from simoom.recorder.client import Refused, await_listening, route, send
from simoom.recorder.policies import policy_as_sent
from simoom.scenario import steps
from simoom.scenario.model import ScenarioJob
from simoom_faults.power import PowerOff

# Nomad answers `system gc` before it collects, and the work shows nowhere but in the lists.
NOMAD_COLLECTS_WITHIN_SECONDS = 1.0


class Operator:
    def __init__(self, stage: Stage, settler: Settler) -> None:
        self._stage = stage
        self._view = stage.view
        self._settler = settler
        self._writer = Writer(stage, settler)
        self._submissions = Submissions()
        self.removed: set[str] = set()

    async def submit(self, step: steps.Submit, label: str, entry: ScenarioJob) -> None:
        target = self._stage.target
        job = self._submissions.next(step, label, entry).job_for(target.spellings)
        deadline = self._stage.now() + step.within
        await self._stage.server_ready()
        self._stage.journal.add(
            JobSubmitted(**self._stage.stamp(), label=label, job=job, set_aside=entry.set_aside)
        )
        asked = policy_as_sent(job, target.spellings, target.settings.default_priority)
        wish = Wish("submit", step.job, job=asked)
        await self._writer.send_and_see_eval(wish, "PUT", route("jobs"), {"Job": job})
        awaited = partial(rollout_awaits, self._view, step.job)
        if step.wait and not await self._stage.until(lambda: not awaited(), deadline):
            within = format_duration(step.within)
            raise Inconclusive(f"{step.job} did not come up in {within}: {awaited()}")
        await self._stage.target.catch_up()

    async def stop_job(self, step: steps.StopJob) -> None:
        job = self._view.jobs.get(step.job)
        if job is None or (job.stopped and not step.purge):
            return
        query = {"purge": ["true" if step.purge else "false"]}
        wish = Wish("purge" if step.purge else "stop", step.job)
        await self._writer.send_and_see_eval(wish, "DELETE", route("job", step.job), query=query)
        if step.purge and self._stage.target.capabilities.deletes_silently:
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
            await self._writer.send_and_see_eval(
                Wish("promote", step.job), "PUT", path, {"DeploymentID": deployment.id, "All": True}
            )

    async def evaluate(self, step: steps.Evaluate) -> None:
        await self._writer.send_and_see_eval(
            Wish("evaluate", step.job),
            "PUT",
            route("job", step.job, "evaluate"),
            {"JobID": step.job},
        )

    async def stop_alloc(self, step: steps.StopAlloc) -> None:
        alloc = self._view.allocs.get(step.alloc)
        if alloc is None or alloc.desired == "run":
            path = route("allocation", step.alloc, "stop")
            await self._writer.send_and_see_eval(Wish("stop-alloc", step.alloc), "PUT", path, {})

    async def drain(self, step: steps.Drain) -> None:
        node = await self._node(step.node)
        deadline = -1 if step.force else round(step.deadline * 1e9)
        spec = {"Deadline": deadline, "IgnoreSystemJobs": step.ignore_system}
        seconds = 0.0 if step.force else step.deadline or None
        wish = Wish(
            "drain", node.id, drain=Drain(deadline=seconds, ignore_system=step.ignore_system)
        )
        await self._writer.send(wish, "PUT", route("node", node.id, "drain"), {"DrainSpec": spec})
        if seconds is not None:
            self._settler.drain_deadlines[step.node] = self._stage.now() + seconds
        await self._writer.see_node(step.node, lambda node: not node.eligible)

    async def cordon(self, step: steps.Cordon) -> None:
        node = await self._node(step.node)
        if node.eligible:
            await self._set_eligibility(node, "ineligible")
            await self._writer.see_node(step.node, lambda node: not node.eligible)

    async def uncordon(self, step: steps.Uncordon) -> None:
        node = await self._node(step.node)
        if node.draining:
            body = {"DrainSpec": None, "MarkEligible": True}
            await self._writer.send(
                Wish("uncordon", node.id), "PUT", route("node", node.id, "drain"), body
            )
        elif not node.eligible:
            await self._set_eligibility(node, "eligible")
        await self._writer.see_node(step.node, lambda node: node.eligible)

    async def gc(self, step: steps.Gc) -> None:
        try:
            await (self._server_gc() if step.node == SERVER else self._client_gc(step.node))
        except (ConnectionError, Refused) as error:
            raise Inconclusive(f"{step.node} did not collect: {error}") from error

    async def _server_gc(self) -> None:
        await self._writer.send(Wish("collect"), "PUT", route("system", "gc"))
        if self._stage.target.capabilities.deletes_silently:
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
            await self._stage.target.add_client(ClientShape(name=step.name))
            await await_joining(self._stage, [step.name])

    async def remove_client(self, step: steps.RemoveClient) -> None:
        self.removed.add(step.node)
        await PowerOff(step.node).inject(self._stage.target)
        await self._stage.target.catch_up()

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
        wish = Wish("uncordon" if eligibility == "eligible" else "cordon", node.id)
        await self._writer.send(wish, "PUT", route("node", node.id, "eligibility"), body)
