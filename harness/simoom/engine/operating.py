"""The operator's steps, through Nomad's HTTP API."""

from functools import partial

from simoom.durations import format_duration
from simoom.engine.context import RunContext
from simoom.engine.opening import JOIN_WITHIN_SECONDS, await_joining
from simoom.engine.requests import Request
from simoom.engine.rollouts import deployment_is_current, rollout_awaits
from simoom.engine.settling import Settler
from simoom.engine.submissions import Submissions
from simoom.engine.watchers import record_holdings
from simoom.engine.writes import Intent, Writer
from simoom.errors import Inconclusive
from simoom.history.policy import Drain
from simoom.history.records import ClientShape, JobSubmitted, NodeChanged, Terms
from simoom.recorder.client import Refused, await_listening, route, send
from simoom.recorder.policies import policy_as_sent
from simoom.scenario import steps
from simoom.scenario.model import ScenarioJob
from simoom_faults.power import PowerOff

# Nomad answers `system gc` before it collects, and the work shows nowhere but in the lists.
NOMAD_COLLECTS_WITHIN_SECONDS = 1.0


class Operator:
    def __init__(self, context: RunContext, settler: Settler, writer: Writer) -> None:
        self._context = context
        self._view = context.view
        self._settler = settler
        self._writer = writer
        self._submissions = Submissions()
        self.removed: set[str] = set()

    async def submit(self, step: steps.Submit, label: str, entry: ScenarioJob) -> None:
        target = self._context.target
        job = self._submissions.next(step, label, entry).job_for(target.spellings)
        deadline = self._context.now() + step.within
        await self._writer.recipient(step.via)
        self._context.journal.add(
            JobSubmitted(**self._context.stamp(), label=label, job=job, set_aside=entry.set_aside)
        )
        asked = policy_as_sent(job, target.spellings, target.settings.default_priority)
        intent = Intent("submit", step.job, job=asked)
        request = Request("PUT", route("jobs"), {"Job": job})
        await self._writer.send_and_see_eval(intent, request, step.via)
        awaited = partial(rollout_awaits, self._view, step.job)
        if step.wait and not await self._context.until(lambda: not awaited(), deadline):
            within = format_duration(step.within)
            raise Inconclusive(f"{step.job} did not come up in {within}: {awaited()}")
        await self._context.target.catch_up()

    async def stop_job(self, step: steps.StopJob) -> None:
        await self._look_afresh(step.via)
        job = self._view.jobs.get(step.job)
        if job is None or (job.stopped and not step.purge):
            return
        query = {"purge": ["true" if step.purge else "false"]}
        intent = Intent("purge" if step.purge else "stop", step.job)
        request = Request("DELETE", route("job", step.job), query=query)
        await self._writer.send_and_see_eval(intent, request, step.via)
        is_silent = self._context.target.capabilities.deletes_silently
        if step.purge and is_silent:
            # Nomad 1.11 deletes the job's allocs and deployments with it, and sends no event.
            await self._writer.see_deletions()

    async def promote(self, step: steps.Promote) -> None:
        await self._look_afresh(step.via)
        await self._writer.see(lambda: deployment_is_current(self._view, step.job))
        deployment = self._view.deployments.get(step.job)
        groups = deployment.groups.values() if deployment else ()
        if deployment is None or not any(group.desired_canaries for group in groups):
            raise Inconclusive(f"{step.job} has no deployment with canaries")
        if any(group.desired_canaries and not group.promoted for group in groups):
            path = route("deployment", "promote", deployment.id)
            request = Request("PUT", path, {"DeploymentID": deployment.id, "All": True})
            await self._writer.send_and_see_eval(Intent("promote", step.job), request, step.via)

    async def evaluate(self, step: steps.Evaluate) -> None:
        request = Request("PUT", route("job", step.job, "evaluate"), {"JobID": step.job})
        await self._writer.send_and_see_eval(Intent("evaluate", step.job), request, step.via)

    async def stop_alloc(self, step: steps.StopAlloc) -> None:
        await self._look_afresh(step.via)
        alloc = self._view.allocs.get(step.alloc)
        if alloc is None or alloc.desired == "run":
            policy = self._view.policy(alloc) if alloc else None
            reschedule = policy is not None and policy[0] == "batch" and self._reschedules_stops
            query = {"reschedule": ["true"]} if reschedule else None
            request = Request("PUT", route("allocation", step.alloc, "stop"), {}, query)
            intent = Intent("stop-alloc", step.alloc, terms=Terms(reschedule=reschedule))
            await self._writer.send_and_see_eval(intent, request, step.via)

    @property
    def _reschedules_stops(self) -> bool:
        """As `nomad alloc stop` of the target's release does with batch work."""
        target = self._context.target
        return target.capabilities.on_release(target.nomad_version).has(["rescheduling stops"])

    async def restart_alloc(self, step: steps.RestartAlloc) -> None:
        await self._writer.recipient(step.via)
        await self._context.catch_up()
        runs = self._view.latest_runs.get(step.alloc, {}).values()
        living = [run for run in runs if run.alive and step.task in (None, run.task)]
        if not living:
            raise Inconclusive(f"the alloc has no running {step.task or 'task'} to restart")
        path = route("client", "allocation", step.alloc, "restart")
        intent = Intent("restart-alloc", step.alloc, terms=Terms(task=step.task))
        await self._writer.send(
            intent, Request("PUT", path, {"TaskName": step.task or ""}), step.via
        )
        await self._context.catch_up()

    async def drain(self, step: steps.Drain) -> None:
        node = await self._node(step.node, step.via)
        deadline = -1 if step.force else round(step.deadline * 1e9)
        spec = {"Deadline": deadline, "IgnoreSystemJobs": step.ignore_system}
        seconds = 0.0 if step.force else step.deadline or None
        intent = Intent(
            "drain", node.id, drain=Drain(deadline=seconds, ignore_system=step.ignore_system)
        )
        request = Request("PUT", route("node", node.id, "drain"), {"DrainSpec": spec})
        reply = await self._writer.send(intent, request, step.via)
        if seconds is not None:
            self._settler.drain_deadlines[step.node] = self._context.now() + seconds
        if reply is not None:
            await self._writer.see_node(step.node, lambda node: not node.eligible)

    async def cordon(self, step: steps.Cordon) -> None:
        node = await self._node(step.node, step.via)
        if node.eligible:
            request = _eligibility(node, "ineligible")
            if await self._writer.send(Intent("cordon", node.id), request, step.via) is not None:
                await self._writer.see_node(step.node, lambda node: not node.eligible)

    async def uncordon(self, step: steps.Uncordon) -> None:
        node = await self._node(step.node, step.via)
        if node.draining:
            body = {"DrainSpec": None, "MarkEligible": True}
            request = Request("PUT", route("node", node.id, "drain"), body)
        elif not node.eligible:
            request = _eligibility(node, "eligible")
        else:
            return
        if await self._writer.send(Intent("uncordon", node.id), request, step.via) is not None:
            await self._writer.see_node(step.node, lambda node: node.eligible)

    async def gc(self, step: steps.Gc) -> None:
        collect = self._server_gc if step.node in self._view.servers else self._client_gc
        try:
            await collect(step.node)
        except (ConnectionError, Refused) as error:
            raise Inconclusive(f"{step.node} did not collect: {error}") from error

    async def _server_gc(self, server: str) -> None:
        """Any server passes the request on to the leader, which collects for all."""
        context = self._context
        await self._look_afresh(None)
        await self._writer.send(Intent("collect"), Request("PUT", route("system", "gc")), server)
        if context.target.capabilities.deletes_silently:
            await context.sleep_until(context.now() + NOMAD_COLLECTS_WITHIN_SECONDS)
        if len(self._view.servers) == 1:
            await context.recorder.sweep()
        else:
            await self._writer.see_deletions()

    async def _client_gc(self, node: str) -> None:
        if (state := self._view.machines[node].agent) != "up":
            raise Inconclusive(f"the agent of {node} is {state}")
        api = self._context.target.api(node)
        await await_listening(api)
        await send(api, "GET", route("client", "gc"))
        await record_holdings(self._context, node, "gc")

    async def add_client(self, step: steps.AddClient) -> None:
        if step.name in self.removed:
            raise Inconclusive(f"{step.name} was removed for good")
        if step.name not in self._context.target.machines:
            await self._context.target.add_client(ClientShape(name=step.name).changed(step.keys))
            await await_joining(self._context, [step.name])

    async def remove_client(self, step: steps.RemoveClient) -> None:
        self.removed.add(step.node)
        await PowerOff(step.node).inject(self._context.target)
        await self._context.target.catch_up()

    async def _look_afresh(self, via: str | None) -> None:
        """What a step finds left to do may have changed with an election that is under way."""
        context = self._context
        if len(self._view.servers) > 1 and via is None:
            await context.await_election()

    async def _node(self, name: str, via: str | None) -> NodeChanged:
        """If the machine is about to register, as after a wipe, the node that it becomes."""
        machine = self._view.machines[name]

        def is_current() -> bool:
            registered = machine.node is not None and machine.node.id != machine.wiped_node
            return registered or not self._view.is_reachable(name)

        await self._writer.recipient(via)
        await self._context.catch_up()
        await self._context.until(is_current, self._context.now() + JOIN_WITHIN_SECONDS)
        node = machine.node
        if node is None:
            raise Inconclusive(f"the server knows no node called {name}")
        return node


def _eligibility(node: NodeChanged, eligibility: str) -> Request:
    body = {"NodeID": node.id, "Eligibility": eligibility}
    return Request("PUT", route("node", node.id, "eligibility"), body)
