"""Expressions as Simoom reads them, beside `nomad job run -output`, which contacts nothing."""

import json
import platform
import re
import subprocess

import pytest

from simoom.targets.tools.nomad import nomad_binary
from support.hcl_cases import CASES
from support.job_text import read
from support.random_hcl import DECLARATIONS, random_expressions

pytestmark = [
    pytest.mark.nomad,
    pytest.mark.skipif(platform.system() != "Linux", reason="the cached Nomad is for Linux"),
]

FAILED = "failed"
# Nomad has a negative zero, and Simoom has not.
NEGATIVE_ZERO = re.compile(r"-0(?![\d.])")


def job_of(expressions):
    """Nomad takes a while to start, so one job holds them all."""
    lines = (f"e{index} = {expression}\n" for index, expression in enumerate(expressions))
    return f'{DECLARATIONS}job "web" {{\ntask "server" {{}}\nmeta {{\n{"".join(lines)}}}\n}}\n'


def in_order(meta):
    return [meta[f"e{index}"] for index in range(len(meta))]


def nomads_values(expressions, folder):
    (folder / "web.hcl").write_text(job_of(expressions))
    binary = nomad_binary("1.11.3", "amd64" if platform.machine() == "x86_64" else "arm64")
    command = [binary, "job", "run", "-output", "web.hcl"]
    done = subprocess.run(
        command, cwd=folder, env={"CHECKPOINT_DISABLE": "1"}, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return in_order(json.loads(done.stdout)["Job"]["Meta"])


def disagreements(expressions, theirs, folder):
    ours = in_order(read(job_of(expressions), folder=folder)["Meta"])
    return [
        f"{expression}: Nomad has {their}, and we have {our}"
        for expression, their, our in zip(expressions, theirs, ours, strict=True)
        if NEGATIVE_ZERO.sub("0", their) != NEGATIVE_ZERO.sub("0", our)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_have_nomads_values_and_fail_where_they_do_there(seed, tmp_path):
    bare = [f"jsonencode({expression})" for expression in random_expressions(seed, 500)]
    guarded = [f'try({expression}, "{FAILED}")' for expression in bare]
    theirs = nomads_values(guarded, tmp_path)
    assert disagreements(guarded, theirs, tmp_path) == []

    valid = {each: value for each, value in zip(bare, theirs, strict=True) if value != FAILED}
    assert len(bare) / 3 < len(valid) < len(bare)
    assert disagreements(list(valid), list(valid.values()), tmp_path) == []


def test_the_values_that_the_unit_tests_expect_are_nomads(tmp_path):
    theirs = nomads_values([f"jsonencode({expression})" for expression, _ in CASES], tmp_path)
    assert [
        (case[0], json.loads(their)) for case, their in zip(CASES, theirs, strict=True)
    ] == CASES
