"""Source code as HTML, split around each line that has a formula beside it."""

from functools import cache
from itertools import pairwise

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Name, String

from lemmacheck.reports.lessons.excerpts import Excerpt
from lemmacheck.reports.maths import SYMBOLS

_SYMBOL_CLASSES = {name: css_class for css_class, (_, names) in SYMBOLS.items() for name in names.split()}
_TOKEN_CLASSES = {
    Keyword: "keyword",
    String.Doc: "comment",
    Comment: "comment",
    Name.Function: "name",
    Name.Class: "name",
}


def highlight_blocks(excerpt: Excerpt) -> list[tuple[list[Markup], str]]:
    """Return `excerpt` as blocks of HTML lines, each with its LaTeX. A line with a formula is a block."""
    lines = _highlight_lines(excerpt.text, bool(excerpt.formulas))
    bounds = sorted({0, len(lines), *(offset + side for offset in excerpt.formulas for side in (0, 1))})
    return [(lines[start:stop], excerpt.formulas.get(start, "")) for start, stop in pairwise(bounds)]


@cache
def _highlight_lines(source: str, colour_symbols: bool) -> list[Markup]:
    lines = [""]
    for token, text in PythonLexer(stripnl=False, ensurenl=False).get_tokens(source):
        css_class = next((name for parent, name in _TOKEN_CLASSES.items() if token in parent), "")
        if colour_symbols and not css_class:
            css_class = _SYMBOL_CLASSES.get(text, "")
        for index, piece in enumerate(str(escape(text)).split("\n")):
            if index:
                lines.append("")
            lines[-1] += f'<span class="{css_class}">{piece}</span>' if css_class and piece else piece
    return list(map(Markup, lines))
