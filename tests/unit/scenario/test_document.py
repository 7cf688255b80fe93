"""Files as people save them, and files that pass a limit."""

from dataclasses import replace

import pytest

from simoom.errors import BadInput
from simoom.scenario.document import read_document
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Settle
from support.scenario_files import JOBS, read, refusal, save, scenario_text

CLEAN = scenario_text("submit: web", "sleep: 5s", more="title: Größe 大\n")


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(b"\xef\xbb\xbf" + CLEAN.encode(), id="BOM"),
        pytest.param(CLEAN.replace("\n", "\r\n"), id="CRLF"),
        pytest.param(CLEAN.replace("sleep: 5s", "sleep:\t5s\t# a pause"), id="tabs"),
        pytest.param(CLEAN.rstrip(), id="no last newline"),
        pytest.param(f"%YAML 1.2\n---\n{CLEAN}...\n", id="markers"),
        pytest.param(f"{CLEAN}---\n", id="an empty second document"),
        pytest.param(f"x-pause: &pause 5s\n{CLEAN.replace('5s', '*pause')}", id="an anchor"),
    ],
)
def test_a_file_reads_as_the_clean_one(tmp_path, saved):
    clean = read_scenario(save(tmp_path, CLEAN))
    assert read_scenario(save(tmp_path, saved)) == clean


@pytest.mark.parametrize("suffix", [".chaos.yaml", ".chaos.yml", ".CHAOS.YAML", ".yml"])
def test_the_name_is_the_files_without_its_suffix(tmp_path, suffix):
    clean = read_scenario(save(tmp_path, CLEAN))
    path = save(tmp_path, CLEAN, f"my tests/prüfung v1.2{suffix}")
    assert read_scenario(path) == replace(clean, name="prüfung v1.2", path=path)


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later(tmp_path):
    steps = read(
        tmp_path,
        "settle: &a {quiet: 1s, within: 2s}",
        "settle: &b {within: 3s, horizon: 4s}",
        "settle: {quiet: 9s, <<: [*a, *b]}",
    ).steps
    assert steps[2] == Settle(quiet=9, within=2, horizon=4)


def test_scalars_mean_what_yaml_1_2_says(tmp_path):
    path = save(tmp_path, "[no, on, 1:30, 010, 0o10, 0x10, 1e3, TRUE, ~, '1', !!str 2, 2020-01-01]")
    meant = ["no", "on", "1:30", 10, 8, 16, 1000.0, True, None, "1", "2", "2020-01-01"]
    assert read_document(path).plain() == meant


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "1: the file is empty"),
        ("- a\n", "1: a scenario must be a mapping, not a list"),
        ("title: a\njobs: {}\ntitle: b\n", "3: the key 'title' is a duplicate of that on line 1"),
        ("jobs:\n\tweb: {}\n", "2: this is not valid YAML"),
        ("a: 1\n---\nb: 2\n", "2: a second document starts here"),
        ("a: *nothing\n", "1: no anchor 'nothing'"),
        ("a: &loop [*loop]\n", "1: no anchor 'loop' ends before"),
        ("a: !!python/name:os.getcwd\n", "1: the tag"),
        ("? [a]\n: b\n", "1: a key must be text"),
        ("a: {<<: 1}\n", "1: what `<<` merges must be a mapping"),
        ("a: é\nb: \x1b\n", "2: this is not valid YAML: control characters"),
        ("a: 1\nb: é\n".encode("latin-1"), "2: this is not UTF-8 text"),
        ("a: 1\n".encode("utf-16"), "1: this is UTF-16 text"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_and_cause(tmp_path, content, said):
    assert refusal(tmp_path, content).startswith(said)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("title: 大\nwait: {runs: {name: web.app[0]}}", "quote text that holds a bracket"),
        ("jobs:\n\tweb: {}\n", "Indent with spaces"),
        (f"```yaml\n{CLEAN}```\n", "Remove the Markdown fence"),
        ("title:\N{NO-BREAK SPACE}a\njobs: {}\n", "Line 1 has a no-break space"),
    ],
)
def test_a_usual_slip_gets_advice(tmp_path, content, advice):
    assert advice in refusal(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.chaos\.yaml: cannot be read: No such file"):
        read_scenario(tmp_path / "gone.chaos.yaml")


def doubling(levels):
    lines = ["x-0: &a0 [lol, lol]"]
    lines += [f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]" for n in range(1, levels)]
    return "\n".join(lines)


def deepening(levels):
    return "\n".join(["x-0: &a0 []", *(f"x-{n}: &a{n} [*a{n - 1}]" for n in range(1, levels))])


def repeats(*times):
    step = "settle"
    for count in times:
        step = f"repeat: {{times: {count}, steps: [{step}]}}"
    return step


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(CLEAN + "#" * 2**20, "larger than 1 MB", id="size"),
        pytest.param("[" * 2**20, "nested more than 32 deep", id="nesting"),
        pytest.param(deepening(40), "nested more than 32 deep", id="nesting by aliases"),
        pytest.param(f"[{'0,' * 500_000}]", "more than 100,000 values", id="values"),
        pytest.param(doubling(30), "more than 100,000 values", id="alias bomb"),
        pytest.param(f"[&a {'x' * 900_000}{', *a' * 20}]", "more than 8 MB", id="long aliases"),
        pytest.param(scenario_text(repeats(*[1000] * 5)), "100,000 steps", id="nested repeats"),
        pytest.param(scenario_text(repeats(100_000), "heal"), "100,000 steps", id="one too many"),
        pytest.param(scenario_text(repeats(10**9, 0)), "100,000 steps", id="never repeated"),
        pytest.param(
            scenario_text("repeat: {times: 200000, steps: [repeat: {times: 0, steps: [heal]}]}"),
            "100,000 steps",
            id="nothing repeated often",
        ),
        pytest.param(
            scenario_text("together: {steps: [repeat: {times: 200000, steps: [heal]}]}"),
            "100,000 steps",
            id="repeat in together",
        ),
        pytest.param(CLEAN + "cluster: {clients: 1001}", "from 1 to 1,000", id="clients"),
        pytest.param(
            scenario_text("add_client: extra", more="cluster: {clients: 1000}"),
            "at most 1,000 clients",
            id="added clients",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused(tmp_path, content, cause):
    assert cause in refusal(tmp_path, content)


def test_a_file_at_the_limits_is_read(tmp_path):
    assert read(tmp_path, repeats(1000, 100), more="cluster: {clients: 1000}").steps
    assert read_document(save(tmp_path, "[" * 32 + "]" * 32)).data
    assert "nested" in refusal(tmp_path, "[" * 33 + "]" * 33)
    padded = f"{JOBS}steps: [settle]\n".ljust(2**20, "#")
    assert read_scenario(save(tmp_path, padded)).steps == (Settle(),)
