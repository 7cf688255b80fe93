from simoom.history.policy import Disconnect
from simoom.history.records import SERVER
from support.histories import Tale, rules
from unit.checks.twins.registry import missed, running, twins

A_MINUTE = Disconnect(lost_after=60)
_FAULTS = {
    "nothing": lambda tale: None,
    "a cut": lambda tale: tale.cut("client-1"),
    "a power cut": lambda tale: tale.power_off("client-1"),
    "a pause": lambda tale: tale.agent("client-1", "paused"),
    "a delay of 3s": lambda tale: tale.link("client-1", delay=3.0),
    "a delay of 50ms": lambda tale: tale.link("client-1", delay=0.05),
    "another node's cut": lambda tale: tale.cut("client-2"),
}


@twins(
    rules.AWAY_AFTER_SILENCE,
    right=["a cut", "a power cut", "a pause", "a delay of 3s"],
    wrong=["nothing", "a delay of 50ms", "another node's cut"],
)
def a_node_is_called_down_after(fault):
    tale = Tale()
    _FAULTS[fault](tale.at(50))
    tale.at(54).node("client-1", "down")
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=52, wrong=51)
def a_node_that_was_cut_off_at_50s_is_called_disconnected_at(moment):
    tale = Tale()
    tale.at(50).cut("client-1")
    tale.at(moment).node("client-1", "disconnected")
    tale.at(60).node("client-1", "down")
    return tale


@twins(rules.ABSENCE_IS_MARKED)
def a_sysbatch_alloc_on_a_node_of_nomad_that_is_down_is_lost(is_lost):
    tale, alloc = running(kind="sysbatch")
    tale.power_off("client-1")
    tale.at(54).node("client-1", "down")
    if is_lost:
        tale.stop(alloc, "lost")
    return tale.on("1.11.3")


@twins(rules.AWAY_AFTER_SILENCE, right=56, wrong=90)
def a_node_that_was_cut_off_from_50s_to_55s_is_called_down_at(moment):
    tale = Tale()
    tale.at(50).cut("client-1")
    tale.at(55).heal("client-1")
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=1, wrong=[2, 30])
def one_silence_brings_so_many_marks(marks):
    tale = Tale()
    tale.at(50).cut("client-1")
    tale.at(55).heal("client-1")
    for _ in range(marks):
        tale.node("client-1", "down")
        tale.node("client-1", "ready")
        tale.after(1.5)
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=2, wrong=100)
def one_silence_brings_so_many_marks_each_just_after_the_return(marks):
    tale = Tale()
    tale.at(50).cut("client-1")
    tale.at(55).heal("client-1")
    for _ in range(marks):
        tale.node("client-1", "down")
        tale.after(0.5).node("client-1", "ready")
        tale.after(0.5)
    return tale


@twins(rules.AWAY_AFTER_SILENCE, right=82, wrong=60)
def a_server_that_restarted_at_51s_misses_a_node_at(moment):
    tale = Tale()
    tale.at(50).agent(SERVER, "down")
    tale.cut("client-1")
    tale.at(51).agent(SERVER, "up")
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.MARKED_WHEN_AWAY, right="silent and missed", wrong=["silent", "missed", "healthy"])
def an_alloc_is_marked_lost_on_a_node_that_is(state):
    tale, alloc = running()
    if "silent" in state:
        tale.cut("client-1")
    if "missed" in state:
        tale.at(54).node("client-1", "down")
    tale.at(54).stop(alloc, "lost")
    return tale


@twins(rules.MARKED_WHEN_AWAY, right=57, wrong=100)
def an_alloc_whose_node_was_back_at_56s_is_marked_lost_at(moment):
    tale, alloc = running()
    tale.cut("client-1")
    tale.at(54).node("client-1", "down")
    tale.at(56).heal("client-1")
    tale.node("client-1", "ready")
    tale.at(moment).stop(alloc, "lost")
    return tale


@twins(rules.UNKNOWN_EXPIRES, right=[{"lost_after": 3600}, {"replace": False}], wrong={})
def an_alloc_is_left_unknown_under(disconnect):
    tale, _ = missed("unknown", disconnect=Disconnect(**disconnect))
    if "lost_after" not in disconnect:
        tale.at(60).node("client-1", "down")
    return tale


@twins(rules.LOST_AFTER_IS_KEPT, right=[110, 114], wrong=[55, 108])
@twins(rules.UNKNOWN_EXPIRES, right=130, wrong=140)
def an_alloc_that_is_held_for_a_minute_from_54s_is_lost_at(moment):
    tale, alloc = missed("unknown", disconnect=A_MINUTE)
    tale.at(moment).miss(alloc, "lost")
    return tale


@twins(rules.LOST_AFTER_IS_KEPT, right="pending", wrong="running")
def lost_after_is_skipped_for_an_alloc_that_is(status):
    tale = Tale()
    tale.job(disconnect=A_MINUTE)
    alloc = tale.place("client-1")
    tale.says(alloc, status)
    tale.at(50).cut("client-1")
    tale.at(54).miss(alloc, "lost")
    return tale


@twins(rules.LOST_AFTER_IS_KEPT, right=264, wrong=210)
def a_second_absence_from_204s_has_its_whole_minute(lost_at):
    tale, alloc = missed("unknown", disconnect=A_MINUTE)
    tale.at(60).heal("client-1")
    tale.report_back(alloc)
    tale.at(200).cut("client-1")
    tale.at(204).miss(alloc)
    tale.at(lost_at).miss(alloc, "lost")
    return tale


@twins(rules.ABSENCE_IS_MARKED, right=68, wrong=70)
def an_alloc_whose_node_was_missed_at_54s_is_marked_at(moment):
    tale, alloc = running()
    tale.power_off("client-1")
    tale.at(54).node("client-1", "down")
    tale.at(moment).stop(alloc, "lost")
    return tale


@twins(rules.UNKNOWN_EXPIRES, right="1.9.7", wrong=["1.11.3", None])
def replace_false_holds_an_alloc_for_good_on(release):
    held = Disconnect(lost_after=60, replace=False)
    return missed("unknown", Tale(nomad_version=release), disconnect=held)[0]


@twins(rules.BACK_AFTER_CONTACT, right=["client-1"], wrong=["client-2"])
def client_1_is_called_ready_again_after_power_has_come_back_to(node):
    tale = Tale()
    for each in ("client-1", "client-2"):
        tale.at(50).power_off(each)
    tale.at(54).node("client-1", "down")
    tale.at(99).power_on(node)
    tale.at(100).node("client-1", "ready")
    return tale


@twins(rules.BACK_AFTER_CONTACT, right="in", wrong=["out", "both"])
def a_node_is_called_ready_again_behind_a_cut_in_the_direction(direction):
    tale = Tale()
    tale.at(50).cut("client-1", direction=direction)
    tale.at(54).node("client-1", "down")
    tale.at(100).node("client-1", "ready")
    return tale


@twins(rules.DISCONNECTED_GOES_DOWN, right=120, wrong=160)
def the_node_of_an_alloc_that_was_lost_at_115s_is_down_at(moment):
    tale, alloc = missed("unknown", disconnect=A_MINUTE)
    tale.at(115).stop(alloc, "lost")
    tale.at(moment).node("client-1", "down")
    return tale


@twins(rules.DOWN_AFTER_LOST_AFTER, right=115, wrong=75)
def the_node_of_an_alloc_that_is_held_for_a_minute_from_54s_is_down_at(moment):
    tale, alloc = missed("unknown", disconnect=A_MINUTE)
    tale.at(moment).node("client-1", "down")
    tale.at(115).stop(alloc, "lost")
    return tale


@twins(
    rules.AWAY_AFTER_SILENCE,
    right=("stall", 60, 64),
    wrong=[("drop", 60, 64), ("stall", 49, 64), ("stall", 60, 61)],
)
def a_cut_heals_at_60s_within_the_failover_ttl_and_an_agent_that_has_died_is_missed(case):
    cut, dies_at, missed_at = case
    tale = Tale()
    tale.at(48).link("client-1", cut=cut)
    tale.at(50).agent(SERVER, "down")
    tale.at(51).agent(SERVER, "up")
    tale.at(dies_at).agent("client-1", "down")
    tale.at(60).heal("client-1")
    tale.at(missed_at).node("client-1", "down")
    return tale
