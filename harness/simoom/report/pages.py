"""What the HTML pages share. Every value that reaches a template is escaped."""

import re
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from simoom.printable import printable
from simoom.report.stored import ENDINGS

_TEMPLATES = Path(__file__).with_name("templates")
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_OF_NOMAD = re.compile(
    r"(https://(?:github\.com/hashicorp|developer\.hashicorp\.com)/nomad/[\w/-]+)", re.ASCII
)


def is_web_address(source: str | None) -> bool:
    """Any other `source` stays text: `javascript:` must never become a link."""
    return source is not None and source.isprintable() and bool(_WEB_ADDRESS.fullmatch(source))


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write_page(path: Path, template: str, **values: object) -> None:
    page = render(template, **values)
    # An Allure attachment may be a hard link to the old page.
    path.unlink(missing_ok=True)
    path.write_bytes(page.encode(errors="replace"))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.globals.update(asset=_asset, ENDINGS=ENDINGS)
    environment.filters["seconds"] = "{:.1f}s".format
    environment.filters["with_nomads_links"] = _with_nomads_links
    environment.tests["web_address"] = is_web_address
    return environment


def _with_nomads_links(text: str) -> Markup:
    """Any other address may be a user's text, and stays text."""
    link = Markup('<a href="{0}" rel="noreferrer">{0}</a>')
    parts = enumerate(_OF_NOMAD.split(printable(text)))
    return Markup().join(link.format(part) if place % 2 else part for place, part in parts)


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))
