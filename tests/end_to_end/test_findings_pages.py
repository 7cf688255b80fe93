"""The first tables of docs/findings.md and docs/matrix.md are made from the catalogue.

Run this file to write them again.
"""

import re
from pathlib import Path

import pytest
from packaging.version import Version

from simoom.bugs.releases import entries_for, nomad_entries
from simoom.bugs.table import BUGS

ROOT = Path(__file__).parents[2]
RELEASES = re.search(r"^matrix: RELEASES \?= (.*)", (ROOT / "Makefile").read_text(), re.M)[
    1
].split()
OLDER = [release for release in RELEASES if Version(release) < Version("1.9.7")]


def table(head, rows):
    return "".join(f"| {' | '.join(line)} |\n" for line in [head, ["---"] * len(head), *rows])


def releases_of(bug):
    having = [release for release in RELEASES if entries_for(bug.scenario, release)]
    words = "All" if having == RELEASES else ", ".join(having)
    if len(having) > 2 and having == RELEASES[: len(having)] != RELEASES:
        words = f"Up to {having[-1]}"
    return words + " (race)" * all(entry.racy for entry in entries_for(bug.scenario, having[-1]))


def checks_of(bug):
    checks = dict.fromkeys(check for e in nomad_entries(bug.scenario) for check in e.violates)
    return ", ".join(f"`{check}`" for check in checks if check != "expect" or len(checks) == 1)


def report_of(bug):
    report = bug.report
    return f"{'like ' * report.is_only_alike}[{report.number}]({report.link})" if report else ""


def findings():
    """The bugs of the newest release come first."""
    bugs = sorted(BUGS, key=lambda bug: (not entries_for(bug.scenario, RELEASES[-1]), bug.scenario))
    rows = [
        (f"`{bug.scenario}`", bug.behaviour, checks_of(bug), releases_of(bug), report_of(bug))
        for bug in bugs
    ]
    return table(("Scenario", "What Nomad does", "Caught by", "Releases", "Report"), rows)


def matrix():
    def cell(scenario, release):
        entries = entries_for(scenario, release)
        return "" if not entries else "race" if all(entry.racy for entry in entries) else "yes"

    names = sorted(b.scenario for b in BUGS if any(entries_for(b.scenario, r) for r in OLDER))
    rows = [(f"`{name}`", *(cell(name, release) for release in RELEASES)) for name in names]
    return table(("Scenario", *RELEASES), rows)


PAGES = {ROOT / "docs" / "findings.md": findings, ROOT / "docs" / "matrix.md": matrix}


def with_current_table(path):
    page = path.read_text()
    start = page.index("\n| ") + 1
    return page[:start] + PAGES[path]() + page[page.index("|\n\n", start) + 2 :]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_page_shows_what_the_catalogue_says(path):
    assert path.read_text() == with_current_table(path), f"Run: python {Path(__file__)}"


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(with_current_table(page))
