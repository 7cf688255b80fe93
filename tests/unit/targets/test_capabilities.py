"""What targets declare, and the table that tells users of it."""

import pytest

from compatibility.capability_table import TABLE, pages, table
from simoom.errors import BadInput, Unsupported
from simoom.history.records import ClusterShape
from simoom.targets.capabilities import SIM, Need
from simoom.targets.interface import TargetSetup
from simoom.targets.names import capabilities_of, check_target, open_target, spellings_of_target


def test_the_table_in_the_docs_is_what_the_targets_declare():
    tables = [TABLE.search(page.read_text())[0] for page in pages()]

    assert set(tables) == {table()}, "Run: python tests/regenerate.py"


@pytest.mark.parametrize("name", ["sim", "docker", "nomad:1.7.7", "nomad:1.11.3"])
def test_a_name_tells_what_the_target_itself_declares(name):
    target = open_target(name, TargetSetup(shape=ClusterShape(), seed=0, defects=(), record=id))
    target.close()

    assert capabilities_of(name) == target.capabilities
    assert spellings_of_target(name) == target.spellings


def test_a_binary_is_not_looked_into():
    assert capabilities_of("nomad:./not/built/yet").scheduler == "nomad"


def test_an_unknown_name_is_bad_input():
    with pytest.raises(BadInput, match="no target is called 'dokcer'"):
        capabilities_of("dokcer")


def test_no_target_is_advised_that_would_lack_another_need():
    with pytest.raises(Unsupported, match=r"sim lacks releases \(a job\)\. No target has all"):
        SIM.require([Need("releases", "a job"), Need("crash points", "a step")])


def test_servers_count_towards_the_most_clients():
    check_target("nomad:1.11.3", clients=18, servers=3)
    with pytest.raises(BadInput, match="at most 18 clients beside 3 servers, and this needs 19"):
        check_target("nomad:1.11.3", clients=19, servers=3)
