"""`python -m conformance`: run the scenarios on each target, and compare what came of them."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from conformance.cases import read_cases
from conformance.comparison import compare
from conformance.outcome import NoVerdict, Outcome
from conformance.report import report
from conformance.runs import Run, read_stored, run_anew
from simoom.cli import options
from simoom.cli.exits import with_exit_code
from simoom.cli.output import show
from simoom.errors import BadInput
from simoom.pool import Lost, run_all
from simoom.targets.names import capabilities_of, check_target

TARGETS = ("sim", "docker", "nomad:1.11.3")

app = typer.Typer(add_completion=False)


@app.command()
@with_exit_code
def conformance(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="NAME", help="Scenarios. With none, all.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="T", help=f"Two or more. By default {', '.join(TARGETS)}."),
    ] = None,
    defects: options.Defects = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Run nothing; compare the newest histories in --out.")
    ] = False,
    workers: options.Workers = 1,
    out: options.Out = Path("simoom-results/conformance"),
) -> int:
    """Compare the reference system with real Nomad. Exits 1 on any unexplained difference."""
    switches = {
        each: options.distinct(defects) if capabilities_of(each).has(["defect switches"]) else ()
        for each in options.distinct(target) or TARGETS
    }
    if len(switches) < 2:
        raise BadInput("a comparison needs two targets or more")
    for each, switched_on in switches.items():
        check_target(each, switched_on)
    cases = read_cases(names or ())
    comparable = [case for case in cases if sum(map(case.runs_on, switches)) >= 2]
    if names and (lone := [case.name for case in cases if case not in comparable]):
        raise BadInput(f"{lone[0]} needs two targets that have several servers")
    cases = comparable
    if not stored:
        options.prepare_out(out)
    runs = [
        Run(case.scenario, each, switches[each], out, case.details)
        for each in switches
        for case in cases
        if case.runs_on(each)
    ]

    outcomes: dict[tuple[str, str], Outcome | NoVerdict] = {}
    with closing(run_all(read_stored if stored else run_anew, runs, workers=workers)) as results:
        for run, result in results:
            outcome = NoVerdict(result.reason) if isinstance(result, Lost) else result
            outcomes[run.scenario.name, run.target] = outcome
            if not stored:
                done = f"{len(outcomes)}/{len(runs)}"
                print(f"{done} {run.scenario.name} on {run.target}", file=sys.stderr)

    comparisons = [
        compare(case, {each: outcomes[case.name, each] for each in switches if case.runs_on(each)})
        for case in cases
    ]
    show(report(comparisons, list(switches)))
    return 1 if any(comparison.problems for comparison in comparisons) else 0


if __name__ == "__main__":
    app(prog_name="python -m conformance")
