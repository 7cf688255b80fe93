"""How to reach a cluster, from the variables that the `nomad` command reads."""

import ssl
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from yarl import URL

from simoom.errors import BadInput

USUAL_ADDRESS = "http://127.0.0.1:4646"

_TRUE, _FALSE = ("1", "t", "true"), ("", "0", "f", "false")


@dataclass(frozen=True, kw_only=True)
class Connection:
    url: URL  # With no password in it.
    set_by: str  # What the user would change to give another address.
    socket: str | None = None
    region: str | None = None
    tls: ssl.SSLContext | None = None
    server_name: str | None = None
    token: str = field(default="", repr=False)
    basic_auth: str = field(default="", repr=False)

    @property
    def address(self) -> str:
        return f"unix://{self.socket}" if self.socket else str(self.url)

    @property
    def headers(self) -> dict[str, str]:
        basic = self.basic_auth and f"Basic {b64encode(self.basic_auth.encode()).decode()}"
        headers = {"X-Nomad-Token": self.token, "Authorization": basic}
        return {name: value for name, value in headers.items() if value}


def connection_from(address: str | None, environment: Mapping[str, str]) -> Connection:
    set_by = "NOMAD_ADDR" if address is None else "--address"
    if address is None:
        address = environment.get("NOMAD_ADDR") or USUAL_ADDRESS
    socket = address.removeprefix("unix://") if address.startswith("unix:///") else None
    url = URL("http://localhost") if socket else _url(address.strip(), set_by)
    token = environment.get("NOMAD_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInput("NOMAD_TOKEN holds a character that no token has")
    basic_auth = environment.get("NOMAD_HTTP_AUTH") or (
        url.user and f"{url.user}:{url.password or ''}"
    )
    is_secure = url.scheme == "https"
    return Connection(
        url=url.with_user(None),
        set_by=set_by,
        socket=socket,
        region=environment.get("NOMAD_REGION") or None,
        tls=_tls(environment) if is_secure else None,
        server_name=environment.get("NOMAD_TLS_SERVER_NAME") or None if is_secure else None,
        token=token,
        basic_auth=f"{basic_auth}{'' if ':' in basic_auth else ':'}" if basic_auth else "",
    )


def _url(address: str, set_by: str) -> URL:
    # The refusal does not repeat the address, which may hold a password.
    refusal = BadInput(f"{set_by} must be an address such as https://nomad.example:4646")
    try:
        url = URL(address)
    except ValueError:
        raise refusal from None
    if url.scheme not in ("http", "https") or not url.host or url.query_string or url.fragment:
        raise refusal
    return url


def _tls(environment: Mapping[str, str]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    skip = environment.get("NOMAD_SKIP_VERIFY", "")
    if skip.lower() not in (*_TRUE, *_FALSE):
        raise BadInput(f"NOMAD_SKIP_VERIFY must be true or false, not {skip!r}")
    if skip.lower() in _TRUE:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif file := environment.get("NOMAD_CACERT"):
        _trust(context, Path(file), "NOMAD_CACERT")
    elif folder := environment.get("NOMAD_CAPATH"):
        # OpenSSL's own way with a folder would want the files named by their hashes.
        if not (files := sorted(filter(Path.is_file, Path(folder).rglob("*")))):
            raise BadInput(f"NOMAD_CAPATH: {folder} is not a folder of certificates")
        for each in files:
            _trust(context, each, "NOMAD_CAPATH")
    else:
        context.load_default_certs()
    _identify(context, environment.get("NOMAD_CLIENT_CERT"), environment.get("NOMAD_CLIENT_KEY"))
    return context


def _trust(context: ssl.SSLContext, file: Path, setting: str) -> None:
    try:
        context.load_verify_locations(file)
    except ssl.SSLError:
        raise BadInput(f"{setting}: {file} holds no PEM certificate") from None
    except OSError as error:
        raise BadInput(f"{setting}: {file} cannot be read: {error.strerror}") from None


def _identify(context: ssl.SSLContext, certificate: str | None, key: str | None) -> None:
    if not (certificate or key):
        return
    if not (certificate and key):
        raise BadInput("NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY go together, and only one is set")
    both = f"NOMAD_CLIENT_CERT ({certificate}) and NOMAD_CLIENT_KEY ({key})"
    try:
        context.load_cert_chain(certificate, key, password="")
    except ssl.SSLError:
        raise BadInput(f"{both} are not a PEM certificate and its unencrypted key") from None
    except OSError as error:
        raise BadInput(f"one of {both} cannot be read: {error.strerror}") from None
