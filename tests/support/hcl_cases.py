"""Where HCL is not what one would guess, with the values that Nomad gives."""

EQUALITY = [
    ("var.none == []", False),
    ("var.none == compact([])", True),
    ("range(1) == [0]", False),
    ('var.zones == ["a", "b"]', False),
    ('var.zones == setunion(["b", "a"])', True),
    ("var.sizes == {a = 1, b = 2}", False),
    ('var.settings == {a = 1, b = "x"}', True),
    ("[var.no_text == null, [var.no_text] == [null]]", [True, False]),
    ("contains([[0]], range(1))", False),
    ("var.apps[*].a == range(1, 3)", True),
    ('"e\\u0301" == "\\u00e9"', True),
]
UNIFICATION = [
    ("true ? 1 : var.no_text", "1"),
    ('true ? 1 : upper("a")', "1"),
    ('true ? 1 : "a${[]}"', "1"),
    ('true ? [1] : ["a", "b"]', ["1"]),
    ('true ? {a = 1} : {b = "x"}', {"a": "1"}),
    ("true ? [2, 1, 1] : setunion([1])", [1, 2]),
    ("(true ? [] : var.names) == var.none", True),
    ("[can(true ? 1 : true), can(true ? 1 : []), can(true ? 1 : {}.a)]", [False, False, True]),
    ("true ? {a = null, b = [1]} : {}", {"a": None, "b": [1]}),
    ('distinct([1, "1"])', ["1"]),
    ('coalesce(1, "a")', "1"),
    ('concat(range(1), split(",", "a"))', ["0", "a"]),
    ('setintersection([1], ["1"])', ["1"]),
    ('lookup(var.sizes, "c", "3")', 3),
    ('convert([[1], ["a"]], list(list(any)))', [["1"], ["a"]]),
    ("setunion([[2], [10], [1]])", [[10], [1], [2]]),
]
NUMBERS = [
    ("[floor(0.29 * 100), ceil(0.07 * 100), 0.1 + 0.2 == 0.3]", [29, 7, True]),
    ("floor(log(1000, 10))", 2),
    ("[min(1 / 0, 3), 5 % 0]", [3, 5]),
    ('strlen("${1 / 3}")', 157),
    ("[!!true, - -1]", [True, 1]),
    ('parseint("Zz", 62)', 3817),
]
FUNCTIONS = [
    ('regex_replace("abc", "b*", "-")', "-a-c-"),
    ('regex_replace("a\\n", "a$", "x")', "a\n"),
    ('[upper("ß"), strlen("👍🏽"), reverse("ab"), substr("abc", -1, 0)]', ["ß", 1, "ba", "c"]),
    ('format("%v %#x %.3d %05s", 1234567, 255, 5, "-c")', "1.234567e+06 0xff 005 000-c"),
    ('yamldecode("[010, 0o10, 1_0, 1:30, y, 1e3]")', [10, 8, "1_0", "1:30", True, 1000]),
    ('yamldecode("2001-01-02")', "2001-01-02T00:00:00Z"),
    ('yamlencode({a = ["x", 1]})', '"a":\n- "x"\n- 1\n'),
    (r'jsondecode("{\"a\": 1, \"a\": 2}")', {"a": 2}),
    ("formatdate(\"'a''b'\", \"2020-01-01T00:00:00Z\")", "a'b"),
]
# What `try` and `can` catch.
ERRORS = [
    *('tonumber("3")', "toset([])", "timestamp()", "no_such_function()"),
    *('file("absent.txt")', 'fileexists(".")', "var.undeclared"),
    *("[1, {}.a]", "length([{}.a])", "false && {}.a", "[for x in [] : x if []]"),
    *('length("abc")', "length({a = 1})", "reverse([1])", 'index(["a"], "a")', "var.zones[0]"),
    *('lookup({a = 1}, "a")', 'lookup({}, "a", null)', "concat(var.zones)", "signum(0.5)"),
    *('format("a", 1)', 'regex_replace("a", "(?=a)", "")', 'yamldecode("")', "var.no_list[*]"),
    *('csvdecode("a,a")', 'timeadd("2020-01-01", "1h")', 'cidrhost("10.0.0.0", 0)'),
]
CASES = [
    *EQUALITY,
    *UNIFICATION,
    *NUMBERS,
    *FUNCTIONS,
    *((f"[can({error}), try({error}, 7)]", [False, 7]) for error in ERRORS),
]
