"""`python -m simoom_system` as real processes on loopback."""

import asyncio
import resource
import sys
from signal import SIGKILL, SIGTERM

import aiohttp
import pytest

if sys.platform != "linux":
    pytest.skip("the real host needs Linux", allow_module_level=True)

from simoom_system.agent.database import read_state
from simoom_system.config import AGENT_DATABASE
from simoom_system.host.files import FileDisk
from simoom_system.host.linux import LinuxProcesses
from simoom_system.host.real import RealHost
from simoom_system.host.sockets import TcpNetwork
from simoom_system.model.job import Task
from support.loopback import free_addresses, is_listening
from support.scripted_server import ScriptedServer

SLEEPER = Task(name="main", config={"command": "sleep", "args": ["60"]})


class Machine:
    def __init__(self, folder):
        self.data_dir, self.crash_file = folder / "data", folder / "crash"
        self.config = folder / "agent.json"
        self.config.write_text('{"name": "client-1"}', encoding="utf-8-sig")
        self.http, self.rpc = free_addresses(2)
        self.network = TcpNetwork(http=self.http, listen=self.rpc, server=self.rpc)
        self.server = ScriptedServer()
        self.processes = LinuxProcesses(self.data_dir)
        self.agent = None

    async def start_agent(self, **options):
        self.agent = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "simoom_system", "agent", self.config),
            *("--data-dir", self.data_dir, "--crash-file", self.crash_file),
            *("--http", "{}:{}".format(*self.http), "--server", "{}:{}".format(*self.rpc)),
            **options,
        )

    def set_disk_full(self, full):
        limit = 0 if full else resource.RLIM_INFINITY
        resource.prlimit(self.agent.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    def run(self, story):
        async def told():
            await self.network.listen(self.server.accept)
            try:
                await asyncio.wait_for(story(), 60)
            finally:
                self.network.stop_listening()
                if self.agent and self.agent.returncode is None:
                    self.agent.kill()
                    await self.agent.wait()
                for process in self.processes.tasks():
                    self.processes.signal(process.task, SIGKILL)

        asyncio.run(told())


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


def test_a_task_outlives_a_crash_point_a_damaged_db_and_a_stop_and_is_never_doubled(tmp_path):
    machine = Machine(tmp_path)
    server = machine.server

    async def story():
        machine.crash_file.write_text("after-task-start 1\n")
        await machine.start_agent()
        await until(lambda: server.node_id)
        first = server.place(SLEEPER)
        await until(lambda: server.status(first) == "running")
        second = server.place(SLEEPER)
        assert await machine.agent.wait() == -SIGKILL
        assert not machine.crash_file.exists()
        survivors = machine.processes.tasks()
        assert [each.env["NOMAD_ALLOC_ID"] for each in survivors] == [first, second]

        (machine.data_dir / AGENT_DATABASE).write_bytes(b"not a database" * 100)
        await machine.start_agent()
        await until(lambda: server.status(second) == "running")
        machine.agent.send_signal(SIGTERM)
        assert await machine.agent.wait() == 0
        assert machine.processes.tasks() == survivors

        await machine.start_agent()
        server.stop(first)
        await until(lambda: server.status(first) == "complete")
        assert machine.processes.tasks() == survivors[1:]

    machine.run(story)


def test_an_agent_whose_writes_fail_stops_and_adopts_tasks_and_catches_up_later(tmp_path):
    machine = Machine(tmp_path)
    server = machine.server
    log = {"stderr": asyncio.subprocess.PIPE}  # The limit would fail writes to a file of pytest's.

    async def story():
        await machine.start_agent(**log)
        await until(lambda: server.node_id)
        kept, stopped = server.place(SLEEPER), server.place(SLEEPER)
        await until(lambda: server.status(kept) == server.status(stopped) == "running")
        machine.set_disk_full(True)
        server.stop(stopped)
        await until(lambda: server.status(stopped) == "complete")
        assert (machine.data_dir / "alloc" / stopped / "task-main/note+signalled").exists()

        machine.agent.kill()
        await machine.agent.wait()
        await machine.start_agent(**log)
        machine.set_disk_full(True)
        waiting = server.place(SLEEPER)
        await until(lambda: waiting in server.updates)
        assert [each.env["NOMAD_ALLOC_ID"] for each in machine.processes.tasks()] == [kept]

        machine.set_disk_full(False)
        await until(lambda: server.status(waiting) == "running")
        stored = read_state(FileDisk(machine.data_dir), server.node_id).tasks
        states = [stored[alloc]["main"].state.state for alloc in (kept, stopped, waiting)]
        assert states == ["running", "dead", "running"]

    machine.run(story)


def test_a_job_sent_to_the_real_server_runs_on_the_real_agent(tmp_path):
    machine = Machine(tmp_path)
    api, machine.rpc, machine.http = free_addresses(3)
    (tmp_path / "server.json").write_text("{}")
    sleeper = {"Name": "main", "Driver": "raw_exec", "Config": SLEEPER.config}
    job = {"ID": "web", "TaskGroups": [{"Name": "app", "Tasks": [sleeper]}]}

    async def story():
        server = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "simoom_system", "server", tmp_path / "server.json"),
            *("--data-dir", tmp_path / "server", "--http", "{}:{}".format(*api)),
            *("--listen", "{}:{}".format(*machine.rpc)),
        )
        try:
            await machine.start_agent()
            await until(lambda: is_listening(api))
            async with aiohttp.ClientSession("http://{}:{}".format(*api)) as session:
                assert (await session.put("/v1/jobs", json={"Job": job})).status == 200
                await until(machine.processes.tasks)
                assert (await session.delete("/v1/job/web")).status == 200
                await until(lambda: not machine.processes.tasks())
        finally:
            server.terminate()
            assert await server.wait() == 0

    machine.run(story)


def test_a_bad_config_is_refused_with_its_name_and_cause(tmp_path, capfd):
    machine = Machine(tmp_path)
    machine.config.write_text('{"name": "client-1", "colour": 1}')

    async def story():
        await machine.start_agent()
        assert await machine.agent.wait() == 2

    machine.run(story)
    assert "agent.json: Object contains unknown field `colour`" in capfd.readouterr().err


@pytest.mark.parametrize("where", ["timer", "task", "main"])
def test_an_exception_anywhere_ends_the_process_with_a_traceback(tmp_path, capsys, where):
    host = RealHost(tmp_path, network=None)

    async def fail():
        raise ZeroDivisionError

    async def program():
        if where == "timer":
            asyncio.get_running_loop().call_later(0, divmod, 1, 0)
        elif where == "task":
            host.spawn(fail())
        else:
            await fail()
        await asyncio.Event().wait()

    assert asyncio.run(asyncio.wait_for(host.run(program()), 30)) == 1
    assert "ZeroDivisionError" in capsys.readouterr().err
