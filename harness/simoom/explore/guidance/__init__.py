"""Choosing what to run next, by the coverage of what has run.

Nothing here knows of defects, checks or the catalogue. It reads histories alone, so coverage means
the same on every target.
"""
