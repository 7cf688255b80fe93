import pytest

from simoom.jobspec import with_defaults
from support.job_text import first_group, first_task, job_text, read, refusal

SECOND = 10**9
LIMITED = "unlimited = false; attempts"


def text_of(kind, group):
    return job_text(job=f'type = "{kind}"', group=group.replace("; ", "\n"))


def test_a_group_overrides_its_job_and_a_task_its_group_field_by_field():
    job = with_defaults(
        read(
            job_text(
                job='update {\ncanary = 1\nmax_parallel = 2\n}\nreschedule { delay = "5s" }',
                group='update { max_parallel = 3 }\nrestart { delay = "1s" }',
                task="restart { attempts = 7 }",
            )
        )
    )
    update, reschedule = first_group(job)["Update"], first_group(job)["ReschedulePolicy"]
    assert (update["Canary"], update["MaxParallel"], update["AutoRevert"]) == (1, 3, False)
    assert (reschedule["Delay"], reschedule["Unlimited"]) == (5 * SECOND, True)
    assert first_task(job)["RestartPolicy"] == {
        "Attempts": 7,
        "Interval": 1800 * SECOND,
        "Delay": SECOND,
        "Mode": "fail",
    }


@pytest.mark.parametrize(
    ("kind", "restarts", "policies"),
    [
        ("service", 2, ["ReschedulePolicy", "Update", "Migrate"]),
        ("batch", 3, ["ReschedulePolicy"]),
        ("system", 2, ["Update"]),
        ("sysbatch", 3, []),
    ],
)
def test_defaults_depend_on_the_type(kind, restarts, policies):
    group = first_group(with_defaults(read(text_of(kind, ""))))
    assert group["RestartPolicy"]["Attempts"] == restarts
    assert [key for key in ("ReschedulePolicy", "Update", "Migrate") if key in group] == policies


@pytest.mark.parametrize(
    ("kind", "group", "cause"),
    [
        ("service", 'disconnect { lost_after = "1m"; stop_on_client_after = "1m" }', "both be"),
        ("service", 'max_client_disconnect = "1m"; stop_after_client_disconnect = "1m"', "both"),
        ("service", 'disconnect { lost_after = "1m" }; stop_after_client_disconnect = "1m"', "bo"),
        ("service", 'disconnect { lost_after = "1m" }; max_client_disconnect = "1m"', "set with"),
        ("service", 'disconnect { lost_after = "-1m" }', "lost_after cannot be negative"),
        ("service", 'disconnect { reconcile = "best" }', "reconcile is 'best'"),
        ("service", "disconnect {}; prevent_reschedule_on_lost = true", "a disconnect block"),
        ("batch", 'prevent_reschedule_on_lost = true; max_client_disconnect = "1m"', "attempts"),
        ("system", 'disconnect { stop_on_client_after = "1m" }', "service and batch jobs"),
        ("sysbatch", 'stop_after_client_disconnect = "1m"', "service and batch jobs"),
        ("service", 'reschedule { delay = "4s" }', "at least 5s"),
        ("service", "reschedule { attempts = 3 }", "ambiguous"),
        ("service", 'reschedule { delay = "2h" }', "max_delay (1h) cannot be less"),
        ("batch", 'reschedule { interval = "14s" }', "at least 15s"),
        ("service", f'reschedule {{ {LIMITED} = 3; interval = "2m" }}', "do not fit"),
        ("service", 'restart { attempts = 0; interval = "4s" }', "at least 5s"),
        ("service", "restart { attempts = 200 }", "do not fit"),
        ("service", 'restart { attempts = 0; mode = "delay" }', "ambiguous"),
        ("service", "update { auto_promote = true }", "canary count"),
        ("service", 'update { healthy_deadline = "10m" }', "less than progress_deadline"),
        ("service", 'migrate { min_healthy_time = "6m" }', "less than healthy_deadline"),
        ("batch", "update {}", "takes no update block"),
        ("batch", "migrate {}", "takes no migrate block"),
        ("system", "reschedule { attempts = 0 }", "takes no reschedule block"),
        ("system", "count = 2", "above 1"),
        ("service", 'task "server" {}', "two tasks called 'server'"),
        ("service", 'task "../up" {}', "cannot contain a slash"),
        ("service", 'task "t" { kill_timeout = "11m" }', "progress_deadline"),
        ("service", 'task "t" { lifecycle { hook = "prestop" } }', "hook is 'prestop'"),
        ("service", 'task "t" { resources { memory = 9 } }', "at least 10"),
        ("service", 'task "t" { constraint { distinct_hosts = true } }', "a job or a group"),
        ("service", 'constraint { attribute = "${meta.a}" }', "needs a value"),
        ("servise", "", "Did you mean 'service'?"),
    ],
)
def test_an_invalid_policy_is_refused(kind, group, cause):
    assert cause in refusal(text_of(kind, group))


@pytest.mark.parametrize(
    ("kind", "group"),
    [
        ("service", 'prevent_reschedule_on_lost = true; max_client_disconnect = "1m"'),
        ("system", 'disconnect { lost_after = "1m" }'),
        ("service", 'reschedule { attempts = 0; unlimited = false; delay = "0s" }'),
        ("service", f'reschedule {{ {LIMITED} = 3; interval = "121s" }}'),
        ("service", 'migrate { min_healthy_time = "5m" }'),
        ("service", 'task "t" { restart { attempts = 200 } }'),
        ("system", "update { max_parallel = 2 }"),
    ],
)
def test_its_valid_neighbour_is_not(kind, group):
    assert read(text_of(kind, group))["Type"] == kind


def test_an_inherited_setting_is_refused_on_its_own_line():
    text = job_text(job='reschedule { delay = "1s" }', group="reschedule { unlimited = true }")
    assert refusal(text) == "web.hcl:3: group 'app', reschedule: delay must be at least 5s, not 1s"
