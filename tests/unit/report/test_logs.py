import json
from datetime import UTC, datetime

import pytest

from simoom.engine.result import RunOptions
from simoom.history.history import History
from simoom.history.records import AgentChanged, ClockShifted, ClusterShape, Header
from simoom.report import log_page
from simoom.report.logs import read_logs
from simoom.report.publish import publish
from support.reports import Page
from support.scenarios import play

EPOCH = 1_800_000_000.0
HEADER = Header(
    format=2, release="0", scenario="s", target="docker", seed=0, cluster=ClusterShape()
)


def stamp(seconds):
    return datetime.fromtimestamp(EPOCH + seconds, UTC).isoformat(timespec="milliseconds")


def read(tmp_path, lines, records=(), epoch=EPOCH):
    (path := tmp_path / "client-1.log").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    return read_logs({"client-1": path}, History(HEADER, records), epoch)


def times(logs):
    return [round(line.at, 3) for line in logs.lines]


def test_each_format_of_a_line_gives_its_cluster_time(tmp_path):
    logs = read(
        tmp_path,
        [
            "   1.500000 of the simulation",
            f"{stamp(2)} of the reference system",
            f"    {stamp(3).replace('+00:00', 'Z')} [INFO]  of Nomad",
            json.dumps({"@message": "as JSON", "@timestamp": stamp(4)}),
            "2027-13-45T99:00:00.000Z is no time",
        ],
    )

    assert times(logs) == [1.5, 2, 3, 4, 4]
    assert logs.lines[2].text == "[INFO]  of Nomad"
    assert not logs.times_are_estimated


def test_a_stack_stays_with_its_line_and_a_banner_with_the_next_start(tmp_path):
    lines = [
        f"{stamp(1)} x",
        "panic: oh",
        "==> Starting Nomad agent...",
        " Region",
        f"{stamp(9)} y",
    ]

    assert times(read(tmp_path, lines)) == [1, 1, 9, 9, 9]


@pytest.mark.parametrize("offset", [-3600, -4, 4, 3600])
def test_a_shift_of_the_agents_clock_is_taken_off(tmp_path, offset):
    shifts = [ClockShifted(at=at, node="client-1", offset=by) for at, by in ((10, offset), (20, 0))]
    moments = [1, 9, 11, 19, 21, 30]
    lines = [f"{stamp(at + offset * (10 < at < 20))} x" for at in moments]

    assert times(read(tmp_path, lines, shifts)) == moments


def test_without_an_epoch_times_count_from_the_agents_start(tmp_path):
    started = [AgentChanged(at=2.0, node="client-1", state="up")]

    logs = read(tmp_path, [f"{stamp(500)} x", f"{stamp(507)} y"], started, epoch=None)

    assert times(logs) == [2, 9]
    assert logs.times_are_estimated


def test_of_too_many_lines_the_page_keeps_the_last_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(log_page, "MOST_LINES", 2)
    result = play(tmp_path, "- sleep: 5s\n- submit: web", RunOptions(out=tmp_path))

    text = Page(publish(result).folder / "logs.html").text

    assert "lines are only in the log files" in text
    assert "started as process" in text
    assert "is initializing" not in text
