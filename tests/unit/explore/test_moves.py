"""Single moves of the generator, in situations that few seeds reach."""

from random import Random

import pytest

from simoom.explore.hardware import fill_disk
from simoom.explore.leaders import until_led
from simoom.explore.reach import reach_of
from simoom.explore.situation import Situation
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Wait
from simoom_faults.disk import FillDisk, FreeDisk
from support.scenario_files import JOBS, save


def situation(tmp_path, target="sim"):
    workload = read_scenario(save(tmp_path, f"cluster: {{servers: 3}}\n{JOBS}steps: [settle]"))
    return Situation(Random(0), reach_of(target), workload, [], None)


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
    now = situation(tmp_path, target)
    now.view.has_quorum, now.damaged_servers = True, damaged

    assert any(isinstance(step, Wait) for step in until_led(now)) == waits


@pytest.mark.parametrize("is_removed", [False, True])
def test_no_disk_is_freed_on_a_client_that_was_removed_meanwhile(tmp_path, is_removed):
    now = situation(tmp_path)
    now.view.machines["client-1"].agent = "up"
    now.chance = lambda probability: probability > 0.5

    def meanwhile():
        if is_removed:
            now.clients = []
        return iter(())

    now.meanwhile = meanwhile
    steps = list(fill_disk(now))

    assert FillDisk("client-1") in steps
    assert (FreeDisk("client-1") in steps) != is_removed
