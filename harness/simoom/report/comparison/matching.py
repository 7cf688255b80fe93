"""Pairing the events of two runs. An event that has no partner is a difference.

One list of events for each run would not do, since independent events come in any order. So
subjects are paired first, the most alike together, and then each aspect is aligned by itself.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from simoom.report.comparison.events import STEPS, VIOLATIONS, Event, Subject

# These steps only watch, so it means nothing in which of them an event falls.
_WATCHING = ("wait", "expect", "never", "sleep", "settle")
# An event on the other side of a step that acts is a race, if it is this close to that step.
_RACE_SECONDS = 5.0
# An event is late if it took twice as long as in the other run, and this much longer.
_LATE_SECONDS = 15.0


class Pair(NamedTuple):
    left: Event | None
    right: Event | None
    other_at: float | None = None  # When the other run had the event, if at quite another point.

    @property
    def differs(self) -> bool:
        return self.left is None or self.right is None

    @property
    def only_in(self) -> str:
        """Of a difference: the letter of the run that has the event."""
        return "A" if self.left else "B"

    @property
    def description(self) -> str:
        """Of a difference: one line, such as `Only in A, at 9.2s: ...`."""
        side, event = self.only_in, self.event
        if self.other_at is None:
            return f"Only in {side}, at {event.at:.1f}s: {event.text}"
        other = f"{'B' if self.left else 'A'} at {self.other_at:.1f}s"
        return f"In {side} at {event.at:.1f}s, but in {other}: {event.text}"

    @property
    def event(self) -> Event:
        event = self.left or self.right
        assert event is not None
        return event


_BySubject = dict[Subject, list[Event]]


def pair_events(left: Sequence[Event], right: Sequence[Event]) -> list[Pair]:
    """Every event of both runs, in one order that follows the steps."""
    pairs = [
        pair
        for ours, theirs in _paired_subjects(_by_subject(left), _by_subject(right))
        for aspect in dict.fromkeys(event.aspect for event in (*ours, *theirs))
        for pair in _aligned(_of_aspect(ours, aspect), _of_aspect(theirs, aspect))
    ]
    steps = _SharedSteps([pair for pair in pairs if _starts_step(pair.event) and not pair.differs])
    apart: list[Pair] = []
    for pair in pairs:
        if pair.left and pair.right and steps.are_far_apart(pair.left, pair.right):
            apart += [Pair(pair.left, None, pair.right.at), Pair(None, pair.right, pair.left.at)]
        else:
            apart.append(pair)
    recorded = {event: place for events in (left, right) for place, event in enumerate(events)}
    return sorted(apart, key=lambda pair: (*steps.place_of(pair), recorded[pair.event]))


def _starts_step(event: Event) -> bool:
    return event.subject.kind == STEPS and event.aspect == "start"


def _by_subject(events: Sequence[Event]) -> _BySubject:
    found: _BySubject = defaultdict(list)
    for event in events:
        found[event.subject].append(event)
    return found


def _of_aspect(events: Sequence[Event], aspect: str) -> list[Event]:
    return [event for event in events if event.aspect == aspect]


def _paired_subjects(
    left: _BySubject, right: _BySubject
) -> Iterator[tuple[list[Event], list[Event]]]:
    """A fault that hit `web.app[0]` in one run may have hit `web.app[2]` in the other."""
    left, right = dict(left), dict(right)
    # Most subjects of a large cluster have a twin, which is found without trying every pair.
    twins: dict[object, list[Subject]] = defaultdict(list)
    for subject, events in reversed(right.items()):
        twins[_signature(subject, events)].append(subject)
    for subject, events in list(left.items()):
        if found := twins[_signature(subject, events)]:
            twin = subject if subject in found else found[-1]
            found.remove(twin)
            yield left.pop(subject), right.pop(twin)
    candidates = [(one, other) for one in left for other in right if one.kind == other.kind]
    candidates.sort(key=lambda two: (*_distance(left[two[0]], right[two[1]]), two[0] != two[1]))
    for one, other in candidates:
        if one in left and other in right:
            yield left.pop(one), right.pop(other)
    yield from ((events, []) for events in left.values())
    yield from (([], events) for events in right.values())


def _signature(subject: Subject, events: list[Event]) -> object:
    return subject.kind, *sorted((event.aspect, event.meaning, event.step) for event in events)


def _distance(left: list[Event], right: list[Event]) -> tuple[int, int]:
    """How many events only one of them has, and by how many steps their events are shifted."""
    ours, theirs = (Counter((e.aspect, e.meaning) for e in events) for events in (left, right))
    shift = abs(sum(event.step for event in left) - sum(event.step for event in right))
    return (ours - theirs).total() + (theirs - ours).total(), shift


def _aligned(left: list[Event], right: list[Event]) -> Iterator[Pair]:
    same = 0
    while same < min(len(left), len(right)) and left[same].meaning == right[same].meaning:
        yield Pair(left[same], right[same])
        same += 1
    left, right = left[same:], right[same:]
    ours, theirs = [event.meaning for event in left], [event.meaning for event in right]
    for tag, a, b, c, d in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        if tag == "equal":
            yield from map(Pair, left[a:b], right[c:d])
        else:
            yield from (Pair(event, None) for event in left[a:b])
            yield from (Pair(None, event) for event in right[c:d])


class _SharedSteps:
    """The steps that both runs took, which are all that their clocks have in common."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._sides = [
            [pair.left for pair in pairs if pair.left],
            [pair.right for pair in pairs if pair.right],
        ]
        self._acting = [[e for e in side if e.meaning not in _WATCHING] for side in self._sides]

    def place_of(self, pair: Pair) -> tuple[int, bool, float]:
        """How many shared steps had started, and the seconds since the last of them."""
        places = []
        for event, steps in zip((pair.left, pair.right), self._sides, strict=True):
            if event:
                count, start = _last_started(steps, event)
                is_shared_step = _starts_step(event) and not pair.differs
                places.append((count, not is_shared_step, event.at - start))
        return max(places)

    def are_far_apart(self, left: Event, right: Event) -> bool:
        """Whether the two are alike, but too far apart to be the same event."""
        if left.subject.kind in (STEPS, VIOLATIONS):
            return False
        sides = zip((left, right), self._acting, strict=True)
        (early, its_steps), (late, other_steps) = sorted(
            sides, key=lambda side: _last_started(side[1], side[0])[0]
        )
        count, start = _last_started(its_steps, early)
        other_count, other_start = _last_started(other_steps, late)
        if count < other_count:
            before, after = its_steps[count].at - early.at, late.at - other_steps[count].at
            return before + after > _RACE_SECONDS
        quick, slow = sorted((early.at - start, late.at - other_start))
        return slow > max(2 * quick, quick + _LATE_SECONDS)


def _last_started(steps: Sequence[Event], event: Event) -> tuple[int, float]:
    """How many of the steps had started by the event, and when the last of those did."""
    count = bisect_right(steps, event.step, key=lambda step: step.step)
    return count, steps[count - 1].at if count else 0.0
