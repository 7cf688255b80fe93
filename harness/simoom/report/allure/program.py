"""Running the Allure program, version 2 or 3, over a results folder."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from simoom.engine.folder import HISTORY_FILE
from simoom.errors import BadInput, HarnessError
from simoom.history.file import read_history
from simoom.report.allure.answers import add_answer
from simoom.report.allure.results import RESULTS_FOLDER, add_result, categories_in
from simoom.report.collection import Collection
from simoom.report.stored import StoredRun

REPORT_FOLDER = "allure-report"
HOW_TO_INSTALL = "`npm install --global allure`, or see https://allurereport.org/docs/"

# One file opens without a web server, but a browser has to load all of it.
_MOST_BYTES_IN_ONE_FILE = 50 * 2**20
_MOST_SECONDS = 1800
# Listed on a test's page, they would only push its steps down.
_GROUPING_LABELS = ("parentSuite", "suite", "feature", "story", "package", "language", "thread")
# Two faults of Allure 3.18's single file. Its app may start before the script that holds the data,
# and then hangs unless this object tells it to wait. And from a file: address it cannot measure an
# HTML attachment, which would leave the timeline 150 pixels high.
_REPAIRS = (
    b"<script>window.allureReportData = {};</script>"
    b'<style>iframe[title="HTML attachment"]:not([height]) { height: 720px; }</style>'
)


@dataclass(frozen=True)
class AllureReport:
    page: Path
    needs_server: bool


def find_allure() -> str | None:
    program = shutil.which("allure")
    return str(Path(program).absolute()) if program else None


def report_opens_from_disk(page: Path) -> bool:
    """Whether the report is there, and is one file. Otherwise it needs a web server."""
    return page.is_file() and not page.with_name("widgets").exists()


def generate(program: str, results: Path, collection: Collection) -> AllureReport:
    """Builds the report. The previous one is replaced only once the new one is complete."""
    with tempfile.TemporaryDirectory(dir=results, prefix=".allure-") as name:
        work = results / Path(name).name
        sources = _sources(results, work, collection)
        size = sum(file.stat().st_size for source in sources for file in source.iterdir())
        one_file = size <= _MOST_BYTES_IN_ONE_FILE
        # Allure 3 takes a path for a pattern, so it is given only names that we chose.
        arguments = [str(source.relative_to(results)) for source in sources]
        arguments += ["--output", f"{work.name}/report"]
        is_version_2 = _run(program, results, "--version").strip().startswith("2.")
        if is_version_2:
            arguments += ["--single-file"] if one_file else []
        else:
            _write_configuration(work / "allurerc.json", sources[0], one_file=one_file)
            arguments += ["--config", f"{work.name}/allurerc.json"]
        said = _run(program, results, "generate", *arguments)
        if not (page := work / "report" / "index.html").is_file():
            raise HarnessError(f"Allure wrote no report:\n{said}")
        if one_file and not is_version_2:
            page.write_bytes(page.read_bytes().replace(b"<head>", b"<head>" + _REPAIRS, 1))
        shutil.rmtree(results / REPORT_FOLDER, ignore_errors=True)
        (work / "report").rename(results / REPORT_FOLDER)
    return AllureReport(results / REPORT_FOLDER / "index.html", needs_server=not one_file)


def _sources(results: Path, work: Path, collection: Collection) -> list[Path]:
    """Runs that wrote no Allure result here, as under pytest without --alluredir, get one now."""
    written, late = results / RESULTS_FOLDER, work / "results"
    has_results = any(written.glob("*-result.json"))
    for folder, summary in collection.summaries.items():
        if has_results and summary.in_allure_results:
            continue
        try:
            history = read_history(folder / HISTORY_FILE)
        except BadInput as error:
            collection.problems.append(str(error))
            continue
        # pytest has already reported a test that skipped halfway, or whose worker died.
        abandoned = summary.judged_again and history.end is None
        if not (has_results and abandoned):
            add_result(late, StoredRun(summary, history, folder))
    for answer in collection.answers:
        if not (has_results and answer.in_allure_results):
            add_answer(late, answer)
    sources = [source for source in (written, late) if source.is_dir()]
    if not sources:
        raise HarnessError(f"{results}: no run can be read for the Allure report")
    if len(sources) == 2:  # Allure 3 would let one folder's environment replace the other's.
        environments = [source / "environment.properties" for source in sources]
        joined = b"\n".join(path.read_bytes() for path in environments if path.exists())
        environments[1].write_bytes(joined)
    return sources


def _write_configuration(path: Path, source: Path, *, one_file: bool) -> None:
    """Allure 3 reads categories from here, and not from the results."""
    try:
        categories = categories_in(source / "categories.json")
    except (ValueError, TypeError, AttributeError) as error:
        raise HarnessError(f"{source}/categories.json is no list of categories: {error}") from None
    by_check = {"groupBy": [{"label": "check"}], "groupByMessage": False, "expand": True}
    configuration = {
        "name": "Simoom",
        "hideLabels": _GROUPING_LABELS,
        "categories": {"rules": [category | by_check for category in categories]},
        "plugins": {"awesome": {"options": {"singleFile": one_file, "reportLanguage": "en"}}},
    }
    path.write_text(json.dumps(configuration), encoding="utf-8")


def _run(program: str, folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=folder,
            env=os.environ | {"ALLURE_NO_ANALYTICS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_MOST_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HarnessError(f"cannot run {program}: {error}") from error
    if done.returncode:
        raise HarnessError(
            f"Allure failed with exit code {done.returncode}:\n{done.stdout.strip()}"
        )
    return done.stdout
