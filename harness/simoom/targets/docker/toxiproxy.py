"""One Toxiproxy server's API, with toxiproxy-python's sharp edges kept in here.

That library holds one address for the whole process, sets no time-outs, takes a 500 for success,
and updates by POST, which Toxiproxy deprecated in 2.6. Its `APIConsumer` reads the address from its
class and passes options on to `requests`, so a subclass for each server mends most of that.
"""

from dataclasses import asdict, dataclass
from typing import Any

import requests
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_exponential
from toxiproxy.api import APIConsumer, validate_response
from toxiproxy.exceptions import InvalidToxic, NotFound, ProxyExists

from simoom.errors import HarnessError

CONTROL_PORT = 8474
ANSWER_WITHIN_SECONDS = 15
RECONNECT_FOR_SECONDS = 5


@dataclass(frozen=True)
class Toxic:
    name: str
    type: str
    stream: str
    toxicity: float  # At 0 it passes everything.
    attributes: dict[str, int]


@dataclass(frozen=True)
class ProxyState:
    enabled: bool
    toxics: dict[str, Toxic]


class _Consumer(APIConsumer):  # type: ignore[misc]
    host = "127.0.0.1"

    @classmethod
    def patch(cls, path: str, **options: Any) -> Any:
        return validate_response(requests.patch(f"http://{cls.host}:{cls.port}{path}", **options))


class Toxiproxy:
    """Its calls block. Each may safely be sent twice."""

    def __init__(self, node: str, port: int) -> None:
        self._node = node
        self._consumer: Any = type("Consumer", (_Consumer,), {"port": port})

    def state_of(self, proxy: str) -> ProxyState:
        state = self._call("get", f"/proxies/{proxy}")
        toxics = {toxic["name"]: Toxic(**toxic) for toxic in state["toxics"]}
        return ProxyState(state["enabled"], toxics)

    def set_enabled(self, proxy: str, enabled: bool) -> None:
        """Disabling closes every connection, and refuses new ones."""
        self._call("patch", f"/proxies/{proxy}", json={"enabled": enabled})

    def add(self, proxy: str, toxic: Toxic) -> None:
        self._call("post", f"/proxies/{proxy}/toxics", json=asdict(toxic))

    def update(self, proxy: str, toxic: Toxic) -> None:
        self._call("patch", f"/proxies/{proxy}/toxics/{toxic.name}", json=asdict(toxic))

    def _call(self, method: str, path: str, **options: object) -> Any:
        try:
            reply = self._send(method, path, **options)
            reply.raise_for_status()
            return reply.json()
        except ProxyExists:
            return None  # An earlier try got through after all.
        except requests.Timeout:
            raise HarnessError(f"the Toxiproxy of {self._node} has stopped answering") from None
        except (requests.RequestException, NotFound, InvalidToxic) as error:
            raise HarnessError(f"the Toxiproxy of {self._node} failed at {path}: {error}") from None

    @retry(
        retry=retry_if_exception_type(requests.ConnectionError),
        wait=wait_exponential(multiplier=0.02, max=0.5),
        stop=stop_after_delay(RECONNECT_FOR_SECONDS),
        reraise=True,
    )
    def _send(self, method: str, path: str, **options: object) -> Any:
        direct = {"http": None, "all": None}  # Whatever HTTP_PROXY says.
        send = getattr(self._consumer, method)
        return send(path, timeout=ANSWER_WITHIN_SECONDS, proxies=direct, **options)
