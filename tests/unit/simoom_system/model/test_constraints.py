import pytest

from simoom_system.model.constraints import suits
from simoom_system.model.job import Resources
from simoom_system.model.node import Node
from simoom_system.model.submission import read_job
from support.bench import api_job

ATTRIBUTES = {"kernel.name": "linux", "cores": "10", "tags": "a, b", "version": "1.9.7"}
NODE = Node(id="1", name="client-1", attributes=ATTRIBUTES, resources=Resources())


def fits(**settings):
    job = read_job(api_job(**settings))
    return suits(NODE, job, job.task_groups[0])


@pytest.mark.parametrize(
    ("left", "operand", "holds", "fails"),
    [
        ("${attr.kernel.name}", "=", "linux", "darwin"),
        ("${node.unique.name}", "!=", "client-2", "client-1"),
        ("${attr.cores}", ">", "9", "10"),
        ("${attr.kernel.name}", "<=", "linux", "darwin"),
        ("${node.unique.name}", "regexp", r"-\d$", "^server"),
        ("${attr.tags}", "set_contains", "b,a", "a,c"),
        ("${attr.tags}", "set_contains_any", "a,c", "c"),
        ("${attr.version}", "version", ">= 1.9, < 1.10", "> 1.10"),
        ("${attr.version}", "version", "~> 1.9.2", "~> 1.8.2"),
        ("${attr.version}", "semver", "> 1.9.7-beta", "!= 1.9.7"),
    ],
)
def test_each_operator_tells_nodes_apart(left, operand, holds, fails):
    constraint = {"LTarget": left, "Operand": operand}
    assert fits(Constraints=[constraint | {"RTarget": holds}])
    assert not fits(task={"Constraints": [constraint | {"RTarget": fails}]})


@pytest.mark.parametrize(
    ("operand", "holds"), [("=", False), ("!=", True), ("is_set", False), ("is_not_set", True)]
)
def test_a_missing_attribute_equals_nothing(operand, holds):
    assert fits(job={"Constraints": [{"LTarget": "${meta.rack}", "Operand": operand}]}) == holds


def test_datacenters_are_patterns():
    assert fits(job={"Datacenters": ["eu", "dc*"]})
    assert not fits(job={"Datacenters": ["dc2"]})
