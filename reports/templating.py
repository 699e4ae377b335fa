"""The Jinja environment and the assets that the page and the Jupyter fragments share."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from lemmacheck.reports import charts, graph, highlighting, maths, prose, terminal
from lemmacheck.reports.lessons.notes import find_check_key, load_check_notes

_DIRECTORY = Path(__file__).parent


@dataclass(frozen=True)
class Links:
    """The lessons and trusted rules that a page has. Any other id is shown without a link."""

    lesson_ids: Collection[str] = ()
    rule_names: Collection[str] = ()

    def get_lesson_url(self, id: str) -> str:
        """Return the fragment URL of the lesson on `id`, or ""."""
        key = id if id in self.lesson_ids else find_check_key(id)
        return f"#lesson-{quote(key)}" if key and key in self.lesson_ids else ""

    def get_rule_url(self, name: str) -> str:
        """Return the fragment URL of the trusted rule `name`, or ""."""
        return f"#rule-{quote(name)}" if name in self.rule_names else ""


def render_template(name: str, **variables: Any) -> str:
    """Return the template `name` of `templates/`, rendered with `variables`. Text is escaped."""
    return _build_environment().get_template(name).render(**variables)


def render_fragment(kind: str, content: Any, **variables: Any) -> str:
    """Return HTML for Jupyter, with a style sheet that affects nothing outside it.

    `kind` is "card" for an entry, "lessons", "proofs" or "overview", and `content` is the object to show.
    """
    style = build_style_sheet("parts.css")
    return render_template(
        "fragment.html", kind=kind, content=content, links=Links(), style=style, **variables
    )


def read_asset(name: str) -> Markup:
    """Return the text of the file `name` of `assets/`, marked as safe."""
    return Markup((_DIRECTORY / "assets" / name).read_text(encoding="utf-8"))


def build_style_sheet(*names: str) -> Markup:
    """Return the style sheets `names` of `assets/`, preceded by the embedded font for formulas."""
    font = base64.b64encode((_DIRECTORY / "assets" / "maths.woff").read_bytes()).decode()
    face = f'@font-face {{ font-family: "lemmacheck maths"; src: url(data:font/woff;base64,{font}); }}\n'
    return Markup(face) + Markup().join(map(read_asset, names))


def _escape_control_characters(value: Any) -> Any:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return terminal.printable(value) if is_text and not value.isprintable() else value


@cache
def _build_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_DIRECTORY / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "mathml": maths.render_mathml,
        "number": prose.format_number,
        "prose": prose.render_prose,
        "commas": "{:,}".format,
        "percent": prose.format_percent,
        "counted": prose.format_count,
        "short": prose.shorten_subject,
        "detail": terminal.format_step_detail,
        "coverage": terminal.format_coverage,
    }
    environment.globals |= {
        "plot_chart": charts.plot_chart,
        "graph": graph,
        "highlight_blocks": highlighting.highlight_blocks,
        "check_notes": load_check_notes(),
    }
    return environment
