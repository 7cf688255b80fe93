"""Services are registered while their alloc runs, and removed once it has ended."""

from collections.abc import Iterator

from simoom.checks.built_in.true_status import rules
from simoom.checks.facts.tasks import all_alive, main_tasks
from simoom.checks.findings import Finding
from simoom.checks.graces import GRACE, Graces
from simoom.checks.obligations import demand
from simoom.checks.wanted.stopping import is_live
from simoom.history.history import History
from simoom.history.objects import CLIENT_TERMINAL, Alloc
from simoom.history.policy import Service
from simoom.history.records import ServiceChanged
from simoom.history.series import Series
from simoom.history.spans import Spans, any_of


def untrue_services(history: History, alloc: Alloc) -> Iterator[Finding | None]:
    groups = alloc.policies()
    if not any(group.services for group in groups):
        return
    own = history.view(_by_alloc).get(alloc.id, [])
    seconds = GRACE + history.view(Graces).longest_ttl
    for service in dict.fromkeys(each for group in groups for each in group.services):
        # A name with `${...}` in it is registered as something else.
        alike = (each for each in own if "${" in service.name or each.first.name == service.name)
        missing = _owed(history, alloc, service) - any_of(each.possibly(bool) for each in alike)
        yield demand(
            history,
            rules.SERVICES_ARE_REGISTERED,
            f"{alloc.name} runs, but its service {service.name} is not registered",
            missing,
            (f"{alloc} ran, with no registration of {service.name}", "it still had none"),
            of=alloc,
            node=alloc.node,
            seconds=seconds,
        )
    over = alloc.surely(lambda state: state.status in CLIENT_TERMINAL)
    over -= Spans((run.started.earliest, run.gone_by) for run in alloc.runs)
    for registration in own:
        name = registration.first.name
        yield demand(
            history,
            rules.SERVICES_ARE_REMOVED,
            f"{alloc.name} has ended, but its service {name} is still registered",
            over & registration.surely(bool),
            (f"{alloc} had ended", f"{name} was still registered for it"),
            of=alloc,
            node=alloc.node,
            seconds=seconds,
        )


def _owed(history: History, alloc: Alloc, service: Service) -> Spans:
    job, task = alloc.job, alloc.task(service.task) if service.task else None
    tasks = [task] if task else main_tasks(alloc)
    if job is None or not tasks or (service.task and not task):
        return Spans()
    has_it = alloc.surely(
        lambda state: (
            is_live(state)
            and (group := job.policy(alloc.group, state.version)) is not None
            and service in group.services
        )
    )
    # It is taken out before the `shutdown_delay` that ends in a signal.
    delay = max(g.shutdown_delay + t.shutdown_delay for g in alloc.policies() for t in g.tasks)
    leaving = Spans(
        (run.signal_or_kill.earliest - delay, run.gone_by)
        for run in alloc.runs
        if run.signal_or_kill
    )
    tenure = history.machine(alloc.node).tenure(alloc.node_id)
    return (has_it & all_alive(alloc, tasks) & tenure) - leaving


def _by_alloc(history: History) -> dict[str, list[Series[ServiceChanged]]]:
    services: dict[str, list[Series[ServiceChanged]]] = {}
    for registration in history.services.values():
        services.setdefault(registration.first.alloc, []).append(registration)
    return services
