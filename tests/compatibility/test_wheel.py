import zipfile
from pathlib import Path

from hatchling.build import build_wheel

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_of_every_package(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    packages = [marker.parent for marker in ROOT.glob("[!.]*/simoom*/py.typed")]
    wanted = {
        path.relative_to(package.parent).as_posix()
        for package in packages
        for path in package.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }

    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}

    assert len(packages) == 4
    assert held == wanted | {"simoom_node/compose.yaml"}
