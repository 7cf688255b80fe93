"""Random HCL expressions. Most suit the types that they are used as, and some do not."""

import json
import random
import re

DECLARATIONS = """
variable "none" {
  type    = list(string)
  default = []
}
variable "names" {
  type    = list(string)
  default = ["b", "a", 1]
}
variable "zones" {
  type    = set(string)
  default = ["b", "a", "b"]
}
variable "sizes" {
  type    = map(number)
  default = { a = 1, b = "2" }
}
variable "apps" {
  type    = list(object({ a = number, b = list(string) }))
  default = [{ a = 1, b = [] }, { a = "2", b = ["x"] }]
}
variable "no_text" {
  type    = string
  default = null
}
variable "no_list" {
  type    = list(string)
  default = null
}
variable "mixed" { default = [1, "a"] }
variable "settings" { default = { a = 1, b = "x" } }
"""


def _quoted(*texts):
    return [json.dumps(text, ensure_ascii=False).replace("${", "$${") for text in texts]


def _words(text):
    return text.split()


# A kind's simplest forms.
_LEAVES = {
    "int": _words("0 1 1 2 2 3 -1 -2 7 10"),
    "num": _words('0 1 2 3 -4 100 0.5 0.1 0.29 0.07 2.5 -1.5 1e3 1234567 0.00001 "3" "1.50"'),
    "str": [
        *_quoted("", "a", "b", "a", "1", "010", "true", "a,b", " a b\n", "Hello wide-world_x"),
        *_quoted("straße É", "e\u0301👍🏽", "a\r\nb", "/a//b/", "<&>", "abc", "-1f", "YQ=="),
        "var.no_text",
    ],
    "bool": ["true", "false", "true", "false", '"true"'],
    "seq": _words("[] var.none var.names var.zones var.apps var.mixed var.no_list"),
    "map": _words("{} var.sizes var.settings"),
    "any": ["null"],
    "key": _quoted("a", "b", "c"),
    "type": _words("string number bool any"),
    "verb": _quoted(
        *_words("%s %v %d %q %t %f %g %e %x %#v %5s| %-5v| %05d %.2f %+d %#x %.1s %8.3g %.3d %03s"),
        *("%%%v", "%[1]v%[1]v", "a", "%z", "% d", "%-08.1f|", "%G", "%o", "%.0f"),
    ),
    "pattern": _quoted(
        *_words(r"b* a| ^ $ \b \w+ (a)(b)? (?P<n>.) \s (?i)é [[:alpha:]] \pL (?=a) (a)\1 .*? a++"),
        *_words(r"b$ (?m)^ (?s). \Q,\E a{,2} ( (?U).+ \d+\z [^a]"),
    ),
    "replacement": _quoted("-", "", "$1", "${1}x", "$1x", "$n", "$$", "$0$0", "$"),
    "yaml": _quoted(
        *_words("010 0o17 0x1F 1_000 1e3 .5 1:30 y No tRue ~ 2001-01-02 '1' [1,a] -0x1"),
        *("", "a: 1\na: 2", "{1: a, on: b}", "- &x {a: 1}\n- {a: 2, <<: *x}", "!!str 1", "a: ["),
        *("a\n---\nb", "a: |\n  1\n", "2001-01-02 03:04:05", "a:", "!x a", "a: 0.1"),
    ),
    "json": _quoted("1.0", "[1, null]", '{"a":1,"a":2}', '{"a":1,"a":""}', "0.29", "[1,]", "1e2"),
    "csv": _quoted("a,b\n1,2", "a", "", "a,a\n1,2", 'a\n"1,""2"', 'a\n1"', "a\r\n\r\n1", "a\n1,2"),
    "cidr": _quoted("10.0.0.0/8", "10.1.2.3/30", "fd00::/56", "10.0.0.0"),
    "bits": _words("0 1 2 8 40"),
    "time": _quoted("2020-01-31T23:04:05Z", "2021-12-01T00:00:00.9-05:30", "2020-01-01"),
    "span": _quoted("1h", "-90m", "0.5s", "1d", "0"),
    "date": _quoted("YYYY-MM-DD hh:mm:ss Z", "D MMM YY H AA", "EEE ZZZ ZZZZZ", "'a''b' x", "'h' h"),
}
# Its other forms. `<kind>` stands for an expression of that kind.
_FORMS = {
    "int": "length(<seq>); length(<map>); strlen(<str>); <int> + <int>; signum(<num>)",
    "num": """(<num> + <num>); (<num> - <num>); (<num> * <num>); (<num> / <num>); (<num> % <num>);
        abs(<num>); ceil(<num> * 100); floor(<num> * 100); max(<num>, <num>); min(<seq>...);
        parseint(<str>, 16); parseint(<str>, 62); pow(<int>, <int>); floor(log(<num>, 2)); <int>;
        tonumber(<str>); sum(<seq>)""",
    "str": """upper(<str>); lower(<str>); title(<str>); chomp(<str>); trimspace(<str>);
        trim(<str>, <str>); trimprefix(<str>, <str>); trimsuffix(<str>, <str>); strrev(<str>);
        reverse(<any>); substr(<str>, <int>, <int>); indent(<int>, <str>); join(<str>, <seq>);
        replace(<str>, <str>, <str>); regex_replace(<str>, <pattern>, <replacement>);
        regex_replace(<str>, <pattern>, <replacement>); format(<verb>, <any>);
        format(<verb>, <num>);
        format("%v %s", <any>, <str>); jsonencode(<any>); yamlencode(<any>); base64encode(<str>);
        base64decode(<str>); urlencode(<str>); md5(<str>); sha256(<str>); uuidv5("dns", <str>);
        basename(<str>); dirname(<str>); cidrhost(<cidr>, <int>); cidrnetmask(<cidr>);
        cidrsubnet(<cidr>, <bits>, <bits>); timeadd(<time>, <span>); formatdate(<date>, <time>);
        "${<any>}"; "a${<any>}"; "%{if <bool>}a%{else}${<any>}%{endif}"; file("absent");
        "%{for x in <seq>}${x},%{endfor}"; tostring(<any>)""",
    "bool": """(<any> == <any>); (<seq> == <seq>); (<map> != <map>); (<num> < <num>); !<bool>;
        (<num> == <num>); (<num> >= <num>); (<bool> && <bool>); (<bool> || <bool>); can(<any>);
        contains(<seq>, <any>); fileexists("absent"); startswith(<str>, <str>);
        [for x in [<seq>] : x == [for y in x : y]][0]; [for x in [<seq>] : x == distinct(x)][0];
        [for x in [<map>] : x == {for k, y in x : k => y}][0]""",
    "seq": """[<any>]; [<any>, <any>]; [<str>, <str>]; [<num>, <num>, <num>]; [<seq>, <seq>];
        [<map>, <map>]; [<num>, <str>]; range(<int>); range(<int>, <int>, <int>); keys(<map>);
        values(<map>); concat(<seq>, <seq>); flatten(<seq>); distinct(<seq>); compact(<seq>);
        sort(<seq>); slice(<seq>, 0, <int>); chunklist(<seq>, <int>); coalescelist(<seq>, <seq>);
        setunion(<seq>, <seq>); setintersection(<seq>, <seq>); setproduct(<seq>, <seq>);
        split(<str>, <str>); formatlist(<verb>, <any>); csvdecode(<csv>); toset(<seq>);
        cidrsubnets(<cidr>, <bits>, <bits>); [for x in <seq> : x if <bool>]; (<any>[*]);
        [for k, x in <any> : [k, x]]; (<seq>[*].a); convert(<seq>, list(<type>));
        convert(<seq>, set(<type>))""",
    "map": """{a = <any>}; {a = <any>, b = <any>}; {b = <num>, c = <str>}; {(<str>) = <any>};
        merge(<map>, <map>); zipmap(<seq>, <seq>); {for x in <seq> : x => <any>};
        {for k, x in <map> : "a" => x...}; convert(<map>, map(<type>))""",
    "any": """<seq>[<int>]; <map>[<key>]; <map>.a; element(<seq>, <int>); index(<any>, <any>);
        index(<seq>, <int>); lookup(<map>, <key>, <any>); convert(<any>, <type>);
        yamldecode(<yaml>); jsondecode(<json>); yamldecode(yamlencode(<any>))""",
    "type": "list(<type>); set(<type>); map(<type>); tuple([<type>]); object({a = <type>})",
}
_FOR_ANY_KIND = ["(<bool> ? <@> : <@>)"] * 3 + ["try(<@>, <@>)", "coalesce(<@>, <@>)"]
_VALUES = ("num", "str", "bool", "seq", "map")


def random_expressions(seed, count):
    chance = random.Random(seed)
    kinds = chance.choices((*_VALUES, "any"), k=count)
    return [_compound(chance, kind, chance.randint(1, 3)) for kind in kinds]


def _compound(chance, kind, depth):
    if kind != "type" and chance.random() < 0.2:
        form = chance.choice(_FOR_ANY_KIND).replace("@", kind)
    else:
        form = chance.choice(_FORMS[kind].split(";")).strip()
    return re.sub(r"<(\w+)>", lambda slot: _expression(chance, slot[1], depth - 1), form)


def _expression(chance, kind, depth):
    if chance.random() < (0.85 if kind == "any" else 0.04 if kind in _VALUES else 0):
        kind = chance.choice(_VALUES)
    # A bare collection is worth little, so it may go one level deeper.
    is_deep_enough = depth < 0 if kind in ("seq", "map") else depth <= 0
    if kind not in _FORMS or is_deep_enough or chance.random() < 0.3:
        return chance.choice(_LEAVES[kind])
    return _compound(chance, kind, depth)
