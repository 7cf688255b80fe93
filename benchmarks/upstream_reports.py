"""The size of two upstream bugs, with and without their defects, in cluster time on `sim`.

python benchmarks/upstream_reports.py
"""

from dataclasses import replace

from simoom.catalog import catalog
from simoom.engine.result import RunOptions
from simoom.engine.runner import run_scenario
from simoom.history.history import History
from simoom.history.records import EvalChanged, JobSubmitted, RunStarted
from simoom.scenario.reader import read_scenario
from simoom.scenario.steps import Expect


def history_of(name: str, defects: tuple[str, ...]) -> History:
    scenario = read_scenario(catalog()[name])
    steps = tuple(step for step in scenario.steps if not isinstance(step, Expect))
    return run_scenario(replace(scenario, steps=steps), RunOptions(defects=defects)).history


def main() -> None:
    print("From a new job's submission to its first run, after a restart with 500 collected allocs")
    defects: tuple[str, ...]
    for defects in ((), ("pull-terminal-allocs",)):
        history = history_of("restart-after-500-allocs", defects)
        submitted = history.of(JobSubmitted)[-1]
        started = next(run for run in history.of(RunStarted) if run.job == submitted.job["ID"])
        print(f"  {started.at - submitted.at:6.2f}s  {' and '.join(defects) or 'no defect'}")

    both = ("lost-later-as-inplace", "delayed-eval-spawns-delayed")
    for name in ("purged-job-leaves-no-eval-storm", "lost-fenced-alloc-waits-once"):
        print(f"Evaluations in {name}")
        for defects in (both[:0], both[:1], both):
            evals = {change.id for change in history_of(name, defects).of(EvalChanged)}
            print(f"  {len(evals):7}  {' and '.join(defects) or 'no defect'}")


if __name__ == "__main__":
    main()
