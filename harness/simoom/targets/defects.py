"""The reference system's defect switches, for the parts that may not import it."""

from simoom_system.defects import SUMMARIES, UPSTREAM

DEFECTS: dict[str, str] = {defect.value: summary for defect, summary in SUMMARIES.items()}
OPEN_DEFECTS = tuple(sorted(d.value for d, report in UPSTREAM.items() if report.fixed_in is None))

_REPORTS = {defect.value: report for defect, report in UPSTREAM.items()}


def describe_defect(name: str) -> str:
    """Its summary, whether Nomad still has it, and its report."""
    link, fixed_in = _REPORTS[name]
    return f"{DEFECTS[name]} ({f'fixed in {fixed_in}' if fixed_in else 'open'}: <{link}>)"
