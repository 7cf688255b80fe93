"""What to do about the usual reasons why a job file is not HCL 2."""

import re

_RENDER = "This looks like a template, as for Levant, Nomad Pack or Terraform: render it first"
_PLACEHOLDER = re.compile(r"\[\[-?\s*[.$]|\[\[-?\s*\w+\s|\{\{|<%|[$%]\{|^[ \t]*\{%")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LONGEST_LINE = 400

# By the line, with its strings emptied. The first that matches is given.
_ADVICE = (
    (_PLACEHOLDER, _RENDER),
    (re.compile(r"<<"), "A heredoc's marker must end its line, and stand alone on its last line"),
    (re.compile("\N{NO-BREAK SPACE}"), "This line has a no-break space"),
    (re.compile("['\u2018\u2019\u201c\u201d]"), 'Only straight double quotes (") make a string'),
    (
        re.compile(r'^\s*(""|[\w-]+(\.[\w-]+)+)\s*=[^=]'),
        'Only HCL 1 allowed such a key in a block. Use a map: `meta = { "a.b" = 1 }`',
    ),
    (re.compile(r"=.*,\s*$"), "Only HCL 1 allowed a comma after a block's setting"),
)


def advice_at(text: str, offset: int) -> str:
    """The end of a message about that place: advice, or nothing."""
    start = text.rfind("\n", 0, offset) + 1
    line = _STRING.sub('""', text[start : start + _LONGEST_LINE].partition("\n")[0])
    return next((f". {advice}" for pattern, advice in _ADVICE if pattern.search(line)), "")


def advice_on(value: object) -> str:
    """The same for a value that does not suit its setting."""
    return f". {_RENDER}" if isinstance(value, str) and _PLACEHOLDER.search(value[:100]) else ""
