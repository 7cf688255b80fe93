from simoom.history.records import JobSubmitted
from support.histories import Tale, rules
from unit.checks.twins.registry import running, twins


@twins(rules.GIVEN_UP_STAYS_SO, right=["a new version", "collection"], wrong="nothing")
def failed_sysbatch_work_is_placed_again_after(event):
    tale, alloc = running(kind="sysbatch")
    tale.exits(alloc, 1)
    if event == "a new version":
        tale.job(fingerprint="new")
    elif event == "collection":
        tale.remove("alloc", alloc)
    tale.at(60).launch("client-1")
    return tale


@twins(rules.GIVEN_UP_STAYS_SO, right="1.9.7", wrong=["1.11.3", None])
def drained_batch_work_is_placed_again_on(release):
    tale, alloc = running(Tale(nomad_version=release), kind="batch")
    tale.drain("client-1", force=True)
    tale.says(alloc, migrate=True)
    tale.swap(alloc, "client-2")
    return tale


@twins(rules.JOB_CHANGE_IS_ASKED, right="two", wrong="one")
def a_job_whose_note_was_one_gets_a_version_for_the_note(note):
    tale = Tale()
    for moment, sent in ((0, "one"), (50, note)):
        tale.at(moment).add(JobSubmitted, label="web", job={"ID": "web", "Note": sent})
        tale.job()
    return tale
