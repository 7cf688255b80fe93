"""The parts of Nomad's answers that a snapshot reads. A node's secret ID is not among them."""

from msgspec import Struct, field


def _go_name(name: str) -> str:
    return "".join({"id": "ID", "mb": "MB"}.get(word, word.title()) for word in name.split("_"))


class Payload(Struct, frozen=True, rename=_go_name):
    pass


class Listed(Payload, frozen=True):
    id: str


class ListedJob(Payload, frozen=True):
    id: str
    namespace: str = "default"
    status: str = ""


class ListedAlloc(Payload, frozen=True):
    id: str
    name: str
    node_id: str
    job_id: str
    task_group: str
    desired_status: str
    client_status: str
    namespace: str = "default"

    @property
    def is_live(self) -> bool:
        return self.desired_status == "run" and self.client_status in ("pending", "running")


class Cpu(Payload, frozen=True):
    cpu_shares: int = 0


class Memory(Payload, frozen=True):
    memory_mb: int = 0


class Disk(Payload, frozen=True):
    disk_mb: int = 0


class Resources(Payload, frozen=True):
    cpu: Cpu = Cpu()
    memory: Memory = Memory()
    disk: Disk = Disk()


class ReservedNetworks(Payload, frozen=True):
    reserved_host_ports: str = ""


class Reserved(Resources, frozen=True):
    networks: ReservedNetworks | None = None


class Driver(Payload, frozen=True):
    detected: bool = False
    healthy: bool = False


class HostVolume(Payload, frozen=True):
    read_only: bool = False


class Node(Payload, frozen=True):
    id: str
    name: str
    datacenter: str
    status: str
    node_resources: Resources
    reserved_resources: Reserved | None = None
    scheduling_eligibility: str = "eligible"
    drain: bool = False
    node_pool: str = ""
    node_class: str = ""
    node_max_allocs: int = 0
    meta: dict[str, str] | None = None
    attributes: dict[str, str] | None = None
    drivers: dict[str, Driver] | None = None
    host_volumes: dict[str, HostVolume] | None = None


class Preemption(Payload, frozen=True):
    system: bool = field(default=True, name="SystemSchedulerEnabled")
    sysbatch: bool = field(default=False, name="SysBatchSchedulerEnabled")
    batch: bool = field(default=False, name="BatchSchedulerEnabled")
    service: bool = field(default=False, name="ServiceSchedulerEnabled")


class Scheduler(Payload, frozen=True):
    scheduler_algorithm: str = ""
    preemption_config: Preemption = Preemption()
    pause_eval_broker: bool = False


class SchedulerReply(Payload, frozen=True):
    scheduler_config: Scheduler


class Member(Payload, frozen=True):
    tags: dict[str, str]


class Members(Payload, frozen=True):
    members: list[Member]
    server_region: str = ""


class Named(Payload, frozen=True):
    name: str


class Role(Payload, frozen=True):
    policies: list[Named] | None = None


class Token(Payload, frozen=True):
    accessor_id: str = ""
    type: str = ""
    policies: list[str] | None = None
    roles: list[Listed] | None = None


class Policy(Payload, frozen=True):
    rules: str
