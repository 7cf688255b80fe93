"""How long the command takes to refuse a file that is past a limit, start-up included.

Give parts of names to run only those cases. The goal for each is under a second and under 1 GB.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MEGABYTE = 2**20
JOB = 'job "web" {\n group "app" {\n task "server" {}\n }\n}\n'
SCENARIO = 'jobs: {web: {spec: \'job "web" { task "server" {} }\'}}\n'
BIG = 'format("%900000s", "")'
RUNAWAY = "v = [for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]]"


def with_locals(lines: str) -> str:
    return f"{JOB}locals {{\n{lines}\n}}\n"


def chain(line: str, first: str, length: int = 60) -> str:
    """Each line is made from the one before: `@` is its own number, and `^` that one's."""
    lines = (line.replace("@", str(at)).replace("^", str(at - 1)) for at in range(1, length))
    return "\n".join([first, *lines])


SCENARIOS = {
    "size": "#" * (MEGABYTE + 1),
    "nesting": "[" * MEGABYTE,
    "values": f"[{'0,' * 500_000}]",
    "keys": "".join(f"k{number}: 1\n" for number in range(60_000)),
    "alias bomb": chain("x-@: &a@ [*a^, *a^]", "x-0: &a0 [lol]"),
    "merge bomb": chain("x-@: &a@ {<<: [*a^, *a^]}", "x-0: &a0 {a: b}"),
    "steps": f"{SCENARIO}steps: [{'heal,' * 99_000} repeat: {{times: 2000, steps: [heal]}}]",
    "clients": f"{SCENARIO}steps: [heal]\ncluster: {{clients: 1001}}",
    "added clients": f"{SCENARIO}steps: [{''.join(f'add_client: c{n},' for n in range(999))}]",
    "runaway job": f"jobs: {{web: {{spec: {json.dumps(with_locals(RUNAWAY))}}}}}\nsteps: [heal]",
}
JOBS = {
    "size": "#" * (MEGABYTE + 1),
    "blocks": "a {\n" * 200_000,
    "lists": with_locals("v = " + "[" * 1_000_000),
    "calls": with_locals("v = " + "f(" * 500_000),
    "interpolations": with_locals("v = " + '"${' * 300_000),
    "nesting in a heredoc": with_locals(f"v = <<E\n${{{'(' * 500_000}{')' * 500_000}}}\nE"),
    "directives": with_locals(f'v = "{"%{if true}" * 50_000}{"%{endif}" * 50_000}"'),
    "conditionals": with_locals("v = " + "true?1:" * 140_000 + "1"),
    "operators": with_locals("v = " + "1+" * 500_000 + "1"),
    "indexes": with_locals("v = a" + ".a" * 500_000),
    "dense": with_locals(f"v = [{'1,' * 500_000}]"),
    "dense blocks": JOB + "locals {}\n" * 100_000,
    "comments, then for": with_locals("#\n" * 500_000 + RUNAWAY),
    "2,000 settings, then for": with_locals(chain('v@ = "x"', "", 2000) + f"\n{RUNAWAY}"),
    "text, then for": with_locals(f'a = "{"a" * 500_000}"\nb = <<E\n{"a" * 500_000}\nE\n{RUNAWAY}'),
    "tags in a heredoc": with_locals(f"v = <<E\n{'${1}' * 250_000}\nE"),
    "for": with_locals(RUNAWAY),
    "for with errors": with_locals("v = [for a in range(999) : [for b in range(999) : 1 / 0]]"),
    "for in a string": with_locals(f'v = "{"%{for a in range(999)}" * 3}{"%{endfor}" * 3}"'),
    "dynamic blocks": 'job "web" {\nmeta {\n'
    + 'dynamic "x" {\nfor_each = range(999)\ncontent {\n' * 3
    + "}\n" * 8,
    "range": with_locals("v = range(1e12)"),
    "format": with_locals('v = format("%999999999999s", "")'),
    "string doubling": with_locals(chain('v@ = "${local.v^}${local.v^}"', 'v0 = "ab"')),
    "list doubling": with_locals(chain("v@ = concat(local.v^, local.v^)", "v0 = [1]")),
    "long search": with_locals(f'v = regex_replace({BIG}, "(a|b ){{900}}", "")'),
    "matches": with_locals(f'v = regex_replace({BIG}, " ", "")'),
    "YAML alias bomb": with_locals(f"v = yamldecode({json.dumps(SCENARIOS['alias bomb'])})"),
    "JSON values": f'{{"Meta": [{"0," * 500_000}0]}}',
    "JSON nesting": '{"Meta": ' + "[" * 1_000_000,
}
CASES: dict[str, tuple[str, str | None]] = {
    **{f"scenario: {name}": ("run", text) for name, text in SCENARIOS.items()},
    **{f"job: {name}": ("inspect", text) for name, text in JOBS.items()},
    "history: line": ("check", None),
}


def measure(command: str, path: Path) -> tuple[float, int, str]:
    """CPU seconds, peak megabytes and the message."""
    with subprocess.Popen(
        [sys.executable, "-m", "simoom", command, path.name],
        cwd=path.parent,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""},  # An installed package has bytecode.
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stderr
        message = process.stderr.read().strip()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) != 2:
        message = f"NOT REFUSED {message[-40:]}"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, message


def main(wanted: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_text(SCENARIOS["runaway job"])
        measure("run", path)  # Compiles the bytecode.
        for name, (command, text) in CASES.items():
            if not wanted or any(part in name for part in wanted):
                path.write_text(text or "")
                if text is None:  # Held here, it would count towards the memory of every child.
                    os.truncate(path, 100 * MEGABYTE)
                seconds, megabytes, message = measure(command, path)
                print(f"{name:30} {seconds:5.2f} s {megabytes:4} MB  {message[-70:]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
