import pytest

from simoom.report.matrix import Cell, matrix


def cell(*verdicts):
    made = Cell()
    for verdict in verdicts:
        made.add("violation" if verdict == "known" else verdict, known=verdict == "known")
    return made


@pytest.mark.parametrize(
    ("verdicts", "text"),
    [
        (["pass"], "pass"),
        (["known"], "violation (known)"),
        (["pass", "pass"], "0/2 violated"),
        (["known", "known", "pass"], "2/3 violated (known)"),
        (["known", "violation", "error"], "2/3 violated (1 known), 1 error"),
        (["inconclusive", "inconclusive"], "2 inconclusive"),
    ],
)
def test_a_cell_gives_the_share_of_runs_that_showed_the_bug(verdicts, text):
    assert str(cell(*verdicts)) == text


def test_columns_line_up_whatever_the_names():
    cells = {
        ("再起動", "sim"): cell("pass"),
        ("再起動", "nomad:1.9.7"): cell("violation"),
        ("[red]\x1b", "sim"): cell("error"),
    }
    assert matrix(cells).splitlines() == [
        "scenario   sim    nomad:1.9.7",
        "再起動     pass   violation",
        r"[red]\x1b  error  not run",
    ]
