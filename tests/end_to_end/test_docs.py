"""The manual's examples work as they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
import yaml

from simoom.cli.app import app
from support.command_line import json_lines, simoom
from support.scenarios import scenario_text

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
WEB_JOB = ROOT / "tests/chaos/jobs/web.nomad.hcl"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(language, holding=""):
    found = [
        pytest.param(text, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, (kind, text) in enumerate(BLOCK.findall(page.read_text()), start=1)
        if kind == language and re.search(holding, text, re.MULTILINE)
    ]
    assert found, f"the manual has no such {language} example"
    return found


def save_files_of(page):
    """The examples whose first line names a file."""
    for _, text in BLOCK.findall(page.read_text()):
        if named := re.match(r"# (\S+\.\w+)\n", text):
            Path(named[1]).write_text(text)


def not_printed(transcript, printed):
    """The lines that the output lacks, but for their numbers, and where the page says `...`."""

    def outline(words):
        return " ".join(re.sub(r"[\d.]+", "0", words).split())

    shown = [line for line in transcript.splitlines() if not line.startswith("$ ")]
    return [line for line in shown if "..." not in line and outline(line) not in outline(printed)]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("text", examples("yaml", r"^steps:"))
def test_a_scenario_passes(text):
    save_files_of(TUTORIAL)
    Path("example.chaos.yaml").write_text(text)

    assert simoom("run", "example.chaos.yaml").exit_code == 0


@pytest.mark.parametrize("text", examples("yaml", r"\A(- |known:|cluster:)"))
def test_a_part_of_a_scenario_is_valid_in_a_whole_one(text):
    bound = "- submit: web\n- wait: {runs: {job: web}, as: original}\n"
    is_steps = text.startswith("- ")
    cluster = "{servers: 3}" if is_steps and "leader" in text else "{}"
    whole = scenario_text(bound + text * is_steps, cluster=cluster, rest=text * (not is_steps))
    Path("example.chaos.yaml").write_text(whole.removeprefix("cluster: {}"))

    [run] = json_lines(simoom("run", "example.chaos.yaml", "--json").stdout)

    assert run["verdict"] in ("pass", "unsupported")


@pytest.mark.parametrize("text", examples("python", r"^def test_"))
def test_a_python_test_passes(pytester, text):
    shutil.copy(WEB_JOB, pytester.path)
    pytester.makepyfile(f"import pytest\n{text}")

    pytester.runpytest_subprocess().assert_outcomes(passed=1)


@pytest.mark.parametrize("text", examples("python", r"^@(simoom\.)?check"))
def test_a_check_holds_and_can_fail(text):
    Path("mine.py").write_text(text)
    for copies, verdict in ((1, "pass"), (2, "violation")):
        steps = f"- submit: web\n- submit: {{job: web, count: {copies}}}"
        Path("db.chaos.yaml").write_text(scenario_text(steps).replace('job "web"', 'job "db"'))

        [run] = json_lines(simoom("run", "db.chaos.yaml", "--checks", "mine.py", "--json").stdout)

        assert run["verdict"] == verdict


@pytest.mark.parametrize("text", examples("", r"\A\$ (\. .*\n\$ )?simoom run "))
def test_a_run_prints_what_its_transcript_shows(text):
    save_files_of(TUTORIAL)
    save_files_of(ROOT / "README.md")
    commands = [shlex.split(line) for line in re.findall(r"^\$ simoom (run .*)", text, re.M)]

    assert not_printed(text, "".join(simoom(*each).stdout for each in commands)) == []


def test_the_tutorial_works_from_its_first_command_to_its_last(pytester):
    save_files_of(TUTORIAL)
    transcripts = [text for kind, text in BLOCK.findall(TUTORIAL.read_text()) if kind == "console"]
    assert len(transcripts) == 5
    for transcript in transcripts:
        printed = ""
        for program, *arguments in map(shlex.split, re.findall(r"^\$ (.*)", transcript, re.M)):
            if program == "pytest":
                printed += pytester.runpytest_subprocess(*arguments).stdout.str()
            else:
                printed += simoom(*arguments).stdout
        assert not_printed(transcript, printed) == [], printed


@pytest.mark.nomad
def test_the_tutorials_last_part_runs_on_nomad():
    save_files_of(TUTORIAL)
    [command] = re.findall(r"^simoom (run .*) --repeat", TUTORIAL.read_text(), re.M)

    [run] = json_lines(simoom(*shlex.split(command), "--json").stdout)

    assert run["verdict"] in ("pass", "violation")
    assert run["judged"]["reconnect-choice"] > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_and_flag_exists(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(
        r"(?:^|\$ |`|run: )simoom ([a-z]+)([^`#\n]*)", page.read_text(), re.M
    ):
        flags = {flag for one in commands[name].params for flag in (*one.opts, *one.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= {*flags, "--help"}


@pytest.mark.parametrize("text", examples("yaml", r"runs-on:"))
def test_the_workflow_leaves_the_report_where_it_uploads_it_from(pytester, text):
    steps = yaml.safe_load(text)["jobs"]["chaos"]["steps"]
    [test] = [step["run"] for step in steps if step.get("run", "").startswith("pytest")]
    [upload] = [step for step in steps if "upload-artifact" in step.get("uses", "")]
    pytester.makefile(".chaos.yaml", scenario_text("- submit: web"))

    arguments = shlex.split(test.replace("${{ matrix.target }}", "sim"))[1:]
    pytester.runpytest_subprocess(*arguments).assert_outcomes(passed=1)
    simoom("report", "--no-allure")

    assert (pytester.path / upload["with"]["path"] / "index.html").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
