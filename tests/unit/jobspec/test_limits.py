import contextlib
import json
import random
import re

import pytest

from simoom.errors import BadInput
from simoom.jobspec import Masks, TaskScript, adapt, script_of, to_entry, with_defaults
from simoom.jobspec.hcl.budget import Budget, Runaway
from simoom.jobspec.hcl.evaluate import Evaluator
from simoom.jobspec.hcl.functions.registry import _FUNCTIONS, Context, call_function
from simoom.jobspec.hcl.syntax import parse_expression
from simoom.jobspec.hcl.tokens import Document
from simoom.jobspec.hcl.values import Unfit, to_plain
from support.job_text import job_text, read, refusal


def doubling(first, again):
    rest = (f"v{n + 1} = " + again.replace("@", f"local.v{n}") for n in range(60))
    return "\n".join([f"v0 = {first}", *rest])


BIG = 'format("%900000s", "")'
RUNAWAYS = {
    "for": "v = [for a in range(999) : [for b in range(999) : [for c in range(999) : 1]]]",
    "for with no result": "v = [for a in range(999) : [for b in range(999) : 1 if false]]",
    "directive": 'v = "%{for a in range(999)}%{for b in range(999)}%{endfor}%{endfor}"',
    "range": "v = range(1e12)",
    "format": 'v = format("%999999999999s", "")',
    "formatlist": 'v = formatlist("%900000d", range(999))',
    "setproduct": "v = setproduct(range(999), range(999), range(999))",
    "replace": f'v = replace({BIG}, " ", {BIG})',
    "regex_replace": f'v = regex_replace({BIG}, " ", {BIG})',
    "long search": f'v = regex_replace({BIG}, "(a|b ){{900}}", "")',
    "fractions": "v = [for a in range(999) : [for b in range(20) : b / 7]]",
    "join": f"v = join({BIG}, range(999))",
    "split": f'v = split("", {BIG})',
    "indent": 'v = indent(1e12, "\\n")',
    "string doubling": doubling('"ab"', '"${@}${@}"'),
    "list doubling": doubling("[1]", "concat(@, @)"),
    "shared doubling": doubling("[1]", "[@, @]"),
    "escape doubling": doubling('"a"', "jsonencode(@)"),
    "deepening": doubling("1", "[@]"),
    "YAML aliases": 'v = yamldecode("[&a0 [1], {}]")'.format(
        ", ".join(f"&a{n + 1} [*a{n}, *a{n}]" for n in range(60))
    ),
    "within try": "v = try(range(1e12), 1)",
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_a_runaway_is_refused_even_where_nothing_uses_it(name):
    message = refusal(job_text(f"locals {{\n{RUNAWAYS[name]}\n}}"))
    assert re.match(r"web.hcl:\d+: cannot evaluate .*(more than|too long)", message)


def test_runaway_dynamic_blocks_are_refused():
    opening = 'dynamic "x" {\nfor_each = range(999)\ncontent {\n'
    assert "steps" in refusal(job_text(task="config {\n" + opening * 3 + "}\n" * 7))


def test_a_cycle_of_locals_is_named():
    message = refusal(job_text("locals {\na = local.b\nb = [try(local.a, 1)]\n}"))
    assert message == "web.hcl:2: locals depend on themselves: a -> b -> a"


def test_a_file_over_a_megabyte_is_refused():
    assert read(job_text("#" * 1_000_000))
    assert "larger than 1 MB" in refusal(job_text("#" + "é" * 600_000))


def test_nesting_may_be_32_deep():
    def nested(depth):
        return job_text(f"locals {{ v = {'(' * (depth - 1)}1{')' * (depth - 1)} }}")

    assert read(nested(32))
    assert refusal(nested(33)) == "web.hcl:1: nested more than 32 deep"
    assert "more than 32 deep" in refusal('{"Meta": ' + "[" * 100_000)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        pytest.param("[" * 100_000, "1: nested more than 32 deep", id="lists"),
        pytest.param("{a = " * 100_000, "1: nested more than 32 deep", id="maps"),
        pytest.param("f(" * 100_000, "1: nested more than 32 deep", id="calls"),
        pytest.param('"${' * 100_000, "1: nested more than 32 deep", id="interpolations"),
        pytest.param('"' + "%{if true}" * 40, "1: nested more than 32 deep", id="directives"),
        pytest.param(f"<<E\n${{{'(' * 40}\nE\n", "2: nested more than 32 deep", id="heredoc"),
        pytest.param("true ? 1 : " * 10_000, "1: the expression is too long", id="conditionals"),
        pytest.param("a" + "[0]" * 10_000, "1: the expression is too long", id="indexes"),
        pytest.param("[" + "1," * 60_000, "1: there are more than 100,000 tokens", id="tokens"),
    ],
)
def test_every_kind_of_depth_and_length_has_its_limit(value, cause):
    assert refusal(job_text(f"locals {{ v = {value} }}")).startswith(f"web.hcl:{cause}")


def test_directives_one_after_another_are_no_nesting():
    assert read(job_text(job=f'name = "{"%{if true}a%{else}b%{endif}" * 100}"'))


def test_json_holds_at_most_100_000_values():
    assert "more than 100,000 values" in refusal('{"Meta": [' + "0," * 100_000)


def test_long_chains_are_refused_without_a_traceback():
    backwards = "\n".join(f"v{n} = local.v{n + 1}" for n in range(2000))
    assert "too deeply" in refusal(job_text(f"locals {{\n{backwards}\n}}"))
    assert "too long" in refusal(job_text(group="count = 1" + " + 1" * 2000))


SEED_JOB = job_text(
    top="""variable "n" {
      type    = map(list(number))
      default = { a = [1, 2] }
    }
    locals {
      all  = { for k, v in var.n : k => v[*]... if length(v) > 0 }
      text = <<-EOT
        %{ for x in var.n.a ~} ${format("%02d", x)} %{ endfor }
      EOT
    }""",
    job='name = local.text\nupdate { canary = 1 }\nspread { attribute = "${node.datacenter}" }',
    group="""count = true ? max(var.n["a"]...) : -1
    disconnect { lost_after = "${2 * 3}m" }
    scaling { min = 1 }
    network { port "http" { static = 80 } }
    dynamic "constraint" {
      for_each = keys(local.all)
      content {
        attribute = attr.kernel.name
        regexp    = replace(constraint.value, "a", "lin")
      }
    }""",
    task="env = { A = upper(local.text) }\nresources { cpu = 50 }\nconfig { args = [1.5, null] }",
)
WORD = re.compile(r'"[^"\n]*"|\w+|\s+|.')
ODD_WORDS = ["null", "true", "[]", "{}", '""', "-1", "1e999", "0.5", '"\\ud800"', '"${', "<<E\n"]


def mutated(text, chance):
    """Mostly values are swapped, so that many of the results get past the parser."""
    words = WORD.findall(text)
    values = [at for at, word in enumerate(words) if word[0] == '"' or word[0].isalnum()]
    at = chance.choice(values if chance.random() < 0.8 else range(len(words)))
    words[at] = chance.choice([words[chance.choice(values)], chance.choice(ODD_WORDS)])
    return "".join(words)


@pytest.mark.parametrize("form", ["hcl", "json"])
def test_any_damaged_file_gives_a_job_that_replays_or_bad_input(form):
    seed = SEED_JOB if form == "hcl" else json.dumps(with_defaults(read(SEED_JOB)))
    chance = random.Random(0)
    jobs = []
    for _ in range(400):
        with contextlib.suppress(BadInput):
            jobs.append(adapt(read(mutated(seed, chance)), TaskScript(), Masks()).job)
    assert len(jobs) > 20
    for job in jobs:
        assert adapt(read(to_entry(job)["spec"]), script_of(job), Masks()).job == job


ODD_VALUES = [
    *(
        "null",
        "true",
        "0",
        "-1",
        "2",
        "0.5",
        "1e140",
        "1 / 0",
        "range(2)",
        "setunion([])",
        "true ? null : [1]",
        "[]",
        "{}",
        '[[1], {a = null}, "x"]',
    ),
    *('""', '"a"', '"%["', '"(("', '"10.0.0.0/8"', '"2020-01-01T00:00:00Z"', '"\\u0000"'),
]


def test_any_call_gives_a_value_or_says_why_not(tmp_path):
    chance = random.Random(0)
    evaluator = Evaluator(tmp_path, {})
    values = [evaluator.value(parse_expression(Document(text, "", 1)), {}) for text in ODD_VALUES]
    for name in list(_FUNCTIONS) * 300:
        arguments = chance.choices(values, k=chance.randint(0, 3))
        with contextlib.suppress(Unfit, Runaway):
            value = call_function(name, arguments, Context(Budget(), tmp_path))
            json.dumps(to_plain(value), allow_nan=False)


def test_brackets_in_text_and_comments_are_no_nesting():
    many = "([{" * 20
    lines = f'# {many}\n/* {many} */\na = "{many}${{upper("{many}")}}"\nb = <<E\n{many}\nE\n'
    assert read(job_text(f"locals {{\n{lines}}}"))
