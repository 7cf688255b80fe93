"""A chaos test harness for Nomad-style schedulers."""
