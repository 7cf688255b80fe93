"""Nomad job files: reading them, and making them safe to run."""

from simoom.jobspec.adapt import AdaptedJob, adapt, with_overrides
from simoom.jobspec.defaults import with_defaults
from simoom.jobspec.entry import to_entry
from simoom.jobspec.kept import KEEPABLE, kept_in
from simoom.jobspec.masks import Masks
from simoom.jobspec.read import declared_variables, read_job
from simoom.jobspec.script import Override, TaskScript, script_of
from simoom.jobspec.source import ApiJob, JobSource
from simoom.jobspec.spelling import spell_for, unobeyed

__all__ = [
    "KEEPABLE",
    "AdaptedJob",
    "ApiJob",
    "JobSource",
    "Masks",
    "Override",
    "TaskScript",
    "adapt",
    "declared_variables",
    "kept_in",
    "read_job",
    "script_of",
    "spell_for",
    "to_entry",
    "unobeyed",
    "with_defaults",
    "with_overrides",
]
