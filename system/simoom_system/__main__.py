"""Run the reference server or an agent on this machine."""

import argparse
import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from simoom_system.config import AgentConfig, ServerConfig
from simoom_system.host.interface import Host
from simoom_system.host.real import RealHost
from simoom_system.host.sockets import Address, TcpNetwork


def address(text: str) -> Address:
    host, _, port = text.rpartition(":")
    if not host or not 0 < int(port) < 65536:
        raise ValueError(text)
    return Address(host, int(port))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m simoom_system", description=__doc__)
    parser.add_argument("role", choices=["server", "agent"])
    parser.add_argument("config", type=Path, help="a JSON file")
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--crash-file", type=Path, help="arms a crash point: holds `POINT SKIP`")
    for flag, default, meaning in [
        ("--http", "0.0.0.0:4646", "where the API listens"),
        ("--listen", "0.0.0.0:4647", "where a server listens for agents"),
        ("--server", "127.0.0.1:4647", "what an agent dials"),
    ]:
        explained = f"{meaning} (default: {default})"
        parser.add_argument(flag, type=address, default=default, help=explained)
    return parser


def _program(role: str, config: str) -> Callable[[Host], Coroutine[Any, Any, None]]:
    # Each role imports only its own half, which keeps a restart short.
    if role == "server":
        from simoom_system.server.main import run_server

        return partial(run_server, config=msgspec.json.decode(config, type=ServerConfig))
    from simoom_system.agent.main import run_agent

    return partial(run_agent, config=msgspec.json.decode(config, type=AgentConfig))


def main() -> None:
    parser = _parser()
    arguments = parser.parse_args()
    try:
        program = _program(arguments.role, arguments.config.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError, msgspec.DecodeError) as error:
        parser.error(f"{arguments.config}: {error}")
    network = TcpNetwork(http=arguments.http, listen=arguments.listen, server=arguments.server)
    host = RealHost(arguments.data_dir, network, arguments.crash_file)
    exit_code = asyncio.new_event_loop().run_until_complete(host.run(program(host)))
    sys.stderr.flush()
    # Background work ends with the process, as it would in a kill: none of it may clean up.
    os._exit(exit_code)


if __name__ == "__main__":
    main()
