"""A recipe that is like an earlier one."""

from random import Random

from msgspec.structs import replace

from simoom.explore.recipe import Recipe, Redeal

_MOST_CHANGES = 6  # Of each sort. By then little is left of the first.
_MOST_EXTENSIONS = 3
_TURNS = 2**20


def redealt(recipe: Recipe, random: Random, turn: int | None = None, share: float = 0.3) -> Recipe:
    """Some of its plot's choices are dealt anew, or spliced in from the given turn."""
    turn = random.randrange(_TURNS) if turn is None else turn
    redeal = Redeal(turn, random.getrandbits(32), share)
    return replace(recipe, redeals=(*recipe.redeals, redeal)[-_MOST_CHANGES:])


def extended(recipe: Recipe, random: Random) -> Recipe:
    """A few random moves follow its plot, on the state that it has built up."""
    earlier = recipe.extensions[: _MOST_EXTENSIONS - 1]
    return replace(recipe, extensions=(*earlier, random.getrandbits(32)))


def reseeded(recipe: Recipe, random: Random, steps: int) -> Recipe:
    """It begins alike, and after so many steps its random moves go another way."""
    before = [reseed for reseed in recipe.reseeds if reseed[0] < steps][: _MOST_CHANGES - 1]
    return replace(recipe, reseeds=(*before, (steps, random.getrandbits(32))))
