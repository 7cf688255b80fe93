"""An option of an `api` call is obeyed, or the run is unsupported."""

import msgspec
import pytest

from simoom.engine.ignored_options import BODY_KEYS
from simoom_system import wire
from simoom_system.server.api import job_writes, writes
from support.scenarios import play


@pytest.mark.parametrize(
    ("call", "named"),
    [
        ('method: DELETE, path: "/v1/job/web?namespace=other"', "the parameter namespace"),
        ('method: DELETE, path: "/v1/job/web?no_shutdown_delay=true"', "no_shutdown_delay"),
        (
            'method: PUT, path: /v1/jobs, body: {Job: "${web.spec}", PreserveCounts: true}',
            "Preserve",
        ),
        ("method: PUT, path: /v1/job/web/scale, body: {Target: {Group: app}, count: 0}", "count"),
    ],
)
def test_one_that_the_reference_would_ignore_is_unsupported(tmp_path, call, named):
    judgement = play(tmp_path, f"- submit: web\n- api: {{{call}}}").judgement
    assert judgement.verdict == "unsupported"
    assert named in judgement.reason


def test_one_that_it_obeys_is_sent(tmp_path):
    steps = """\
        - submit: web
        - api: {method: DELETE, path: "/v1/job/web?purge=true&namespace=default"}
        - expect: {jobs: {job: web}, count: 0}
    """
    assert play(tmp_path, steps).judgement.verdict == "pass"


def test_the_keys_are_those_that_the_reference_reads():
    shapes = [wire.RestartRequest, writes.DrainSpec]
    for module in (job_writes, writes):
        shapes += [
            shape
            for name, shape in vars(module).items()
            if name.endswith("Request") and shape.__module__ == module.__name__
        ]
    read = {field.encode_name for shape in shapes for field in msgspec.structs.fields(shape)}
    assert read == BODY_KEYS
