"""The blocks that a scenario can keep, gateways, and Nomad 2.0's settings."""

import pytest

from simoom.errors import BadInput
from simoom.jobspec import JobSource, read_job
from support.job_text import first_group, first_task, job_text, read, refusal

GATEWAY = """job "edge" {
  group "ingress" {
    service {
      name = "front"
      connect {
        gateway {
          ingress {}
        }
        %s
      }
    }
  }
}"""


def test_max_run_duration_is_read_for_batch_work_only():
    group = 'max_run_duration = "10m"'
    job = read(job_text(job='type = "batch"', group=group))
    assert first_group(job)["MaxRunDuration"] == 600 * 10**9
    assert refusal(job_text(group=group)).startswith("web.hcl:5: group 'app': max_run_duration")


def test_settings_take_the_types_of_nomads_api():
    job = read(
        job_text(
            job='parameterized { meta_required = [7] }\nperiodic { prohibit_overlap = "true" }',
            group='service {\ntags = [1]\ncheck_restart { limit = "3" }\n}',
            task='scaling "cpu" { min = "100" }',
        )
    )
    assert job["ParameterizedJob"] == {"MetaRequired": ["7"]}
    assert job["Periodic"] == {"ProhibitOverlap": True}
    assert first_group(job)["Services"] == [{"Tags": ["1"], "CheckRestart": {"Limit": 3}}]
    assert first_task(job)["ScalingPolicies"] == [{"Type": "vertical_cpu", "Min": 100}]


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("size = var.size", "variable 'size' has no default"),
        ('size = "big"', "size: needs a number"),
        ("stiky = true", "Did you mean 'sticky'?"),
    ],
)
def test_a_block_must_be_right_only_if_it_is_kept(setting, cause):
    text = job_text('variable "size" {}', group=f"ephemeral_disk {{ {setting} }}")
    assert "EphemeralDisk" in first_group(read(text))
    with pytest.raises(BadInput, match=f"web.hcl:5: .*{cause}"):
        read_job(JobSource(text, "web.hcl"), keep=["ephemeral_disk"])


def test_a_group_with_only_a_gateway_gets_the_task_that_the_server_adds():
    task = first_task(read(GATEWAY % ""))
    assert task["Name"] == "connect-ingress-front"
    assert task["Resources"] == {"CPU": 250, "MemoryMB": 128}

    task = first_task(read(GATEWAY % "sidecar_task {\nresources { memory = 512 }\n}"))
    assert task["Resources"] == {"CPU": 250, "MemoryMB": 512}


def test_a_group_with_only_a_sidecar_has_no_task():
    assert "has no task" in refusal((GATEWAY % "").replace("gateway", "sidecar_service"))
