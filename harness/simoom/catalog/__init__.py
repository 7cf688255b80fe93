"""The bundled scenarios, each of which reproduces a bug reported against Nomad."""

from pathlib import Path

FOLDER = Path(__file__).parent
_SUFFIX = ".chaos.yaml"


def catalog() -> dict[str, Path]:
    """Each entry's file, by its name."""
    return {path.name.removesuffix(_SUFFIX): path for path in sorted(FOLDER.glob(f"*{_SUFFIX}"))}
