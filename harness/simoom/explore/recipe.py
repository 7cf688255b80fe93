"""What the generator draws a scenario from: a seed, and the ways in which to depart from it.

Guided search mutates recipes, not scenarios. Whatever a recipe says, the generator still picks each
step with the cluster in view, so every mutation is a valid scenario whose steps have something to
act on ("Semantic Fuzzing with Zest", Padhye and others, 2019).
"""

from typing import Annotated

from msgspec import Meta, Struct


class Recipe(Struct, frozen=True, omit_defaults=True):
    seed: Annotated[int, Meta(ge=0)]
    reseeds: tuple[tuple[int, int], ...] = ()  # After so many steps, chance goes on from that seed.
    extensions: tuple[int, ...] = ()  # Each is the seed of a few random moves after a plot.
