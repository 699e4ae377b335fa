"""Numbers, counts and sentences as a report shows them."""

import math
import re

from markupsafe import Markup, escape

from lemmacheck.reports import terminal

_SUBSCRIPT = re.compile(
    r"(?:(?<=\S)(?<![A-Za-z_]{2})|(?<=max|min))_(?:\{([^{}]*)\}|([^\W_²³]|∞)(?![A-Za-z_]))"
)
_SUPERSCRIPT = re.compile(r"\^(?:\(([^()]*)\)|\{([^{}]*)\}|([\w*]))")


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_number(value: float | None) -> str:
    """Return `value` to four significant digits with a typographic minus sign, or "" for None."""
    return "" if value is None else re.sub("^-", "−", terminal.format_number(value))


def format_percent(ratio: float) -> str:
    """Return `ratio` in percent. Near 1 it has more decimals, to show on which side of 1 it is."""
    distance = abs(ratio - 1)
    decimals = math.ceil(-math.log10(100 * distance)) if 1e-5 < distance < 5e-4 else 1
    text = f"{100 * ratio:,.{decimals}f}%" if abs(ratio) < 1e6 else f"{100 * ratio:.3g}%"
    return text.replace("-", "−")


def shorten_subject(subject: str) -> str:
    """Return the address `subject` without the name of this package."""
    return subject.removeprefix("lemmacheck.").removeprefix("properties.suite.")


def render_prose(sentence: str, typeset: bool = True) -> Markup:
    """Return `sentence` as escaped HTML, with `code` in a code element.

    With `typeset`, x_t, S_{t−1} and Q^π get subscripts and superscripts, and snake_case is kept.
    """
    pieces = re.split("`([^`]+)`", str(escape(terminal.printable(sentence))))
    for index, piece in enumerate(pieces):
        if index % 2:
            pieces[index] = f"<code>{piece}</code>"
        elif typeset:
            pieces[index] = _SUPERSCRIPT.sub(r"<sup>\1\2\3</sup>", _SUBSCRIPT.sub(r"<sub>\1\2</sub>", piece))
    return Markup("".join(pieces))
