import pytest

from simoom.checks.custom import load_checks
from simoom.checks.judge import judge
from simoom.errors import BadInput
from support.histories import Tale

OWN_CHECK = """\
from simoom.checks.findings import Violated

check_limit = 1

def helper(history): ...

def check_one_client(history):
    if history.header.cluster.clients > check_limit:
        yield Violated(0.0, "too many clients")
"""


@pytest.mark.parametrize(
    "saved_as", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_each_check_function_of_a_file_is_a_check(tmp_path, saved_as):
    (tmp_path / "mine.py").write_bytes(saved_as(OWN_CHECK))
    checks = load_checks(tmp_path / "mine.py")
    assert list(checks) == ["one-client"]
    assert [found.check for found in judge(Tale().history(), checks).violations] == ["one-client"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, r"mine\.py: cannot read the checks"),
        ("def helper(history): ...", r"mine\.py: no checks here"),
        ("\ndef check_it(:", r"mine\.py:2: invalid syntax"),
        ("\n\nimport no_such_module", r"mine\.py:3: .*ModuleNotFoundError"),
        ("raise SystemExit(0)", r"mine\.py:1: .*SystemExit"),
        ("def check_it(): ...", r"mine\.py:1: check_it must take one argument"),
        ("def check_no_leaks(history): ...", r"mine\.py:1: Simoom has a check called 'no-leaks'"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, source, message):
    if source is not None:
        (tmp_path / "mine.py").write_text(source)
    with pytest.raises(BadInput, match=message):
        load_checks(tmp_path / "mine.py")


def test_a_file_is_loaded_again_only_once_it_has_changed(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(OWN_CHECK)
    assert load_checks(path) == load_checks(path)

    path.write_text(OWN_CHECK.replace("one_client", "few_clients"))
    assert list(load_checks(path)) == ["few-clients"]
