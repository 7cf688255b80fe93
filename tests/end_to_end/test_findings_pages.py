"""The table of docs/findings.md is made from the catalogue. tests/regenerate.py writes it."""

import re
from pathlib import Path

from simoom.bugs.releases import entries_for, nomad_entries
from simoom.bugs.table import BUGS

ROOT = Path(__file__).parents[2]
RELEASES = re.search(r"^matrix: RELEASES \?= (.*)", (ROOT / "Makefile").read_text(), re.M)[
    1
].split()
PAGE = ROOT / "docs" / "findings.md"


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


def with_current_table(page):
    start = page.index("\n| ") + 1
    return page[:start] + findings() + page[page.index("|\n\n", start) + 2 :]


def test_the_page_shows_what_the_catalogue_says():
    page = PAGE.read_text()

    assert page == with_current_table(page), "Run: python tests/regenerate.py"


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text()))
