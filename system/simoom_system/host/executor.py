"""Starts one task, waits for it, and leaves its exit code in a file.

Run as a script with `python -I -S`, so it imports only what is built in. It reads its orders from
standard input and answers with the task's line in /proc, or with why it could not start.
"""

import marshal
import os
import signal
import sys


def main() -> None:
    agent_pid, command, env, exit_file = marshal.loads(sys.stdin.buffer.read())
    if os.getppid() != agent_pid:
        return  # The next agent may have looked for survivors already.
    output = f"{os.path.dirname(exit_file)}/output"  # noqa: PTH120
    leave(exit_file, "running")  # Takes the room now: the disk may be full when the task ends.
    try:
        pid = os.posix_spawnp(
            command[0],
            command,
            env,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, output, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644),
                (os.POSIX_SPAWN_DUP2, 1, 2),
            ],
            setsid=True,
            setsigdef=[signal.SIGINT, signal.SIGTERM, signal.SIGPIPE],
        )
    except (OSError, ValueError) as error:
        answer(f"!{getattr(error, 'errno', 0)} {error}".encode())
        return
    with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
        answer(stat.read())
    exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    leave(exit_file, str(exit_code))
    try:
        os.killpg(pid, signal.SIGKILL)
    except ProcessLookupError:
        return  # It left no children behind.


def leave(exit_file: str, text: str) -> None:
    """Overwrite in place, which needs no new block."""
    try:
        with os.fdopen(os.open(exit_file, os.O_WRONLY | os.O_CREAT, 0o644), "w") as file:
            file.write(text)
            file.truncate()
    except OSError:
        return  # The alloc's directory was wiped, or the disk is full.


def answer(line: bytes) -> None:
    try:
        os.write(1, line)
    except BrokenPipeError:
        return  # The agent died, and the task must outlive it.
    finally:
        os.close(1)


if __name__ == "__main__":
    main()
    os._exit(0)
