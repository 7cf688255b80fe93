"""`simoom shrink`."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import VIOLATION, exit_code
from simoom.cli.explore import Target, read_budget
from simoom.cli.output import complain, show_run
from simoom.errors import BadInput

if TYPE_CHECKING:
    from simoom.engine.result import RunResult
    from simoom.explore.failure import Kind


def shrink(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A scenario that fails, or a catalogue name.")
    ],
    target: Target = "sim",
    defects: options.Defects = None,
    seed: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=options.SEED_LIMIT - 1, help="The seed that fails."),
    ] = 0,
    attempts: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Runs in which an edit may fail again. 3 on containers."
        ),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(metavar="DURATION", help="Stop after this long, with the best yet."),
    ] = None,
    out: options.Out = options.DEFAULT_OUT,
    checks: options.Checks = None,
    as_json: options.Json = False,
) -> int:
    """Make a failing scenario as small as it can be while the same check fails."""
    from simoom.checks.custom import load_checks
    from simoom.cli.batch.plan import plan
    from simoom.cli.batch.selection import select
    from simoom.cli.exploring import show_failure
    from simoom.cli.status import Status
    from simoom.engine.result import RunOptions
    from simoom.engine.runner import run_scenario
    from simoom.explore.account import counted
    from simoom.explore.keeping import keep
    from simoom.explore.shrinker import Shrinker, scenario_of, usual_attempts
    from simoom.report.text import format_result

    deadline = time.monotonic() + read_budget(budget, math.inf)
    if Path(file).is_dir():
        raise BadInput(f"{file} is a folder, and shrink takes one scenario")
    run_options = RunOptions(
        target=target, seed=seed, defects=options.distinct(defects), checks=load_checks(checks)
    )
    [series] = plan(select([file], out), [target], run_options, repeat=1)
    options.prepare_out(out)
    attempts = attempts or usual_attempts(target)
    # What is known of the whole scenario need not hold for a part of it.
    scenario = replace(series.first.scenario, known=())

    verdicts = []
    for _ in range(attempts):
        failing = run_scenario(scenario, run_options)
        verdicts.append(failing.judgement.verdict)
        if failing.judgement.violations:
            break
    else:
        if not as_json:
            show_run(format_result(failing), verdicts[-1])
        reason = f" ({failing.judgement.reason})" if failing.judgement.reason else ""
        complain(f"nothing to shrink: with seed {seed} the verdict is {verdicts[-1]}{reason}")
        return exit_code(verdicts)

    status, reported = Status(), []
    kinds = _kinds_to_shrink(failing)
    for index, kind in enumerate(kinds):
        status.say(f"shrinking {kind.check} from {counted(len(scenario.steps), 'step')}")
        shrinker = Shrinker(
            failing,
            kind,
            run_options,
            attempts=attempts,
            within_seconds=(deadline - time.monotonic()) / (len(kinds) - index),
            on_progress=lambda best: status.update(counted(len(scenario_of(best).steps), "step")),
        )
        finished = False
        try:
            finished = shrinker.shrink()
        finally:  # After an interrupt too.
            status.erase()
            if scenario_of(shrinker.best) not in reported:
                reported.append(scenario_of(shrinker.best))
                kept = keep(shrinker.best, f"shrunk-{scenario.name}", out)
                show_failure(kept, shrunk=finished, as_json=as_json)
    return VIOLATION


def _kinds_to_shrink(failing: "RunResult") -> list["Kind"]:
    """Each check's first. An `expect` is easily broken by the shrinking itself, so it yields."""
    from simoom.checks.expect import EXPECT
    from simoom.explore.failure import kind_of

    kinds: dict[str, Kind] = {}
    for violation in failing.judgement.violations:
        kinds.setdefault(violation.check, kind_of(violation))
    return [kind for check, kind in kinds.items() if check != EXPECT] or [kinds[EXPECT]]
