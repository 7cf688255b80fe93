"""The reference system's defect switches, for the parts that may not import it."""

from simoom_system.defects import SUMMARIES

DEFECTS: dict[str, str] = {defect.value: summary for defect, summary in SUMMARIES.items()}
