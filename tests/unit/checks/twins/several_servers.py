from simoom.history.policy import Disconnect
from support.histories import MAIN, Tale, rules
from unit.checks.twins.registry import missed, running, twins


def three():
    return Tale(servers=3)


def with_a_last_round(tale):
    tale.after(500).servers_say()
    return tale


def leader_dies(tale, heir="server-2"):
    tale.agent("server-1", "down")
    tale.leads(None)
    if heir:
        tale.after(2).leads(heir)


_TROUBLE = {
    "its death": lambda tale: tale.agent("server-1", "down"),
    "its isolation": lambda tale: tale.isolate("server-1"),
    "its restart": lambda tale: [tale.agent("server-1", state) for state in ("down", "up")],
    "two deaths": lambda tale: [tale.agent(f"server-{n}", "down") for n in (1, 2)],
    "two isolations": lambda tale: [tale.isolate(f"server-{n}") for n in (1, 2)],
    "its death and a cut": lambda tale: [
        tale.agent("server-1", "down"),
        tale.cut("server-2", server="server-3"),
    ],
    "its death and a wipe": lambda tale: [
        tale.fault("wipe", node="server-2", what="data-dir"),
        tale.agent("server-1", "down"),
    ],
}


@twins(
    rules.LEADER_IS_ELECTED,
    right=["two deaths", "two isolations", "its death and a cut", "its death and a wipe"],
    wrong=["its death", "its isolation", "its restart"],
)
def the_leader_has_no_heir_after(trouble):
    tale = three()
    _TROUBLE[trouble](tale.at(50))
    tale.leads(None)
    return with_a_last_round(tale)


@twins(rules.LEADER_IS_ELECTED, right=90, wrong=100)
def the_heir_of_a_leader_that_died_at_50s_is_elected_at(moment):
    tale = three().at(50)
    leader_dies(tale, heir=None)
    tale.at(moment).leads("server-2")
    return with_a_last_round(tale)


@twins(rules.LEADER_IS_ELECTED, right="server-2", wrong="server-1")
def the_first_leader_is_still_called_so_after_the_isolation_of(server):
    tale = three()
    tale.at(50).isolate(server)
    return with_a_last_round(tale)


_DIFFERENCES = [
    {"jobs": {}},
    {"jobs": {"web": "running@6"}},
    {"jobs": {"web": "dead@7"}},
    {"allocs": {"ghost": "running@3"}},
    {"nodes": {"ghost": "down@3"}},
    {"leader": None},
    {"leader": "server-3"},
    {"answered": False},
]


@twins(rules.SERVERS_HOLD_THE_SAME, right={}, wrong=_DIFFERENCES)
def in_two_rounds_a_follower_says(difference):
    tale = three()
    for moment in (50, 100):
        tale.at(moment).servers_say(server_3=difference)
    return tale


@twins(rules.SERVERS_HOLD_THE_SAME, right={}, wrong={"jobs": {}})
def a_follower_that_lagged_at_first_then_says(difference):
    tale = three()
    tale.at(50).servers_say(server_3={"jobs": {}})
    tale.at(100).servers_say(server_3=difference)
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=83, wrong=58)
def a_leader_that_took_over_at_52s_misses_a_silent_node_at(moment):
    tale = three()
    tale.at(49).isolate("client-1")
    leader_dies(tale.at(50))
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=54, wrong=200)
def a_node_that_is_cut_from_one_follower_from_50s_is_missed_at(moment):
    tale = three()
    tale.at(50).cut("client-1", server="server-3")
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=["server-2", "server-3"], wrong=None)
def a_node_that_is_cut_from_the_leader_is_missed_after_a_cut_of_the_way_through(follower):
    tale = three()
    tale.at(50).cut("client-1", server="server-1")
    if follower:
        tale.at(197).cut(follower, server="server-1")
    tale.at(200).node("client-1", "down")
    return tale


@twins(rules.NODE_IS_FOLLOWED, right=["server-1", "server-2"], wrong=None)
def a_node_stays_ready_with_a_link_to(server):
    tale = three()
    tale.at(50).isolate("client-1")
    if server:
        tale.link("client-1", server=server)
    return tale


@twins(rules.NODE_IS_FOLLOWED, right=100, wrong=110)
def a_node_that_died_before_a_leader_took_over_at_52s_is_missed_at(moment):
    tale = three()
    tale.at(49).power_off("client-1")
    leader_dies(tale.at(50))
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.UNKNOWN_EXPIRES, right=None, wrong="server-2")
def an_alloc_is_held_beyond_its_minute_once_the_leader_has_died_for(heir):
    tale, _ = missed("unknown", three(), disconnect=Disconnect(lost_after=60))
    leader_dies(tale.at(70), heir)
    return tale


@twins(rules.JOB_WRITE_SHOWS, right=None, wrong=True)
def a_new_leader_lacks_a_stop_whose_answer_was(accepted):
    tale, _ = running(three())
    tale.asks("stop", "web", accepted=accepted)
    leader_dies(tale)
    return tale


@twins(rules.WORK_IS_PLACED, right=[(50, 112)], wrong=[(50, 130), (40, 112)])
def an_eval_of_50s_waits_after_a_follower_died(times):
    died_at, placed_at = times
    tale = three()
    tale.offer("client-1")
    tale.at(died_at).agent("server-3", "down")
    tale.at(50).job()
    tale.eval("job-register")
    tale.at(placed_at).launch("client-1")
    return tale


@twins(
    rules.WORK_IS_PLACED,
    right=[("web", "blocked", 112), ("web", "complete", 112)],
    wrong=[("web", "blocked", 130), ("other", "blocked", 112)],
)
def an_eval_of_55s_waits_for_one_that_a_follower_may_have_had_when_it_died_at_50s(case):
    job, status, placed_at = case
    tale = three()
    tale.offer("client-1")
    tale.job("other", count=0)
    taken = tale.at(49.8).eval("queued-allocs", job)
    tale.at(49.9).eval_says(taken, status=status)
    tale.at(50).agent("server-3", "down")
    tale.at(55).job()
    tale.eval("job-register")
    tale.at(placed_at).launch("client-1")
    return tale


@twins(rules.WORK_IS_PLACED, right=[(49, 112)], wrong=[(49, 130), (40, 112), (60, 112)])
def blocked_work_waits_after_a_follower_of_nomad_died_at_50s_and_an_alloc_ended_at(times):
    ended_at, placed_at = times
    tale = Tale(clients=1, servers=3).on("1.11.3")
    tale.offer("client-1", memory=MAIN.memory)
    tale.job("other")
    other = tale.launch("client-1", job="other")
    tale.job()
    tale.eval("queued-allocs", status="blocked")
    tale.at(ended_at).stop_job("other")
    tale.wind_up(other)
    tale.at(50).agent("server-3", "down")
    tale.at(placed_at).launch("client-1")
    return tale


@twins(
    rules.AWAY_AFTER_SILENCE,
    right=[("1.11.3", "in", 15, 95), ("1.11.3", "both", 40, 95)],
    wrong=[
        ("1.11.3", "in", 15, 75),
        ("1.11.3", "in", 15, 140),
        ("1.11.3", "both", 15, 95),
        (None, "in", 15, 95),
    ],
)
def gossip_between_two_servers_is_cut_at_50s_and_a_client_is_called_down(case):
    release, direction, seconds, moment = case
    tale, link = three().on(release), {"server": "server-1", "channel": "gossip"}
    tale.at(50).link("server-2", cut="drop", direction=direction, **link)
    tale.after(seconds).link("server-2", **link)
    tale.at(moment).node("client-1", "down")
    tale.after(1).node("client-1", "ready")
    return tale


def lose_gossip(tale, peer="server-1"):
    """If the peer leads, server-2 may refuse requests from 80s to 130s."""
    tale.at(50).link("server-2", cut="drop", direction="in", server=peer, channel="gossip")
    tale.at(65).link("server-2", server=peer, channel="gossip")


@twins(rules.AWAY_AFTER_SILENCE, right="server-1", wrong="server-3")
def a_client_is_called_down_after_a_follower_lost_its_gossip_with(peer):
    tale = three().on("1.11.3")
    lose_gossip(tale, peer)
    tale.at(95).node("client-1", "down")
    tale.after(1).node("client-1", "ready")
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=False, wrong=True)
def a_client_is_called_down_while_the_follower_that_lost_its_gossip_is_dead(is_dead):
    tale = three().on("1.11.3")
    if is_dead:
        tale.at(10).agent("server-2", "down")
    lose_gossip(tale)
    tale.at(95).node("client-1", "down")
    tale.after(1).node("client-1", "ready")
    return tale


@twins(rules.KILL_HAS_A_PERMIT, right=(10, 95), wrong=[(20, 105), (10, 75), (10, 200)])
def after_a_follower_lost_its_gossip_stop_on_client_after_ends_a_task(case):
    limit, moment = case
    tale = three().on("1.11.3")
    tale.job(disconnect=Disconnect(stop_on_client_after=limit))
    alloc = tale.launch("client-1")
    lose_gossip(tale)
    tale.at(moment).signal(alloc)
    tale.end(alloc, "stopped", 0)
    return tale


@twins(rules.TASKS_RUN, right=("server-1", 170), wrong=[("server-1", 240), ("server-3", 170)])
def after_a_follower_lost_its_gossip_a_successor_placed_at_90s_starts(case):
    peer, moment = case
    tale = three().on("1.11.3")
    tale.job()
    old = tale.launch("client-1")
    lose_gossip(tale, peer)
    tale.at(90).wind_up(old)
    new = tale.place("client-2", previous=old)
    tale.at(moment).start(new)
    tale.says(new, "running")
    return tale


@twins(rules.NO_EXIT_UNASKED, right="corrupt_state", wrong=["wipe", "save_state"])
def a_server_refuses_to_start_after(fault):
    tale = three()
    tale.at(50).agent("server-2", "down")
    tale.fault(fault, node="server-2")
    tale.agent("server-2", "up")
    tale.at(51).agent("server-2", "down", crashed=True)
    return tale


@twins(rules.COLLECTION_SHOWS, right=[(103, 170)], wrong=[(103, 190), (80, 170), (120, 170)])
def after_a_gc_at_100s_a_follower_of_nomad_dies_and_the_job_goes_at(moments):
    tale, alloc = running(Tale(servers=3, nomad_version="1.11.3"), kind="batch")
    tale.exits(alloc, 0)
    tale.job_says(status="dead")
    dies, goes = moments
    events = [(100, lambda: tale.asks("collect")), (dies, lambda: tale.agent("server-3", "down"))]
    for moment, happen in sorted(events, key=lambda event: event[0]):
        tale.at(moment)
        happen()
    tale.at(goes).remove("job", "web")
    return tale


@twins(rules.REMOVAL_IS_ASKED, right=[(103, 170)], wrong=[(103, 190), (80, 170), (120, 170)])
def only_the_loss_of_a_follower_just_then_lets_a_gc_at_100s_take_a_job_late(moments):
    return after_a_gc_at_100s_a_follower_of_nomad_dies_and_the_job_goes_at(moments)


@twins(rules.COLLECTION_SHOWS, right="1.11.3", wrong=None)
def a_gc_waits_a_minute_for_a_lost_follower_on(release):
    return after_a_gc_at_100s_a_follower_of_nomad_dies_and_the_job_goes_at((103, 170)).on(release)
