from dataclasses import replace

import pytest

from simoom.errors import BadInput
from simoom.history.records import ClientShape, ClusterShape, Reserved
from simoom.scenario.cluster_reader import read_cluster_file
from simoom.scenario.reader import read_scenario
from simoom.scenario.writer import write_scenario
from support.scenario_files import read, read_back, refusal, save, scenario_text

CLUSTER = """\
servers: 3
memory: 2048
clients:
  db-1:
    datacenter: east
    pool: storage
    class: ssd
    meta: {rack: r1}
    cpu: 8000
    memory: 16384
    reserved: {cpu: 500, memory: 1024}
    host_volumes: [pgdata]
    release: 1.9.7
    attributes: {kernel.name: windows}
    drivers: docker
  web: {count: 2, datacenter: west}
  spare:
"""
SHAPE = ClusterShape(
    servers=3,
    memory=2048,
    clients=4,
    described=(
        ClientShape(
            name="db-1",
            datacenter="east",
            pool="storage",
            node_class="ssd",
            meta={"rack": "r1"},
            cpu=8000,
            memory=16384,
            reserved=Reserved(cpu=500, memory=1024),
            host_volumes=("pgdata",),
            release="1.9.7",
            attributes={"kernel.name": "windows"},
            drivers=("docker",),
        ),
        ClientShape(name="web-1", datacenter="west"),
        ClientShape(name="web-2", datacenter="west"),
        ClientShape(name="spare"),
    ),
)
UNDER_ITS_KEY = "cluster:\n" + "".join(f"  {line}\n" for line in CLUSTER.splitlines())
PICKY = """\
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["%s"]
        constraint {
          attribute = "${meta.rack}"
          value     = "r1"
        }
        group "app" {
          task "server" { driver = "raw_exec" }
        }
      }
"""


def test_every_key_is_read_and_reads_back(tmp_path):
    scenario = read(tmp_path, "reboot: web-2", more=UNDER_ITS_KEY)

    assert scenario.cluster == SHAPE
    assert read_back(scenario, tmp_path) == scenario


@pytest.mark.parametrize(
    "content",
    [CLUSTER, UNDER_ITS_KEY, "\N{BYTE ORDER MARK}" + CLUSTER.replace("\n", "\r\n")],
    ids=["bare", "under its key", "from Windows"],
)
def test_a_cluster_file_is_found_beside_the_scenario_and_is_saved_inside_it(tmp_path, content):
    path = save(tmp_path, content, "clusters/prod.yaml")
    scenario = read(tmp_path, "settle", more="cluster: clusters/prod.yaml")

    assert scenario.cluster == read_cluster_file(path).shape == SHAPE
    path.unlink()
    assert read_back(scenario, tmp_path) == scenario


def test_numbers_and_booleans_in_meta_count_as_typed(tmp_path):
    more = "cluster: {clients: {a: {meta: {os: 22.10, rack: 007, ssd: true, 1: no}}}}"
    scenario = read(tmp_path, "settle", more=more)

    meta = scenario.cluster.described[0].meta
    assert meta == {"os": "22.10", "rack": "007", "ssd": "true", "1": "no"}
    assert read_back(scenario, tmp_path) == scenario


@pytest.mark.parametrize(
    "clients",
    [
        "{web-1: , web-2: , web: }",
        "{web-2: , web-1: }",
        "{web-1: , web-2: {cpu: 5}, web-3: }",
        "{a-1: {count: 2}, a: {count: 2}}",
        "{1: {count: 2}, 'null': , true: {meta: {'a b': \"two\\nlines\", b: ''}}}",
        "{client: {count: 2}}",
    ],
)
def test_names_that_look_numbered_read_back(tmp_path, clients):
    scenario = read(tmp_path, "settle", more=f"cluster: {{clients: {clients}}}")
    assert read_back(scenario, tmp_path) == scenario


def test_a_thousand_alike_clients_are_saved_as_one_entry(tmp_path):
    scenario = read(tmp_path, "settle", more="cluster: {clients: {web: {count: 1000, pool: a}}}")
    assert "clients: {web: {count: 1000, pool: a}}" in write_scenario(scenario)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("servers: 2", "`servers` must be 1, 3 or 5, not '2'"),
        ("servers: '3'", "must be 1, 3 or 5, not the text '3'"),
        ("servers: true", "must be 1, 3 or 5"),
        ("servers: 3.0", "must be 1, 3 or 5"),
        ("server: 3", "has no key 'server'. Did you mean 'servers'?"),
        ("described: []", "has no key 'described'. Choose from"),
        ("clients: {}", "needs at least one client"),
        ("clients: [a, b]", "a number, or a mapping from names to clients, not a list"),
        ("clients: {a: 3}", "the client 'a' must be a mapping, not '3'"),
        ("clients: {a: {datacentre: x}}", "no key 'datacentre'. Did you mean 'datacenter'?"),
        ("clients: {a: {node_pool: x}}", "Did you mean 'pool'?"),
        ("clients: {a: {volumes: x}}", "Did you mean 'host_volumes'?"),
        ("clients: {a: {master: x}}", "no key 'master'. Choose from attributes, class, count"),
        ("clients: {a: {name: b}}", "no key 'name'. Choose from"),
        ("clients: {leader: {}}", "cannot be called 'leader'; that name is reserved"),
        ("clients: {follower: {}}", "that name is reserved"),
        ("clients: {server-2: {}}", "that name is reserved"),
        ("clients: {server: {count: 2}}", "cannot be called 'server-1'"),
        ("clients: {gateway-a: {}}", "that name is reserved"),
        ("clients: {web-2: {}, web: {count: 3}}", "two clients would be called 'web-2'"),
        ("clients: {Web: {}}", "a hostname"),
        ("clients: {../up: {}}", "a hostname"),
        ("clients: {a.node: {}}", "a hostname"),
        ('clients: {"a\\n": {}}', "a hostname"),
        (f"clients: {{{'a' * 61}: {{count: 10}}}}", "up to 63"),
        ("clients: {a: {count: 0}}", "`count` must be a whole number from 1 to 1,000"),
        ("clients: {a: {count: 999999999}}", "from 1 to 1,000"),
        ("clients: {a: {count: 600}, b: {count: 401}}", "at most 1,000 clients"),
        (f"clients: {{a: {{count: 1000, class: {'x' * 9000}}}}}", "more than 8 MB"),
        ("clients: {a: {cpu: 0}}", "`cpu` must be a whole number from 1"),
        ("clients: {a: {reserved: {cpu: 4001}}}", "reserves 4,001 of `cpu`, but has only 4,000"),
        ("clients: {a: {memory: 64, reserved: {memory: 65}}}", "has only 64"),
        ("clients: {a: {reserved: {disk: 1}}}", "`reserved` has no key 'disk'"),
        ("clients: {a: {datacenter: ''}}", "a name without `*`"),
        ("clients: {a: {datacenter: 'dc*'}}", "a name without `*`"),
        ('clients: {a: {class: "a\\nb"}}', "one line of text"),
        ("clients: {a: {pool: all}}", "stands for every pool"),
        ("clients: {a: {pool: 'a b'}}", "letters, digits"),
        ("clients: {a: {meta: {rack: [1]}}}", "'rack' of `meta` must be text, not a list"),
        ("clients: {a: {meta: {rack: }}}", "must be text, not empty"),
        ("clients: {a: {meta: {'': x}}}", "a key of `meta` is empty"),
        ("clients: {a: {host_volumes: [../etc]}}", "letters, digits"),
        ("clients: {a: {host_volumes: [v, v]}}", "lists 'v' twice"),
        ("clients: {a: {release: 1.10}}", "'1.10' is neither a Nomad release"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_cluster_is_refused_with_its_line_and_cause(tmp_path, written, cause):
    said = refusal(tmp_path, scenario_text("settle", more=f"cluster:\n  cpu: 4000\n  {written}"))

    assert said.startswith("13: ")
    assert cause in said


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "test.chaos.yaml:11: {file}: cannot be read: No such file"),
        ("# Nothing yet.\n", "{file}:1: the file is empty; it needs a cluster's keys"),
        ("---\n", "{file}:2: a cluster file must be a mapping, not empty"),
        ("cluster: prod.yaml", "{file}:1: a cluster file holds the cluster itself"),
        ("prod.yaml", "{file}:1: a cluster file must be a mapping"),
        ("cluster: {}\nservers: 3", "{file}:2: a cluster file that has `cluster` has no key"),
        (scenario_text("settle"), "{file}:9: this is a scenario"),
        (b"\x7fELF\x02\x01\x00\xff", "{file}:1: this is not UTF-8"),
        (b"\0\0\0", "{file}:1: this is not valid YAML"),
        ("clients: 2\nservers: 4", "{file}:2: `servers` must be 1, 3 or 5"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_a_bad_cluster_file_is_refused_with_its_own_line(tmp_path, content, cause):
    if content is not None:
        save(tmp_path, content, "prod.yaml")

    with pytest.raises(BadInput) as refused:
        read(tmp_path, "settle", more="cluster: prod.yaml")

    assert cause.format(file=tmp_path / "prod.yaml") in str(refused.value)


def picky(folder, rest, datacenter="east"):
    return read_scenario(save(folder, PICKY % datacenter + rest))


@pytest.mark.parametrize(
    "rest",
    [
        "cluster: {clients: {a: }}\nsteps: [settle]",
        "steps: [add_client: {name: a, datacenter: east}]",
        "steps: [together: [start_agent: {node: client-1, set: {meta: {rack: r1}}}]]",
    ],
)
@pytest.mark.parametrize("datacenter", ["east", "dc1"])
def test_on_a_described_cluster_a_job_keeps_its_placement(tmp_path, rest, datacenter):
    scenario = picky(tmp_path, rest, datacenter)

    job = scenario.jobs["web"]
    assert (job.job["Datacenters"], job.set_aside) == ([datacenter], ())
    assert job.job["Constraints"][0]["RTarget"] == "r1"
    assert read_back(scenario, tmp_path) == scenario
    without_the_step = replace(scenario, steps=read(tmp_path, "settle").steps)
    assert read_back(without_the_step, tmp_path).jobs == scenario.jobs


@pytest.mark.parametrize("step", ["settle", "add_client: {name: a, cpu: 8000}"])
def test_a_size_alone_does_not_describe_a_cluster(tmp_path, step):
    job = picky(tmp_path, f"cluster: {{servers: 3}}\nsteps: [{step}]").jobs["web"]

    assert job.job["Datacenters"] == ["dc1"]
    assert len(job.set_aside) == 2
