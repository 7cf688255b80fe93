import asyncio

import pytest

from simoom.history.records import AgentChanged
from simoom.targets.docker import leadership
from simoom.targets.docker.leadership import Leadership, When

A, B, C = "server-1", "server-2", "server-3"


class Servers:
    """A has led since 1s, in term 2."""

    def __init__(self):
        self.records = []
        self.leadership = Leadership(self.records.append, lambda: 100.0)
        for server in (A, B, C):
            self.agent(0, server, "up")
        self.wins(1, A, term=2)
        self.records.clear()

    def agent(self, at, server, state):
        self.leadership.agent_changed(AgentChanged(at=at, node=server, state=state))

    def says(self, at, server, standing, term=None, heard_at=None):
        self.leadership.said(server, standing, term, When(at, heard_at or at))

    def wins(self, at, server, term, heard_at=None):
        self.says(at, server, "candidate", term, heard_at)
        self.says(at, server, "leader", None, heard_at)

    def story(self):
        return [(each.earliest, each.at, each.leader, each.term) for each in self.records]


@pytest.fixture
def servers():
    return Servers()


def test_a_leader_ends_when_it_steps_down_and_may_win_again(servers):
    servers.says(2, B, "follower")
    servers.says(3, A, "follower")
    servers.wins(5, A, term=3)
    assert servers.story() == [(3, 3, None, 2), (5, 5, A, 3)]


def test_a_leader_ends_with_its_agent(servers):
    servers.agent(2, B, "down")
    servers.agent(3, A, "down")
    servers.agent(4, A, "up")
    assert servers.story() == [(3, 3, None, 2)]


def test_a_deposed_leader_that_steps_down_late_changes_nothing(servers):
    servers.wins(3, B, term=3)
    servers.says(9, A, "follower")
    assert servers.story() == [(3, 3, B, 3)]


def test_a_win_that_is_heard_of_after_a_later_one_does_not_count(servers):
    servers.wins(5, B, term=4)
    servers.wins(3, C, term=3, heard_at=9)
    assert servers.story() == [(5, 5, B, 4)]


def test_servers_that_have_lost_their_data_count_terms_afresh_but_the_record_does_not(servers):
    servers.wins(3, B, term=7)
    servers.wins(9, C, term=2)
    assert servers.story() == [(3, 3, B, 7), (9, 9, C, 8)]


def test_a_win_in_the_last_words_of_an_agent_leaves_no_leader(servers):
    servers.agent(3, B, "down")
    servers.wins(2.9, B, term=3, heard_at=3.1)
    assert [each.leader for each in servers.records] == [B, None]


def test_a_frozen_leader_ends_once_a_peer_gives_it_up(servers):
    servers.agent(2, A, "paused")
    servers.agent(2.2, A, "up")
    servers.says(3, C, "candidate", 3)
    assert servers.story() == []

    servers.agent(4, A, "paused")
    servers.says(5, B, "candidate", 3)
    assert servers.story() == [(4, 5, None, 2)]


@pytest.mark.parametrize(
    ("meanwhile", "leaders"),
    [
        (lambda servers: None, [None, A]),
        (lambda servers: servers.says(6, A, "follower"), [None]),
        (lambda servers: servers.agent(6, A, "paused"), [None]),
        (lambda servers: servers.wins(6, B, term=3), [None, B]),
    ],
)
def test_a_woken_leader_leads_again_only_if_it_carries_on(servers, monkeypatch, meanwhile, leaders):
    monkeypatch.setattr(leadership, "STEPS_DOWN_WITHIN_SECONDS", 0)

    async def wake():
        servers.agent(4, A, "paused")
        servers.says(5, B, "candidate", 3)
        servers.agent(6, A, "up")
        meanwhile(servers)
        await asyncio.sleep(0.001)

    asyncio.run(wake())

    assert [each.leader for each in servers.records] == leaders
