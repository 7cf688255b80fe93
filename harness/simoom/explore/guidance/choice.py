"""Which guide an exploration gets, and which part of the corpus."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec

from simoom.engine.folder import file_name
from simoom.explore.guidance.corpus import Corpus
from simoom.explore.guidance.guide import Guide
from simoom.explore.guidance.on_containers import ContainerGuide
from simoom.explore.guidance.on_sim import SimGuide
from simoom.explore.tasks import Exploration


def guide_for(
    exploration: Exploration, seeds: range, folder: Path | None, warn: Callable[[str], None]
) -> Guide:
    if not exploration.guided:
        return Guide()
    corpus = Corpus(None if folder is None else folder / _setting(exploration), warn)
    if exploration.reach.real_time:
        return ContainerGuide(seeds.start, corpus)
    servers, has_plots = exploration.reach.servers, not exploration.own_jobs
    return SimGuide(seeds.start, corpus, servers=servers, has_plots=has_plots)


def _setting(exploration: Exploration) -> str:
    """It names all that changes what a recipe draws. Defects and checks do not."""
    reach, parts = exploration.reach, [file_name(exploration.target)]
    if reach.servers is not None:
        parts.append(f"servers-{reach.servers}")
    if exploration.own_jobs:  # By their labels, so that the corpus outlasts an edit of a job.
        labels = msgspec.json.encode(list(exploration.own_jobs))
        parts.append(f"jobs-{hashlib.sha256(labels).hexdigest()[:8]}")
    elif reach.real_time and not reach.packed:
        parts.append("unpacked")
    return "-".join(parts)
