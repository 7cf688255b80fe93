"""Keeps the index from being out of date silently.

Writing the index takes time for each run in the folder, so a command does it once, at its end.
Until then each new run appends a notice with a link to itself. Appending costs the same in a folder
of any size, is safe beside other processes, and leaves the truth behind if the command is killed.
"""

from pathlib import Path

from simoom.report.pages import link, render, run_title
from simoom.report.stored import INDEX_FILE, TIMELINE_FILE, Summary

_TITLE = b"<title>Simoom results"
_TITLE_WITHIN_BYTES = 1000


def is_foreign_index(results: Path) -> bool:
    """Whether the folder has an `index.html` that Simoom did not write."""
    try:
        with (results / INDEX_FILE).open("rb") as file:
            start = file.read(_TITLE_WITHIN_BYTES)
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return bool(start) and _TITLE not in start


def announce_run(results: Path, folder: Path, summary: Summary) -> None:
    path = results / INDEX_FILE
    notice = render(
        "index_notice.html",
        summary=summary,
        title=run_title(summary, folder),
        link=link(results, folder / TIMELINE_FILE),
    )
    start = "" if path.exists() else render("index_base.html")
    with path.open("ab", buffering=0) as file:  # One write, so that two processes cannot mix.
        file.write(f"{start}{notice}\n".encode(errors="replace"))
