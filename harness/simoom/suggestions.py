"""What a user may have meant by a name that does not exist."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_NAME = 60  # Comparing takes quadratic time.


def nearest(name: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    by_folded = {other.lower()[:_LONGEST_NAME]: other for other in sorted(known)}
    close = get_close_matches(name.lower()[:_LONGEST_NAME], by_folded, n=1, cutoff=likeness)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message: a suggestion, or nothing."""
    close = nearest(name, known)
    return f". Did you mean {close!r}?" if close else ""
