import pytest

from simoom_faults.agent import KillAgent, Pause, Resume
from simoom_faults.network import Heal, Latency, Partition, ResetConnections, Throttle
from simoom_faults.power import PowerOff, PowerOn, Reboot
from support.sim_chat import Chat


@pytest.fixture
def chat():
    with Chat() as chat:
        yield chat


def test_a_message_takes_about_a_millisecond_and_a_close_follows_it(chat):
    client, server = chat.dial()
    sent_at = chat.now()
    client.send(b"hello")
    client.connection.close()
    server.send(b"too late")
    chat.sleep(1)
    assert (server.heard, client.heard) == ([b"hello", None], [])
    assert 0.0005 <= server.times[0] - sent_at <= 0.0015


def test_jitter_varies_the_delay_but_never_the_order(chat):
    client, server = chat.dial()
    chat.inject(Latency("client-1", delay=1, jitter=0.5))
    sent_at = []
    for number in range(50):
        sent_at.append(chat.now())
        client.send(b"%d" % number)
        chat.sleep(0.3)
    chat.sleep(2)
    assert server.heard == [b"%d" % number for number in range(50)]
    delays = [heard - sent for sent, heard in zip(sent_at, server.times, strict=True)]
    assert 0.5 <= min(delays) < 0.8 and 1.2 < max(delays) <= 1.502


def test_a_throttle_spaces_messages_by_their_size_after_the_delay(chat):
    client, server = chat.dial()
    chat.inject(Throttle("client-1", rate=2))
    chat.inject(Latency("client-1", delay=5))
    sent_at = chat.now()
    server.send(bytes(2000), bytes(4000))
    chat.sleep(10)
    assert [at - sent_at for at in client.times] == pytest.approx([6, 8], abs=0.002)


def test_a_stall_holds_even_what_was_on_its_way_and_a_heal_delivers_it(chat):
    client, server = chat.dial()
    client.send(b"1")
    chat.inject(Partition("client-1"))
    client.send(b"2")
    server.send(b"3")
    chat.sleep(3600)
    assert server.heard == client.heard == []
    chat.inject(Heal())
    client.send(b"4")
    chat.sleep(0.01)
    assert (server.heard, client.heard) == ([b"1", b"2", b"4"], [b"3"])


def test_a_connection_given_up_during_a_stall_still_delivers_on_the_heal(chat):
    chat.inject(Partition("client-1"))
    client, server = chat.dial()
    client.send(b"stale")
    client.connection.close()
    chat.sleep(10)
    assert server.heard == []
    chat.inject(Heal())
    chat.sleep(0.01)
    assert server.heard == [b"stale", None]


def test_a_drop_discards_and_its_connections_die_on_the_heal(chat):
    client, server = chat.dial()
    client.send(b"on its way")
    chat.inject(Partition("client-1", mode="drop"))
    server.send(b"lost")
    chat.inject(Latency("client-1", delay=1))
    chat.sleep(60)
    assert server.heard == client.heard == []
    chat.inject(Heal())
    chat.sleep(1)
    assert server.heard == client.heard == [None]


def test_refuse_closes_what_is_open_and_turns_away_what_is_new(chat):
    client, server = chat.dial()
    chat.inject(Partition("client-1", mode="refuse"))
    with pytest.raises(ConnectionRefusedError):
        chat.dial()
    assert server.heard == client.heard == [None]


@pytest.mark.parametrize("mode", ["stall", "drop"])
@pytest.mark.parametrize(
    ("node", "direction", "server_hears", "client_hears"),
    [
        ("client-1", "out", [], [b"down"]),
        ("client-1", "in", [b"up"], []),
        ("server-1", "out", [b"up"], []),
    ],
)
def test_a_cut_can_go_one_way(chat, mode, node, direction, server_hears, client_hears):
    client, server = chat.dial()
    chat.inject(Partition(node, mode, direction))
    client.send(b"up")
    server.send(b"down")
    chat.sleep(1)
    assert (server.heard, client.heard) == (server_hears, client_hears)


def test_a_reset_breaks_open_connections_but_not_new_ones(chat):
    client, server = chat.dial()
    client.send(b"lost")
    chat.inject(ResetConnections("client-1"))
    client.send(b"lost too")
    new_client, new_server = chat.dial()
    new_client.send(b"hello")
    chat.sleep(1)
    assert (client.heard, server.heard, new_server.heard) == ([None], [None], [b"hello"])


def test_a_killed_server_closes_its_connections_and_refuses_more(chat):
    client, _ = chat.dial()
    chat.inject(KillAgent("server-1"))
    with pytest.raises(ConnectionRefusedError):
        chat.dial()
    assert client.heard == [None]


def test_a_machine_that_is_off_is_silent_until_it_boots_and_disowns_the_connection(chat):
    old, _ = chat.dial()
    chat.inject(PowerOff("server-1"))
    new, accepted = chat.dial()
    old.send(b"anyone?")
    new.send(b"anyone?")
    chat.sleep(60)
    assert (old.heard, new.heard, accepted) == ([], [], None)
    chat.inject(PowerOn("server-1"))
    chat.sleep(1)
    assert old.heard == new.heard == [None]


def test_the_server_learns_of_a_reboot_only_when_it_writes(chat):
    _, server = chat.dial()
    chat.inject(Reboot("client-1"))
    chat.sleep(60)
    assert server.heard == []
    server.send(b"anyone?")
    chat.sleep(1)
    assert server.heard == [None]


def test_a_paused_process_gets_what_had_arrived_even_if_the_link_is_cut_by_then(chat):
    client, server = chat.dial()
    chat.inject(Pause("server-1"))
    client.send(b"1", b"2")
    chat.sleep(5)
    chat.inject(Partition("client-1"))
    assert server.heard == []
    chat.inject(Resume("server-1"))
    assert server.heard == [b"1", b"2"]


def test_a_link_forgets_its_closed_connections(chat):
    for _ in range(20):
        client, _ = chat.dial()
        client.connection.close()
    chat.sleep(1)
    assert not chat.machine("client-1").links[0].ends
