import time
from unittest.mock import Mock, call

import pytest
from docker.errors import APIError

from simoom.errors import MissingTool
from simoom.targets.docker import labels, manage
from simoom.targets.docker.image import node_image
from simoom.targets.docker.remains import Found
from simoom.targets.docker.wheels import Platform, unpacked_wheels


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/docker.sock")


@pytest.fixture
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("SIMOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("SIMOOM_OFFLINE", "1")
    return tmp_path / "cache"


def test_no_engine_is_one_line_that_says_what_to_do(no_engine):
    problem = manage.engine_problem()
    assert problem.endswith("docker.sock. Install or start Docker, or use --target sim.")
    assert "\n" not in problem
    assert manage.doctor() == [manage.Diagnosis("Docker engine", False, problem)]
    with pytest.raises(MissingTool, match="No Docker engine answers"):
        manage.up("docker", 2, ())


@pytest.mark.parametrize("address", ["tcp://engine.invalid:2375", "ssh://me@engine.invalid"])
def test_a_remote_engine_is_refused_before_it_is_dialled(monkeypatch, address):
    monkeypatch.setenv("DOCKER_HOST", address)
    monkeypatch.setattr("docker.APIClient", lambda *_, **__: pytest.fail("it was dialled"))
    assert f"{address} is remote" in manage.engine_problem()


def test_cleaning_the_cache_spares_what_else_is_in_its_folder(no_engine, empty_cache):
    ours = ["nomad/1.9.7/amd64/nomad", "toxiproxy/2.11.0/arm64/toxiproxy-server"]
    ours += ["node/wheels/python3.12-manylinux_2_36_x86_64-0a1b2c3d/msgspec/__init__.py"]
    for name in (*ours, "nomad/main.go"):
        (empty_cache / name).parent.mkdir(parents=True, exist_ok=True)
        (empty_cache / name).touch()

    assert len(manage.clean(caches=True)) == 3

    assert sorted(empty_cache.rglob("*")) == [empty_cache / "nomad", empty_cache / "nomad/main.go"]


def test_missing_wheels_are_named_when_offline(empty_cache):
    with pytest.raises(MissingTool, match=r"Python 3\.13 on arm64.*simoom.targets.docker.prepare"):
        unpacked_wheels(Platform("arm64", "3.13", 36))


def test_cleaning_the_engine_takes_our_images_by_name_and_spares_what_is_in_use(
    monkeypatch, empty_cache
):
    api = Mock()
    api.networks.return_value = api.containers.return_value = []
    tags = (["simoom-node:old"], ["simoom-node:busy"], ["built-on-ours:1"], None)
    api.images.return_value = [{"RepoTags": each} for each in tags]
    api.remove_image.side_effect = [None, APIError("a container uses it")]
    api.volumes.return_value = {"Volumes": [{"Name": "simoom-programs"}]}
    monkeypatch.setattr(manage, "connect", lambda: api)

    assert manage.clean(caches=True) == ["image simoom-node:old", "volume simoom-programs"]

    assert api.remove_image.call_args_list == [call("simoom-node:old"), call("simoom-node:busy")]
    api.volumes.assert_called_once_with(filters={"label": labels.CACHE})


@pytest.mark.docker
def test_a_missing_base_image_is_named_when_offline(engine, empty_cache, monkeypatch):
    monkeypatch.setenv("SIMOOM_BASE_IMAGE", "simoom-test-absent:1")
    assert "simoom-test-absent:1 is missing" in manage.engine_problem()
    with pytest.raises(MissingTool, match="lacks the base image simoom-test-absent:1"):
        node_image(engine)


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
