"""The shortest durations that a scenario or a job may give still get a prompt, true verdict."""

import pytest

from simoom.engine.result import RunOptions
from simoom.history.objects import AWAY
from simoom.history.records import NodeChanged
from support.scenarios import play

STEPS = """
- submit: web
- partition: client-1
- sleep: 20s
- heal
- reboot: client-2
- restart_agent: server-1
"""
# A storm of allocs is cut short here, and does not pass.
BOUNDED = RunOptions(most_records=2000)


@pytest.mark.parametrize("heartbeat", ["10ms", "40ms"])
def test_an_agent_keeps_the_shortest_lease(tmp_path, heartbeat):
    cluster = f"{{heartbeat: {heartbeat}, heartbeat_grace: 10ms}}"
    group = 'count = 2\ndisconnect { lost_after = "10m" }'
    result = play(tmp_path, STEPS, BOUNDED, cluster=cluster, group=group)
    assert result.judgement.verdict == "pass"
    [cut] = (step.started for step in result.history.steps if step.started.keyword == "partition")
    marks = [node for node in result.history.of(NodeChanged) if node.status in AWAY]
    assert marks[0].node == "client-1"
    assert cut.at < marks[0].at < cut.at + 1  # Not before it was cut off, and then at once.


@pytest.mark.parametrize("limit", ["1ms", "90ms"])
def test_a_tiny_stop_on_client_after_stops_nothing_on_a_healthy_link(tmp_path, limit):
    group = f'count = 2\ndisconnect {{ stop_on_client_after = "{limit}" }}'
    result = play(tmp_path, STEPS, BOUNDED, group=group)
    assert result.judgement.verdict == "pass"
    cut_at = result.history.steps[1].started.at
    assert sum(run.start < cut_at for run in result.history.runs) == 2
