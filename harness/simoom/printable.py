"""Users' text, made safe to print."""

import unicodedata

_CONTROLS = ("Cc", "Cs", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "LRI", "RLI", "FSI")


def printable(text: str) -> str:
    """One line that cannot steer a terminal: control characters are spelt out."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1] if _steers(character) else character for character in text
    )


def _steers(character: str) -> bool:
    return (
        unicodedata.category(character) in _CONTROLS
        or unicodedata.bidirectional(character) in _REORDERING
    )
