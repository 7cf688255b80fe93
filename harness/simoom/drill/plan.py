"""From a job file and a target to the runs of its drill. All bad input is found here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from simoom.checks.requirement import moved_only_if
from simoom.drill.faults import FAULTS, LEADER_LOSS, REBOOT, ROLLOUT, Fault
from simoom.drill.files import JobFile
from simoom.drill.narrowing import layout_on
from simoom.drill.open_bugs import OpenBug, bugs_of
from simoom.drill.options import DrillOptions
from simoom.drill.own_cluster import OwnCluster, with_attributes_as_meta
from simoom.drill.pace import Pace, pace_of
from simoom.drill.requirements import requirements_of
from simoom.drill.setting import Setting
from simoom.drill.sizing import Layout, layout_for
from simoom.drill.subject import DrilledJob, subject_of, with_auto_promote
from simoom.drill.survivors import survivors, was_never_placed
from simoom.drill.timing import timing_for
from simoom.engine.result import RunResult
from simoom.errors import BadInput
from simoom.history.records import Known
from simoom.history.records.header import Requirements
from simoom.scenario.model import Scenario
from simoom.targets.defects import OPEN_DEFECTS
from simoom.targets.names import capabilities_of, check_target

SEEDS_UNDER_A_LIMIT = 5
_SERVERS_THAT_ELECT = 3


@dataclass(frozen=True)
class Column:
    title: str
    defects: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Trial:
    """One fault in one column, to be run once for each seed."""

    fault: Fault
    column: Column
    turn: int  # Counts from 0, if the fault hits several copies in a run each.
    target: str
    scenario: Scenario
    bugs: dict[str, str]  # What to say of each check that an open Nomad bug may violate here.

    def review(self, result: RunResult) -> RunResult:
        """A run is `known` only if an open bug explains every one of its violations."""
        violations = result.judgement.violations
        known = bool(violations) and all(violation.check in self.bugs for violation in violations)
        return replace(result, judgement=replace(result.judgement, known=known))

    def fields(self, result: RunResult, job_file: Path) -> dict[str, Any]:
        """What a drill adds to a run's line of JSON."""
        return {
            "job": str(job_file),
            "fault": self.fault.name,
            "fault_seconds": self.fault.seconds,
            "survivors": survivors(result.history),
            "only_if": moved_only_if(result.history),
            "never_placed": was_never_placed(result.history),
        }


@dataclass(frozen=True, kw_only=True)
class Drill:
    """One job on one target."""

    path: Path
    target: str
    setting: Setting
    cluster: OwnCluster | None
    requirements: Requirements
    columns: tuple[Column, ...]
    trials: tuple[Trial, ...]
    seeds: int
    left_out: tuple[str, ...]  # A remark on each fault that cannot happen here.

    @property
    def runs(self) -> int:
        return len(self.trials) * self.seeds


def plan_drill(file: JobFile, target: str, options: DrillOptions) -> Drill:
    check_target(target)
    try:
        return _planned(file, target, options)
    except BadInput as error:
        raise BadInput(f"{file.path}: {error}") from None


def _planned(file: JobFile, target: str, options: DrillOptions) -> Drill:
    cluster = options.cluster
    required = requirements_of(file.job, options.requirements)
    # A policy that was cut to less than a limit or a fault's length would change the answer.
    lengths = [required.max_outage, required.max_twice, *(each.seconds for each in options.faults)]
    pace = pace_of(target, options.max_wait, decisive=max(each or 0.0 for each in lengths))
    pace = replace(pace, **dict[str, Any](cluster.times)) if cluster else pace
    clients = cluster.shape.described if cluster else ()
    subject = subject_of(file.job, target, pace, clients, required.start_time)
    subject, layout = _placed(subject, cluster, target, pace)
    setting = Setting(subject, layout, timing_for(subject, pace), pace, layout.victim_sets[0])
    required = msgspec.structs.replace(required, another_node_has=subject.node_needs)

    unfit = {
        f: why for f in options.faults or FAULTS if (why := _unfit(f, subject, options, target))
    }
    faults = [fault for fault in options.faults or FAULTS if fault not in unfit]
    left_out = tuple(f"{fault.title} is not drilled: {why}" for fault, why in unfit.items())
    if not faults:
        raise BadInput("; ".join(left_out))
    usual = Scenario(name=file.name, cluster=layout.shape, requirements=required)
    if cluster:
        configs = cluster.server_config, cluster.client_config
        usual = replace(usual, server_config=configs[0], client_config=configs[1])
    trials = [
        trial
        for fault in faults
        for trial in _trials(usual, fault, target, _with_servers(setting, fault, cluster, target))
    ]
    servers = max(trial.scenario.cluster.servers for trial in trials)
    check_target(target, clients=layout.shape.clients, servers=servers)
    is_cheap = capabilities_of(target).virtual_time
    return Drill(
        path=file.path,
        target=target,
        setting=setting,
        cluster=cluster,
        requirements=required,
        columns=_columns(target),
        trials=tuple(trials),
        seeds=options.repeat or (SEEDS_UNDER_A_LIMIT if required.has_limits and is_cheap else 1),
        left_out=left_out,
    )


def _placed(
    subject: DrilledJob, cluster: OwnCluster | None, target: str, pace: Pace
) -> tuple[DrilledJob, Layout]:
    if cluster is None:
        return subject, layout_for(subject, pace)
    layout, features = layout_on(cluster.shape, subject), capabilities_of(target).features
    job, shape = subject.entry.job, layout.shape
    if "made-up attributes" not in features:
        job, shape = with_attributes_as_meta(job, shape)
    clients = shape.described
    if "releases" not in features:
        clients = tuple(msgspec.structs.replace(client, release=None) for client in clients)
    shape = msgspec.structs.replace(
        shape, described=clients, heartbeat=pace.heartbeat, heartbeat_grace=pace.heartbeat_grace
    )
    return replace(subject, entry=replace(subject.entry, job=job)), replace(layout, shape=shape)


def _unfit(fault: Fault, subject: DrilledJob, options: DrillOptions, target: str) -> str | None:
    if fault.name == ROLLOUT.name and subject.is_launched:
        return "a new version changes only later launches"
    if fault.name == LEADER_LOSS.name:
        if options.cluster and options.cluster.shape.servers == 1:
            return "the cluster has one server, whose loss is a server outage"
        if "several servers" not in capabilities_of(target).features:
            return f"{target} runs one server"
    return None


def _with_servers(
    setting: Setting, fault: Fault, cluster: OwnCluster | None, target: str
) -> Setting:
    """Uses several servers only for a fault on servers, since more of them only cost time."""
    if not fault.of_servers or "several servers" not in capabilities_of(target).features:
        return setting
    usual = _SERVERS_THAT_ELECT if fault.name == LEADER_LOSS.name else 1
    return replace(setting, servers=cluster.shape.servers if cluster else usual)


def _columns(target: str) -> tuple[Column, ...]:
    capabilities = capabilities_of(target)
    if capabilities.virtual_time and "defect switches" in capabilities.features:
        return Column("correct scheduler"), Column("with Nomad's open bugs", OPEN_DEFECTS)
    return (Column(target),)


def _trials(usual: Scenario, fault: Fault, target: str, setting: Setting) -> Iterator[Trial]:
    subject = setting.subject
    bugs = [bug for bug in bugs_of(subject) if fault.name in bug.risk.faults]
    is_nomad = capabilities_of(target).scheduler == "nomad"
    victim_sets = setting.layout.victim_sets[: 1 if fault.of_servers else None]
    entry = with_auto_promote(subject) if fault.name == ROLLOUT.name else subject.entry
    for turn, victim_set in enumerate(victim_sets):
        scenario = replace(
            usual,
            name=f"{usual.name}-{fault.key.replace('=', '-')}" + f"-{turn + 1}" * bool(turn),
            title=f"Drill of {usual.name}: {fault.title}",
            cluster=msgspec.structs.replace(usual.cluster, servers=setting.servers),
            jobs={subject.label: entry},
            steps=fault.steps(replace(setting, victim_set=victim_set)),
            known=tuple(dict.fromkeys(_known(bugs, fault, setting))),
        )
        for column in _columns(target):
            may_show = (
                bug for bug in reversed(bugs) if is_nomad or bug.risk.defect in column.defects
            )
            yield Trial(
                fault=fault,
                column=column,
                turn=turn,
                target=target,
                scenario=scenario,
                bugs={bug.risk.check: bug.warning for bug in may_show},
            )


def _known(bugs: list[OpenBug], fault: Fault, setting: Setting) -> Iterator[Known]:
    """Yields the bugs that the run will surely meet. Listing another would make it inconclusive."""
    timing = setting.timing
    usual_length = None if fault.name == REBOOT.name else timing.unattended
    for bug in bugs:
        if bug.risk.check == "reconnect-choice" and not timing.has_rival_on_return(
            fault.seconds or usual_length
        ):
            continue
        if bug.risk.defect:
            yield Known(violates=(bug.risk.check,), defects=(bug.risk.defect,), racy=True)
        yield Known(violates=(bug.risk.check,), targets=("nomad:*",), racy=True)
