import pytest

from support.agent_rig import AgentRig


@pytest.fixture
def rig():
    with AgentRig() as rig:
        yield rig
        assert rig.crashes() == []
