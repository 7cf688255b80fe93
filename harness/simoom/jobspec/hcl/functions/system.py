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
from simoom.jobspec.hcl.values import Lacking, Set, Unfit
from simoom.text_files import MAX_FILE_BYTES

_STEPS_PER_LOOK = 20


@function("uuidv4", "uuid", "timestamp", "bcrypt")
def changing(*arguments: Any) -> None:
    raise Lacking("its value changes each time, so a run could not be repeated")


def _find(context: Context, name: str) -> Path | None:
    """Beside the job file, or else in the working folder. Only a regular file counts."""
    context.budget.spend(_STEPS_PER_LOOK)
    path = Path(pathexpand(name))
    # Unlike Path.is_file, this raises nothing for a name that is too long or a folder that is shut.
    return next(filter(os.path.isfile, (context.folder / path, path)), None)


def _content(context: Context, name: str) -> bytes:
    if not (path := _find(context, name)):
        raise Lacking(f"there is no file {name[:200]!r}")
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
    return _find(context, name) is not None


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
    return Set(sorted(found))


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
    return posixpath.normpath(posixpath.dirname(name))


@function()
def cidrhost(prefix: str, number: int) -> str:
    try:
        return str(ipaddress.ip_network(prefix, strict=False)[number])
    except IndexError:
        raise Unfit(f"the prefix has no host {number}") from None


@function()
def cidrnetmask(prefix: str) -> str:
    return str(ipaddress.ip_network(prefix, strict=False).netmask)


@function()
def cidrsubnet(prefix: str, bits: int, number: int) -> str:
    network = ipaddress.ip_network(prefix, strict=False)
    length = network.prefixlen + bits
    if not network.prefixlen <= length <= network.max_prefixlen or not 0 <= number < 2**bits:
        raise Unfit("the prefix has no such subnet")
    return f"{network[number << (network.max_prefixlen - length)]}/{length}"


@function()
def cidrsubnets(context: Context, prefix: str, *widths: int) -> list[str]:
    context.budget.spend(len(widths) * _STEPS_PER_LOOK)
    subnets, taken = [], Fraction(0)
    for bits in widths:
        if not 0 < bits <= 128:
            raise Unfit("the prefix has no such subnet")
        number = math.ceil(taken * 2**bits)
        subnets.append(cidrsubnet(prefix, bits, number))
        taken = Fraction(number + 1, 2**bits)
    return subnets
