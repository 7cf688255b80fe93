"""Looking through a scenario's steps, nested ones too."""

from collections.abc import Iterable, Iterator

from simoom.scenario.api_calls import sent_job
from simoom.scenario.model import Scenario
from simoom.scenario.steps import AddClient, Api, Repeat, Submit, Together
from simoom_faults.step import Step


def walk(steps: Iterable[Step]) -> Iterator[Step]:
    """Each step once, in the order written; a `together` or `repeat` before what it holds."""
    for step in steps:
        yield step
        if isinstance(step, Together):
            for branch in step.steps:
                yield from walk(branch)
        elif isinstance(step, Repeat):
            yield from walk(step.steps)


def submitted_jobs(steps: Iterable[Step]) -> set[str]:
    """Returns the labels of the jobs that the steps submit. A `repeat` of 0 times submits none."""
    labels = set()
    for step in steps:
        if isinstance(step, Submit):
            labels.add(step.job)
        elif isinstance(step, Api) and (label := sent_job(step.body)):
            labels.add(label)
        elif isinstance(step, Together):
            labels.update(*map(submitted_jobs, step.steps))
        elif isinstance(step, Repeat) and step.times:
            labels |= submitted_jobs(step.steps)
    return labels


def all_clients(scenario: Scenario) -> list[str]:
    """Names the clients that the cluster starts with, and then those that steps add."""
    added = (step.name for step in walk(scenario.steps) if isinstance(step, AddClient))
    return list(dict.fromkeys([*scenario.cluster.client_names, *added]))
