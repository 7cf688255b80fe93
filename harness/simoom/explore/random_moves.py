"""A story of random moves, for whatever no plot has thought of.

A seed uses only a few kinds of move. With every kind in every seed, they would cancel each other
out, and no one kind would come often enough to build up a deep state ("Swarm Testing", Groce and
others, 2012).
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from random import Random

from simoom.explore import faults, operations, pauses
from simoom.explore.focus import Focus
from simoom.explore.server_faults import SERVER_FAULTS, hit_server
from simoom.explore.situation import Move, Situation, Steps
from simoom.explore.standing import any_stands, mend

Weights = Mapping[Move, int]

# Beyond this, a seed is mostly one task failing again and again, and another seed is worth more.
_MOST_RECORDS = 1000

_LAST_MOVES: Weights = {
    operations.scale: 3,
    operations.stop_job: 2,
    operations.drain: 2,
    operations.update: 1,
    operations.stop_alloc: 1,
    operations.add_client: 1,
    operations.collect_on_server: 1,
    faults.restart_agent: 1,
    hit_server: 1,
    faults.wipe: 1,
}


def random_story(now: Situation, focus: Focus) -> Steps:
    random = now.random
    extras = (0, 0, 1, 2) if focus.moves else (1, 2, 3, 5)
    moves = {
        **_some(random, faults.FAULTS, random.choice(extras)),
        **_some(random, operations.OPERATIONS, random.choice(extras)),
    }
    if len(now.servers) > 1:
        moves |= _some(random, SERVER_FAULTS, random.choice((1, 2, 3)))
    for move in map(random.choice, focus.moves):
        moves[move] = moves.get(move, 0) + 3
    now.meanwhile = _moves_inside_others(now, focus)
    own_pauses = {
        **_some(random, pauses.PAUSES, random.randint(3, len(pauses.PAUSES))),
        **dict.fromkeys(focus.pauses, 4),
    }
    mending, pausing = random.choice((0.3, 0.5, 0.8)), random.choice((0.6, 0.9, 1.0))
    ends_at = now.now + now.reach.story_seconds

    for label in reversed(now.first_releases.values()):
        yield from operations.first_submit(now, label)
    for _ in range(random.choice(now.reach.move_counts)):
        if now.chance(pausing):
            yield from _one_of(now, own_pauses)
        if now.now > ends_at or now.records > _MOST_RECORDS:
            break
        urgent = [operations.promote] * (now.is_led and now.chance(0.4))
        urgent += [mend] * now.chance(mending)
        yield from _one_of(now, moves, urgent)
    # The harness would heal at once, and work must also run without that.
    if any_stands(now) and now.chance(0.6):
        yield from pauses.long_while(now)
    # Last, it disturbs nothing that the seed was after, and may bring out what that left behind.
    if now.chance(0.5) and now.now <= ends_at:
        yield from _one_of(now, own_pauses)
        yield from _one_of(now, _LAST_MOVES)


def extra_moves(now: Situation, most_records: int = _MOST_RECORDS) -> Steps:
    """A few moves of any kind, on what a plot has built up."""
    for _ in range(now.random.randint(2, 3)):
        if now.records <= most_records:
            urgent = [mend] * now.chance(0.3)
            yield from _one_of(now, _all_moves(now), urgent)
            yield from _one_of(now, pauses.PAUSES)


def _all_moves(now: Situation) -> Weights:
    return faults.FAULTS | operations.OPERATIONS | (SERVER_FAULTS if len(now.servers) > 1 else {})


def _moves_inside_others(now: Situation, focus: Focus) -> Callable[[], Steps]:
    moves = dict(_some(now.random, _all_moves(now), 1))
    if focus.meanwhile:
        moves |= dict.fromkeys(now.random.choices(focus.meanwhile, k=2), 4)
    share = now.random.choice((0.1, 0.5, 0.9))
    under_way = False

    def move_inside() -> Steps:
        nonlocal under_way
        if not under_way and now.chance(share):
            under_way = True
            yield from _one_of(now, moves)
            under_way = False

    return move_inside


def _some(random: Random, weights: Weights, count: int) -> Weights:
    return {move: random.choice((1, 2, 3)) for move in _shuffled(random, weights)[:count]}


def _shuffled(random: Random, weights: Weights) -> list[Move]:
    """The heavier, the likelier to come early."""
    return sorted(weights, key=lambda move: random.expovariate(weights[move]))


def _one_of(now: Situation, weights: Weights, first: Sequence[Move] = ()) -> Steps:
    """The first that has anything to act on."""
    for move in [*first, *_shuffled(now.random, weights)]:
        if move in operations.OPERATIONS and not now.is_led:
            continue
        steps = move(now)
        if opening := list(islice(steps, 1)):
            yield from opening
            yield from steps
            return
