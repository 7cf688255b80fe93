"""The manual's tables of steps, filters, commands and defects. tests/regenerate.py writes them."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import pytest
import typer
import yaml

from simoom.cli.app import app
from simoom.drill import faults as drill
from simoom.durations import format_duration
from simoom.scenario.registry import STEPS
from simoom.scenario.step_options import options_of
from simoom.scenario.steps import FILTERS
from simoom.scenario.steps.base import OperatorStep
from simoom_faults.fault import Fault
from simoom_faults.step import Role
from simoom_system.defects import SUMMARIES, UPSTREAM

ROOT = Path(__file__).parents[2]
COMMANDS = typer.main.get_command(app).commands
AS_WRITTEN = {"query": "query", "hold": "`for`", "label": "`as`", "keys": "a client's keys"}


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def option_text(option):
    """Its name: bold if it is required, or else with its default in brackets."""
    name = AS_WRITTEN.get(option.name, f"`{option.key}`")
    if option.required:
        return f"**{name}**"
    if not option.default:
        return name
    if option.kind.role is Role.DURATION:
        return f"{name} ({format_duration(option.default)})"
    return f"{name} ({'true' if option.default is True else option.default})"


def steps(kind):
    """Those of the kind `Fault` or `OperatorStep`, or with None all others."""
    for keyword, step in sorted(STEPS.items()):
        if issubclass(step, kind) if kind else not issubclass(step, Fault | OperatorStep):
            options = [
                option_text(each) for each in options_of(step).values() if each.name != "via"
            ]
            yield f"`{keyword}`", ", ".join(options), step.__doc__.removesuffix(".")


def commands():
    """`--json` is left out, since every command takes it."""
    for name, command in COMMANDS.items():
        taken = [
            flag if flag.startswith("--") else each.metavar.replace("|", "\\|")
            for each in command.params
            for flag in (*each.opts, *each.secondary_opts)
            if flag != "--json"
        ]
        yield f"`{name}`", command.help.removesuffix("."), code(taken)


def options_of_run():
    for each in COMMANDS["run"].params:
        if (flag := each.opts[0]).startswith("--") and flag != "--json":
            usage = f"{flag} {each.metavar}" if each.metavar else flag
            default = f" (`{each.default}`)" if each.metavar and each.default is not None else ""
            yield f"`{usage}`", each.help.removesuffix(".") + default


def defects():
    shown_by = defaultdict(dict)
    for file in sorted((ROOT / "harness/simoom/catalog").glob("*.chaos.yaml")):
        for entry in yaml.safe_load(file.read_text()).get("known", ()):
            for defect in entry.get("defects", ()):
                shown_by[defect][file.name.partition(".")[0]] = entry["violates"]
    for defect, summary in SUMMARIES.items():
        link, fixed_in = UPSTREAM[defect]
        status = f"[{f'Fixed in {fixed_in}' if fixed_in else 'Open'}]({link})"
        checks = shown_by[defect.value]
        yield f"`{defect.value}`", summary, status, code(checks), code(sorted({*checks.values()}))


def filters():
    return ((f"`{subject}`", code(names)) for subject, names in FILTERS.items())


# Each page's tables, which are found there by their heading rows.
TABLES = {
    "scenarios": {
        ("Operator step", "Options", "Meaning"): partial(steps, OperatorStep),
        ("Control step", "Options", "Meaning"): partial(steps, None),
        ("Subject", "Filters"): filters,
    },
    "faults": {("Fault", "Options", "Effect"): partial(steps, Fault)},
    "command-line": {
        ("Command", "Does", "Takes"): commands,
        ("Option", "Meaning"): options_of_run,
    },
    "defects": {("Defect", "The wrong decision", "In Nomad", "Scenario", "Check"): defects},
}


def row(cells):
    return f"| {' | '.join(cells)} |\n"


def current_text(name):
    page = (ROOT / f"docs/{name}.md").read_text()
    for head, rows in TABLES[name].items():
        table = re.search(rf"^{re.escape(row(head))}\|.*\n((\|.*\n)*)", page, re.MULTILINE)
        assert table, f"docs/{name}.md has no table with the heading {head}"
        page = page[: table.start(1)] + "".join(map(row, rows())) + page[table.end(1) :]
    return page


@pytest.mark.parametrize("name", TABLES)
def test_a_page_shows_what_the_code_says(name):
    page = (ROOT / f"docs/{name}.md").read_text()

    assert page == current_text(name), "Run: python tests/regenerate.py"


def test_the_drills_page_describes_each_of_its_faults():
    section = (
        (ROOT / "docs/drill.md").read_text().partition("## The faults")[2].partition("\n## ")[0]
    )

    assert re.findall(r"^\| `(.*?)` \|", section, re.M) == [each.name for each in drill.FAULTS]


if __name__ == "__main__":
    for each in TABLES:
        (ROOT / f"docs/{each}.md").write_text(current_text(each))
