import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simoom.targets.nomad import hcl

TEXT = """\
# A comment
client {  // another
  gc_max_allocs = 5, ratio = -0.5
  host_volume "data" { read_only = true }
  options = { "a.b" = "tab\\t" }
  list = ["x", 1, false,]
  note = <<-END
    one
      two
    END
}
"""


def leaves(text):
    items = hcl.walk(hcl.read(text))
    return [(item.keys, item.value) for item in items if not isinstance(item.value, hcl.Block)]


def test_agent_files_are_read_as_people_write_them():
    assert leaves(TEXT) == [
        (("client", "gc_max_allocs"), 5),
        (("client", "ratio"), -0.5),
        (("client", "host_volume", "data", "read_only"), True),
        (("client", "options", "a.b"), "tab\t"),
        (("client", "list"), ("x", 1, False)),
        (("client", "note"), "one\n  two\n"),
    ]


def test_a_windows_editor_changes_nothing():
    assert hcl.read("\ufeff" + TEXT.replace("\n", "\r\n")) == hcl.read(TEXT)


def test_writing_keeps_labels_and_values():
    written = hcl.write(hcl.read(TEXT))
    assert 'host_volume "data" {' in written
    assert leaves(written) == leaves(TEXT)


@settings(derandomize=True, database=None, deadline=None)
@given(key=st.text(), value=st.text())
def test_any_text_stays_one_setting(key, value):
    assert leaves(hcl.write(hcl.block_of({key: value}))) == [((key,), value)]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a = 1\nb = var.x", 2, "unexpected 'var.x'"),
        ("a {\n  b = 1\n", 2, "ends in the middle"),
        ('\na = "\\q"', 2, "unknown escape"),
        ("a = " + "[" * 2000 + "]" * 2000, 1, "nested more than 32 deep"),
    ],
    ids=["expression", "unclosed", "escape", "deep"],
)
def test_mistakes_have_a_line_and_a_cause(text, line, cause):
    with pytest.raises(hcl.HclError, match=cause) as mistake:
        hcl.read(text)
    assert mistake.value.line == line
