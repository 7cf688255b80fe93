"""The `api` step, from what a user wrote."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from simoom.scenario.api_calls import check_body, safe_call, sent_job
from simoom.scenario.placeholders import Part, filled
from simoom.scenario.scope import Scope
from simoom.scenario.steps import Api
from simoom.scenario.value import Value
from simoom.suggestions import quote

_STATUSES = (100, 599)


def checked_api(step: Api, given: Mapping[str, Value], scope: Scope) -> Api:
    """Checks the path and the body, and returns the step with a JSON text body parsed."""
    if step.status is not None:
        given["status"].whole_number("`status` of `api`", *_STATUSES)
    try:
        call = safe_call(step.method, filled(step.path, partial(_known, given["path"], scope)))
    except ValueError as error:
        raise given["path"].refuse(f"{step.method} {quote(step.path)} {error}") from None
    if step.body is None:
        return step
    written = given["body"]
    if step.method == "GET":
        raise written.refuse("a GET takes no `body`. Give `method` too.")
    body = rest = _data(written)
    if (label := sent_job(body)) is not None:
        written.saying(label).name("job", scope.jobs)
        rest = {key: value for key, value in body.items() if key != "Job"}
    try:
        check_body(call, filled(rest, partial(_known, written, scope)))
    except ValueError as error:
        raise written.refuse(f"the `body` {error}") from None
    return replace(step, body=body)


def _data(written: Value) -> Any:
    try:
        is_text = isinstance(written.data, str)
        body = (Value.of(msgspec.json.decode(written.written)) if is_text else written).plain()
        json.dumps(body, allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise written.refuse(f"the `body` is not JSON: {error}") from None
    if not isinstance(body, dict | list):
        raise written.expected("`body` of `api`", "a mapping, a list, or one of those as JSON")
    return body


def _known(written: Value, scope: Scope, name: str, part: Part) -> str:
    """Refuses a placeholder that stands for nothing, and returns a sample ID for any other."""
    advice = "An earlier step must bind it with `as`. For a plain ${, write $${."
    written.saying(name).name("label", (*scope.labels, *scope.jobs, *scope.machines), advice)
    if part == "spec":
        raise written.refuse(f'"${{{name}.spec}}" can only be the whole value of `Job` in `body`')
    is_job = name in scope.jobs and name not in scope.labels
    is_machine = name in scope.machine_labels or not (is_job or name in scope.labels)
    if part == "node_id" and is_job and name not in scope.machines:
        raise written.refuse(f"{quote(name)} is a job, which has no `node_id`")
    if is_machine and part not in ("id", "node_id"):
        raise written.refuse(f"{quote(name)} is a machine, which has no `{part}`")
    if is_machine and scope.is_server(f"{name}.node" if name in scope.labels else name):
        raise written.refuse(f"{quote(name)} is a server, and only a client has a node ID")
    return "id"
