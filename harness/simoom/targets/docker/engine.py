"""Reaching the Docker engine, and saying plainly why it cannot be reached."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import docker
import requests
import urllib3
from docker.context import ContextAPI
from docker.errors import APIError, DockerException
from docker.types import LogConfig

from simoom.errors import HarnessError, MissingTool

ANSWER_WITHIN_SECONDS = 30
FIRST_ANSWER_WITHIN_SECONDS = 10
LONG_WORK_SILENCE_SECONDS = 600  # During a pull or a build.
PARALLEL_CALLS = 16
# Whatever the engine is set to, output can be read back, stays on this machine and stays small.
SMALL_LOG = LogConfig(type="json-file", config={"max-size": "10m"})


class _Client(docker.APIClient):
    """docker-py would wait for ever on an attach, a pull and the body of an archive."""

    def request(self, *args: Any, **options: Any) -> requests.Response:
        self.trust_env = False  # No HTTP proxy has any business with a local engine.
        options["timeout"] = options.get("timeout", self.timeout) or LONG_WORK_SILENCE_SECONDS
        return super().request(*args, **options)

    def _disable_socket_timeout(self, socket: object) -> None:
        pass

    def _set_auth_headers(self, headers: object) -> None:
        """A build pulls nothing, so it needs none of the user's credential helpers."""


def connect() -> docker.APIClient:
    """Raises `MissingTool` unless there is an engine here that runs Linux containers."""
    address = _address()
    try:
        api = _Client(address, timeout=FIRST_ANSWER_WITHIN_SECONDS, max_pool_size=PARALLEL_CALLS)
        system = api.version()["Os"]
    except (DockerException, requests.RequestException) as error:
        if "Permission denied" in str(error):
            raise MissingTool(
                f"This user may not use the Docker engine at {address}. "
                "Join the `docker` group, or use --target sim."
            ) from None
        raise MissingTool(
            f"No Docker engine answers at {address}. Install or start Docker, or use --target sim."
        ) from None
    if system != "linux":
        raise MissingTool(f"The Docker engine runs {system} containers. Switch it to Linux ones.")
    api.timeout = ANSWER_WITHIN_SECONDS
    return api


@contextmanager
def asking_docker(purpose: str) -> Iterator[None]:
    """Turns the client's errors into ours. `purpose` completes "Docker could not ..."."""
    try:
        yield
    except APIError as error:
        raise HarnessError(f"Docker could not {purpose}: {error.explanation}") from error
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        raise HarnessError(f"The Docker engine did not answer when asked to {purpose}") from error
    except DockerException as error:
        raise HarnessError(f"Docker could not {purpose}: {error}") from error


def _address() -> str:
    address = os.environ.get("DOCKER_HOST") or _address_of_context()
    parts = urlsplit(address)
    is_plain_loopback = parts.scheme == "tcp" and parts.hostname in ("localhost", "127.0.0.1")
    if parts.scheme not in ("unix", "http+unix") and not is_plain_loopback:
        raise MissingTool(
            f"The Docker engine at {address} is remote, and a cluster's ports are published only "
            "on the engine's own loopback. Run Simoom on that machine, or choose a local engine."
        )
    return address


def _address_of_context() -> str:
    try:
        context = ContextAPI.get_context(os.environ.get("DOCKER_CONTEXT"))
    except Exception as error:  # For a damaged file, docker-py raises nothing narrower.
        raise MissingTool(f"The current Docker context cannot be read: {error}") from None
    if context is None or not context.Host:
        raise MissingTool("The current Docker context does not exist. See `docker context ls`.")
    return str(context.Host).removeprefix("http+")
