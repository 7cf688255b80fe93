"""The Nomad bugs that the catalogue shows, and how to recognise each in a history.

This lives outside `checks`, which never know of a bug: a known violation is still a violation.
"""

from simoom.bugs.diagnosis import Diagnosis, diagnose, most_useful

__all__ = ["Diagnosis", "diagnose", "most_useful"]
