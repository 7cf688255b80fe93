from simoom.bugs.releases import entries_for, nomad_entries
from simoom.bugs.table import BUGS
from simoom.catalog import catalog
from simoom.scenario.reader import read_scenario

NEWEST = "1.11.3"


def test_each_scenario_that_fails_on_a_release_belongs_to_one_bug():
    listed = [name for bug in BUGS for name in (bug.scenario, *bug.also_in)]

    assert sorted(listed) == sorted(filter(nomad_entries, catalog()))


def test_a_bug_has_the_report_that_its_scenario_names():
    for bug in BUGS:
        if source := read_scenario(catalog()[bug.scenario]).source:
            assert bug.report and bug.report.link == source, bug.scenario


def test_a_bug_of_the_newest_release_is_recognised_if_a_check_catches_it():
    for bug in BUGS:
        checks = {check for entry in entries_for(bug.scenario, NEWEST) for check in entry.violates}
        assert bug.explains or checks <= {"expect"}, bug.scenario


def test_a_risk_is_of_an_open_bug_and_has_something_to_link_to():
    for bug in BUGS:
        if bug.risk:
            assert entries_for(bug.scenario, NEWEST), bug.scenario
            assert bug.report or bug.risk.block, bug.scenario
