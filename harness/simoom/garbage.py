"""How often Python's garbage collector runs in a process of Simoom's own."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_rarely() -> None:
    """At Python's own threshold, it would go through each simulated cluster many times over."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def never_collect_what_exists() -> None:
    """Spares the collector a walk through every loaded module, which it makes at exit too."""
    gc.freeze()
