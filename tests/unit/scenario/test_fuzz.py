"""Whatever a file holds, reading it gives a scenario or a refusal that names the file."""

import random
import re

import pytest

from simoom.catalog import catalog
from simoom.errors import BadInput
from simoom.scenario.reader import read_scenario
from simoom.scenario.registry import STEPS
from simoom.scenario.writer import write_scenario
from support.scenario_files import save, scenario_text

RICH = scenario_text(
    "submit: {job: web, count: 2, env: {A: b}}",
    "wait: {runs: {job: web, task: server, name: 'web.app[0]'}, min: 1, max: 2, as: it}",
    "together: [add_client: extra, [kill_task: it, sleep: 1s]]",
    "repeat: {times: 2, steps: [start_agent: {node: it.node, defects: []}]}",
    more="cluster: {clients: 2, client_config: a = 1}\nskip_checks: {expect: why}\n",
).replace(
    "steps:\n",
    "    task: {runs_for: 1s, by_node: {extra: {exit_code: 1}}, by_task: {server: {exit_code: 2}}}"
    "\n    vars: {}\n    translate: false\nsteps:\n",
    1,
)
SEVERAL = scenario_text(
    "wait: {nodes: {leader: true}, as: it}",
    "partition: {node: it.node, from: [follower, web-1], only: rpc, opened_by: peer}",
    "submit: {job: web, via: leader}",
    "add_client: {name: extra, pool: p, reserved: {cpu: 1}}",
    "start_agent: {node: extra, set: {meta: {a: b}, cpu: 2}}",
    "shift_clock: {node: leader, by: -1h}",
    "never: {runs: {datacenter: east, pool: default, node: db}}",
    "heal: {node: db, from: leader}",
    more="cluster: {servers: 3, clients: {web: {count: 2}, db: {datacenter: east, drivers: [a]}}}",
)
VALUES = [
    *("null", "true", "-1", "0", "1e999", ".nan", "9" * 400, "''", "[]", "{}", "[[]]", "{a: b}"),
    *("[null]", "{a: {b: []}}", '"\\0"', '"\\ud800"', "web", "client-1", "it.node", ".node"),
    *("leader", "follower", "server-1", "name", "node", "from", "set", "count"),
    *("file", "spec", "steps", "times", "forever", "&a 1", "*a", "<<", "!x 1", "!%ff 1", "é"),
]
TOKEN = re.compile(r"[\w.-]+|\{[^{}\n]*\}|\[[^][\n]*\]")


def mutate(text, rng):
    start, end = rng.choice([token.span() for token in TOKEN.finditer(text)])
    lines = text.splitlines(keepends=True)
    line = rng.randrange(len(lines))
    match rng.randrange(8):
        case 0:
            return "".join(lines[:line] + lines[line + 1 :])
        case 1:
            return "".join([*lines[:line], rng.choice(lines), *lines[line:]])
        case 2:
            return text[:start] + chr(rng.randrange(256)) + text[start:]
        case 3:
            return text[:start] + rng.choice(list(STEPS)) + text[end:]
    return text[:start] + rng.choice(VALUES) + text[end:]


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_scenario_is_read_or_refused(tmp_path, seed):
    rng = random.Random(seed)
    originals = [path.read_text() for path in catalog().values()]
    outcomes = set()
    for _ in range(150):
        text = rng.choice((RICH, SEVERAL)) if rng.random() < 0.8 else rng.choice(originals)
        for _ in range(rng.randint(1, 2)):
            text = mutate(text, rng)
        path = save(tmp_path, text)
        try:
            assert write_scenario(read_scenario(path))
            outcomes.add("read")
        except BadInput as refused:
            assert str(refused).startswith(str(tmp_path))
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
