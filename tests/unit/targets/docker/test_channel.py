import asyncio
import json
import socket

from simoom.history.records import Gap, RunEnded, RunStarted
from simoom.targets.docker.channel import FRAME_HEADER, Channel
from simoom.targets.docker.clock import Clock, Reading
from simoom.targets.docker.machine_recorder import MachineRecorder

IDENTITY = {"alloc": "a1", "name": "web.app[0]", "job": "web", "group": "app", "task": "server"}


def line(number, kind, **fields):
    record = {"number": number, "kind": kind, "at": float(number), "slack": 0.0, **fields}
    return json.dumps(record).encode() + b"\n"


def follow(*frames):
    """The records and the causes of aborts that come of an engine's sending these."""
    records, causes = [], []

    async def play():
        clock = Clock(records.append)
        clock.measure(0, Reading(0, 0, 0), 0)
        ours, engines = socket.socketpair()
        with engines:
            for stream, payload in frames:
                engines.sendall(FRAME_HEADER.pack(stream, len(payload)) + payload)
        streams = await asyncio.open_connection(sock=ours)
        machine_recorder = MachineRecorder("client-1", clock, records.append)
        Channel(
            "client-1", streams, clock, machine_recorder, lambda cause, since: causes.append(cause)
        )
        await streams[1].wait_closed()

    asyncio.run(play())
    return records, causes


def test_a_record_may_be_split_between_frames():
    started, halted = line(1, "run-started", pid=9, **IDENTITY), line(2, "halted", reason=None)
    records, causes = follow((1, started[:20]), (1, started[20:] + halted))
    assert records == [RunStarted(at=1.0, run="client-1/1", node="client-1", pid=9, **IDENTITY)]
    assert causes == []


def test_a_missing_number_is_a_gap_and_invents_no_run():
    records, _ = follow((1, line(1, "tick", late=0) + line(4, "run-ended", pid=9, cause="killed")))
    [gap] = records
    assert isinstance(gap, Gap)
    assert (gap.of, gap.nodes, gap.earliest, gap.at) == ("runs", ("client-1",), 1.0, 4.0)


def waits(*seconds):
    lines = (line(n, "waited", seconds=each, slack=1.0) for n, each in enumerate(seconds, 1))
    return follow((1, b"".join(lines)))[0]


def test_a_machine_is_starved_from_its_first_wait_for_as_long_as_it_loses_a_third_of_its_time():
    gaps = waits(*[0.9] * 7)
    assert [(gap.earliest, gap.at) for gap in gaps] == [(0, 6), (6, 7)]
    assert {(gap.of, gap.nodes) for gap in gaps} == {("processor", ("client-1",))}


def test_a_machine_that_always_waits_a_little_is_not_starved():
    assert waits(*[0.3] * 60) == []


def test_an_end_without_a_halt_aborts_and_ends_no_run():
    records, [cause] = follow((1, line(1, "run-started", pid=9, **IDENTITY)))
    assert "stopped or removed from outside" in cause
    assert not any(isinstance(record, RunEnded) for record in records)


def test_an_init_that_fails_is_quoted():
    assert follow((2, b"OSError: no pidfd\n"))[1] == [
        "the init of client-1 failed: OSError: no pidfd"
    ]


def test_output_that_is_no_record_aborts():
    [cause] = follow((1, b"hello\n"))[1]
    assert cause.startswith("the records of client-1 could not be followed")
