"""The pages in a run's own folder."""

from pathlib import Path

from simoom.report.log_page import write_log_page
from simoom.report.pages import link
from simoom.report.stored import INDEX_FILE, StoredRun
from simoom.report.timeline import write_timeline


def write_run_pages(run: StoredRun, folder: Path, results: Path | None) -> None:
    """They link to the index in `results`, if that is given."""
    index_link = link(folder, results / INDEX_FILE) if results else None
    write_timeline(run, folder, index_link)
    write_log_page(run, folder, index_link)
