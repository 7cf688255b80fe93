"""`python -m simoom_node SETTINGS [HOME]` runs init, with its settings as JSON."""

import ctypes
import json
import resource
import sys
from pathlib import Path

from simoom_node import layout
from simoom_node.init import Init

PR_SET_DUMPABLE = 4


def main(settings: str, home: str = layout.HOME) -> None:
    # The agent runs as the same user, and could otherwise open init's records through /proc.
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    # Each run takes two descriptors, and some engines start with room for a thousand.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    Init(Path(home), json.loads(settings)).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
