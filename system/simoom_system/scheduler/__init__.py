"""Scheduling as a pure function: (state, eval, now) -> plan."""
