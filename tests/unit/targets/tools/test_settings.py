from pathlib import Path

import pytest

from simoom.errors import BadInput
from simoom.targets.tools.settings import base_image, cache_folder, offline


def test_empty_settings_mean_the_defaults(monkeypatch):
    for name in ["SIMOOM_CACHE", "SIMOOM_OFFLINE", "SIMOOM_BASE_IMAGE"]:
        monkeypatch.setenv(name, "")
    assert cache_folder().is_absolute()
    assert "simoom" in cache_folder().parts
    assert not offline()
    assert base_image().startswith("python:3.")


def test_the_cache_may_be_relative_or_under_home(monkeypatch):
    monkeypatch.setenv("SIMOOM_CACHE", "tools")
    assert cache_folder() == Path.cwd() / "tools"
    monkeypatch.setenv("SIMOOM_CACHE", "~/tools")
    assert cache_folder() == Path.home() / "tools"


@pytest.mark.parametrize(("given", "meant"), [("1", True), ("True", True), ("0", False)])
def test_offline_is_a_switch(monkeypatch, given, meant):
    monkeypatch.setenv("SIMOOM_OFFLINE", given)
    assert offline() is meant


def test_a_misspelt_offline_does_not_mean_online(monkeypatch):
    monkeypatch.setenv("SIMOOM_OFFLINE", "ture")
    with pytest.raises(BadInput, match="SIMOOM_OFFLINE must be 1 or 0, not 'ture'"):
        offline()
