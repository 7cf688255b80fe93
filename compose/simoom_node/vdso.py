"""Shifting one process's wall clock, by rewriting its own copy of the kernel's vDSO.

Go reads the time through the vDSO without a C library, so libfaketime has no effect on it, and a
time namespace leaves the wall clock alone. So `clock_gettime` there is made to jump to a few
instructions in the vDSO's unused end. They ask the kernel, and add an offset to the wall clock
only. The page is copied on write and replaced at `exec`, so no other program is touched.
"""

import ctypes
import os
import platform
import struct
from functools import cache
from pathlib import Path

JUMP = struct.Struct("<Bi")
_JUMP_OPCODE = 0xE9
_SECTION_HEADERS_AT = (
    0x28  # In an ELF header. They end the file, and no running program reads them.
)

_BEFORE_OFFSET = bytes.fromhex(
    "b8 e4000000"  # mov eax, SYS_clock_gettime
    "0f 05"  # syscall
    "85 c0"  # test eax, eax
    "75 34"  # jnz done
    "85 ff"  # test edi, edi (CLOCK_REALTIME)
    "74 05"  # jz shift
    "83 ff 05"  # cmp edi, CLOCK_REALTIME_COARSE
    "75 2b"  # jne done
    "48 69 06 00ca9a3b"  # shift: imul rax, [rsi], 1000000000
    "48 03 46 08"  # add rax, [rsi+8]
    "48 ba"  # mov rdx, OFFSET
)
_AFTER_OFFSET = bytes.fromhex(
    "48 01 d0"  # add rax, rdx
    "b9 00ca9a3b"  # mov ecx, 1000000000
    "48 99"  # cqo
    "48 f7 f9"  # idiv rcx
    "48 89 06"  # mov [rsi], rax
    "48 89 56 08"  # mov [rsi+8], rdx
    "31 c0"  # xor eax, eax
    "c3"  # done: ret
)


def entry_of(pid: int) -> int:
    """The address of its `clock_gettime`."""
    return _mapping(pid).start + _entry_offset()


def shift(pid: int, seconds: float) -> None:
    """The process must be stopped, with no thread inside the bytes that the jump replaces."""
    with Path(f"/proc/{pid}/mem").open("r+b", buffering=0) as memory:
        for address, code in _patches(pid, seconds):
            os.pwrite(memory.fileno(), code, address)


def is_shifted_by(pid: int, seconds: float) -> bool:
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        return all(
            os.pread(memory.fileno(), len(code), address) == code
            for address, code in _patches(pid, seconds)
        )


def _patches(pid: int, seconds: float) -> list[tuple[int, bytes]]:
    code = _code(seconds)
    entry, start = entry_of(pid), _mapping(pid).stop - len(code)
    return [(start, code), (entry, JUMP.pack(_JUMP_OPCODE, start - entry - JUMP.size))]


def _code(seconds: float) -> bytes:
    return _BEFORE_OFFSET + struct.pack("<q", round(seconds * 1e9)) + _AFTER_OFFSET


@cache
def _entry_offset() -> int:
    """Every process has the same vDSO, so init looks at its own."""
    if platform.machine() != "x86_64":
        raise OSError(f"that takes an x86-64 engine, and this one is {platform.machine()}")
    own = _mapping(os.getpid())
    unused = ctypes.c_uint64.from_address(own.start + _SECTION_HEADERS_AT).value
    if not 0 < unused <= len(own) - len(_code(0)):
        raise OSError("the kernel's vDSO has no room to spare")
    entry = ctypes.CDLL("linux-vdso.so.1")["__vdso_clock_gettime"]
    return (ctypes.cast(entry, ctypes.c_void_p).value or 0) - own.start


def _mapping(pid: int) -> range:
    for line in Path(f"/proc/{pid}/maps").read_bytes().splitlines():
        if line.endswith(b" [vdso]"):
            start, stop = line.split()[0].split(b"-")
            return range(int(start, 16), int(stop, 16))
    raise OSError("the process has no vDSO")
