import pytest

from support.job_text import job_text, refusal, value_of


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ('format("%s-%03d|%5.2f|%-3s|%x%%", "a", 5, 2.5, "b", 255)', "a-005| 2.50|b  |ff%"),
        ('format("%q %v %t %[1]s", "q", [1], true)', '"q" [1] true q'),
        ('formatlist("%s=%s", ["a", "b"], 1)', ["a=1", "b=1"]),
        ('join(",", [1, true], ["a"])', "1,true,a"),
        ('split(",", "a,,b")', ["a", "", "b"]),
        ('compact(["", "a", null])', ["a"]),
        ('[length([1, 2]), strlen("é")]', [2, 1]),
        ('[trimspace(" a\\n"), trim("xax", "x"), chomp("a\\n\\n")]', ["a", "a", "a"]),
        ('[trimprefix("ab", "a"), trimsuffix("ab", "b")]', ["b", "a"]),
        ('[upper("a"), lower("B"), title("a b-c"), strrev("ab")]', ["A", "b", "A B-C", "ba"]),
        ('substr("hello", -3, 2)', "ll"),
        ('indent(2, "a\\nb")', "a\n  b"),
        ('replace("a.b", ".", "-")', "a-b"),
        ('regex_replace("ab12", "([[:alpha:]]+)(\\\\d+)", "$2-$${1}")', "12-ab"),
        ('[regex("[a-z]+", "1ab"), regexall("(a)(.)", "axay")]', ["ab", [["a", "x"], ["a", "y"]]]),
        ('[lookup({a = 1}, "a", 2), lookup({}, "a", 2), element([1, 2], 3)]', [1, 2, 2]),
        ("[keys({b = 1, a = 2}), values({b = 1, a = 2})]", [["a", "b"], [2, 1]]),
        ("merge({a = 1, b = 1}, null, {b = 2})", {"a": 1, "b": 2}),
        ("flatten(concat([[1, [2]]], [3]))", [1, 2, 3]),
        ("[slice([1, 2, 3], 1, 2), distinct([2, 1, 2])]", [[2], [2, 1]]),
        ("chunklist([1, 2, 3], 2)", [[1, 2], [3]]),
        ('zipmap(["a"], [1])', {"a": 1}),
        ("[coalesce(null, 1), coalescelist([], [2])]", [1, [2]]),
        ('[contains([1], 1), contains([1], true), index(["a", "b"], 1)]', [True, False, "b"]),
        ("[range(2), range(3, 1), range(0, 1, 0.5)]", [[0, 1], [3, 2], [0, 0.5]]),
        ('setproduct(["a", "b"], [1])', [["a", 1], ["b", 1]]),
        ('[setunion(["b"], ["a", "b"]), setintersection([1, 2], [2])]', [["a", "b"], [2]]),
        ('[for key, _ in toset(["b", "a", "b"]) : key]', ["a", "b"]),
        ('[abs(-1), floor(1.5), min(2, 3), pow(2, 10), parseint("ff", 16)]', [1, 1, 2, 1024, 255]),
        ('jsonencode({b = "<", a = null})', '{"a":null,"b":"\\u003c"}'),
        ('[jsondecode("{\\"a\\": [1]}"), yamldecode("a: [1]")]', [{"a": [1]}] * 2),
        ('yamldecode(yamlencode({a = ["1"]}))', {"a": ["1"]}),
        ('csvdecode("a,b\\n1,2")', [{"a": "1", "b": "2"}]),
        ('[base64encode("é"), base64decode("w6k="), urlencode("a b/")]', ["w6k=", "é", "a+b%2F"]),
        ('md5("a")', "0cc175b9c0f1b6a831c399e269772661"),
        ('uuidv5("dns", "python.org")', "886313e1-3b8a-5372-9b90-0c9aee199e5d"),
        ('cidrhost(cidrsubnet("10.0.0.0/16", 8, 2), 5)', "10.0.2.5"),
        ('cidrsubnets("10.1.0.0/16", 8, 4)', ["10.1.0.0/24", "10.1.16.0/20"]),
        ('formatdate("D MMM hh:mm Z", timeadd("2020-01-02T03:04:05Z", "1h"))', "2 Jan 04:04 Z"),
        ('[basename("a/b/"), dirname("a/b"), dirname("a")]', ["b", "a", "."]),
    ],
)
def test_a_function_gives_its_value(call, value):
    assert value_of(call) == value


def test_files_are_found_beside_the_job(tmp_path):
    (tmp_path / "size.txt").write_text("3\n")
    calls = '[file("size.txt"), fileexists("size.txt"), fileexists("x"), fileset(".", "*.txt")]'
    assert value_of(calls, folder=tmp_path) == ["3\n", True, False, ["size.txt"]]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("upper()", "upper cannot take 0 arguments"),
        ("upper([])", "needs a string, not a list"),
        ('format("%s")', "there is no argument for %s"),
        ("uuidv4()", "changes each time"),
    ],
)
def test_a_bad_call_says_why(call, cause):
    assert cause in refusal(job_text(job=f"name = {call}"))
