"""Makes the JSON Schema of scenario files from the steps' own declarations.

Run tests/regenerate.py after changing what a scenario may say.
It is draft 7, which editors know best. Names and labels are left to the reader to check.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import simoom
from simoom.checks.expect import EXPECT
from simoom.checks.registry import CHECKS
from simoom.jobspec import KEEPABLE
from simoom.scenario.limits import FORMAT, MAX_CLIENTS, SERVER_COUNTS
from simoom.scenario.registry import STEPS
from simoom.scenario.step_options import kind_of, options_of
from simoom.scenario.step_values import WATCH_KEYS
from simoom.scenario.steps import FILTERS, AddClient, Never, Repeat, Together, Watch
from simoom.targets.defects import DEFECTS
from simoom_faults.step import Role

PATH = Path(simoom.__file__).with_name("scenario.schema.json")


def ref(name):
    return {"$ref": f"#/definitions/{name}"}


def number(least=0, **more):
    return {"type": "integer", "minimum": least, **more}


def keys(properties, *required, nullable=False):
    schema = {"type": ["object", "null"] if nullable else "object", "properties": properties}
    return schema | {"additionalProperties": False} | ({"required": required} if required else {})


def each_value(schema):
    return {"type": "object", "additionalProperties": schema}


def list_of(schema):
    return {"type": "array", "items": schema, "minItems": 1}


def one_or_more(schema):
    return {"anyOf": [schema, list_of(schema)]}


def exactly_one(*names):
    return {"oneOf": [{"required": [name]} for name in names]}


def told(description, schema):
    return {"description": description, **({"allOf": [schema]} if "$ref" in schema else schema)}


TEXT, FLAG, DURATION = ref("text"), {"type": "boolean"}, ref("duration")
BY_ROLE = {
    Role.DURATION: DURATION,
    Role.SHIFT: ref("shift"),
    Role.DEFECT: ref("defect"),
    Role.POSITIVE: number(1),
    Role.CLIENT_KEYS: ref("client"),
}
NAMES = {"anyOf": [TEXT, {"type": "array", "items": TEXT}]}
CLIENT = {
    "datacenter": told("dc1, unless given.", TEXT),
    "pool": told("Its node pool.", TEXT),
    "class": told("Its node class.", TEXT),
    "meta": each_value(TEXT),
    "cpu": told("In MHz. The cluster's, unless given.", number(1)),
    "memory": told("In MB. The cluster's, unless given.", number(1)),
    "reserved": keys({"cpu": number(), "memory": number()}),
    "host_volumes": NAMES,
    "release": told("The release of Nomad that it starts on.", TEXT),
    "attributes": told("Made-up attributes, on sim only.", each_value(TEXT)),
    "drivers": told("Made-up drivers, on sim only.", NAMES),
}


def option(kind):
    if kind.role:
        return BY_ROLE.get(kind.role, TEXT)
    if kind.base is Any:
        return {}
    if kind.base is Literal:
        return {"enum": kind.arguments}
    if kind.base is tuple:
        each = option(kind_of(kind.arguments[0]))
        return {"anyOf": [each, {"type": "array", "items": each}]}
    if kind.base is Mapping:
        return each_value(option(kind_of(kind.arguments[1])))
    return {bool: FLAG, int: number(), str: TEXT}[kind.base]


def argument(step):
    """What may follow `keyword:`."""
    options = options_of(step)
    if step is Together:
        branches = list_of({"anyOf": [ref("step"), ref("steps")]})
        return {"anyOf": [branches, keys({"steps": branches}, "steps")]}
    if step is Repeat:
        return keys({"times": number(), "steps": ref("steps")}, "times", "steps")
    if issubclass(step, Watch | Never):
        bounds = dict.fromkeys(("count", "min", "max"), number())
        own = {WATCH_KEYS[name]: option(options[name].kind) for name in options if name != "query"}
        return keys({subject: ref(subject) for subject in FILTERS} | bounds | own) | exactly_one(
            *FILTERS
        )
    named = {one.key: option(one.kind) for one in options.values()}
    if step is AddClient:
        named = {"name": named["name"], **CLIENT}
    required = [one.key for one in options.values() if one.required]
    in_full = keys(named, *required, nullable=not required)
    return {"anyOf": [next(iter(named.values())), in_full]} if len(required) < 2 else in_full


def filter_value(subject, name):
    if (subject, name) == ("tasks", "exit_code"):
        return number(-1)
    return option(kind_of(FILTERS[subject][name]))


def step():
    bare = [
        k for k, kind in STEPS.items() if not any(o.required for o in options_of(kind).values())
    ]
    named = {k: told(kind.__doc__.partition("\n")[0], argument(kind)) for k, kind in STEPS.items()}
    return {"anyOf": [{"enum": bare}, keys(named) | {"minProperties": 1, "maxProperties": 1}]}


def job():
    behaviour = {
        "runs_for": {"anyOf": [{"const": "forever"}, DURATION]},
        "exit_code": number(maximum=255),
        "ignores_stop": FLAG,
        "stops_after": told("How long it takes to end once asked.", DURATION),
        "fails_to_start": told("The driver cannot launch it.", FLAG),
    }
    kept = {"enum": KEEPABLE}
    overrides = dict.fromkeys(("by_node", "by_task"), each_value(keys(behaviour)))
    return exactly_one("spec", "file") | keys(
        {
            "spec": told("The job, in HCL or JSON.", {"type": ["string", "object"]}),
            "file": told("A job file, relative to the scenario.", TEXT),
            "vars": told("Values for the job's variables.", {"type": "object"}),
            "task": told("What the stand-in tasks do.", keys(behaviour | overrides)),
            "keep": told(
                "Blocks that must reach the cluster.",
                {"anyOf": [kept, {"type": "array", "items": kept}]},
            ),
            "translate": told("false sends the disconnect settings as written.", FLAG),
            "set_aside": told("Lines for the report.", {"type": "array", "items": TEXT}),
        }
    )


def schema():
    how_many = number(1, maximum=MAX_CLIENTS)
    by_name = each_value(keys({"count": how_many, **CLIENT}, nullable=True)) | {"minProperties": 1}
    cluster = {
        "servers": {"enum": SERVER_COUNTS},
        "clients": told("A number, or each by name.", {"anyOf": [how_many, by_name]}),
        **dict.fromkeys(("cpu", "memory"), number(1)),
        **dict.fromkeys(("heartbeat", "heartbeat_grace"), DURATION),
        **dict.fromkeys(("server_config", "client_config"), TEXT),
    }
    known = {
        "violates": one_or_more({"type": "string", "examples": [*CHECKS, EXPECT]}),
        "defects": one_or_more(ref("defect")),
        "targets": one_or_more({"type": "string", "pattern": "^nomad:"}),
        "racy": FLAG,
    }
    entry = keys(known, "violates") | exactly_one("defects", "targets")
    top = {
        "format": {"const": FORMAT},
        "title": told("What the scenario tests.", TEXT),
        "source": told("Where the bug was reported.", TEXT),
        "cluster": told(
            "The cluster's machines and timing, or the path of a file that holds them.",
            {"anyOf": [keys(cluster, nullable=True), {"type": "string", "minLength": 1}]},
        ),
        "jobs": told("Nomad jobs, each under a label.", each_value(job())),
        "steps": told("Run in order.", ref("steps")),
        "known": told("Violations that are expected.", {"type": ["array", "null"], "items": entry}),
        "requirements": told(
            "Limits on outage and on running twice, which no known bug excuses.",
            keys(
                dict.fromkeys(("max_outage", "max_twice", "start_time"), DURATION)
                | {"another_node_has": one_or_more(TEXT)}
            ),
        ),
        "skip_unmet": told(
            "Skip a step whose precondition is unmet, and go on with the rest.", {"type": "boolean"}
        ),
        "skip_checks": told(
            "Checks to leave out, each with the reason.",
            {"type": ["object", "null"], "additionalProperties": {"type": "string"}},
        ),
    }
    go_duration = r"^\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|[u\u00b5\u03bcm]?s|m|h))+)$"
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Simoom scenario",
        **keys(top, "jobs", "steps"),
        "patternProperties": {"^x-": {}},
        "definitions": {
            "text": {"type": ["string", "number", "boolean"]},
            "duration": told(
                "Seconds, or such as 500ms or 1m30s.",
                {"type": ["number", "string"], "minimum": 0, "pattern": go_duration},
            ),
            "shift": told(
                "Seconds, or such as 48h or -1h.",
                {"type": ["number", "string"], "pattern": go_duration.replace(r"\+?", "[-+]?", 1)},
            ),
            "client": keys(CLIENT, nullable=True),
            "defect": {"enum": list(DEFECTS)},
            "steps": list_of(ref("step")),
            "step": step(),
            **{
                subject: keys(
                    {name: one_or_more(filter_value(subject, name)) for name in filters},
                    nullable=True,
                )
                for subject, filters in FILTERS.items()
            },
        },
    }


def schema_text():
    return json.dumps(schema(), indent=1) + "\n"


if __name__ == "__main__":
    PATH.write_text(schema_text())
