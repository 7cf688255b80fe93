import asyncio
from dataclasses import replace

import pytest

from simoom.errors import BadInput, Unsupported
from simoom.history.records import ClientShape, ClusterShape
from simoom.targets.docker.profile import NodeSpec
from simoom.targets.interface import ApiReply, TargetSetup
from simoom.targets.nomad.profile import NomadProfile
from simoom.targets.tools.nomad import nomad_download

SETUP = TargetSetup(shape=ClusterShape(), seed=0, defects=(), record=print)
CLIENT = NodeSpec(name="client-1", architecture="arm64", client=ClientShape(name="client-1"))
SERVER = NodeSpec(name="server-1", architecture="arm64")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMOOM_CACHE", str(tmp_path))
    monkeypatch.setenv("SIMOOM_OFFLINE", "1")


def cached(version):
    path = nomad_download(version, "arm64").destination
    path.parent.mkdir(parents=True)
    path.touch()
    return path


@pytest.mark.parametrize(
    ("releases", "spellings"),
    [
        ("1.3.14 1.4.9 1.5.0 1.5.6 1.6.3", {"legacy-durations"}),
        ("1.7.7", {"legacy-durations", "legacy-prevent"}),
        ("1.8.0-beta.1 1.9.7", {"legacy-durations", "legacy-prevent", "block"}),
        ("1.10.0 1.11.2 v1.11.3 7.0.0", {"block"}),
    ],
)
def test_each_release_has_the_spellings_that_it_obeys(releases, spellings):
    for release in releases.split():
        assert NomadProfile(release).spellings == spellings


@pytest.mark.parametrize("release", ["", "1.9", "latest", "./no/such/nomad", "1.9.7/..", "~nemo/n"])
def test_what_is_neither_release_nor_file_is_refused(release):
    with pytest.raises(BadInput, match="neither a Nomad release"):
        NomadProfile(release)


def test_a_release_from_before_disconnects_is_refused():
    with pytest.raises(BadInput, match=r"Nomad 1\.2\.6 is too old"):
        NomadProfile("1.2.6")


def test_an_upgrade_changes_the_program_and_nothing_else():
    old, new = cached("1.9.7"), cached("1.11.3")
    profile = NomadProfile("1.9.7")
    before = profile.launch(SETUP, CLIENT)
    assert before.program == old
    assert before.environment == {"CHECKPOINT_DISABLE": "1"}
    assert profile.launch(SETUP, replace(CLIENT, release="1.11.3")) == replace(before, program=new)


@pytest.mark.parametrize(
    ("of_servers", "of_client"), [("1.5.6", None), ("1.9.7", "1.5.6"), ("1.5.6", "1.9.7")]
)
def test_a_pool_needs_a_release_that_has_pools(of_servers, of_client):
    pooled = CLIENT.changed(None, of_client, {"pool": "storage"})
    with pytest.raises(Unsupported, match=r"Nomad 1\.5\.6 lacks node pools.*client-1.*'storage'"):
        NomadProfile(of_servers).launch(SETUP, pooled)


def test_what_a_start_changes_stays_for_later_starts():
    later = CLIENT.changed(None, None, {"release": "1.9.7", "class": "ssd"})
    later = later.changed(None, None, {"datacenter": "east"})
    assert later.release == "1.9.7"
    assert (later.client.node_class, later.client.datacenter) == ("ssd", "east")


def test_extra_configuration_goes_to_its_own_role():
    cached("1.9.7")
    setup = replace(SETUP, server_config="server { num_schedulers = 1 }")
    profile = NomadProfile("1.9.7")
    assert "num_schedulers = 1" in "".join(profile.launch(setup, SERVER).files.values())
    assert "num_schedulers" not in "".join(profile.launch(setup, CLIENT).files.values())


def test_defects_are_not_silently_dropped():
    with pytest.raises(BadInput, match="Real Nomad has none"):
        NomadProfile("1.9.7").launch(SETUP, replace(CLIENT, defects=("ignore-surviving-tasks",)))


class NewLeader:
    def __init__(self, keys):
        self.bodies = {"/v1/status/leader": b'"127.0.0.1:4647"', "/v1/operator/keyring/keys": keys}

    async def request(self, method, path):
        return ApiReply(200, self.bodies[path])


@pytest.mark.parametrize(
    ("release", "keys", "ready"),
    [("1.3.14", b"[]", True), ("1.11.3", b"[]", False), ("1.11.3", b'[{"KeyID": "a"}]', True)],
)
def test_a_leader_is_ready_for_clients_once_it_has_any_key_that_it_needs(release, keys, ready):
    assert asyncio.run(NomadProfile(release).server_is_ready(NewLeader(keys))) is ready
