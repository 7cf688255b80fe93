"""Making the planned runs, and reporting them in the planned order however they finish."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from simoom.cli.one_run import Outcome, Run, outcome_of_loss, perform
from simoom.cli.plan import Series
from simoom.cli.progress import Progress
from simoom.cli.tally import Tally
from simoom.pool import Lost, run_all
from simoom.targets.names import is_simulated


def run_batch(series: Sequence[Series], *, workers: int, as_json: bool) -> int:
    total = sum(one.seeds.stop - one.seeds.start for one in series)
    workers = min(workers, total)
    progress = Progress(total, side_by_side=workers > 1)
    tally = Tally(series, as_json=as_json)
    ahead: dict[int, tuple[Run, Outcome]] = {}
    reported = 0
    results = run_all(perform, _runs(series, total), workers=workers, on_news=progress.step)
    try:
        with closing(results):
            progress.count(0)
            for run, result in results:
                outcome = outcome_of_loss(run, result) if isinstance(result, Lost) else result
                ahead[run.number] = run, outcome
                while reported in ahead:
                    progress.erase()
                    tally.add(*ahead.pop(reported))
                    reported += 1
                progress.count(reported + len(ahead))
    finally:  # After an interrupt too, what has finished is reported.
        progress.erase()
        for number in sorted(ahead):
            tally.add(*ahead[number])
        tally.sum_up()
    return tally.exit_code


def _runs(series: Sequence[Series], total: int) -> Iterator[Run]:
    every = ((one, seed) for one in series for seed in one.seeds)
    for number, (one, seed) in enumerate(every):
        # Simulated runs go by too fast to follow, unless there is only one.
        yield Run(number, one, seed, narrate=total == 1 or not is_simulated(one.target))
