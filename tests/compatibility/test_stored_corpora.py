"""The corpus that each release stored, opened by this one."""

import shutil
from pathlib import Path

import pytest

from simoom.explore.guidance.corpus import Corpus

CORPORA = sorted(Path(__file__).parent.glob("*/corpus/*"))


@pytest.mark.parametrize("stored", CORPORA, ids=lambda folder: folder.parents[1].name)
def test_every_entry_is_read(stored, tmp_path):
    warnings = []
    corpus = Corpus(shutil.copytree(stored, tmp_path / "corpus"), warnings.append)

    assert warnings == []
    assert len(corpus.entries) == len(list(stored.glob("entries/*.json"))) > 0
    assert corpus.earlier_runs > 0
