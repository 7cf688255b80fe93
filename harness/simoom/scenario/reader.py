"""Reading a scenario. All that can be wrong with one is found here, before anything starts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from simoom.checks.expect import EXPECT
from simoom.checks.known import validate_target_pattern
from simoom.checks.registry import CHECKS
from simoom.history.records import Known
from simoom.jobspec import Masks
from simoom.scenario.clients import Clients
from simoom.scenario.cluster_reader import cluster_mapping, read_cluster
from simoom.scenario.document import read_document, without_anchor_holders
from simoom.scenario.files import scenario_name
from simoom.scenario.implied_keeps import implied_keeps
from simoom.scenario.job_reader import read_jobs
from simoom.scenario.limits import FORMAT
from simoom.scenario.matchable import check_node_counts, check_places
from simoom.scenario.matchable_work import check_work
from simoom.scenario.model import Scenario
from simoom.scenario.option_reader import read_defect
from simoom.scenario.requirements import read_requirements
from simoom.scenario.scope import Scope
from simoom.scenario.step_reader import check_length, foresee_clients, read_steps
from simoom.scenario.steps import Api, Expect, Never
from simoom.scenario.value import Value
from simoom.scenario.walk import submitted_jobs, walk
from simoom_faults.step import Step

_SETTINGS = ("format", "title", "source", "cluster", "skip_checks", "known", "requirements")
_CONTENTS = ("jobs", "steps")


def read_scenario(path: Path | str, own_checks: Collection[str] = ()) -> Scenario:
    """`own_checks` names the user's checks, which `known` and `skip_checks` may then mention."""
    path = Path(path)
    root = read_document(path)
    # First, since a newer format will have keys that are unknown here.
    _check_format(root.entries("a scenario"))
    meant = without_anchor_holders(root, "a scenario")
    given = meant.options("a scenario", (*_SETTINGS, "skip_unmet", *_CONTENTS), _CONTENTS)
    check_length(given["steps"])
    settings = _settings(given, path.parent, own_checks)

    cluster, clients = settings.cluster, Clients(settings.cluster)
    foresee_clients(given["steps"], clients)
    if clients.are_described:  # Perhaps by a step alone, which a shrunk scenario may lose.
        cluster = msgspec.structs.replace(cluster, described=tuple(cluster.client_shapes))
    scope = Scope(cluster, masks=Masks(root.as_json()))
    implied = implied_keeps(given["steps"])
    scope.jobs.update(read_jobs(given["jobs"], path.parent, scope, clients, implied))
    steps = read_steps(given["steps"], "`steps`", scope)
    check_work(scope.queries, submitted_jobs(steps), scope)
    check_places(scope.queries, clients)
    check_node_counts(scope.queries, clients)
    if "skip_unmet" in given:
        settings = replace(settings, skip_unmet=_skip_unmet(given["skip_unmet"], steps))
    name = scenario_name(path)
    return replace(settings, name=name, cluster=cluster, jobs=scope.jobs, steps=steps, path=path)


def read_settings(mapping: Mapping[str, object], own_checks: Collection[str] = ()) -> Scenario:
    """A scenario with no name, jobs or steps yet, from the other top-level keys."""
    given = Value.of(mapping).options("a scenario", _SETTINGS)
    _check_format(given)
    return _settings(given, Path(), own_checks)


def _check_format(given: dict[str, Value]) -> None:
    if "format" in given and (found := given["format"].whole_number("`format`", least=1)) > FORMAT:
        raise given["format"].refuse(
            f"the scenario has format {found}, which is newer than this Simoom reads "
            f"(up to {FORMAT}). Upgrade Simoom."
        )


def _settings(given: dict[str, Value], folder: Path, own_checks: Collection[str]) -> Scenario:
    # A section whose lines are all commented out is as good as absent.
    given = {key: value for key, value in given.items() if value.data is not None}
    checks = (*CHECKS, EXPECT, *own_checks)
    cluster = read_cluster(cluster_mapping(given.get("cluster", Value({})), folder))
    skipped = _skipped(given.get("skip_checks", Value({})), checks)
    known = given.get("known", Value([])).items("`known`")
    return Scenario(
        name="",
        title=given["title"].text("`title`").strip() if "title" in given else None,
        source=given["source"].text("`source`").strip() if "source" in given else None,
        cluster=cluster.shape,
        server_config=cluster.server_config,
        client_config=cluster.client_config,
        requirements=read_requirements(given.get("requirements", Value({}))),
        skip_checks=skipped,
        known=tuple(_known(entry, checks) for entry in known),
    )


def _skip_unmet(value: Value, steps: tuple[Step, ...]) -> bool:
    has_claim = any(
        isinstance(step, Expect | Never) or (isinstance(step, Api) and step.status is not None)
        for step in walk(steps)
    )
    if (skips := value.flag("`skip_unmet`")) and has_claim:
        raise value.refuse(
            "`skip_unmet` cannot go with `expect`, `never` or a `status`, "
            "which may count on a step that was skipped"
        )
    return skips


def _skipped(value: Value, checks: Collection[str]) -> dict[str, str]:
    skipped = {}
    for name, reason in value.entries("`skip_checks`").items():
        _check_name(value.key(name), checks)
        if not isinstance(reason.data, str) or not reason.data.strip():
            raise reason.expected(f"what follows {name}", "the reason for skipping it")
        skipped[name] = reason.data.strip()
    return skipped


def _known(entry: Value, checks: Collection[str]) -> Known:
    what = "an entry of `known`"
    given = entry.options(what, Known.__struct_fields__, required=["violates"])

    def each(key: str) -> list[Value]:
        if key in given and not given[key].one_or_more():
            raise given[key].refuse(f"`{key}` is an empty list")
        return given[key].one_or_more() if key in given else []

    if ("defects" in given) == ("targets" in given):
        raise entry.refuse(f"{what} needs either `defects` or `targets`")
    return Known(
        violates=tuple(_check_name(check, checks) for check in each("violates")),
        defects=tuple(map(read_defect, each("defects"))),
        targets=tuple(map(_target_pattern, each("targets"))),
        racy="racy" in given and given["racy"].flag("`racy`"),
    )


def _check_name(value: Value, checks: Collection[str]) -> str:
    return value.name("check", checks, "See `simoom list checks`; your own need --checks.")


def _target_pattern(value: Value) -> str:
    pattern = value.text("a target")
    try:
        validate_target_pattern(pattern)
    except ValueError as error:
        raise value.refuse(str(error)) from None
    return pattern
