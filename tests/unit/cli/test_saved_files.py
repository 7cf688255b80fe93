"""Files as people save them, through the command line."""

import json
from pathlib import Path

import pytest

from support.command_line import json_lines, simoom, simoom_process

JOB = """\
variable "size" {}
job "größe" {
  group "大" {
    count = var.size
    task "tâche" {
      env {
        TEXT = <<EOT
one
EOT
      }
    }
  }
}
"""
GROUP = {"Name": "大", "Count": 2, "Tasks": [{"Name": "tâche"}]}
API_JOB = json.dumps({"Job": {"ID": "größe", "TaskGroups": [GROUP]}}, indent=2, ensure_ascii=False)
HCL_IN_JSON = json.dumps({"job": {"größe": {"task": {"tâche": {}}}}}, indent=2, ensure_ascii=False)
SCENARIO = """\
title: Größe
jobs:
  web: {file: job.hcl, vars: {size: 1}}
steps:
  - submit: web
  - settle: {quiet: 2s, within: 1m}
"""

# A file's name, its text, and the arguments that come before its path.
KINDS = {
    "scenario": ("prüfung.chaos.yaml", SCENARIO, ["run"]),
    "HCL job": ("größe.nomad.hcl", JOB, ["inspect", "--var", "size=2"]),
    "JSON job": ("größe.json", API_JOB, ["inspect"]),
    "HCL job in JSON": ("größe.json", HCL_IN_JSON, ["inspect"]),
    "HCL variables": ("größe.hcl", "# ü\nsize  =  2\n", ["inspect", "job.hcl", "--var-file"]),
    "JSON variables": ("größe.json", '{\n  "size": 2\n}\n', ["inspect", "job.hcl", "--var-file"]),
    "history": ("größe.jsonl", None, ["check"]),
}


@pytest.fixture(autouse=True)
def _beside_a_job(_in_an_empty_folder):
    for folder in (Path(), Path("my files")):
        folder.mkdir(exist_ok=True)
        (folder / "job.hcl").write_bytes(JOB.encode())


def clean(kind):
    if text := KINDS[kind][1]:
        return text
    [run] = json_lines(given("scenario", SCENARIO).stdout)
    return Path(run["history"]).read_bytes().decode()


def given(kind, text, encoding="utf-8", name=None):
    path = Path(name or KINDS[kind][0])
    path.write_bytes(text.encode(encoding))
    return simoom(*KINDS[kind][2], path, "--json")


def meaning(result):
    assert result.exit_code == 0, result.stderr
    [line] = json_lines(result.stdout)
    return line.get("Job") or line["digest"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_means_the_same_however_it_was_saved(kind):
    text = clean(kind)
    stem, _, extension = KINDS[kind][0].partition(".")
    # YAML allows no tab in its indentation.
    tabbed = text.replace(": ", ":\t") if kind == "scenario" else text.replace("  ", "\t")
    saved = {
        "BOM": given(kind, text, "utf-8-sig"),
        "CRLF": given(kind, text.replace("\n", "\r\n")),
        "tabs": given(kind, tabbed),
        "no last line end": given(kind, text.rstrip()),
        "capitals and spaces": given(kind, text, name=f"my files/{stem}.{extension.upper()}"),
    }
    meant = meaning(given(kind, text))
    assert {way: meaning(result) for way, result in saved.items()} == dict.fromkeys(saved, meant)


@pytest.mark.parametrize("kind", KINDS)
def test_what_powershell_wrote_is_refused_with_the_cause(kind):
    refused = given(kind, clean(kind).replace("\n", "\r\n"), "utf-16")
    assert refused.exit_code == 2
    cause = "this is UTF-16 text; save the file as UTF-8"
    assert refused.stderr == f"simoom: {KINDS[kind][0]}:1: {cause}\n"


@pytest.mark.parametrize(
    ("kind", "key", "once", "twice", "line"),
    [
        ("scenario", "title", "title:", "title: a\ntitle:", 2),
        ("HCL job", "count", "count", "count = 1\ncount", 5),
        ("JSON job", "Count", '"Count"', '"Count": 1, "Count"', 7),
        ("HCL job in JSON", "driver", "{}", '{"driver": "a", "driver": "b"}', 5),
        ("HCL variables", "size", "size", "size = 1\nsize", 3),
        ("JSON variables", "size", '"size"', '"size": 1, "size"', 2),
        ("JSON variables", "inner", "2", '{"inner": 1, "inner": 2}', 2),
        ("history", "seed", '"seed"', '"seed":1,"seed"', 1),
    ],
)
def test_a_duplicate_key_is_refused_by_name(kind, key, once, twice, line):
    refused = given(kind, clean(kind).replace(once, twice))
    assert refused.exit_code == 2
    assert refused.stderr.startswith(f"simoom: {KINDS[kind][0]}:{line}: ")
    assert repr(key) in refused.stderr


def test_anchors_and_merge_keys_mean_what_they_stand_for():
    merged = SCENARIO.replace("quiet: 2s, within: 1m", "<<: *calm, within: *long")
    anchored = f"x-calm: &calm {{quiet: 2s, within: 9s}}\nx-long: &long 1m\n{merged}"
    assert meaning(given("scenario", anchored)) == meaning(given("scenario", SCENARIO))


def test_a_folder_yields_its_scenarios_whatever_their_extension():
    for name in ("a b.chaos.yml", "c.Chaos.YAML"):
        Path("my files", name).write_bytes(SCENARIO.encode())
    runs = json_lines(simoom("run", "my files", "--json").stdout)
    assert [(run["scenario"], run["verdict"]) for run in runs] == [("a b", "pass"), ("c", "pass")]


def test_a_drill_does_not_pass_over_a_job_that_it_cannot_read():
    Path("my files", "WEB.HCL").write_bytes(JOB.encode("utf-16"))
    refused = simoom("drill", "my files", "--var", "size=1")
    assert refused.exit_code == 2
    assert "WEB.HCL:1: this is UTF-16 text" in refused.stderr


def test_a_name_outside_ascii_runs_under_an_ascii_locale():
    Path("prüfung.chaos.yaml").write_bytes(SCENARIO.encode())
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    with simoom_process("run", ".", "--json", env=ascii_only) as process:
        [run] = json_lines(process.communicate(timeout=120)[0])
    assert (run["scenario"], run["verdict"]) == ("prüfung", "pass")


def test_more_than_20_clients_are_refused_in_containers():
    Path("many.chaos.yaml").write_bytes(f"{SCENARIO}cluster: {{clients: 21}}".encode())
    refused = simoom("run", "many.chaos.yaml", "--target", "docker")
    assert refused.exit_code == 2
    assert "at most 20 clients" in refused.stderr


@pytest.mark.parametrize("command", ["run", "drill", "inspect"])
def test_a_file_past_a_limit_is_refused_before_the_slow_parts_load(command):
    Path("deep").write_text("[" * 100)
    with simoom_process(command, "deep", env={"PYTHONPROFILEIMPORTTIME": "1"}) as process:
        said = process.communicate(timeout=120)[1]
    assert "deep:1: " in said
    assert "nested more than 32 deep" in said
    loaded = {line.rpartition("|")[2].strip() for line in said.splitlines()}
    assert "simoom.text_files" in loaded
    assert loaded.isdisjoint({"hcl2", "jinja2", "simoom.engine.session"})
