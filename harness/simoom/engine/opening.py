"""What comes before the first step: the cluster starts, and its clients join."""

from simoom.engine.context import RunContext
from simoom.engine.following import follow_leader
from simoom.engine.watchers import sweep_collected
from simoom.errors import HarnessError, Inconclusive
from simoom.history.records import AgentChanged

JOIN_WITHIN_SECONDS = 60.0


async def open_run(context: RunContext) -> None:
    await context.target.start()
    context.in_background(follow_leader(context))
    context.in_background(sweep_collected(context))
    await context.target.catch_up()
    try:
        await await_joining(context, context.shape.client_names)
    except Inconclusive as failure:
        crashes = (r for r in context.journal.records if isinstance(r, AgentChanged) and r.crashed)
        cause = next((f"{crash.node} ended with {crash.detail}" for crash in crashes), failure)
        raise HarnessError(f"the cluster did not come up: {cause}") from failure


async def await_joining(context: RunContext, clients: list[str]) -> None:
    machines, waiting = context.view.machines, clients[::-1]

    def joined_or_failed() -> bool:
        while waiting and (node := machines[waiting[-1]].node) and node.status == "ready":
            waiting.pop()
        return not waiting or machines[waiting[-1]].crashed

    await context.await_leader()
    await context.until(joined_or_failed, context.now() + JOIN_WITHIN_SECONDS)
    if waiting:
        raise Inconclusive(f"{waiting[-1]} did not join the cluster; see its log")
