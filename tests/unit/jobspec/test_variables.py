import pytest

from simoom.jobspec import JobSource, declared_variables
from support.job_text import job_text, refusal, value_of


@pytest.mark.parametrize(
    ("declaration", "given", "value"),
    [
        ("type = number", "3", 3),
        ("type = string", 3, "3"),
        ('type = "string"', "[1]", "[1]"),
        ("type = bool", "true", True),
        ("", "3", "3"),
        ("default = 1", "3", 3),
        ('default = ["a"]', '["b"]', ["b"]),
        ("type = set(string)", '["b", "a", "b"]', ["a", "b"]),
        ("type = map(number)", {"a": "1"}, {"a": 1}),
        ("type = list(object({a = tuple([bool])}))", '[{a = ["true"]}]', [{"a": [True]}]),
    ],
)
def test_a_given_value_takes_the_variables_type(declaration, given, value):
    top = f'variable "v" {{ {declaration} }}'
    assert repr(value_of("var.v", top, variables={"v": given})) == repr(value)


def test_options_win_over_files_and_files_over_the_environment(tmp_path, monkeypatch):
    top = "variables {\n" + "\n".join(f'{name} = "default"' for name in "abcde") + "\n}"
    for name in "bcde":
        monkeypatch.setenv(f"NOMAD_VAR_{name}", "environment")
    first, second = tmp_path / "first.hcl", tmp_path / "second.json"
    first.write_text('c = "first"\nd = "first"\ne = "first"\nfor_another_job = 1')
    second.write_text('{"d": "second", "e": "second"}')

    values = value_of(
        "[var.a, var.b, var.c, var.d, var.e]",
        top,
        variables={"e": "option"},
        var_files=[first, second],
    )

    assert values == ["default", "environment", "first", "second", "option"]


def test_locals_may_come_in_any_order():
    assert value_of("local.a", "locals { a = local.b + 1 }\nlocals { b = 1 }") == 2


def test_a_value_of_the_wrong_type_is_refused_where_it_was_given(tmp_path):
    text = job_text('variable "size" { type = number }')
    (values := tmp_path / "values.hcl").write_text('\nsize = "big"')
    assert refusal(text, variables={"size": "big"}).startswith("web.hcl:1: variable 'size': needs")
    assert refusal(text, var_files=[values]).startswith(f"{values}:2: variable 'size': needs")


def test_an_undeclared_variable_is_refused_with_the_nearest_name():
    text = job_text('variable "size" {}')
    assert "Did you mean 'size'?" in refusal(text, variables={"sise": "1"})
    assert declared_variables(JobSource(text, "web.hcl")) == ("size",)


def test_a_variables_own_validation_is_obeyed():
    top = """variable "size" {
      type = number
      validation {
        condition     = var.size > 0
        error_message = "Must be positive."
      }
    }"""
    assert value_of("var.size", top, variables={"size": "1"}) == 1
    message = refusal(job_text(top), variables={"size": "0"})
    assert message == "web.hcl:3: variable 'size': Must be positive."


def test_a_later_locals_block_wins():
    assert value_of("local.a", "locals { a = 1 }\nlocals { a = 2 }") == 2
