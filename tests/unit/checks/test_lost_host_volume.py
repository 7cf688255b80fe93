"""Nomad's agent fails a running alloc when it is restarted without that alloc's host volume."""

import pytest

from simoom.checks.built_in.no_needless_stop import no_needless_stop
from simoom.checks.built_in.task_lifecycle import task_lifecycle
from simoom.checks.built_in.true_status import true_status
from simoom.history.records import NodeOffer
from support.histories import Tale, verdict


@pytest.mark.parametrize("check", [no_needless_stop, task_lifecycle, true_status])
@pytest.mark.parametrize("volumes", [(), ("data",)])
def test_it_may_end_and_fail_the_alloc_only_if_the_volume_is_gone(check, volumes):
    tale = Tale()
    tale.offer("client-1", volumes=("data",))
    tale.job(host_volumes=("data",))
    alloc = tale.launch("client-1")
    tale.at(50).agent("client-1", "down")
    tale.at(51).agent("client-1", "up")
    tale.at(52).end(alloc, "stopped", 0)
    tale.at(53).node("client-1", "ready", offer=NodeOffer(cpu=1, memory=1, host_volumes=volumes))
    tale.says(alloc, "failed")
    tale.job_says(status="dead")

    assert tale.outcome(check) == verdict(bool(volumes))
