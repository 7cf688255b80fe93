from simoom_system import wire
from simoom_system.agent.identity import registration
from simoom_system.config import AgentConfig


def test_an_agent_registers_all_that_describes_it():
    described = {
        "name": "db-1",
        "datacenter": "east",
        "pool": "storage",
        "node_class": "ssd",
        "meta": {"rack": "r1"},
        "cpu_mhz": 8000,
        "memory_mb": 16384,
        "reserved_cpu_mhz": 500,
        "reserved_memory_mb": 1024,
        "host_volumes": ("pgdata",),
    }
    config = AgentConfig(**described, attributes={"kernel.name": "windows"}, drivers=("docker",))
    attributes = {
        "unique.hostname": "db-1",
        "kernel.name": "windows",
        "driver.raw_exec": "1",
        "driver.docker": "1",
    }
    assert registration("id", config) == wire.Register(
        node_id="id", **described, attributes=attributes, drivers=("raw_exec", "docker")
    )
