"""The first line of a run's history."""

from simoom.engine.result import RELEASE, RunOptions
from simoom.history.records import FORMAT, AgentSettings, Header
from simoom.scenario.model import Scenario


def header_of(scenario: Scenario, options: RunOptions, nomad_version: str | None = None) -> Header:
    return Header(
        format=FORMAT,
        release=RELEASE,
        scenario=scenario.name,
        target=options.target,
        seed=options.seed,
        cluster=scenario.cluster,
        defects=tuple(sorted(set(options.defects))),
        nomad_version=nomad_version,
        title=scenario.title,
        source=scenario.source,
        skip_checks=dict(scenario.skip_checks),
        known=scenario.known,
        requirements=scenario.requirements,
        settings=_settings(scenario),
        own_checks=tuple(options.checks),
    )


def _settings(scenario: Scenario) -> AgentSettings:
    if not (scenario.server_config or scenario.client_config):
        return AgentSettings()
    from simoom.targets.nomad.settings import agent_settings  # Slow to load, and seldom needed.

    return agent_settings(scenario.server_config, scenario.client_config)
