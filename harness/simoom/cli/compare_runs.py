"""`simoom report --compare`."""

from pathlib import Path

from simoom.cli import options
from simoom.cli.exits import OK
from simoom.cli.output import show, show_json
from simoom.errors import BadInput
from simoom.report.collection import complete_run
from simoom.report.comparison.page import (
    compare,
    comparison_lines,
    comparison_path,
    write_comparison,
)
from simoom.report.stored import INDEX_FILE, results_holding, run_folder


def compare_runs(paths: tuple[Path, Path], results: Path, *, as_json: bool) -> int:
    """Writes the page in `results`. By default that is the results folder of the second run."""
    folders = [run_folder(path) for path in paths]
    if results == options.DEFAULT_OUT:
        results = results_holding(folders[1]) or results
    options.prepare_out(results)
    try:
        left, right = (complete_run(folder, results_holding(folder)) for folder in folders)
        comparison = compare(left, right)
        page = comparison_path(results, right.summary.name, folders)
        write_comparison(page, comparison, links_to_index=(results / INDEX_FILE).exists())
    except OSError as error:
        raise BadInput(f"{error.filename or results}: cannot write: {error.strerror}") from None
    if as_json:
        differences = [
            {
                "run": pair.only_in,
                "at": round(pair.event.at, 3),
                "event": pair.event.text,
                "other_at": pair.other_at and round(pair.other_at, 3),
            }
            for pair in comparison.differences
        ]
        show_json({"comparison": str(page.absolute()), "differences": differences})
    else:
        show("\n".join([*comparison_lines(comparison), f"Comparison: {page.absolute()}"]))
    return OK
