"""`simoom report`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from simoom.cli import options
from simoom.cli.exits import NO_VERDICT, OK
from simoom.cli.output import complain, show, show_json
from simoom.errors import BadInput, HarnessError


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The results of earlier runs.")
    ] = options.DEFAULT_OUT,
    allure: Annotated[
        bool, typer.Option(help="Build the Allure report too, if Allure is installed.")
    ] = True,
    issue: Annotated[
        Path | None,
        typer.Option(metavar="RUN_FOLDER", help="Print this failed run as a bug report for Nomad."),
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(metavar="CHECK|JOB", help="With --issue: report this check's or job's bug."),
    ] = None,
    compare: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="RUN RUN", help="Set two runs' folders side by side instead."),
    ] = None,
    as_json: options.Json = False,
) -> int:
    """Build an index of verdicts and timelines, and the Allure report."""
    if issue and compare:
        raise BadInput("give either --issue or --compare")
    if only is not None and issue is None:
        raise BadInput("--only goes with --issue")
    if issue is not None:
        return _print_issue(issue, only, as_json=as_json)
    if compare:
        from simoom.cli.compare_runs import compare_runs

        return compare_runs(compare, folder, as_json=as_json)
    return _build(folder, allure=allure, as_json=as_json)


def _build(folder: Path, *, allure: bool, as_json: bool) -> int:
    from simoom.report.allure.program import HOW_TO_INSTALL, find_allure, generate
    from simoom.report.collection import collect
    from simoom.report.index import write_index

    code, built = OK, None
    try:
        collection = collect(folder)
        try:
            if allure and (program := find_allure()):
                built = generate(program, folder, collection)
            elif allure:
                complain(f"for an Allure report too, install Allure: {HOW_TO_INSTALL}")
        except HarnessError as error:
            complain(str(error))
            code = NO_VERDICT
        index = write_index(folder, collection).absolute()
    except OSError as error:
        raise BadInput(f"{error.filename or folder}: cannot write: {error.strerror}") from None
    for problem in collection.problems:
        complain(f"left out: {problem}")
    page = built.page.absolute() if built else None
    if as_json:
        runs = len(collection.summaries)
        show_json({"index": str(index), "allure": str(page) if page else None, "runs": runs})
        return code
    if built and not built.needs_server:
        show(f"Allure report: {page}")
    elif page:
        show(f"Allure report: allure open {shlex.quote(str(page.parent))}")
    show(f"Verdicts and timelines: {index}")
    return code


def _print_issue(run: Path, only: str | None, *, as_json: bool) -> int:
    from simoom.report.issue.markdown import issue_for
    from simoom.report.stored import run_folder

    markdown, advice = issue_for(run_folder(run), only)
    if as_json:
        show_json({"markdown": markdown})
    else:
        show(markdown)
    for line in advice:
        complain(line)
    return OK
