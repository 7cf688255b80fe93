"""Small job files for tests."""

import json

import pytest

from simoom.errors import BadInput
from simoom.jobspec import JobSource, Masks, TaskScript, adapt, read_job


def job_text(top="", job="", group="", task=""):
    """If each part is one line, they are on lines 1, 3, 5 and 7."""
    return (
        f'{top}\njob "web" {{\n{job}\ngroup "app" {{\n{group}\ntask "server" {{\n{task}\n}}}}}}\n'
    )


def read(text, **options):
    return read_job(JobSource(text, "web.hcl", **options))


def refusal(text, **options):
    with pytest.raises(BadInput) as raised:
        read(text, **options)
    return str(raised.value)


def adapted(text, script=None, masks=None, **options):
    return adapt(read(text, **options), script or TaskScript(), masks or Masks())


def first_group(job):
    return job["TaskGroups"][0]


def first_task(job):
    return first_group(job)["Tasks"][0]


def value_of(expression, top="", **options):
    """Through the job's name, so that the expression must have a value."""
    text = job_text(top, job=f"name = jsonencode({expression}\n)")
    return json.loads(read(text, **options)["Name"])
