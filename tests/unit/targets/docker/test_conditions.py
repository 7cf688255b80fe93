"""A wrong clock and a full disk in an unprivileged container."""

import asyncio
from pathlib import Path

import pytest

import support.telling_agent
from simoom.errors import Unsupported
from simoom.history.records import Aborted, AgentChanged, ClockShifted, DiskChanged
from simoom.targets.docker.conditions import Conditions
from simoom.targets.docker.profile import CONFIG_DIR, DATA_DIR, HTTP_PORT, Launch
from simoom_faults.clock import ShiftClock
from simoom_faults.disk import FillDisk, FreeDisk
from simoom_faults.network import Heal
from simoom_faults.power import PowerOff, PowerOn
from support.toy_cluster import ToyCluster, ToyProfile

CLIENT = "client-1"
DAY = 86400.0


class TellingProfile(ToyProfile):
    def launch(self, setup, node):
        return Launch(
            program="python3",
            arguments=(f"{CONFIG_DIR}/agent.py", str(HTTP_PORT), DATA_DIR),
            files={"agent.py": Path(support.telling_agent.__file__).read_text()},
        )


def days_ahead(toy, what):
    told = toy.ask(CLIENT, what)
    return round((told["wall"] - toy.ask("server-1", "now")["wall"]) / DAY), told["can_write"]


@pytest.mark.docker
def test_both_land_on_a_machine_that_is_on_or_off_and_each_change_is_recorded():
    with ToyCluster(profile=TellingProfile()) as toy:
        refusals = toy.run(toy.target.machines[CLIENT].conditions.refusals())
        if any(refusals.values()):
            pytest.skip(str(refusals))
        assert days_ahead(toy, "now") == (0, True)
        began = toy.target.now()

        async def shift_twice_at_once():
            await asyncio.gather(*(ShiftClock(CLIENT, DAY).inject(toy.target) for _ in range(2)))

        toy.run(shift_twice_at_once())
        assert days_ahead(toy, "now") == (2, True)
        toy.inject(PowerOff(CLIENT), ShiftClock(CLIENT, -5 * DAY), FillDisk(CLIENT))
        toy.inject(PowerOn(CLIENT))
        assert days_ahead(toy, "at_start") == (-3, False)
        toy.inject(Heal(CLIENT))
        assert days_ahead(toy, "now") == (0, False)
        toy.inject(FreeDisk(CLIENT))
        assert days_ahead(toy, "now") == (0, True)

        shifts, fills = toy.of(ClockShifted, node=CLIENT), toy.of(DiskChanged, node=CLIENT)
        assert [each.offset / DAY for each in shifts] == [1, 2, -3, 0]
        assert [each.full for each in fills] == [True, False]
        error, ended = toy.target.clock_error, toy.target.now()
        assert all(began - error <= each.at - each.slack <= ended for each in shifts + fills)
        assert toy.of(AgentChanged, state="paused") == toy.of(Aborted) == []


def test_what_the_engine_refuses_is_unsupported_and_leaves_nothing_to_heal():
    async def refuse(do, **arguments):
        return {"refused": "it is too old"}

    conditions = Conditions(None, CLIENT, refuse)
    with pytest.raises(Unsupported, match=r"shift_clock cannot be done .*: it is too old"):
        asyncio.run(conditions.set_clock_offset(DAY))
    with pytest.raises(Unsupported, match=r"fill_disk cannot be done .*: it is too old"):
        asyncio.run(conditions.set_disk_full(True))
    assert (conditions.clock_offset, conditions.disk_is_full) == (0, False)
