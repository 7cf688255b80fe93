"""Putting a real job file through a standard set of faults."""
