"""What the HTML pages share. Every value that reaches a template is escaped."""

import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from simoom.printable import printable
from simoom.report.stored import ENDINGS, Summary, replace_file

_TEMPLATES = Path(__file__).with_name("templates")
_REPEAT = re.compile(r"-seed-[0-9]+\.([0-9]+)$")  # As `make_run_folder` numbers them.
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]+", re.IGNORECASE)
_OF_NOMAD = re.compile(
    r"(https://(?:github\.com/hashicorp|developer\.hashicorp\.com)/nomad/[\w/-]+)", re.ASCII
)


def is_web_address(source: str | None) -> bool:
    """Whether it is an http or https address. `javascript:` must never become a link."""
    return source is not None and source.isprintable() and bool(_WEB_ADDRESS.fullmatch(source))


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def write_page(path: Path, template: str, **values: object) -> None:
    replace_file(path, render(template, **values).encode(errors="replace"))


def link(folder: Path, path: Path) -> str:
    """The address of a file, for a page in the folder."""
    return quote(os.fsencode(os.path.relpath(path, folder)))


def run_title(summary: Summary, folder: Path) -> str:
    """A name for the run that no other run in its results folder has."""
    header = summary.header
    defects = f" with {', '.join(header.defects)}" if header.defects else ""
    repeat = _REPEAT.search(folder.absolute().name)
    number = f", run {repeat[1]}" if repeat else ""
    return f"{summary.name} on {header.target}{defects}, seed {header.seed}{number}"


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
    """Links Nomad's issues and docs. Any other address may be a user's text, and stays text."""
    link = Markup('<a href="{0}" rel="noreferrer">{0}</a>')
    parts = enumerate(_OF_NOMAD.split(printable(text)))
    return Markup().join(link.format(part) if place % 2 else part for place, part in parts)


@cache
def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))
