"""What a user may have meant by a name that does not exist."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches

_LONGEST_NAME = 60  # Comparing takes quadratic time.
_LONG_ENOUGH_FOR_TWO_SLIPS = 8
_LONGEST_QUOTE = 60
_CANDIDATES = 5
_WORD = re.compile(r"[^\W_]+")


def quote(text: str) -> str:
    """Quotes a user's text for a message, cut short if it is long."""
    return repr(text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}...")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """Returns the known name that was probably meant, or None: a wrong guess would mislead."""
    folded = _folded(name)
    return next((one for one in resembling(name, known) if _is_near(folded, _folded(one))), None)


def resembling(name: str, known: Iterable[str], likeness: float = 0.5) -> list[str]:
    """Returns the known names that resemble this one, the most similar first."""
    by_folded = {_folded(other): other for other in sorted(known)}
    close = get_close_matches(_folded(name), by_folded, n=_CANDIDATES, cutoff=likeness)
    return [by_folded[other] for other in close]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The end of a message: a suggestion, or nothing."""
    close = nearest(name, known)
    return f". Did you mean {close!r}?" if close else ""


def _folded(name: str) -> str:
    return name.lower()[:_LONGEST_NAME]


def _is_near(typed: str, known: str) -> bool:
    """A slip of the fingers, words left out or in another order, or a word put in front."""
    matcher = SequenceMatcher(None, typed, known)
    longest = max(len(typed), len(known))
    slips = longest - sum(block.size for block in matcher.get_matching_blocks())
    if slips <= (2 if longest >= _LONG_ENOUGH_FOR_TWO_SLIPS else 1) and slips < longest / 2:
        return True
    words, known_words = _WORD.findall(typed), _WORD.findall(known)
    return bool(words) and (set(words) <= set(known_words) or words[1:] == known_words)
