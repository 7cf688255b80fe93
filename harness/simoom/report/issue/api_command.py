"""An `api` step as a `curl` command."""

import json
import re
import shlex
import uuid
from collections.abc import Mapping
from typing import Any

from simoom.jobspec.source import ApiJob
from simoom.report.issue.job_file import with_shell_tasks
from simoom.report.issue.names import Names
from simoom.scenario.placeholders import Part, filled


def api_command(options: Mapping[str, Any], names: Names, job: ApiJob | None) -> str:
    """`job` is the one that the step sent as its body's `Job`."""
    lookups: dict[str, str] = {}  # Shell words, by the marks that hold their places meanwhile.

    def mark(label: str, part: Part) -> str:
        key = uuid.uuid4().hex
        lookups[key] = _lookup(label, part, names)
        return key

    def word(text: str) -> str:
        pieces = re.split(f"({'|'.join(lookups)})", text) if lookups else [text]
        return "".join(lookups.get(piece) or shlex.quote(piece) for piece in pieces if piece)

    words = ["curl -sS -X", options["method"]]
    if "body" in options:
        body = filled(options["body"], mark)
        words += [
            "--data",
            word(json.dumps(body | {"Job": with_shell_tasks(job)} if job else body)),
        ]
    address = f"http://{options['node']}:4646" if "node" in options else "$NOMAD_ADDR"
    return " ".join([*words, address + word(filled(options["path"], mark))])


def _lookup(label: str, part: Part, names: Names) -> str:
    """One shell word for what `${LABEL.PART}` stands for."""
    alloc, node = names.variable(label), names.node_of(label)
    if alloc and part != "node_id":
        job = f'"$(oldest job list_allocs alloc={alloc})"'
        if part == "id":
            return f'"{alloc}"'
    elif not node and label in names.job_ids and part != "node_id":
        job = shlex.quote(names.job_ids[label])
    else:
        return f'"$(node_id {node or shlex.quote(label)})"'
    return f'"$(deployment_id {job})"' if part == "deployment_id" else job
