"""The tables of docs/checks.md are made from the code. tests/regenerate.py writes them."""

import re
from pathlib import Path

from simoom.checks.permits.permit import Cause
from simoom.checks.registry import CHECKS, RULES

PAGE = Path(__file__).parents[2] / "docs" / "checks.md"
# A setting's name is set as code, though a violation prints it as plain text.
SETTING = re.compile(r"(?<![`\w])[a-z]+(_[a-z]+)+(?![`\w])")


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables():
    summaries = [
        (f"[`{name}`](#{name})", check.__doc__.splitlines()[0].removesuffix("."))
        for name, check in CHECKS.items()
    ]
    yield "# Checks", table(("Check", "Promise"), summaries)
    yield "## Permits", table(("After", "The scheduler may make"), [each.value for each in Cause])
    for name, rules in RULES.items():
        rows = [
            (rule.kind, SETTING.sub(r"`\g<0>`", rule.promise), rule.limits)
            for rule in rules.values()
        ]
        yield f"### {name}", table(("Kind", "Rule", "Limits"), rows)


def with_section(page, heading, text):
    """A new check's section goes before that of the next in the alphabet, or after the last."""
    sections = [page.find(f"### {name}\n") for name in CHECKS if f"### {name}" > heading]
    later = [start for start in sections if start >= 0]
    start = later[0] if later else page.index("\n## ", page.index("## The rules\n")) + 1
    return f"{page[:start]}{heading}\n\n{text}\n{page[start:]}"


def with_current_tables(page):
    """Each stands in place of the first table under its heading."""
    for heading, text in tables():
        if f"{heading}\n" not in page:
            page = with_section(page, heading, text)
        start = page.index("\n| ", page.index(f"{heading}\n")) + 1
        page = page[:start] + text + page[page.index("|\n\n", start) + 2 :]
    return page


def test_the_page_shows_every_rule_and_permit():
    page = PAGE.read_text()

    assert page == with_current_tables(page), "Run: python tests/regenerate.py"


if __name__ == "__main__":
    PAGE.write_text(with_current_tables(PAGE.read_text()))
