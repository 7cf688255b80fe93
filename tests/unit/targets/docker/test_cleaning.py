import time
from unittest.mock import Mock, call

import pytest
from docker.errors import APIError

from simoom.targets.docker import cleaning, labels
from simoom.targets.docker.leftovers import Found


def test_cleaning_the_cache_spares_what_else_is_in_its_folder(no_engine, empty_cache):
    ours = ["nomad/1.9.7/amd64/nomad", "toxiproxy/2.11.0/arm64/toxiproxy-server"]
    ours += ["node/wheels/python3.12-manylinux_2_36_x86_64-0a1b2c3d/msgspec/__init__.py"]
    for name in (*ours, "nomad/main.go"):
        (empty_cache / name).parent.mkdir(parents=True, exist_ok=True)
        (empty_cache / name).touch()

    assert len(cleaning.clean(caches=True)) == 3

    assert sorted(empty_cache.rglob("*")) == [empty_cache / "nomad", empty_cache / "nomad/main.go"]


def test_cleaning_the_engine_takes_our_images_by_name_and_spares_what_is_in_use(
    monkeypatch, empty_cache
):
    api = Mock()
    api.networks.return_value = api.containers.return_value = []
    tags = (["simoom-node:old"], ["simoom-node:busy"], ["built-on-ours:1"], None)
    api.images.return_value = [{"RepoTags": each} for each in tags]
    api.remove_image.side_effect = [None, APIError("a container uses it")]
    api.volumes.return_value = {"Volumes": [{"Name": "simoom-programs"}]}
    monkeypatch.setattr(cleaning, "connect", lambda: api)

    assert cleaning.clean(caches=True) == ["image simoom-node:old", "volume simoom-programs"]

    assert api.remove_image.call_args_list == [call("simoom-node:old"), call("simoom-node:busy")]
    api.volumes.assert_called_once_with(filters={"label": labels.CACHE})


def test_the_caches_stay_while_a_run_may_start_an_agent_from_them(monkeypatch, empty_cache, capsys):
    nomad = empty_cache / "nomad/1.9.7/amd64/nomad"
    nomad.parent.mkdir(parents=True)
    nomad.touch()
    api = Mock()
    api.networks.return_value = [{"Labels": labels.of_new_cluster()}]
    api.containers.return_value = []
    monkeypatch.setattr(cleaning, "connect", lambda: api)

    assert cleaning.clean(caches=True) == []

    assert nomad.exists()
    assert "a run is under way" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("owner", "age_seconds", "state", "name", "is_dead"),
    [
        ("alive", 0, "created", "gateway", False),
        ("dead", 0, "running", "gateway", True),
        ("dead", 9000, "exited", "gateway-kept", False),
        ("elsewhere", 9000, "running", "gateway", False),
        ("elsewhere", 10, "created", "gateway", False),
        ("elsewhere", 9000, "exited", "gateway", True),
    ],
)
def test_which_clusters_are_remains(owner, age_seconds, state, name, is_dead):
    its_labels = labels.of_new_cluster() | {labels.CREATED: str(time.time() - age_seconds)}
    if owner != "alive":
        its_labels[labels.OWNER_PID] = str(2**31 - 1)  # Above any kernel's limit.
    if owner == "elsewhere":
        its_labels[labels.OWNER_HOST] = "another container"
    containers = [{"Names": [f"/simoom-abc-{name}"], "State": state}]
    assert Found("abc", its_labels, containers).is_dead is is_dead
