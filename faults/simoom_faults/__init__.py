"""Faults as values, each applied and confirmed through a small Machine protocol."""
