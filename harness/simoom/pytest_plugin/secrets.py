"""Keeping what a Python test gives as `env`, `meta` or `vars` out of what pytest would report.

A job's values are masked where it is read. But pytest repeats a test's parameters in its name and
in a traceback, and a traceback quotes the test's source.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

HIDDEN = "(hidden)"

# Replacing every `1` or `true` in a traceback would ruin it, and hide nothing.
_SHORTEST_IN_TEXT = 4


class Secrets:
    def __init__(self, values: Iterable[str], public: str) -> None:
        """A value that `public` holds in the clear is a name or a scheduling setting."""
        self._public = public
        self._values = [value for value in values if value and not self._is_public(value)]

    def given_by(self, parameter: object) -> bool:
        return any(self._is_secret(text) for text in _texts(parameter) if text)

    def hide_in(self, text: str) -> str:
        forms = {
            form
            for value in self._values
            for form in (value, repr(value)[1:-1], *value.splitlines())
            if len(form.strip()) >= _SHORTEST_IN_TEXT
        }
        for form in sorted(forms, key=lambda form: (-len(form), form)):
            text = text.replace(form, HIDDEN)
        return text

    def _is_secret(self, text: str) -> bool:
        if text in self._values or self.hide_in(text) != text:
            return True
        is_part = len(text) >= _SHORTEST_IN_TEXT and any(text in value for value in self._values)
        return is_part and not self._is_public(text)

    def _is_public(self, value: str) -> bool:
        whole = rf"(?<![\w-]){re.escape(value)}(?![\w-])"
        return value in self._public and re.search(whole, self._public) is not None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from _texts(item)
    else:
        yield value.decode(errors="replace") if isinstance(value, bytes) else str(value)
