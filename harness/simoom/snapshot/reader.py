"""GET requests to Nomad's HTTP API. Each failure names the setting or permission that it lacks."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from http import HTTPStatus
from typing import NamedTuple, TypeVar
from urllib.parse import quote, urlencode
from urllib.request import getproxies, proxy_bypass

import aiohttp
import msgspec
from yarl import URL

from simoom.errors import BadInput, HarnessError
from simoom.snapshot.connection import Connection

T = TypeVar("T")

PER_PAGE = 500
ANSWER_WITHIN_SECONDS = 60.0
CONNECT_WITHIN_SECONDS = 10.0

_AT_ONCE = 8  # Nomad allows 100 connections from one address.
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_WRONG_NAME_CODES = (62, 64)  # OpenSSL's, for a host name and for an IP address.
_LONGEST_QUOTE = 200
_CLIENT_CERTIFICATE = "set NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY to one that its CA signed"


class Reply(NamedTuple):
    path: str
    status: int
    body: bytes
    next_token: str


class Reader:
    def __init__(self, connection: Connection, session: aiohttp.ClientSession) -> None:
        self.connection = connection
        self._session = session
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def get(self, path: str, kind: type[T], needs: str) -> T:
        return self.decoded(await self.ask(path), kind, needs)

    async def get_all(self, path: str, kind: type[list[T]], needs: str, **query: str) -> list[T]:
        found: list[T] = []
        tokens: set[str] = set()
        page = {"per_page": str(PER_PAGE)}
        while True:
            reply = await self.ask(path, query | page)
            found += self.decoded(reply, kind, needs)
            if not reply.next_token:
                return found
            if reply.next_token in tokens:
                raise HarnessError(f"the pages of {path} go round in a circle")
            tokens.add(reply.next_token)
            page["next_token"] = reply.next_token

    async def ask(self, path: str, query: Mapping[str, str] | None = None) -> Reply:
        """`path` is percent-encoded."""
        connection = self.connection
        region = {"region": connection.region} if connection.region else {}
        arguments = urlencode({**(query or {}), **region}, quote_via=quote)
        url = f"{str(connection.url).rstrip('/')}{path}?{arguments}".removesuffix("?")
        async with self._turns:
            with self._explaining(path):
                async with self._session.get(
                    URL(url, encoded=True),
                    allow_redirects=False,  # The token is for this address alone.
                    server_hostname=connection.server_name,
                ) as response:
                    next_token = response.headers.get("X-Nomad-NextToken", "")
                    return Reply(path, response.status, await response.read(), next_token)

    def decoded(self, reply: Reply, kind: type[T], needs: str) -> T:
        """`needs` is the permission to name if the request was forbidden."""
        if reply.status != HTTPStatus.OK:
            raise self._refusal(reply, needs)
        try:
            return msgspec.json.decode(reply.body, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise BadInput(
                f"{self.connection.address} does not answer {reply.path} as Nomad does ({error}). "
                f"Check {self.connection.set_by}"
            ) from None

    def _refusal(self, reply: Reply, needs: str) -> BadInput | HarnessError:
        connection = self.connection
        words = " ".join(reply.body.decode(errors="replace").split())
        for secret in filter(None, connection.headers.values()):
            words = words.replace(secret, "(hidden)")
        said = f"{connection.address} answered {reply.status} to GET {reply.path}"
        quoted = f"{said}: {words[:_LONGEST_QUOTE].rstrip('.')}" if words else said
        if HTTPStatus.MULTIPLE_CHOICES <= reply.status < HTTPStatus.BAD_REQUEST:
            advice = f"Give Nomad's own address in {connection.set_by}"
            return BadInput(f"{said}, and no redirect is followed. {advice}")
        if re.search("token (not found|expired)", words, re.IGNORECASE):
            return BadInput(f"{quoted}. Set NOMAD_TOKEN to the secret ID of a valid token")
        if reply.status == HTTPStatus.FORBIDDEN:
            who = (
                "The token in NOMAD_TOKEN needs" if connection.token else "Set NOMAD_TOKEN to have"
            )
            return BadInput(f"{quoted}. {who} {needs}")
        if reply.status == HTTPStatus.UNAUTHORIZED:
            return BadInput(f"{said}. Check NOMAD_HTTP_AUTH, which holds USER:PASSWORD")
        if "HTTP request to an HTTPS server" in words:
            return BadInput(f"{connection.address} speaks TLS: use https:// in {connection.set_by}")
        if "no path to region" in words.lower():
            return BadInput(f"{quoted}. Check NOMAD_REGION")
        if reply.status == HTTPStatus.NOT_FOUND:
            return BadInput(f"{said}. Check that {connection.set_by} is the address of Nomad")
        return HarnessError(quoted)

    @contextmanager
    def _explaining(self, path: str) -> Iterator[None]:
        address, set_by = self.connection.address, self.connection.set_by
        try:
            yield
        except aiohttp.ClientConnectorCertificateError as error:
            raise BadInput(_about_certificate(address, error.certificate_error)) from None
        except aiohttp.ClientSSLError as error:
            advice = f"If it has no TLS, use http:// in {set_by}. If it asks for a certificate, "
            reason = getattr(error.os_error, "reason", error)
            cause = f"TLS with {address} failed ({reason}). {advice}{_CLIENT_CERTIFICATE}"
            raise BadInput(cause) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            cause = getattr(error, "strerror", None) or "no answer"
            raise BadInput(f"cannot connect to {address}: {cause}. Check {set_by}") from None
        except TimeoutError:
            within = f"within {ANSWER_WITHIN_SECONDS:g}s"
            raise HarnessError(f"{address} did not answer GET {path} {within}") from None
        except aiohttp.ClientPayloadError:
            raise HarnessError(f"{address} broke off its answer to GET {path}") from None
        except aiohttp.ClientResponseError:
            raise BadInput(f"{address} or its proxy does not speak HTTP. Check {set_by}") from None
        except (aiohttp.ClientError, OSError):
            # Under TLS 1.3 a server turns a client's certificate down only after the handshake.
            advice = (
                f"If it asks for a client certificate, {_CLIENT_CERTIFICATE}"
                if self.connection.tls
                else f"If it speaks TLS, use https:// in {set_by}"
            )
            raise BadInput(f"{address} hung up on GET {path}. {advice}") from None


def _about_certificate(address: str, error: Exception) -> str:
    assert isinstance(error, ssl.SSLCertVerificationError)
    if error.verify_code in _WRONG_NAME_CODES:
        advice = "Set NOMAD_TLS_SERVER_NAME to a name that it has, such as server.global.nomad"
    else:
        advice = "NOMAD_CACERT or NOMAD_CAPATH must hold the CA that signed it"
    return f"the certificate of {address} is refused: {error.verify_message.rstrip('.')}. {advice}"


@asynccontextmanager
async def reader_for(connection: Connection) -> AsyncIterator[Reader]:
    host = connection.url.host or ""
    is_direct = _LOOPBACK.fullmatch(host) or proxy_bypass(host)
    async with aiohttp.ClientSession(
        connector=(
            aiohttp.UnixConnector(connection.socket)
            if connection.socket
            else aiohttp.TCPConnector(ssl=connection.tls or True)
        ),
        headers=connection.headers,
        proxy=None if is_direct else getproxies().get(connection.url.scheme),
        timeout=aiohttp.ClientTimeout(ANSWER_WITHIN_SECONDS, sock_connect=CONNECT_WITHIN_SECONDS),
    ) as session:
        yield Reader(connection, session)
