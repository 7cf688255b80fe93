import pytest

from support.job_text import first_group, first_task, job_text, read, refusal, value_of

LOCALS = """locals {
  n     = 5
  names = ["a", "b"]
  ports = [{ name = "x", to = [1] }, { name = "x", to = [2] }]
  größe = 2
}"""


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("1 + 2 * 3 - 4", 3),
        ("3-1", 2),
        ("local.n -1", 4),
        ("-local.n", -5),
        ("7 / 2", 3.5),
        ("-7 % 3", -1),
        ("10 / 3 * 3", 10),
        ("ceil(0.1 * 30)", 3),
        ('"1" + 2', 3),
        ('1 == "1"', False),
        ("true == 1", False),
        ("[1, {a = 2}] == [1, {a = 2}]", True),
        ("1 < 2 && !false || false", True),
        ("false ? 1 : true ? 2 : 3", 2),
        ('true ? 1 : "a"', "1"),
        ("1 /* one */ + /* two */ 2", 3),
        ("(true\n# why\n# not\n? 1\n: 2)", 1),
        ("local.größe", 2),
        ("local.names.0", "a"),
        ('local["names"][1]', "b"),
        ("local.ports[*].to[0]", [1, 2]),
        ("local.ports.*.to[0]", [1]),
        ('[for i, name in local.names : "${i}${name}" if name != "a"]', ["1b"]),
        ("{for port in local.ports : port.name => port.to[0]...}", {"x": [1, 2]}),
        ("{\nfor name in local.names :\nname\n=> 1\n}", {"a": 1, "b": 1}),
        ("[for key, _ in {b = 1, a = 2} : key]", ["a", "b"]),
        ('{a = 1, "b" = 2, (local.names[0]) = 3, c: 4}', {"a": 3, "b": 2, "c": 4}),
        ('"${local.names}"', ["a", "b"]),
        ('"a ${~ 1 ~} b"', "a1b"),
        ('"%{ if local.n > 9 }many%{ else }few%{ endif }"', "few"),
        ('"%{ for name in local.names ~} ${name} %{~ endfor }"', "ab"),
        ('"$${a ${local.n}} %%{b} $$ $${"', "${a 5} %{b} $$ ${"),
        (r'"\u00e9\n\"\\"', 'é\n"\\'),
        ('"${\n1\n}x"', "1x"),
        ('"${attr.kernel.name}:${NOMAD_PORT_http}"', "${attr.kernel.name}:${NOMAD_PORT_http}"),
        ('"${meta["a.b"]}"', '${meta["a.b"]}'),
        ("node.unique.name", "${node.unique.name}"),
        ('<<EOT\n a "${local.n}" $${b} \\n\nEOT', ' a "5" ${b} \\n\n'),
        ("<<-EOT\n   a\n\n     b\n   EOT", "a\n\n  b\n"),
        ("<<EOT\n%{ for name in local.names ~}\n- ${name}\n%{ endfor ~}\nEOT", "- a\n- b\n"),
        ('<<EOT\n${join("}", [\n"a",\n"b"])}\nEOT', "a}b\n"),
        ("<<EOT\nEOT", ""),
        ("<<_END_\nEND\n_END_ x\n  _END_  ", "END\n_END_ x\n"),
        ("<<ÄÖ\nÜß\nÄÖ", "Üß\n"),
        ('<<A\n${trimspace(<<B\n"}\nB\n)}\nA', '"}\n'),
        ("{for = 1, in = 2, if = 3}.in", 2),
        ("{-1 = 1\n-2 = 2}", {"-1": 1, "-2": 2}),
        ("element([1, 2], -1)", 2),
        (r'regex_replace("é1", "\\w", "-")', "é-"),
        ('yamldecode("{a: &a {b: 1}, c: {<<: *a}}").c', {"b": 1}),
        ("try(local.names[7], 4)", 4),
        ("[can(local.n), can(local.names.x)]", [True, False]),
        ('convert(["1"], list(number))', [1]),
        ("max([1, 5]...)", 5),
    ],
)
def test_an_expression_has_its_value(expression, value):
    assert repr(value_of(expression, LOCALS)) == repr(value)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("var.size", "`var.size`: variable 'size' has no default"),
        ("try(var.size, 1)", "variable 'size' has no default"),
        ("var.seize", "Did you mean 'size'?"),
        ('file("absent.txt")', "there is no file 'absent.txt'"),
        ("lenght([])", "Did you mean 'length'?"),
        ("[1][3]", "the list has no item 3"),
        ("0 / 0", "zero cannot be divided by zero"),
        ('"%{ if true }1"', "is never closed"),
        ('{for x in [1, 2] : "k" => x}', "two items have the key 'k'"),
    ],
)
def test_what_cannot_be_evaluated_matters_only_to_scheduling(expression, cause):
    top = 'variable "size" {}'
    message = refusal(job_text(top, group=f"count = {expression}"))
    assert message.startswith("web.hcl:5: cannot evaluate `")
    assert cause in message

    job = read(job_text(top, task=f"env {{ SIZE = {expression} }}"))
    assert expression.strip('"') in first_task(job)["Env"]["SIZE"]


def test_one_unknown_item_leaves_the_rest_of_a_collection_usable():
    top = 'locals { app = merge({ count = 3 }, { config = file("absent") }) }'
    job = read(job_text(top, group="count = local.app.count"))
    assert first_group(job)["Count"] == 3


def test_an_error_in_a_heredoc_names_its_own_line():
    text = job_text(job="name = <<EOT\nfine\n${0 / 0}\nEOT")
    assert refusal(text).startswith("web.hcl:5: cannot evaluate `0 / 0`")
