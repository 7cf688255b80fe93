"""Small job files to drill, and their runs on `sim`."""

import re
from pathlib import Path

import pytest

from simoom.drill.files import names_of, read_job_file
from simoom.drill.options import DrillOptions
from simoom.drill.pace import USUAL_MAX_WAIT_SECONDS
from simoom.drill.plan import plan_drill
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario

REAL_JOBS = Path(__file__).parents[3] / "shared" / "jobs"
needs_real_jobs = pytest.mark.skipif(not REAL_JOBS.is_dir(), reason=f"{REAL_JOBS} is absent")


def block(name, *lines):
    return "\n".join([f"{name} {{", *lines, "}", ""])


def task(name="server", *lines):
    return block(f'task "{name}"', 'driver = "docker"', *lines)


def job_text(*in_group, kind="service", in_job=(), in_task=(), name="web"):
    group = block('group "app"', *in_group, task("server", *in_task))
    return block(f'job "{name}"', f'type = "{kind}"', group, *in_job)


def save_job(folder, text, name="web.nomad.hcl"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def drill_of(path, target="sim", max_wait=USUAL_MAX_WAIT_SECONDS, **drill_options):
    file = read_job_file(path, names_of([path])[0], (), described="cluster" in drill_options)
    return plan_drill(file, target, DrillOptions(max_wait=max_wait, **drill_options))


def only(*faults):
    """The arguments that keep a drill short."""
    return [word for fault in faults for word in ("--fault", fault)]


def row(text, fault):
    """Its cells, for each column of the table."""
    [line] = [line for line in text.splitlines() if re.match(rf"{re.escape(fault)} +\|", line)]
    return [re.split(r"  +", column.strip()) for column in line.split("|")[1:]]


def unwrapped(text):
    return " ".join(text.split())


def trial_of(drill, fault, *, with_bugs=False):
    [trial] = [
        trial
        for trial in drill.trials
        if trial.fault.name == fault and bool(trial.column.defects) == with_bugs
    ]
    return trial


def run_trial(trial):
    return trial.review(run_scenario(trial.scenario, RunOptions(defects=trial.column.defects)))
