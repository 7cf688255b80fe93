"""Every wait lasts as long as it should, whatever the wall clocks do meanwhile."""

import re

import pytest

from simoom.targets.sim.world import EPOCH
from simoom_faults.agent import KillAgent, RestartAgent, StartAgent
from simoom_faults.clock import ShiftClock
from simoom_faults.network import Heal
from simoom_faults.power import PowerOff, Reboot
from simoom_system.model.base import SECOND
from support.bench import LOST_AFTER
from support.reference_cluster import ReferenceCluster

DAYS = 2 * 86_400.0
either_way = pytest.mark.parametrize("by", [DAYS, -DAYS])
A_MINUTE_LATER = {"Delay": 60 * SECOND, "DelayFunction": "constant", "Unlimited": True}
FAILS = {"script": '{"runs_for": 20, "exit_code": 1}', "RestartPolicy": {"Attempts": 0}}


def jumps(cluster, by):
    return [ShiftClock("server-1", by)]


def jumps_while_down(cluster, by):
    return [KillAgent("server-1"), ShiftClock("server-1", by), StartAgent("server-1")]


def jumps_and_reboots(cluster, by):
    return [ShiftClock("server-1", by), Reboot("server-1")]


def differs_on_the_next_leader(cluster, by):
    return [*(ShiftClock(each, by) for each in cluster.followers), KillAgent(cluster.leader)]


@either_way
@pytest.mark.parametrize("is_healed", [False, True])
@pytest.mark.parametrize(
    "clock", [jumps, jumps_while_down, jumps_and_reboots, differs_on_the_next_leader]
)
def test_lost_after_is_kept(clock, by, is_healed):
    with ReferenceCluster(servers=3 if clock is differs_on_the_next_leader else 1) as cluster:
        [alloc] = cluster.start(Disconnect=LOST_AFTER)
        cluster.inject(PowerOff(alloc["NodeName"]))
        ends = cluster.now() + 600
        cluster.sleep(10)
        for fault in clock(cluster, by):
            cluster.inject(fault)
        cluster.sleep(10)
        cluster.put("job/web/evaluate")
        if is_healed:
            cluster.inject(Heal())
        cluster.sleep(ends - cluster.now())
        assert cluster.allocs(ID=alloc["ID"], ClientStatus="unknown")
        cluster.sleep(10)
        assert cluster.allocs(ID=alloc["ID"], ClientStatus="lost")


@either_way
def test_a_replacement_still_waits_out_stop_on_client_after(by):
    with ReferenceCluster() as cluster:
        [alloc] = cluster.start(Disconnect={"StopOnClientAfter": 60 * SECOND})
        cluster.inject(PowerOff(alloc["NodeName"]))
        cluster.sleep(10)
        cluster.inject(ShiftClock("server-1", by))
        cluster.put("job/web/evaluate")
        cluster.sleep(55)
        assert cluster.running() == []
        cluster.sleep(10)
        assert len(cluster.running()) == 1


@either_way
def test_a_jump_misses_no_node_and_hides_none(by):
    with ReferenceCluster() as cluster:
        before = cluster.node("client-1")["ModifyIndex"]
        cluster.inject(PowerOff("client-2"))
        cluster.inject(ShiftClock("server-1", by))
        cluster.sleep(4.1)
        assert cluster.node("client-1")["ModifyIndex"] == before
        assert cluster.node("client-2")["Status"] == "down"


@either_way
def test_a_drain_and_a_deployment_keep_their_deadlines(by):
    with ReferenceCluster(clients=1) as cluster:
        update = {"MinHealthyTime": 20 * SECOND, "HealthyDeadline": 30 * SECOND}
        cluster.submit(Update=update | {"ProgressDeadline": 60 * SECOND})
        cluster.sleep(1)
        node = f"node/{cluster.node('client-1')['ID']}"
        cluster.put(f"{node}/drain", {"DrainSpec": {"Deadline": 10 * SECOND}})
        cluster.inject(ShiftClock("server-1", by))
        cluster.sleep(9)
        assert cluster.get(node)["Drain"]
        cluster.sleep(2)
        assert not cluster.get(node)["Drain"]
        cluster.inject(Heal())
        cluster.sleep(47)
        assert cluster.get("job/web/deployment")["Status"] == "running"
        cluster.sleep(2)
        assert cluster.get("job/web/deployment")["Status"] == "failed"


def test_every_moment_that_the_server_gave_is_shown_on_its_present_clock():
    def years_shown():
        lists = [cluster.get(each) for each in ("nodes", "allocations", "evaluations")]
        for alloc in lists[1]:
            del alloc["TaskStates"]
        text = str([*lists, cluster.get("deployments"), cluster.get("jobs")])
        seconds = re.findall(r"': (\d{10})(?:\d{9})?[,}]", text)
        numbers = {2025 + (int(each) - EPOCH) // (365 * 86_400) for each in seconds}
        return numbers | set(map(int, re.findall(r"'(\d{4})-\d\d-\d\dT", text)))

    with ReferenceCluster(clients=3) as cluster:
        cluster.start(ReschedulePolicy=A_MINUTE_LATER, Disconnect=LOST_AFTER, **FAILS)
        cluster.sleep(75)
        [alive] = cluster.allocs(ClientStatus="running")
        cluster.inject(PowerOff(alive["NodeName"]))
        cluster.sleep(10)
        cluster.put(f"node/{alive['NodeID']}/drain", {"DrainSpec": {"Deadline": 600 * SECOND}})
        assert years_shown() == {2025}
        cluster.inject(ShiftClock("server-1", 400 * 86_400.0))
        cluster.sleep(2)
        assert years_shown() == {2026}


@either_way
def test_a_clients_wrong_clock_does_not_move_a_reschedule(by):
    with ReferenceCluster(clients=1) as cluster:
        cluster.inject(ShiftClock("client-1", by))
        cluster.start(ReschedulePolicy=A_MINUTE_LATER, **FAILS)
        cluster.sleep(66)
        assert len(cluster.allocs()) == 1
        cluster.sleep(4)
        assert len(cluster.allocs()) == 2


@pytest.mark.parametrize("restart", [RestartAgent, Reboot])
def test_an_agent_that_restarts_with_its_clock_set_back_is_still_heard(restart):
    with ReferenceCluster(clients=1) as cluster:
        cluster.inject(ShiftClock("client-1", -DAYS))
        cluster.inject(restart("client-1"))
        assert [alloc["ClientStatus"] for alloc in cluster.start()] == ["running"]
