"""Reading what Nomad publishes.

Go writes null for whatever is unset: a field, a member of a list, a value in a map. So a null
reads as if it were not there. What still does not fit, such as a status that we have never heard
of, is `Unreadable`: a guess at it could hide a violation.
"""

from functools import cache
from typing import Any, TypeVar

from msgspec import DecodeError, ValidationError, json

T = TypeVar("T")


class Unreadable(Exception):
    """The server published something that does not fit. The message says what, and where."""


def decode(text: bytes | str, shape: type[T]) -> T:
    decoder = _decoder(shape)  # type: ignore[arg-type]
    try:
        try:
            content: T = decoder.decode(text)
        except ValidationError:  # Rare, and the way round is several times as slow.
            content = decoder.decode(json.encode(_without_nulls(json.decode(text))))
    except (DecodeError, UnicodeDecodeError) as error:
        raise Unreadable(str(error)) from None
    return content


@cache
def _decoder(shape: type[Any]) -> json.Decoder[Any]:
    return json.Decoder(shape)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_without_nulls(item) for item in value if item is not None]
    return value
