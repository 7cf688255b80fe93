"""Measures how far the reference system agrees with real Nomad. See docs/conformance.md."""
