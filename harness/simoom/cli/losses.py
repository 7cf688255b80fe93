"""`simoom drill --lose`."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec
import typer

from simoom.cli import options
from simoom.cli.exits import exit_code
from simoom.cli.output import show_json
from simoom.cli.workers import open_workers
from simoom.drill.files import JobFile
from simoom.errors import BadInput
from simoom.losses.cluster_file import read_cluster_now
from simoom.losses.domains import domains_of, never_lost
from simoom.losses.report import Report, write_report
from simoom.losses.study import USUAL_TRIES, Study
from simoom.losses.wording import HEADINGS, headline, rows
from simoom.printable import printable


def drill_losses(
    files: Sequence[JobFile],
    cluster_path: Path | None,
    lose: Sequence[str],
    *,
    repeat: int | None,
    workers: int,
    dask: str | None,
    out: Path,
    as_json: bool,
    unread: Collection[Path] = (),
) -> int:
    """Each loss is a line of JSON. Without `as_json`, standard error has them in words too."""
    if cluster_path is None:
        raise BadInput("--lose needs --cluster FILE. `simoom snapshot` writes one of your cluster")
    cluster = read_cluster_now(cluster_path)
    clients = cluster.setup.shape.client_shapes
    domains = domains_of(lose, clients)
    jobs = [(file.path, file.job) for file in files]
    study = Study(jobs, cluster, repeat or USUAL_TRIES, unread)
    options.prepare_out(out)
    losses = []
    with open_workers(workers, dask, ["sim"]) as pool:
        for loss in study.losses(domains, pool):
            show_json(msgspec.to_builtins(loss))
            losses.append(loss)
    remarks = [*study.remarks(), *never_lost(lose, clients)]
    report = Report(losses=losses, unplaced_before=study.unplaced_before, remarks=remarks)
    write_report(report, out)
    for line in remarks if as_json else (*_in_words(report), *remarks, headline(report)):
        typer.echo(printable(line), err=True)
    return exit_code([loss.verdict for loss in losses])


def _in_words(report: Report) -> Iterator[str]:
    """The lines for a terminal, with the worst loss last so that it stays on the screen."""
    for lost, verdict, *cells in reversed(rows(report)):
        yield f"{lost}: {verdict}"
        for heading, cell in zip(HEADINGS[2:], cells, strict=True):
            yield from (f"  {heading:<9}  {line}" for line in cell.split("\n") if line != "-")
    yield ""
