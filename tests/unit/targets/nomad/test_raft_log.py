import re

import pytest

from simoom.targets.nomad import raft_log

TIME, UNIX = "2026-01-01T00:00:01.500Z", 1767225601.5
NODE = '"Node at 127.0.1.1:4647 [Candidate]"'


@pytest.mark.parametrize(
    ("line", "standing", "term"),
    [
        (
            f"    {TIME} [INFO]  nomad.raft: entering candidate state: node={NODE} term=12",
            "candidate",
            12,
        ),
        (f"    {TIME} [INFO]  nomad.raft: entering leader state: leader={NODE}", "leader", None),
        (
            f"{TIME} [INFO]  nomad.raft: entering follower state: follower={NODE} leader=",
            "follower",
            None,
        ),
        (
            '{"@level":"info","@message":"entering candidate state","@module":"nomad.raft",'
            f'"@timestamp":"{TIME}","node":{{}},"term":3}}',
            "candidate",
            3,
        ),
    ],
)
def test_a_change_of_standing_is_read(line, standing, term):
    assert re.match(raft_log.PATTERN, line)
    assert raft_log.read_line(line) == (standing, UNIX, term)


@pytest.mark.parametrize(
    "start", [f"    {TIME} [DEBUG] worker: dequeued evaluation: job_id=", "  | "]
)
def test_a_name_that_reads_like_an_election_is_none(start):
    line = f"{start}{TIME} [INFO]  nomad.raft: entering leader state"
    assert not re.match(raft_log.PATTERN, line)
