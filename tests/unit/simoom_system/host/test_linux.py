import asyncio
import sys
from signal import SIGINT, SIGKILL

import pytest

if sys.platform != "linux":
    pytest.skip("the real host needs Linux", allow_module_level=True)

from simoom_system.host.interface import ProcessId
from simoom_system.host.linux import LinuxProcesses


@pytest.fixture
def processes(tmp_path):
    processes = LinuxProcesses(tmp_path)
    yield processes
    for process in processes.tasks():
        processes.signal(process.task, SIGKILL)


def run(story):
    asyncio.run(asyncio.wait_for(story(), 30))


def test_the_executor_leaves_the_exit_code_and_the_output(processes, tmp_path):
    async def story():
        process = await processes.launch(["sh", "-c", 'echo "$A"; exit 7'], {"A": "é=1"}, "exit")
        await processes.ended(process.executor)

    run(story)
    assert (tmp_path / "exit").read_text() == "7"
    assert (tmp_path / "output").read_text() == "é=1\n"


def test_a_later_agent_finds_the_task_but_not_its_children_or_a_neighbours(processes, tmp_path):
    async def story():
        process = await processes.launch(["sh", "-c", "sleep 30 & exec sleep 30"], {}, "exit")
        while not (found := LinuxProcesses(tmp_path).tasks()):
            await asyncio.sleep(0.01)  # /proc shows no environment in the middle of an exec.
        assert [(each.task, each.executor) for each in found] == [(process.task, process.executor)]
        assert LinuxProcesses(tmp_path / "neighbour").tasks() == []
        processes.signal(process.task, SIGKILL)
        await processes.ended(process.executor)

    run(story)
    assert (tmp_path / "exit").read_text() == "-9"


def test_a_task_outlives_its_executor(processes, tmp_path):
    async def story():
        process = await processes.launch(["sleep", "30"], {}, "exit")
        processes.signal(process.executor, SIGKILL)
        await processes.ended(process.executor)
        assert [(each.task, each.executor) for each in processes.tasks()] == [(process.task, None)]
        processes.signal(process.task, SIGINT)
        await processes.ended(process.task)
        assert not processes.is_alive(process.task)

    run(story)
    assert (tmp_path / "exit").read_text() == "running"


def test_another_process_under_the_same_pid_is_left_alone(processes, tmp_path):
    async def story():
        process = await processes.launch(["sleep", "30"], {}, "exit")
        namesake = ProcessId(process.task.pid, "before the reboot")
        processes.signal(namesake, SIGKILL)
        await processes.ended(namesake)
        processes.signal(process.task, SIGINT)
        await processes.ended(process.executor)

    run(story)
    assert (tmp_path / "exit").read_text() == "-2"


def test_a_missing_command_is_an_os_error(processes):
    with pytest.raises(OSError, match="No such file"):
        run(lambda: processes.launch(["/no/such/program"], {}, "exit"))
