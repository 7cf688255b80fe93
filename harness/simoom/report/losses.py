"""What `drill --lose` stored, as an answer for the pages."""

from pathlib import Path

from simoom.losses.report import REPORT_FILE, read_report
from simoom.losses.wording import HEADINGS, headline, rows
from simoom.report.answers import Answer, Row, Table


def stored_losses(results: Path) -> list[Answer]:
    path = results / REPORT_FILE
    if not path.exists():
        return []
    report = read_report(path)
    answer = Answer(
        identity="losses",
        target="sim",
        headline=headline(report),
        ending=report.verdict,
        tables=[Table(list(HEADINGS), [Row(list(cells)) for cells in rows(report)])],
        sections={"Remarks": list(report.remarks)} if report.remarks else {},
        finished_at=path.stat().st_mtime,
    )
    return [answer]
