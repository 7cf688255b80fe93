"""Functions on files, paths and network addresses."""

import base64
import ipaddress
import math
import os
import posixpath
from fractions import Fraction
from pathlib import Path
from typing import Any

from simoom.jobspec.hcl.functions.registry import Context, function
from simoom.jobspec.hcl.types import STRING
from simoom.jobspec.hcl.values import Lacking, List, Set, Unfit
from simoom.text_files import MAX_FILE_BYTES

_STEPS_PER_LOOK = 20
_MOST_NEW_BITS = 32


@function("uuidv4", "bcrypt")
def changing(*arguments: Any) -> None:
    raise Lacking("its value changes each time, so a run could not be repeated")


@function()
def rsadecrypt(ciphertext: str, key: str) -> None:
    raise Lacking("Simoom does not decrypt")


def _find(context: Context, name: str) -> Path | None:
    """Beside the job file, or else in the working folder. Only a regular file counts."""
    context.budget.spend(_STEPS_PER_LOOK)
    path = Path(pathexpand(name))
    # Unlike Path.is_file, this raises nothing for a name that is too long or a folder that is shut.
    return next(filter(os.path.isfile, (context.folder / path, path)), None)


def _content(context: Context, name: str) -> bytes:
    if not (path := _find(context, name)):
        raise Unfit(f"there is no file {name[:200]!r}")
    try:
        with path.open("rb") as opened:
            content = opened.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Lacking(f"{name!r} cannot be read: {error.strerror}") from None
    context.budget.spend(len(content) / 1000)
    if len(content) > MAX_FILE_BYTES:
        raise Lacking(f"{name!r} is larger than 1 MB")
    return content


@function()
def file(context: Context, name: str) -> str:
    return _content(context, name).decode("utf-8-sig")


@function()
def filebase64(context: Context, name: str) -> str:
    return base64.b64encode(_content(context, name)).decode()


@function()
def fileexists(context: Context, name: str) -> bool:
    found = _find(context, name) is not None
    if not found and os.path.isdir(context.folder / pathexpand(name)):  # noqa: PTH112
        raise Unfit(f"{name[:200]!r} is a folder")
    return found


@function()
def fileset(context: Context, folder: str, pattern: str) -> list[str]:
    if "**" in pattern or "{" in pattern or pattern.startswith("/"):
        raise Lacking("Simoom matches only relative patterns without ** or { }")
    root, found = context.folder / folder, []
    try:
        for path in root.glob(pattern):
            context.budget.spend(_STEPS_PER_LOOK)
            if path.is_file():
                found.append(path.relative_to(root).as_posix())
    except OSError as error:
        raise Lacking(f"{folder[:200]!r} cannot be read: {error.strerror}") from None
    return Set(sorted(found), STRING)


@function()
def pathexpand(name: str) -> str:
    return f"{Path.home()}{name[1:]}" if name == "~" or name.startswith("~/") else name


@function()
def abspath(context: Context, name: str) -> str:
    return os.path.normpath((context.folder / name).absolute())


@function()
def basename(name: str) -> str:
    return posixpath.basename(name.rstrip("/")) or name[:1] or "."


@function()
def dirname(name: str) -> str:
    return posixpath.normpath(posixpath.dirname(name)).replace("//", "/")


def _network(prefix: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    if not prefix.partition("/")[2].isdecimal():
        raise Unfit("needs an address with a prefix length, such as 10.0.0.0/8")
    return ipaddress.ip_network(prefix, strict=False)


@function()
def cidrhost(prefix: str, number: int) -> str:
    try:
        return str(_network(prefix)[number])
    except IndexError:
        raise Unfit(f"the prefix has no host {number}") from None


@function()
def cidrnetmask(prefix: str) -> str:
    return str(_network(prefix).netmask)


@function()
def cidrsubnet(prefix: str, bits: int, number: int) -> str:
    network = _network(prefix)
    length = network.prefixlen + bits
    if bits > _MOST_NEW_BITS:
        raise Unfit(f"a prefix grows by at most {_MOST_NEW_BITS} bits")
    if not network.prefixlen <= length <= network.max_prefixlen or not 0 <= number < 2**bits:
        raise Unfit("the prefix has no such subnet")
    return f"{network[number << (network.max_prefixlen - length)]}/{length}"


@function()
def cidrsubnets(context: Context, prefix: str, *widths: int) -> list[str]:
    context.budget.spend(len(widths) * _STEPS_PER_LOOK)
    _network(prefix)
    subnets, taken = List((), STRING), Fraction(0)
    for bits in widths:
        if not 0 < bits <= _MOST_NEW_BITS:
            raise Unfit("the prefix has no such subnet")
        number = math.ceil(taken * 2**bits)
        subnets.append(cidrsubnet(prefix, bits, number))
        taken = Fraction(number + 1, 2**bits)
    return subnets
