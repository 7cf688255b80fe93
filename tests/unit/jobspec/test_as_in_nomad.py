import pytest

from support.hcl_cases import CASES
from support.job_text import first_group, job_text, read, refusal, value_of
from support.random_hcl import DECLARATIONS


@pytest.mark.parametrize(("expression", "value"), CASES)
def test_an_expression_has_nomads_value(expression, value):
    assert repr(value_of(expression, DECLARATIONS)) == repr(value)


@pytest.mark.parametrize(
    ("top", "count"),
    [
        ("", "try(strlen(uuidv4()), 1)"),
        ('locals { size = file("absent.txt") }', "try(local.size, 1)"),
        ("locals { sizes = [{}.a] }", "try(local.sizes[0], 1)"),
    ],
)
def test_try_does_not_hide_what_nomad_would_evaluate_or_refuse(top, count):
    assert "cannot evaluate" in refusal(job_text(top, group=f"count = {count}"))


def test_a_function_that_nomad_lacks_still_works_in_a_local_that_try_reads():
    assert value_of("try(local.size, 1)", 'locals { size = tonumber("3") }') == 3


@pytest.mark.parametrize(
    ("default", "given", "value"),
    [("null", "3", 3), ('["a"]', "[1]", ["1"]), ("{a = 1}", '{a = "2", b = 3}', {"a": 2})],
)
def test_a_variable_with_no_type_goes_by_its_default(default, given, value):
    top = f'variable "v" {{ default = {default} }}'
    assert value_of("var.v", top, variables={"v": given}) == value


def test_an_unknown_item_does_not_spoil_a_conditional():
    top = 'locals { apps = true ? [{ count = 3, text = file("absent") }] : [] }'
    assert first_group(read(job_text(top, group="count = local.apps[0].count")))["Count"] == 3


def test_settings_hold_plain_values():
    task = "config {\na = 0.5\nb = var.no_text\nc = 1 / 0\nd = var.zones\n}"
    [read_task] = first_group(read(job_text(DECLARATIONS, task=task)))["Tasks"]
    assert repr(read_task["Config"]) == repr({"a": 0.5, "b": None, "c": "+Inf", "d": ["a", "b"]})
