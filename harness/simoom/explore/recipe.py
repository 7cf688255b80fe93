"""What the generator draws a scenario from: a seed, and the ways in which to depart from it.

Guided search mutates recipes, not scenarios. Whatever a recipe says, the generator still picks each
step with the cluster in view, so every mutation is a valid scenario whose steps have something to
act on ("Semantic Fuzzing with Zest", Padhye and others, 2019).
"""

from typing import Annotated

from msgspec import Meta, Struct

Natural = Annotated[int, Meta(ge=0)]


class Redeal(Struct, frozen=True):
    """A share of a plot's choices are those of another turn of the plot. `salt` says which."""

    turn: Natural
    salt: int
    share: float


class Recipe(Struct, frozen=True, omit_defaults=True):
    seed: Natural
    redeals: tuple[Redeal, ...] = ()  # A later one overrides an earlier one.
    reseeds: tuple[tuple[int, int], ...] = ()  # After so many steps, chance goes on from that seed.
    extensions: tuple[int, ...] = ()  # Each is the seed of a few random moves after a plot.
