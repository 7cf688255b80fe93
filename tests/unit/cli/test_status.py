import sys

import pytest

from simoom.cli.status import Status


@pytest.mark.parametrize(
    ("on_terminal", "shown"),
    [(True, "\r\x1b[K1 done\r\r\x1b[Knews\nmore\n"), (False, "news\nmore\n")],
)
def test_only_a_terminal_has_a_changing_line_and_news_erases_it(
    capsys, monkeypatch, on_terminal, shown
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    status = Status()

    status.draw("1 done")
    status.say("news")
    status.say("more")
    status.erase()

    assert capsys.readouterr().err == shown
