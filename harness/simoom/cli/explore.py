"""`simoom explore`."""

import math
import re
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import NO_VERDICT, OK, VIOLATION
from simoom.cli.options import SEED_LIMIT
from simoom.cli.output import complain
from simoom.durations import parse_duration
from simoom.errors import BadInput, HarnessError
from simoom.garbage import never_collect_what_exists

USUAL_BUDGET_SECONDS = 60.0

Target = Annotated[
    str,
    typer.Option("--target", metavar="TARGET", help="sim, docker, nomad:VERSION or nomad:PATH."),
]


def explore(
    job_files: Annotated[
        list[Path] | None,
        typer.Option("--job", metavar="JOBFILE", help="Use your job, not drawn ones. Repeatable."),
    ] = None,
    variables: options.Variables = None,
    variable_files: options.VariableFiles = None,
    defects: options.Defects = None,
    target: Target = "sim",
    servers: Annotated[
        int | None,
        typer.Option(metavar="N", help="Give every seed 1, 3 or 5, and most seeds unlike clients."),
    ] = None,
    seeds: Annotated[
        str | None,
        typer.Option(metavar="A:B", help="From A up to, but without, B. `A:` has no end."),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Stop after this long. 60s, unless the seeds end."),
    ] = None,
    exit_first: Annotated[
        bool, typer.Option("--exitfirst", help="End once the first failure is shrunk.")
    ] = False,
    guide: Annotated[
        str | None,
        typer.Option(
            metavar="coverage|none",
            help="Steer by coverage, or draw each seed alone. coverage, unless the seeds end.",
        ),
    ] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Go on from what this folder holds, and add to it."),
    ] = None,
    no_pack: Annotated[
        bool, typer.Option("--no-pack", help="On containers, one plot to a run, not many jobs.")
    ] = False,
    compare: options.Compare = False,
    no_shrink: Annotated[
        bool, typer.Option("--no-shrink", help="Write each failure as it was found.")
    ] = False,
    workers: options.Workers = 1,
    dask: options.Dask = None,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Run random scenarios, and shrink those that fail."""
    seed_range = read_seeds("0:" if seeds is None else seeds)
    endless = seed_range.stop == SEED_LIMIT
    budget_seconds = read_budget(budget, USUAL_BUDGET_SECONDS if endless else math.inf)
    guided = _is_guided(guide, has_corpus=corpus is not None, endless=endless)
    if servers not in (None, 1, 3, 5):
        raise BadInput(f"--servers must be 1, 3 or 5, not {servers}")
    if (variables or variable_files) and not job_files:
        raise BadInput("--var and --var-file set the variables of a job given with --job")

    from simoom.checks.custom import load_checks
    from simoom.cli.exploring import Reporter
    from simoom.cli.workers import open_workers
    from simoom.explore.campaign import Campaign, Settings
    from simoom.explore.compare import check_comparable
    from simoom.explore.guidance.choice import guide_for
    from simoom.explore.own_jobs import read_own_jobs
    from simoom.explore.reach import reach_of
    from simoom.explore.tasks import Exploration
    from simoom.targets.names import check_target

    check_target(target, options.distinct(defects))
    if compare:
        check_comparable(target)
    reach = reach_of(target, servers)
    if (servers or 1) > 1 and not reach.capabilities.has(["several servers"]):
        raise BadInput(f"--servers {servers}: {target} has one server. Use sim or nomad:VERSION")
    if no_pack or job_files:
        reach = replace(reach, packed=False)
    own_jobs = read_own_jobs(job_files or (), options.assignments(variables), variable_files or ())
    exploration = Exploration(
        target=target,
        reach=reach,
        defects=options.distinct(defects),
        checks=load_checks(checks),
        own_jobs=own_jobs,
        guided=guided,
        compare=compare,
    )
    options.prepare_out(out)
    never_collect_what_exists()
    with ExitStack() as stack:
        pool = stack.enter_context(open_workers(workers, dask, [target]))
        settings = Settings(
            seeds=seed_range,
            budget_seconds=budget_seconds,
            real_time=reach.real_time,
            workers=pool.size,
            shrink=not no_shrink,
            exit_first=exit_first,
        )
        reporter = Reporter(out, settings, as_json=as_json)
        say = reporter.status.say
        campaign = Campaign(settings, guide_for(exploration, seed_range, corpus, say), reporter)
        stack.callback(reporter.sum_up, campaign)  # After an interrupt too.
        try:
            campaign.run(partial(pool.run_all, exploration.work, on_news=lambda _, news: say(news)))
        except HarnessError as error:
            complain(str(error))
            return VIOLATION if campaign.findings.failures else NO_VERDICT
    if campaign.findings.failures:
        return VIOLATION
    return NO_VERDICT if campaign.findings.inconclusive else OK


def _is_guided(guide: str | None, *, has_corpus: bool, endless: bool) -> bool:
    """A range with an end asks for those very seeds, so it is guided only on request."""
    if guide is None:
        return endless or has_corpus
    if guide.lower() not in ("coverage", "none"):
        raise BadInput(f"--guide must be coverage or none, not {guide!r}")
    if guide.lower() == "none" and has_corpus:
        raise BadInput("--corpus cannot go with --guide none, which neither reads nor adds to one")
    return guide.lower() == "coverage"


def read_seeds(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,20}):([0-9]{0,20})", text)
    if not found:
        raise BadInput(f"--seeds takes A:B, such as 0:1000, not {text!r}")
    seeds = range(int(found[1]), int(found[2] or SEED_LIMIT))
    if max(seeds.start + 1, seeds.stop) > SEED_LIMIT:
        raise BadInput(f"--seeds {text}: a seed must be less than {SEED_LIMIT}")
    if not seeds:
        raise BadInput(f"--seeds {text} holds no seed, since B is left out")
    return seeds


def read_budget(text: str | None, usual_seconds: float) -> float:
    if text is None:
        return usual_seconds
    try:
        seconds = parse_duration(f"{text}s" if re.fullmatch(r"[0-9.]+", text) else text)
    except ValueError as error:
        raise BadInput(f"--budget: {error}") from None
    if seconds <= 0:
        raise BadInput(f"--budget must be longer than nothing, not {text}")
    return seconds
