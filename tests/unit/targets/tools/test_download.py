import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from simoom.errors import BadInput, MissingTool
from simoom.targets.tools import nomad, toxiproxy
from simoom.targets.tools.nomad import nomad_binary
from simoom.targets.tools.toxiproxy import toxiproxy_binary
from support.release_server import release_server, zipped

ARCHIVE = "/1.9.7/nomad_1.9.7_linux_amd64.zip"
ARCHITECTURES = ["amd64", "arm64"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMOOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def makers(cache, monkeypatch):
    monkeypatch.delenv("SIMOOM_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with release_server() as server:
        monkeypatch.setattr(nomad, "RELEASES_URL", server.url)
        monkeypatch.setattr(toxiproxy, "RELEASES_URL", server.url)
        server.publish(
            "/1.9.7",
            "nomad_1.9.7_SHA256SUMS",
            {
                f"nomad_1.9.7_linux_{name}.zip": zipped(LICENSE="text", nomad=f"nomad {name}")
                for name in ARCHITECTURES
            },
        )
        server.publish(
            f"/v{toxiproxy.VERSION}",
            "checksums.txt",
            {f"toxiproxy-server-linux-{name}": f"proxy {name}".encode() for name in ARCHITECTURES},
        )
        yield server


def files_in(cache):
    return [path.name for path in cache.rglob("*") if path.is_file() and path.suffix != ".lock"]


def test_each_architecture_gets_its_own_programs(cache):
    for name in ARCHITECTURES:
        assert nomad_binary("1.9.7", name).read_text() == f"nomad {name}"
        assert toxiproxy_binary(name).read_text() == f"proxy {name}"
    assert os.access(nomad_binary("1.9.7", "arm64"), os.X_OK)
    assert sorted(files_in(cache)) == ["nomad", "nomad", "toxiproxy-server", "toxiproxy-server"]


def test_a_cached_program_needs_no_server_and_works_offline(makers, monkeypatch):
    first = nomad_binary("1.9.7", "amd64")
    makers.requests.clear()
    assert nomad_binary("1.9.7", "amd64") == first
    monkeypatch.setenv("SIMOOM_OFFLINE", "1")
    assert nomad_binary("1.9.7", "amd64") == first
    assert makers.requests == []


def test_progress_stays_off_standard_output(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    toxiproxy_binary("amd64")
    out, err = capsys.readouterr()
    assert out == ""
    assert "Downloading Toxiproxy" in err
    assert "11/11 bytes" in err


def test_a_wrong_checksum_leaves_nothing(makers, cache):
    makers.files[ARCHIVE] = zipped(nomad="something else")
    with pytest.raises(MissingTool, match="has the wrong checksum"):
        nomad_binary("1.9.7", "amd64")
    assert files_in(cache) == []


def test_a_cut_transfer_leaves_nothing_and_the_next_try_works(makers, cache):
    makers.cut.add(ARCHIVE)
    with pytest.raises(MissingTool, match="the transfer was cut short"):
        nomad_binary("1.9.7", "amd64")
    assert files_in(cache) == []
    makers.cut.clear()
    assert nomad_binary("1.9.7", "amd64").read_text() == "nomad amd64"


def test_what_a_killed_run_left_is_cleared_away(cache):
    leftover = cache / "nomad/1.9.7/amd64/partial-1234/half.zip"
    leftover.parent.mkdir(parents=True)
    leftover.touch()
    nomad_binary("1.9.7", "amd64")
    assert files_in(cache) == ["nomad"]


def test_an_unknown_release_is_bad_input(cache):
    with pytest.raises(BadInput, match=r"Nomad 1\.9\.77 for amd64 is not a published release"):
        nomad_binary("1.9.77", "amd64")
    assert files_in(cache) == []


def test_a_release_may_lack_an_architecture(makers):
    makers.publish("/1.3.0", "nomad_1.3.0_SHA256SUMS", {"nomad_1.3.0_linux_amd64.zip": b""})
    with pytest.raises(BadInput, match=r"has no nomad_1\.3\.0_linux_arm64\.zip"):
        nomad_binary("1.3.0", "arm64")


def test_an_archive_without_the_program_is_refused(makers, cache):
    files = {"nomad_1.8.0_linux_amd64.zip": zipped(README="text")}
    makers.publish("/1.8.0", "nomad_1.8.0_SHA256SUMS", files)
    with pytest.raises(MissingTool, match="not a zip archive that holds nomad"):
        nomad_binary("1.8.0", "amd64")
    assert files_in(cache) == []


def test_a_failing_server_is_not_blamed_on_the_release(makers):
    makers.files["/1.9.7/nomad_1.9.7_SHA256SUMS"] = 503
    with pytest.raises(MissingTool, match="the server answered 503"):
        nomad_binary("1.9.7", "amd64")


def test_offline_one_line_says_what_to_put_where(makers, cache, monkeypatch):
    monkeypatch.setenv("SIMOOM_OFFLINE", "1")
    with pytest.raises(MissingTool) as refusal:
        nomad_binary("1.9.7", "amd64")
    [line] = str(refusal.value).splitlines()
    assert line.endswith(f"Put nomad from {makers.url}{ARCHIVE} at {cache}/nomad/1.9.7/amd64/nomad")
    assert makers.requests == []


def test_a_cache_that_cannot_be_written_is_named(cache):
    cache.write_text("a file, where a folder should be")
    with pytest.raises(MissingTool, match=r"Could not write .* SIMOOM_CACHE chooses another"):
        toxiproxy_binary("amd64")


def test_runs_that_start_at_once_share_one_download(makers, cache):
    runs = 4
    all_started = threading.Barrier(runs)
    seen_half_way = []
    makers.half_way = lambda: seen_half_way.extend(cache.glob("nomad/*/*/nomad"))

    def run(_):
        all_started.wait()
        return nomad_binary("1.9.7", "amd64").read_text()

    with ThreadPoolExecutor(runs) as pool:
        assert list(pool.map(run, range(runs))) == ["nomad amd64"] * runs
    assert makers.requests.count(ARCHIVE) == 1
    assert seen_half_way == []
