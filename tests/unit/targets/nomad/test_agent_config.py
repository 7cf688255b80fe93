import pytest

from simoom.errors import BadInput
from simoom.history.records import ClientShape, ClusterShape
from simoom.targets.nomad import hcl
from simoom.targets.nomad.agent_config import agent_files
from simoom.targets.nomad.extra_config import check_agent_config

SAFE_EVERYWHERE = {
    "disable_update_check": True,
    "disable_anonymous_signature": True,
    "consul/auto_advertise": False,
    "consul/server_auto_join": False,
    "consul/client_auto_join": False,
    "advertise/rpc": "127.0.0.1:4647",
}
SAFE = {
    "server": SAFE_EVERYWHERE,
    "client": SAFE_EVERYWHERE
    | {
        "client/options/fingerprint.allowlist": "arch,cpu,host,memory,network,nomad,signal,storage",
        "client/options/driver.allowlist": "raw_exec",
        "client/servers": ("127.0.0.1:4647",),
    },
}


def rendered(role, extra="", keys=None, **shape):
    """Every value that the files give each setting, in the order in which Nomad reads them."""
    values = {}
    client = ClientShape(name="client-1").changed(keys or {}) if role == "client" else None
    for _, text in sorted(agent_files(f"{role}-1", client, ClusterShape(**shape), extra).items()):
        for item in hcl.walk(hcl.read(text)):
            values.setdefault("/".join(item.keys).casefold(), []).append(item.value)
    return values


def assert_safe(role, extra):
    values = rendered(role, extra)
    assert {path: values[path] for path in SAFE[role]} == {
        path: [value] for path, value in SAFE[role].items()
    }


@pytest.mark.parametrize("role", SAFE)
def test_every_agent_gets_the_safe_settings(role):
    assert_safe(role, "")


def test_the_shape_reaches_the_agents():
    server = rendered("server", heartbeat=0.25, heartbeat_grace=10.0)
    assert server["server/min_heartbeat_ttl"] == ["250000us"]
    assert server["server/heartbeat_grace"] == ["10s"]
    assert server["server/failover_heartbeat_ttl"] == ["30s"]
    client = rendered("client", cpu=1234, memory=567)
    assert client["client/cpu_total_compute"] == [1234]
    assert client["client/memory_total_mb"] == [567]


def test_extra_settings_are_added_and_outrank_our_defaults():
    extra = """
        log_level = "TRACE"
        client {
          enabled = true
          gc_disk_usage_threshold = 80
          options { "env.denylist" = "A,B" }
          meta { name = "a rack", consul = "not a setting here" }
        }
    """
    values = rendered("client", extra)
    assert values["log_level"] == ["DEBUG", "TRACE"]
    assert values["client/gc_disk_usage_threshold"] == [100, 80]
    assert values["client/options/env.denylist"] == ["A,B"]
    assert_safe("client", extra)


def spellings_of(path, value):
    """The ways in which HCL 1 can write one setting."""
    *blocks, key = (f'"{part}"' for part in path.split("/"))
    nested = "".join(f"{block} {{ " for block in blocks) + f"{key} = {value}" + " }" * len(blocks)
    yield nested
    yield nested.upper().replace(value.upper(), value)
    yield nested.replace(
        key, key.replace("e", r"\u0065").replace("s", "\N{LATIN SMALL LETTER LONG S}")
    )
    yield nested.replace(" { ", " = { ")
    yield nested.replace(" { ", " = [{ ").replace(" }", " }]")
    yield f'log_level = "INFO", /* comment */ {nested}'
    if blocks:
        yield f"{' '.join(blocks)} {{ {key} = {value} }}"
        yield f"{blocks[0]} {{}}\n{nested}"


@pytest.mark.parametrize(("role", "path"), [(role, path) for role in SAFE for path in SAFE[role]])
def test_no_spelling_overrides_a_safe_setting(role, path):
    safe = SAFE[role][path]
    value = str(not safe).lower() if isinstance(safe, bool) else '"other"'
    for extra in spellings_of(path, value):
        with pytest.raises(BadInput, match="cannot be set"):
            rendered(role, extra)


@pytest.mark.parametrize(
    ("role", "extra"),
    [
        ("client", 'client { options { "fingerprint.whitelist" = "env_aws" } }'),
        ("client", 'client { options { "driver.whitelist" = "docker" } }'),
        ("client", 'client { server_join { retry_join = ["provider=aws"] } }'),
        ("client", 'consul { name = "second" }'),
        ("client", 'plugin "raw_exec" { config { enabled = false } }'),
        ("client", "client { enabled = false }"),
        ("server", 'server { retry_join = ["provider=gce"] }'),
        ("server", 'keyring "awskms" { active = true }'),
        ("server", "client { enabled = true }"),
        ("server", "server { event_buffer_size = 1 }"),
        ("server", 'server { heartbeat_grace = "1h" }'),
    ],
)
def test_other_ways_to_the_same_end_are_refused(role, extra):
    with pytest.raises(BadInput, match="cannot be set"):
        rendered(role, extra)


@pytest.mark.parametrize(
    "extra",
    [
        "}\nconsul { auto_advertise = true",
        "client {",
        "/* the rest is a comment",
        "log_level = <<END\nthe rest is text",
        '{"consul": {"auto_advertise": true}}',
    ],
)
def test_text_that_opens_or_closes_more_than_its_own_is_refused(extra):
    with pytest.raises(BadInput, match="not valid HCL"):
        rendered("client", extra)


def test_what_we_read_as_text_reaches_nomad_as_text():
    # To Nomad's own parser, the first string would run on to the brace and uncover the comment.
    extra = 'log_level = "${"\n# "}" disable_update_check = false'
    files = agent_files("client-1", ClientShape(name="client-1"), ClusterShape(), extra)
    assert files["2-scenario.hcl"] == 'log_level = "\\u0024{"\n'
    assert_safe("client", extra)


def test_a_refusal_names_the_place_the_setting_and_the_way_out():
    extra = "client {\n  gc_max_allocs = 5\n  memory_total_mb = 1\n}\n"
    with pytest.raises(BadInput) as refusal:
        check_agent_config(extra, "client", file="gc.chaos.yaml", first_line=10)
    assert str(refusal.value).startswith(
        "gc.chaos.yaml:12: client_config: client.memory_total_mb cannot be set: use `cpu` and"
    )


def test_several_servers_are_known_only_by_the_addresses_of_their_proxies():
    server, client = (rendered(role, servers=3) for role in ("server", "client"))
    assert server["advertise/rpc"] == ["127.0.1.1:4647"]
    assert server["advertise/serf"] == ["127.0.1.1:4648"]
    assert server["server/server_join/retry_join"] == [("127.0.1.2:4648", "127.0.1.3:4648")]
    assert server["server/bootstrap_expect"] == [3]
    assert client["client/servers"] == [("127.0.1.1:4647", "127.0.1.2:4647", "127.0.1.3:4647")]
    for path, safe in SAFE_EVERYWHERE.items():
        assert path == "advertise/rpc" or server[path] == client[path] == [safe]


def test_several_servers_keep_their_number_and_log_their_elections_whatever_is_asked():
    extra = 'log_level = "warn"\nautopilot { cleanup_dead_servers = true }'
    several, lone = rendered("server", extra, servers=5), rendered("server", extra)
    assert (several["log_level"][-1], lone["log_level"][-1]) == ("INFO", "warn")
    assert several["autopilot/cleanup_dead_servers"][-1] is False


def test_a_description_reaches_the_client_as_text():
    text = '"}\ndisable_update_check = false ${'
    keys = {"datacenter": text, "pool": "p", "class": text, "meta": {text: text, "true": "yes"}}
    keys |= {"cpu": 12, "memory": 34, "reserved": {"cpu": 5}, "host_volumes": ["a..b"]}

    values = rendered("client", keys=keys)

    assert values["datacenter"] == values["client/node_class"] == [text]
    assert values[f"client/meta/{text}"] == [text]
    assert values["client/meta/true"] == ["yes"]
    assert values["client/node_pool"] == ["p"]
    assert (values["client/cpu_total_compute"], values["client/memory_total_mb"]) == ([12], [34])
    assert values["client/reserved/cpu"] == [5]
    assert values["client/host_volume/a..b/path"] == ["/var/lib/simoom/volumes"]
    assert values["disable_update_check"] == [True]


def test_what_a_description_leaves_out_is_left_to_the_extra_settings():
    values = rendered("client", 'client { node_class = "big", reserved { memory = 9 } }')
    assert (values["client/node_class"], values["client/reserved/memory"]) == (["big"], [9])
    assert "client/node_pool" not in values
