from random import Random

import pytest

from simoom.explore.leaders import until_led
from simoom.explore.reach import reach_of
from simoom.explore.situation import Situation
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Wait
from support.scenario_files import JOBS, save


@pytest.mark.parametrize(
    ("target", "damaged", "waits"),
    [
        ("nomad:1.11.3", {"server-1"}, False),
        ("nomad:1.11.3", set(), True),
        ("sim", {"server-1"}, True),
    ],
)
def test_no_election_is_awaited_that_may_need_a_wiped_servers_vote(
    tmp_path, target, damaged, waits
):
    workload = read_scenario(save(tmp_path, f"cluster: {{servers: 3}}\n{JOBS}steps: [settle]"))
    now = Situation(Random(0), reach_of(target), workload, [], None)
    now.view.has_quorum, now.damaged_servers = True, damaged

    assert any(isinstance(step, Wait) for step in until_led(now)) == waits
