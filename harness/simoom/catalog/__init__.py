"""The bundled scenarios: bugs reported against Nomad, and what every release should get right."""

from pathlib import Path

FOLDER = Path(__file__).parent
_SUFFIX = ".chaos.yaml"


def catalog() -> dict[str, Path]:
    """Each entry's file, by its name."""
    return {path.name.removesuffix(_SUFFIX): path for path in sorted(FOLDER.glob(f"*{_SUFFIX}"))}
