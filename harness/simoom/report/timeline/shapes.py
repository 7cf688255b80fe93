"""What a chart is made of: lanes hold blocks, blocks hold rows, and rows hold bars."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple, TypeVar

from markupsafe import Markup

from simoom.history.records import Record
from simoom.report.timeline.scale import Scale

T = TypeVar("T")
R = TypeVar("R", bound=Record)

_LETTER_PERCENT = 0.72  # Of the chart's width: about what a letter of a label needs.
_MOST_LABELLED_ROWS = 4


class Bar(NamedTuple):
    start: float
    end: float
    style: str  # CSS classes, never users' text.
    label: str
    details: str = ""
    job: str | None = None  # For a bar in a row that all jobs share.


class Row(NamedTuple):
    caption: str
    bars: Sequence[Bar]


class Block(NamedTuple):
    title: str
    rows: Sequence[Row]
    job: str | None = None
    involved: bool = False  # In a violation.
    suffix: str = ""  # Follows the title, and stays in sight however long that is.


@dataclass
class Lane:
    blocks: list[Block]
    shades: Sequence[Bar] = field(default_factory=list)
    style: str = ""
    machines: list[str] = field(default_factory=list)  # For the node filter. With none, it stays.


def draw(scale: Scale, bars: Iterable[Bar]) -> Markup:
    """Most of a page is bars, and a template would take several times as long over them."""
    parts = []
    for start, end, style, label, details, job in bars:
        left = scale.percent(start)
        width = max(0.0, scale.percent(end) - left)
        more = f' title="{escape(details)}"' if details else ""
        more += f' data-job="{escape(job)}"' if job else ""
        parts.append(
            f'<div class="{style}" style="left:{left:.5f}%;width:{width:.5f}%"{more}>'
            f"<span>{escape(label)}</span></div>"
        )
    return Markup("".join(parts))


def pack(
    items: Iterable[T], extent: Callable[[T], tuple[float, float]], most_rows: float = math.inf
) -> list[list[T]]:
    """Puts the items into as few rows as keep them apart. Past `most_rows` they overlap."""
    rows: list[list[T]] = []
    free_from: list[float] = []
    for item in sorted(items, key=lambda item: extent(item)[0]):
        start, end = extent(item)
        row = next((row for row, free in enumerate(free_from) if free <= start), None)
        if row is None and len(rows) < most_rows:
            rows.append([item])
            free_from.append(end)
            continue
        if row is None:
            row = free_from.index(min(free_from))
        rows[row].append(item)
        free_from[row] = max(end, free_from[row])
    return rows


def labelled_rows(caption: str, bars: Iterable[Bar], scale: Scale) -> list[Row]:
    """Packs the bars into rows, with room for labels that are longer than their bars."""

    def with_label(bar: Bar) -> tuple[float, float]:
        left = scale.percent(bar.start)
        return left, max(scale.percent(bar.end), left + _LETTER_PERCENT * len(bar.label))

    return [Row(caption, row) for row in pack(bars, with_label, _MOST_LABELLED_ROWS)]


def stretches(
    changes: Sequence[R], state: Callable[[R], T], end: float
) -> Iterator[tuple[T, R, float]]:
    """Each state, with the record that began it and the time that it ended."""
    current: tuple[T, R] | None = None
    for change in changes:
        new = state(change)
        if current is None or new != current[0]:
            if current is not None:
                yield *current, change.at
            current = new, change
    if current is not None:
        yield *current, max(end, current[1].at)


def period(start: float, end: float, chart_end: float) -> str:
    if end >= chart_end:
        return f"from {start:.3f}s to the end"
    return f"{start:.3f}s to {end:.3f}s ({end - start:.3f}s)"
