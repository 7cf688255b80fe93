"""Reading a file that a person wrote: a scenario, a job or its variables."""

import codecs
from pathlib import Path

from simoom.errors import BadInput

MAX_FILE_BYTES = 2**20
MAX_NESTING = 32
MAX_VALUES = 100_000


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeEncodeError:
        raise BadInput(f"{path}: cannot be read: such a name needs a UTF-8 locale") from None
    if len(content) > MAX_FILE_BYTES:
        raise BadInput(f"{path}: the file is larger than 1 MB")
    try:
        return with_plain_line_ends(content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: {not_utf_8(content)}") from None


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def not_utf_8(content: bytes) -> str:
    """The cause, in words. Windows PowerShell's `>` writes UTF-16."""
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return f"this is {'UTF-16' if is_utf_16 else 'not UTF-8'} text; save the file as UTF-8"
