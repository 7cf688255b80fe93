import pytest

from simoom.errors import MissingTool
from simoom.history.records import ClusterShape
from simoom.targets.docker import doctor, up_and_down
from simoom.targets.docker.image import node_image
from simoom.targets.docker.reference import ReferenceProfile
from simoom.targets.docker.wheels import Platform, unpacked_wheels


def test_no_engine_is_one_line_that_says_what_to_do(no_engine):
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
