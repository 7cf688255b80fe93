from contextlib import closing

import pytest

from simoom.errors import BadInput
from simoom.targets.docker.engine import connect
from simoom.targets.docker.image import node_image
from simoom.targets.nomad.profile import NomadProfile
from simoom.targets.tools.nomad import nomad_binary


@pytest.fixture
def binary(tmp_path):
    path = tmp_path / "my build" / "nomad"
    path.parent.mkdir()
    yield path
    path.unlink()  # pytest would keep it, and it is large.


@pytest.fixture(scope="module")
def release():
    with closing(connect()) as api:
        return nomad_binary("1.11.3", node_image(api).architecture)


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"\xcf\xfa\xed\xfe\x0c\x00\x00\x01", "is a macOS program"),
        (b"MZ\x90\x00", "is a Windows program"),
        (b"PK\x03\x04", "is a zip archive"),
        (b"\x7fELF\x02\x01\x01\x09", "is not a Linux program"),  # FreeBSD.
        (b"", "is not a Linux program"),
    ],
)
def test_another_format_is_refused_with_a_recipe(binary, start, cause):
    binary.write_bytes(start)
    with pytest.raises(BadInput, match=f"(?s){cause}.*docker run .* go build"):
        NomadProfile(str(binary))


@pytest.mark.nomad
def test_a_build_names_its_version_and_a_rebuild_is_asked_again(binary, release):
    binary.write_bytes(release.read_bytes())
    assert NomadProfile(str(binary)).nomad_version == "1.11.3"
    binary.write_bytes(release.read_bytes().replace(b"1.11.3", b"9.11.3"))
    future = NomadProfile(str(binary))
    assert (future.nomad_version, future.spellings) == ("9.11.3", {"block"})


@pytest.mark.nomad
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda program: program[:18] + b"\x28" + program[19:], "is built for arm, but nodes run"),
        (lambda program: program.replace(b"GLIBC_2.", b"GLIBC_9."), "needs glibc 9"),
        (lambda program: program.replace(b"ld-linux", b"ld-musl-"), "needs a library"),
        (lambda program: program.replace(b"Nomad v", b"Other v"), "it printed 'Other v1.11.3"),
        (lambda program: program[:100_000], "does not answer `version`"),
    ],
    ids=["architecture", "glibc", "loader", "another-program", "cut-short"],
)
def test_a_linux_program_that_nodes_cannot_run_is_refused(binary, release, change, cause):
    binary.write_bytes(change(release.read_bytes()))
    with pytest.raises(BadInput, match=f"(?s){cause}.*docker run .* go build"):
        NomadProfile(str(binary))
