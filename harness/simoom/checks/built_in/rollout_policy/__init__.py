"""An `update` block is a job's promise that a bad release cannot take all of it down.

The scheduler steers by health reports and by its deployment's state. So both are judged first
(`health`, `deployments`, `reverts`), and then what it replaces (`pace`) and leaves (`outdated`).
"""

from collections.abc import Iterator
from itertools import chain

from simoom.checks.breaches import verdict_on
from simoom.checks.built_in.rollout_policy import rules
from simoom.checks.built_in.rollout_policy.canaries import judge_canaries
from simoom.checks.built_in.rollout_policy.deployments import judge_deployment
from simoom.checks.built_in.rollout_policy.first_deployment import judge_beginning
from simoom.checks.built_in.rollout_policy.health import judge_health
from simoom.checks.built_in.rollout_policy.outdated import outdated_processes, stale_allocs
from simoom.checks.built_in.rollout_policy.pace import judge_replacements
from simoom.checks.built_in.rollout_policy.pauses import judge_pauses
from simoom.checks.built_in.rollout_policy.reverts import judge_reverts
from simoom.checks.built_in.rollout_policy.scaling import judge_scaling
from simoom.checks.findings import Finding
from simoom.checks.gaps import Gaps
from simoom.history.history import History


def rollout_policy(history: History) -> Iterator[Finding]:
    """An update keeps its pace, canaries and deadlines, reverts if asked, and reaches all."""
    for job in history.jobs:
        yield from judge_beginning(history, job)
        for deployment in job.deployments:
            subject = f"the deployment of {job.id}, version {deployment.first.version}"
            yield from verdict_on(subject, judge_deployment(history, job, deployment))
            yield from judge_pauses(history, job, deployment)
        for alloc in job.allocs if job.deployments else ():
            earned, reported = rules.HEALTH_IS_EARNED, rules.HEALTH_IS_REPORTED
            yield from filter(
                None, judge_health(history, alloc, earned, reported, in_deployment=True)
            )
        if len(job.versions) > 1:
            findings = chain(
                judge_replacements(history, job),
                judge_canaries(history, job),
                judge_reverts(history, job),
                history.view(outdated_processes).get(job, ()),
                stale_allocs(history, job),
                judge_scaling(history, job),
            )
            yield from verdict_on(job.id, findings)
    yield from history.view(Gaps).in_either()
