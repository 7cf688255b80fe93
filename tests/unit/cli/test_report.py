import json
import shutil
from pathlib import Path
from urllib.parse import unquote

import pytest

from simoom.report import index
from simoom.report.collection import collect
from support.command_line import json_lines, simoom
from support.reports import DEFECT, HOSTILE, Page, write_hostile_scenario
from support.scenarios import scenario_text

OUT = Path("simoom-results")
INDEX = OUT / "index.html"
NEVER = """
import simoom

@simoom.check
def never(history):
    yield simoom.Violated(1, 'not even once')
"""


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so Allure is missing unless a test puts one there."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    Path("calm.chaos.yaml").write_text(scenario_text("- submit: web"))
    return folder


def install_allure(programs, script):
    (programs / "allure").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n")
    (programs / "allure").chmod(0o755)


def test_without_allure_the_index_is_built_with_the_worst_first():
    simoom("run", "calm.chaos.yaml", "reboot-keeps-replacement", "--defect", DEFECT)

    result = simoom("report")

    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].endswith(str(INDEX.absolute()))
    assert "npm install" in result.stderr
    page = Page(INDEX)
    assert page.text.index("kept the wrong alloc") < page.text.index("calm")
    local = [link for link in page.links if not link.startswith("https:")]
    assert len(local) == 8
    assert all((OUT / unquote(link)).is_file() for link in local)


def test_a_violation_of_the_users_own_check_survives_in_a_rebuilt_timeline():
    Path("mine.py").write_text(NEVER)
    simoom("run", "calm.chaos.yaml", "--checks", Path("mine.py").absolute())
    [timeline] = OUT.rglob("timeline.html")
    timeline.unlink()

    simoom("report")

    assert "never at 1.0s: not even once" in Page(INDEX).text
    assert "not even once" in Page(timeline).details("flag")[0]


def test_a_bare_history_is_judged_again_and_the_page_says_so():
    simoom("run", "reboot-keeps-replacement", "--defect", DEFECT)
    Path("from a colleague #1").mkdir()
    shutil.copy(next(OUT.rglob("history.jsonl")), "from a colleague #1")

    [printed] = json_lines(simoom("report", "from a colleague #1", "--json").stdout)

    assert (printed["runs"], printed["allure"]) == (1, None)
    for page in map(Page, Path("from a colleague #1").glob("*.html")):
        assert "kept the wrong alloc" in page.text
        assert "built-in checks only" in page.text


def test_a_repeated_run_does_not_hide_that_an_earlier_one_failed():
    Path("mine.py").write_text(NEVER)
    simoom("run", "calm.chaos.yaml", "--checks", Path("mine.py").absolute())
    simoom("run", "calm.chaos.yaml")

    simoom("report")

    page = Page(INDEX)
    assert "Pass: 1" in page.text
    assert "1 ended otherwise" in page.text
    assert ("details", {"open": None}) in page.elements


def test_runs_that_cannot_be_read_are_named_and_hide_no_other():
    simoom("run", "calm.chaos.yaml", "--repeat", 3)
    newer, damaged, _ = sorted(OUT.rglob("verdict.json"))
    newer.write_text(json.dumps({"format": 99}))
    damaged.write_text("{")

    result = simoom("report")

    for said in (result.stderr, Page(INDEX).text):
        assert f"{newer}: the verdict has format 99" in said
        assert f"{damaged}: cannot read the verdict" in said
    assert "Pass: 1" in Page(INDEX).text


@pytest.mark.parametrize(("folder", "cause"), [("nowhere", "no such folder"), (".", "no history")])
def test_a_folder_without_runs_is_bad_input(folder, cause):
    result = simoom("report", folder)

    assert result.exit_code == 2
    assert cause in result.stderr


def test_hostile_names_stay_text_in_the_index(tmp_path):
    simoom("run", write_hostile_scenario(tmp_path))
    simoom("report")

    page = Page(INDEX)
    assert HOSTILE in page.text
    assert "img" not in [tag for tag, _ in page.elements]
    assert all((OUT / unquote(link)).resolve(True).is_relative_to(tmp_path) for link in page.links)


def test_when_allure_fails_the_index_is_still_built(programs):
    install_allure(programs, "echo no java here; exit 3")
    simoom("run", "calm.chaos.yaml")

    result = simoom("report")

    assert result.exit_code == 125
    assert "no java here" in result.stderr
    assert INDEX.is_file()
    assert simoom("report", "--no-allure").exit_code == 0


def test_allure_2_is_asked_for_one_file(programs):
    install_allure(
        programs,
        '[ "$1" = --version ] && echo 2.30.0 && exit\nmkdir "$4"; echo "$2 $5" > "$4/index.html"',
    )
    simoom("run", "calm.chaos.yaml")

    simoom("report")

    assert (OUT / "allure-report/index.html").read_text() == "allure-results --single-file\n"
    assert "allure-report/index.html" in Page(INDEX).links


def test_a_replay_of_a_saved_scenario_is_compared_with_its_run():
    simoom("run", "reboot-keeps-replacement", "--defect", DEFECT)
    simoom("run", *OUT.rglob("runs/*/*/*.chaos.yaml"))

    assert "Compare with the pass with no defect" in Page(INDEX).text


def test_a_run_leaves_alone_an_index_that_simoom_did_not_write():
    Path("index.html").write_text("<title>My site</title>")

    assert simoom("run", "calm.chaos.yaml", "--out", ".").exit_code == 0

    assert Path("index.html").read_text() == "<title>My site</title>"
    assert "All runs" not in Page(next(Path("runs").rglob("timeline.html"))).text


def test_a_folder_too_large_to_index_after_each_command_says_what_it_lacks(monkeypatch):
    simoom("run", "calm.chaos.yaml")
    monkeypatch.setattr(index, "MOST_FOLDERS_REFRESHED", 2)

    simoom("run", "calm.chaos.yaml", "--seed", 1)
    assert "out of date" in Page(INDEX).text
    assert "calm on sim, seed 1" in Page(INDEX).text

    simoom("report")
    assert "out of date" not in Page(INDEX).text


def test_a_run_that_ends_while_the_index_is_written_is_announced():
    simoom("run", "calm.chaos.yaml")
    collection = collect(OUT)
    simoom("run", "calm.chaos.yaml", "--seed", 1)

    index.write_index(OUT, collection)

    assert "out of date" in Page(INDEX).text


def test_the_index_counts_runs_without_a_verdict_and_says_when_allure_is_behind(programs):
    install_allure(
        programs, '[ "$1" = --version ] && echo 2.1 || { mkdir "$4"; echo >"$4/index.html"; }'
    )
    simoom("run", "calm.chaos.yaml")
    simoom("report")
    assert "out of date" not in Page(INDEX).text
    next(OUT.rglob("verdict.json")).unlink()

    simoom("run", "calm.chaos.yaml", "--seed", 1)

    assert "not listed: 1" in Page(INDEX).text
    assert "it lacks 1 of these runs" in Page(INDEX).text
