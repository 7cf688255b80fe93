"""Writing to a folder of Allure results, which other processes may be writing to as well.

A result and its attachments have names of their own. The two shared files need no lock: one is
replaced whole with what every writer would write, and the other is only appended to.
"""

import json
import os
import platform
import re
import uuid
from pathlib import Path
from typing import Any

from allure_commons.logger import AllureFileLogger
from allure_commons.model2 import ATTACHMENT_PATTERN, Attachment, Label, Status, TestResult
from allure_commons.types import LabelType

from simoom.history.records import Header
from simoom.report.allure.case import Attached, attachments, describe
from simoom.report.allure.categories import categories
from simoom.report.allure.steps import scenario_steps
from simoom.report.stored import Ending, StoredRun, replace_file

RESULTS_FOLDER = "allure-results"

STATUSES: dict[Ending, str] = {
    "violation": Status.FAILED,
    "known": Status.FAILED,
    "test-failed": Status.FAILED,
    "error": Status.BROKEN,
    "inconclusive": Status.BROKEN,
    "unsupported": Status.SKIPPED,
    "pass": Status.PASSED,
}


def add_result(folder: Path, run: StoredRun) -> None:
    summary = run.summary
    logger = AllureFileLogger(folder)
    case = TestResult(
        uuid=str(uuid.uuid4()),
        status=STATUSES[summary.ending],
        start=round(1000 * (summary.finished_at - summary.wall_seconds)),
        stop=round(1000 * summary.finished_at),
        labels=[Label(LabelType.FRAMEWORK, "simoom")],
    )
    describe(case, run)
    case.steps = scenario_steps(run, case.start)
    case.attachments = [_attach(logger, folder, attached) for attached in attachments(run)]
    logger.report_result(case)
    add_shared_files(folder, summary.header)


def add_shared_files(folder: Path, header: Header) -> None:
    """Adds Simoom's categories and environment, and keeps the user's own entries."""
    add_categories(folder)
    _add_environment(folder / "environment.properties", header)


def categories_in(path: Path) -> list[dict[str, Any]]:
    """The user's own categories in the file, followed by Simoom's."""
    try:
        present = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        present = []
    ours = categories()
    names = {category["name"] for category in ours}
    return [category for category in present if category.get("name") not in names] + ours


def _attach(logger: AllureFileLogger, folder: Path, attached: Attached) -> Attachment:
    source = ATTACHMENT_PATTERN.format(prefix=uuid.uuid4(), ext=attached.extension)
    if isinstance(attached.content, bytes):
        (folder / source).write_bytes(attached.content)
    else:
        try:
            os.link(attached.content, folder / source)  # A soak would store everything twice.
        except OSError:
            logger.report_attached_file(attached.content, source)
    return Attachment(name=attached.name, source=source, type=attached.media_type)


def add_categories(folder: Path) -> None:
    path = folder / "categories.json"
    wanted = json.dumps(categories_in(path)).encode()
    if not path.exists() or path.read_bytes() != wanted:
        replace_file(path, wanted)


def _add_environment(path: Path, header: Header) -> None:
    system = f"Nomad {header.nomad_version}" if header.nomad_version else "the reference system"
    facts = {
        "Simoom": header.release,
        "Python": platform.python_version(),
        "Host": f"{platform.system()} {platform.machine()}",
    }
    # A Nomad run that failed to start does not know its release.
    if header.nomad_version or header.target in ("sim", "docker"):
        facts[re.sub(r"[^A-Za-z0-9.]+", "-", header.target)] = system
    lines = [f"{key}={value}".encode("ascii", "replace") for key, value in facts.items() if value]
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        present = file.read()
        if missing := [line for line in lines if line not in present.splitlines()]:
            start = b"\n" if present and not present.endswith(b"\n") else b""
            file.write(start + b"\n".join(missing) + b"\n")
