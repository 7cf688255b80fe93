import re
from datetime import datetime
from pathlib import Path

import pytest

from support.command_line import simoom
from support.plain_cluster import follow

FINDING = Path(__file__).parents[1] / "compatibility" / "0.2" / "run-on-nomad"


@pytest.mark.nomad
def test_the_commands_of_a_report_show_the_bug_on_plain_nomad(tmp_path):
    """A batch task is killed seconds into its 12, and Nomad calls the job done."""
    printed = follow(simoom("report", "--issue", FINDING).stdout, tmp_path)

    assert re.search(r"^Status += dead$", printed, re.M), printed
    assert re.findall(r"^Client Status += (\w+)", printed, re.M) == ["complete"], printed
    started, finished = re.findall(r"^(?:Started|Finished) At += (\S+)", printed, re.M)
    lasted = datetime.fromisoformat(finished) - datetime.fromisoformat(started)
    assert lasted.total_seconds() < 11, printed
