"""Writes everything that is made from the code: run it after adding a step, a check or a defect."""

import runpy
import sys
from pathlib import Path

TESTS = Path(__file__).parent
WRITERS = (
    "compatibility/scenario_schema.py",
    "compatibility/capability_table.py",
    "compatibility/test_public_surface.py",
    "end_to_end/test_rules_page.py",
    "end_to_end/test_reference_tables.py",
    "end_to_end/test_findings_pages.py",
)

if __name__ == "__main__":
    sys.path.append(str(TESTS.parent))
    for writer in WRITERS:
        runpy.run_path(str(TESTS / writer), run_name="__main__")
