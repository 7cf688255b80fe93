"""Finds deep nesting without parsing, since parsing a megabyte takes seconds."""

import re

from simoom.jobspec.source import MAX_NESTING

_IN_CODE = re.compile(
    r"(?:#|//)[^\n]*|/\*.*?(?:\*/|\Z)|<<-?(?P<heredoc>[\w.-]+)\n|[][(){}\"]", re.DOTALL
)
_IN_STRING = re.compile(r'\\.|\$\$\{|%%\{|[$%]\{|"', re.DOTALL)


def too_deep_at(text: str) -> int | None:
    """The offset of the first bracket that is nested beyond the limit."""
    # For each open bracket, whether closing it leads back into a string.
    opened: list[bool] = []
    offset, in_string = 0, False
    while mark := (_IN_STRING if in_string else _IN_CODE).search(text, offset):
        offset = mark.end()
        if mark[0] == '"':
            in_string = not in_string
        elif mark[0] in ("(", "[", "{", "${", "%{"):
            opened.append(in_string)
            in_string = False
            if len(opened) > MAX_NESTING:
                return mark.start()
        elif mark[0] in (")", "]", "}") and opened:
            in_string = opened.pop()
        elif mark.lastgroup == "heredoc":
            last_line = re.compile(rf"^[^\S\n]*+{re.escape(mark['heredoc'])}[^\S\n]*+$", re.M)
            end = last_line.search(text, offset)
            offset = end.end() if end else len(text)
    return None
