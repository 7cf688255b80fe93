import sys
import tempfile
from pathlib import Path

import pytest

from support.plain_node import PlainNode


@pytest.fixture
def boot():
    """Boots init over one disk, as often as it is called."""
    if sys.platform != "linux":
        pytest.skip("a node's init runs on Linux only")
    nodes = []
    # pytest's own folders can be too deep for a socket's path.
    with tempfile.TemporaryDirectory() as home:

        def boot(**settings):
            nodes.append(PlainNode(Path(home), **settings))
            return nodes[-1]

        yield boot
        for node in nodes:
            node.close()


@pytest.fixture
def node(boot):
    node = boot()
    node.ask("clocks")
    return node
