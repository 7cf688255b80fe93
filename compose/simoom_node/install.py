"""Run by the Dockerfile, which can count on nothing in the base image but Python."""

import compileall
import importlib
import os
import sys
import sysconfig
from pathlib import Path

INSTALLED = Path("/opt/simoom")
HOME = Path("/var/lib/simoom")
USER_ID = 10001
# Official Python images ship no bytecode, and a node's user could not write any. Importing these
# now compiles the part of the standard library that a node would compile at every start.
WARMED = (
    *("aiohttp.web", "msgspec", "argparse", "asyncio", "ctypes", "encodings.idna", "fnmatch"),
    *("graphlib", "json", "runpy", "shutil", "sqlite3", "statistics", "subprocess", "uuid"),
)


def main() -> None:
    # Nomad's raw_exec driver needs its user to have an entry.
    _append("/etc/passwd", f"simoom:x:{USER_ID}:{USER_ID}:Simoom:{HOME}:/bin/sh")
    _append("/etc/group", f"simoom:x:{USER_ID}:")
    for folder in (HOME, HOME / "volumes"):
        folder.mkdir(parents=True)
        os.chown(folder, USER_ID, USER_ID)
    (INSTALLED / "programs").mkdir()

    paths = [str(INSTALLED / "source"), str(INSTALLED / "wheels")]
    site_packages = Path(sysconfig.get_path("purelib"))
    site_packages.mkdir(parents=True, exist_ok=True)
    (site_packages / "simoom.pth").write_text(f"import sys; sys.path[:0] = {paths!r}\n")

    # Isolated, because a job sets its task's environment; without `site`, to start sooner.
    stand_in = INSTALLED / "bin" / "stand-in"
    stand_in.write_text(
        f"#!{sys.executable} -IS\n"
        f"import sys; sys.path.append({paths[0]!r})\n"
        "from simoom_node.stand_in import main; sys.exit(main())\n"
    )
    stand_in.chmod(0o755)

    compileall.compile_dir(paths[1], quiet=1)
    sys.path.insert(0, paths[1])
    for module in WARMED:
        importlib.import_module(module)


def _append(file: str, line: str) -> None:
    with Path(file).open("a") as entries:
        entries.write(f"{line}\n")


if __name__ == "__main__":
    main()
