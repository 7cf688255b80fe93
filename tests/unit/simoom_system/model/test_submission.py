import pytest
from msgspec import to_builtins

from simoom_system.model.base import HOUR, MINUTE, SECOND
from simoom_system.model.job import DisconnectStrategy
from simoom_system.model.submission import read_job
from simoom_system.model.validation import InvalidJob
from support.bench import LOST_AFTER, api_job


def group_of(kind="service", **settings):
    return read_job(api_job(kind, **settings)).task_groups[0]


def test_nulls_and_unknown_keys_read_as_absent():
    nulls = {"Count": None, "Update": {"Canary": None}, "Disconnect": None, "Consul": {"a": 1}}
    assert read_job(api_job(job={"Priority": None, "Version": 7}, **nulls)) == read_job(api_job())


def test_a_job_that_was_read_reads_the_same_again():
    job = read_job(api_job(Disconnect=LOST_AFTER, task={"Resources": {"MemoryMB": 32}}))
    assert read_job(to_builtins(job)) == job


def test_defaults_depend_on_the_type():
    service, batch, system = map(group_of, ["service", "batch", "system"])
    assert (service.reschedule_policy.delay, service.update.max_parallel) == (30 * SECOND, 1)
    assert (batch.reschedule_policy.attempts, batch.update, batch.migrate) == (1, None, None)
    assert batch.tasks[0].restart_policy.interval == 24 * HOUR
    assert (system.reschedule_policy, system.restart_policy.interval) == (None, 30 * MINUTE)


def test_settings_are_inherited_field_by_field():
    group = group_of(
        job={"Update": {"Canary": 2, "MaxParallel": 3}, "Reschedule": {"Delay": 7 * SECOND}},
        Update={"MaxParallel": 4},
        RestartPolicy={"Attempts": 0, "Delay": SECOND},
        task={"RestartPolicy": {"Delay": 2 * SECOND}},
    )
    assert (group.update.canary, group.update.max_parallel) == (2, 4)
    assert (group.reschedule_policy.delay, group.reschedule_policy.unlimited) == (7 * SECOND, True)
    restart = group.tasks[0].restart_policy
    assert (restart.attempts, restart.delay) == (0, 2 * SECOND)


def test_the_legacy_keys_are_folded_into_the_block():
    legacy = group_of(MaxClientDisconnect=MINUTE, PreventRescheduleOnLost=True)
    assert legacy.disconnect == DisconnectStrategy(lost_after=MINUTE, replace=False)
    assert group_of(StopAfterClientDisconnect=MINUTE).disconnect.stop_on_client_after == MINUTE


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("service", {"Disconnect": LOST_AFTER, "StopAfterClientDisconnect": 1}, "both be set"),
        ("service", {"Disconnect": LOST_AFTER, "MaxClientDisconnect": 1}, "one setting"),
        ("service", {"Disconnect": {}, "PreventRescheduleOnLost": True}, "beside a disconnect"),
        ("batch", {"MaxClientDisconnect": 1, "PreventRescheduleOnLost": True}, "0 reschedule"),
        ("service", {"Disconnect": {"LostAfter": -1}}, "lost_after cannot be negative"),
        ("service", {"Disconnect": {"Reconcile": "coin"}}, "Disconnect.Reconcile"),
        ("system", {"Disconnect": {"StopOnClientAfter": 1}}, "only for service and batch"),
        ("service", {"ReschedulePolicy": {"Delay": SECOND}}, "less than 5s"),
        ("batch", {"ReschedulePolicy": {"Interval": SECOND}}, "less than 15s"),
        ("service", {"RestartPolicy": {"Interval": SECOND}}, "restart interval"),
        ("service", {"Update": {"AutoPromote": True}}, "needs a canary"),
        ("service", {"Count": "three"}, "Count"),
        ("service", {"Tasks": None}, "needs a task"),
        ("service", {"Update": [1]}, "Expected `object"),
        ("service", {"task": {"Name": "../x"}}, "directory"),
        ("service", {"task": {"KillTimeout": 2**63}}, "kill_timeout is too large"),
        ("service", {"task": {"Config": {"number": 2**70}}}, "serialize ints"),
        ("service", {"Constraints": [{"Operand": "like"}]}, "unknown constraint operator"),
        ("service", {"Constraints": [{"Operand": "regexp", "RTarget": "("}]}, "regular expr"),
        ("daemon", {}, "Type"),
    ],
)
def test_an_invalid_job_is_refused_with_the_cause(kind, settings, cause):
    with pytest.raises(InvalidJob, match=cause):
        read_job(api_job(kind, **settings))
