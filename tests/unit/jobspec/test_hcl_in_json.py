import json

import pytest

from support.job_text import first_group, job_text, read, refusal

TASKS = {"server": {"env": {"PORT": "${NOMAD_PORT_http}"}, "config": {"args": [1, None, True]}}}


def json_job(group, **top):
    return json.dumps(
        {**top, "job": {"web": {"group": {"app": group | {"task": TASKS}}}}}, indent=1
    )


def test_it_means_what_the_usual_syntax_means():
    usual = job_text(
        'variable "sizes" {\ntype = list(number)\n}\nlocals { size = var.sizes[0] }',
        group="""count = local.size
        disconnect { lost_after = "${local.size}m" }
        network {
          port "http" { to = 80 }
        }
        constraint { distinct_hosts = true }
        constraint { distinct_property = "${meta.rack}" }""",
        task='env { PORT = "${NOMAD_PORT_http}" }\nconfig { args = [1, null, true] }',
    )
    in_json = json_job(
        {
            "//": "a comment",
            "count": "${local.size}",
            "disconnect": [{"lost_after": "${local.size}m"}],
            "network": {"port": {"http": {"to": 80}}},
            "constraint": [{"distinct_hosts": True}, {"distinct_property": "${meta.rack}"}],
            "update": None,
        },
        variable={"sizes": {"type": "list(number)"}},
        locals={"size": "${var.sizes[0]}"},
    )
    variables = {"sizes": "[3]"}
    assert read(in_json, variables=variables) == read(usual, variables=variables)


def test_any_level_may_be_a_list():
    listed = {"job": [{"web": [{"group": [{"app": [{"task": [{"server": [{}]}]}]}]}]}]}
    assert read(json.dumps(listed)) == read(job_text())


def test_dynamic_blocks_expand():
    content = {"leader": "${each.key == 0}"}
    task = {"for_each": ["a"], "iterator": "each", "labels": ["${each.value}"], "content": content}
    [first, _] = first_group(read(json_job({"dynamic": {"task": task}})))["Tasks"]
    assert first == {"Name": "a", "Leader": True}


def test_a_default_is_no_template():
    text = json_job({"meta": {"a": "${var.a}"}}, variable={"a": {"default": "${1 + 1}"}})
    assert first_group(read(text))["Meta"] == {"a": "${1 + 1}"}


@pytest.mark.parametrize(
    ("member", "message"),
    [
        ('"cuont": 2', "a group block has no setting called 'cuont'. Did you mean 'count'?"),
        ('"count": 1, "count": 2', "'count' is set twice"),
        ('"count": "${1 +}"', "not valid HCL: unexpected '}'"),
        ('"count": -1', "group 'app': count cannot be negative"),
        ('"restart": [1]', "a block must be an object"),
    ],
)
def test_a_mistake_is_refused_with_its_line(member, message):
    text = json_job({"here": 0}).replace('"here": 0', member)
    assert refusal(text).startswith(f"web.hcl:6: {message}")
