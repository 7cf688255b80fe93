"""Nomad job files: reading them, and making them safe to run."""
