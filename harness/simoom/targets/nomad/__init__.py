"""Real Nomad, in the same containers as the reference system."""
