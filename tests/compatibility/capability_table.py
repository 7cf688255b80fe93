"""Makes the docs' table of what each target supports from the declared capabilities.

Run tests/regenerate.py after changing one.
"""

import re
from pathlib import Path
from typing import get_args

from simoom.targets.capabilities import KINDS, NOMAD, SINCE, Feature

DOCS = Path(__file__).parents[2] / "docs"
FEATURES = [feature for part in get_args(Feature) for feature in get_args(part)]
TRAITS = ("virtual_time", "repeatable", "containers", "most_clients")
MEANS = {
    "crash points": "`kill_agent` with `at`",
    "defect switches": "`--defect`, and `start_agent` with `defects`",
    "editable state": "`corrupt_state` with `drop-task-state`",
    "releases": "`start_agent` with `release`, and a client's `release`",
    "made-up attributes": "A client's `attributes` and `drivers`",
    "affinities": "An `affinity` that is [kept](jobs.md#what-is-kept)",
    "spreads": "A `spread` that is kept",
    "preemption": "Jobs of which one may evict another",
    "agent settings": "Any setting in `server_config` or `client_config`, except a "
    "`server_config` that holds only `preemption_config`",
    "several servers": "`servers: 3` or `5`",
    "forwarding clients": "`via` a client",
    "periodic": "[`keep: [periodic]`](jobs.md#keeping-more), and `launch`",
    "crons": "A list of schedules in one `periodic` block",
    "parameterized": "`keep: [parameterized]`, and `dispatch`",
    "ephemeral_disk": "`keep: [ephemeral_disk]`",
    "service": "`keep: [service]`",
    "scaling": "`keep: [scaling]`. The step `scale` needs none",
    "cores": "`keep: [cores]`",
    "max_run_duration": "A group with that setting",
    "rescheduling stops": "`stop_alloc` has batch work rescheduled by its policy. "
    "Without it, the work is placed anew at once",
    "the whole API": "`api` with a route or option that the reference system lacks",
    "failed starts by node": "`fails_to_start` under `by_node`",
    "virtual_time": "Waiting costs nothing",
    "repeatable": "A seed gives the same history each time",
    "containers": "It needs a Docker engine, and `--keep` works",
    "most_clients": "More is bad input. Each server after the first takes the place of one",
}
TABLE = re.compile(r"^\| Capability \|.*\n(\|.*\n)*", re.MULTILINE)


def _row(*cells):
    return f"| {' | '.join(cells)} |\n"


def _word(value):
    return {True: "yes", False: "no"}.get(value, str(value))


def _support(kind, feature):
    is_dated = kind is NOMAD and feature in SINCE
    return f"from {SINCE[feature]}" if is_dated else _word(kind.has([feature]))


def table():
    rows = [_row("Capability", *(f"`{kind.name}`" for kind in KINDS), "Means")]
    rows.append("|---" * (len(KINDS) + 2) + "|\n")
    for feature in FEATURES:
        rows.append(_row(feature, *(_support(kind, feature) for kind in KINDS), MEANS[feature]))
    for trait in TRAITS:
        cells = (_word(getattr(kind, trait)) for kind in KINDS)
        rows.append(_row(trait.replace("_", " "), *cells, MEANS[trait]))
    return "".join(rows)


def pages():
    return [page for page in sorted(DOCS.glob("*.md")) if TABLE.search(page.read_text())]


if __name__ == "__main__":
    for each in pages():
        each.write_text(TABLE.sub(lambda _: table(), each.read_text()))
