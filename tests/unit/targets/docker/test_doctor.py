import asyncio
import socket

import pytest

from simoom.errors import HarnessError, MissingTool
from simoom.history.records import ClusterShape
from simoom.targets.docker import doctor, published_ports, up_and_down
from simoom.targets.docker.image import NodeImage, node_image
from simoom.targets.docker.reference import ReferenceProfile
from simoom.targets.docker.wheels import Platform, unpacked_wheels
from support.engine_mock import engine_mock


def test_no_engine_is_one_line_that_says_what_to_do(no_engine, monkeypatch):
    monkeypatch.setenv("PATH", "")
    problem = doctor.engine_problem()
    assert problem.endswith("docker.sock. Install or start Docker, or use --target sim.")
    assert "\n" not in problem
    assert doctor.examine() == [doctor.Diagnosis("Docker engine", False, problem)]
    with pytest.raises(MissingTool, match="No Docker engine answers"):
        up_and_down.up(ReferenceProfile(), ClusterShape())


def test_missing_wheels_are_named_when_offline(empty_cache):
    with pytest.raises(MissingTool, match=r"Python 3\.13 on arm64.*simoom.targets.docker.prepare"):
        unpacked_wheels(Platform("arm64", "3.13", 36))


@pytest.mark.docker
def test_a_missing_base_image_is_named_when_offline(engine, empty_cache, monkeypatch):
    monkeypatch.setenv("SIMOOM_BASE_IMAGE", "simoom-test-absent:1")
    assert "simoom-test-absent:1 is missing" in doctor.engine_problem()
    with pytest.raises(MissingTool, match="lacks the base image simoom-test-absent:1"):
        node_image(engine)


@pytest.fixture
def mock(monkeypatch):
    def no_cluster(*_):
        raise HarnessError("the trial was made")

    monkeypatch.setattr(doctor, "node_image", lambda api: NodeImage("simoom-node:1", "amd64"))
    monkeypatch.setattr(doctor, "ready_cluster", no_cluster)
    with engine_mock(monkeypatch) as engine:
        yield engine


def failures():
    return {each.name: each.detail for each in doctor.examine() if not each.ok}


def test_podman_is_named_as_the_cause_of_a_failed_trial(mock):
    assert list(failures()) == ["Trial cluster"]
    mock.version = mock.version | {"Components": [{"Name": "Podman Engine", "Version": "4.3.1"}]}
    assert doctor.examine()[0].detail.startswith("Podman ")
    assert "DOCKER_HOST" in failures()["Podman"]


def test_podman_is_named_when_it_is_the_only_engine_installed(no_engine, tmp_path, monkeypatch):
    (tmp_path / "podman").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert list(failures()) == ["Docker engine", "Podman"]


OWN, OTHER = "a" * 64, "b" * 64


@pytest.mark.parametrize(
    ("networks", "is_cut_off"),
    [
        pytest.param({OWN: "bridge"}, True, id="socket mounted"),
        pytest.param({OWN: "host"}, False, id="host network"),
        pytest.param({OWN: f"container:{OTHER}", OTHER: "ci"}, True, id="another's network"),
        pytest.param({OWN: f"container:{OTHER}", OTHER: "host"}, False, id="another's, the host's"),
        pytest.param({}, False, id="an engine inside the same container"),
    ],
)
def test_simoom_in_a_container_needs_the_engines_network(
    mock, tmp_path, monkeypatch, networks, is_cut_off
):
    mounts = tmp_path / "mountinfo"
    mounts.write_text(f"7 1 8:1 /var/lib/docker/containers/{OWN}/hostname /etc/hostname rw\n")
    monkeypatch.setattr("simoom.targets.docker.published_ports.MOUNTS", mounts)
    for name, mode in networks.items():
        mock.add({"Id": name, "HostConfig": {"NetworkMode": mode}})

    assert list(failures()) == ["Published ports" if is_cut_off else "Trial cluster"]
    assert ("--network host" in (doctor.engine_problem() or "")) == is_cut_off


def test_a_published_port_that_is_not_on_our_loopback_ends_a_run_with_the_cause():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        asyncio.run(published_ports.require_reachable(port, within_seconds=5))
    with pytest.raises(HarnessError, match=f"127.0.0.1:{port}.*--network host"):
        asyncio.run(published_ports.require_reachable(port, within_seconds=0.1))
