"""A recipe that is like an earlier one."""

from random import Random

from msgspec.structs import replace

from simoom.explore.recipe import Recipe

_MOST_RESEEDS = 6
_MOST_EXTENSIONS = 3


def extended(recipe: Recipe, random: Random) -> Recipe:
    """A few random moves follow its plot, on the state that it has built up."""
    earlier = recipe.extensions[: _MOST_EXTENSIONS - 1]
    return replace(recipe, extensions=(*earlier, random.getrandbits(32)))


def reseeded(recipe: Recipe, random: Random, steps: int) -> Recipe:
    """It begins alike, and after so many steps its random moves go another way."""
    before = [reseed for reseed in recipe.reseeds if reseed[0] < steps][: _MOST_RESEEDS - 1]
    return replace(recipe, reseeds=(*before, (steps, random.getrandbits(32))))
