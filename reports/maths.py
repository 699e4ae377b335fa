"""The LaTeX of `theory` as MathML for a page, and as one line of Unicode for a terminal.

A formula may come from a stored file, so only the elements and attributes of plain mathematics are kept.
"""

import html
import re
from functools import cache
from unicodedata import category
from xml.etree.ElementTree import Element, SubElement, tostring

from latex2mathml.converter import convert_to_element
from markupsafe import Markup

SYMBOLS = {
    "step": ("γη", "step rate"),
    "scores": ("yθ", "scores"),
    "strategy": ("xΛ", "strategy softmax played probability x"),
    "payoff": ("vr", "payoff payoffs reward signal"),
    "share": ("εβ", "explore discount"),
    "critic": ("Q", "q next_q"),
}
"""For each CSS class, its letters in a formula and its identifiers in the code beside it."""
_LETTER_CLASSES = {letter: colour for colour, (letters, _) in SYMBOLS.items() for letter in letters}
_CHILD_COUNTS = dict.fromkeys(["mi", "mn", "mo", "mtext", "mspace"], 0) | {"msubsup": 3, "munderover": 3}
_CHILD_COUNTS |= dict.fromkeys(["mfrac", "mroot", "msub", "msup", "munder", "mover"], 2)
_CONTAINERS = {"msqrt", "mstyle", "mtable", "mtr", "mtd"}
_ATTRIBUTES = {"accent", "columnalign", "displaystyle", "fence", "form", "linethickness", "lspace", "rspace"}
_ATTRIBUTES |= {"mathvariant", "maxsize", "minsize", "movablelimits", "scriptlevel", "stretchy", "width"}
_RELATIONS = ("=", "≤", "<", "≥", ">")
_OPERATORS = ("log", "exp", "max", "min")
_OPENING, _CLOSING = "([{⟨", ")]}⟩"
_ACCENTS = {"^": "ˆ\u0302", "~": "˜\u0303", "¯": "¯\u0304", "―": "¯\u0304"}
"""Each as a sign of its own, and as a mark that combines with a letter."""
_SUPERSCRIPTS = dict(zip("0123456789+−⊤*′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵀ*′", strict=True))
_SUBSCRIPTS = dict(zip("0123456789", "₀₁₂₃₄₅₆₇₈₉", strict=True))
_MAX_UNBROKEN_SYMBOLS = 24
"""A formula of fewer symbols fits on any screen."""


def _parse_latex(latex: str) -> Element:
    """LaTeX that cannot be converted is kept as text."""
    try:
        row = convert_to_element(latex, display="block")[0]
    except Exception:  # latex2mathml's errors have no common base class.
        row = Element("mrow")
        SubElement(row, "mtext").text = html.escape(latex)
    for node in row.iter():
        if node.tag not in _CONTAINERS and _CHILD_COUNTS.get(node.tag) != len(node):
            node.tag = "mrow"
        node.attrib = {name: value for name, value in node.attrib.items() if name in _ATTRIBUTES}
        node.text = "".join(
            each for each in html.unescape(node.text or "") if category(each) not in ("Cc", "Cs")
        )
    return row


@cache
def render_mathml(latex: str) -> Markup:
    """Return `latex` as MathML. Browsers do not wrap a formula, so a long one is split at its operators."""
    row = _parse_latex(latex)
    for node in list(row.iter()):
        _adjust_node(node)
    pieces = [Element("math", displaystyle="true")]
    is_long, depth = sum(bool(node.text) for node in row.iter()) > _MAX_UNBROKEN_SYMBOLS, 0
    for node in row:
        sign = _get_first_symbol(node)
        depth += (sign in list(_OPENING)) - (sign in list(_CLOSING))
        if is_long and not depth and len(pieces[-1]) and (sign in (*_RELATIONS, "+") or node.tag == "mtext"):
            node.set("form", "infix")
            pieces.append(Element("math", displaystyle="true"))
        pieces[-1].append(node)
    return Markup("<wbr>".join(tostring(piece, "unicode", short_empty_elements=False) for piece in pieces))


def _get_first_symbol(node: Element) -> str:
    return _get_first_symbol(node[0]) if node.tag in ("msub", "msup", "msubsup") else node.text or ""


def _adjust_node(node: Element) -> None:
    """Adjust latex2mathml's output so that MathML Core lays it out as TeX would."""
    text = node.text or ""
    if text in _OPERATORS:
        node.tag = "mo"
        node.attrib |= {"lspace": "0.1em", "rspace": "0.17em"}
    elif node.tag == "mo" and text in ("‖", "|", "∇", "∂", "⊤", "*", "′", "∞"):
        node.attrib |= {"lspace": "0", "rspace": "0"}
    elif node.tag == "mn" and node.attrib.pop("mathvariant", None) == "bold":
        node.text = text.replace("1", "𝟏")
    elif node.tag == "mi" and text in ("Φ", "Λ", "Ψ"):
        node.set("mathvariant", "normal")
    elif node.tag == "msub" and node[0].text in ("∑", "max", "min"):
        node.tag = "munder"
        node[0].set("movablelimits", "true")
    elif node.tag == "mover" and node[1].text == "―":
        node.tag = "mrow"
        node.set("class", "overline")
        node.remove(node[1])
    elif node.tag == "mover" and node[1].text in _ACCENTS:
        node.set("accent", "true")
        node[1].text, node[1].attrib = _ACCENTS[node[1].text][0], {"stretchy": "false", "class": "accent"}
    elif node.tag == "mrow" and not any(
        each.tag == "mfrac" or each.text in ("∑", "∫") for each in node.iter()
    ):
        # A bracket that may stretch gets wide margins, even round a short formula.
        for each in node.iterfind("mo[@stretchy='true']"):
            each.set("stretchy", "false")
    if node.tag == "mrow" and len(node) > 1 and all(each.get("mathvariant") == "normal" for each in node):
        node.tag, node.text = "mi", "".join(each.text or "" for each in node)
        for letter in list(node):
            node.remove(letter)
    if node.tag == "mi" and node.text in _LETTER_CLASSES:
        node.set("class", _LETTER_CLASSES[node.text])


def render_unicode(latex: str) -> str:
    """Return `latex` as one line of Unicode text."""
    text = " ".join(_linearize_node(_parse_latex(latex)).split())
    return re.sub(r"(?<=[(\[⟨]) | (?=[)\]⟩},]|‖_|\|(?:$|[ )]))", "", text)


def _linearize_node(node: Element) -> str:
    text = node.text or ""
    if node.tag == "mspace":
        return " "
    if not len(node):
        if text in (*_RELATIONS, *_OPERATORS, "+", "−", "∣") or node.tag == "mtext":
            return f" {text} "
        return {"∑": " Σ", ",": ", "}.get(text, text)
    parts = [_linearize_node(child) for child in node]
    match node.tag:
        case "mfrac":
            return f" {_parenthesize_factor(parts[0], tight=False)}/{_parenthesize_factor(parts[1])} "
        case "msqrt":
            return f"√{_parenthesize_factor(''.join(parts))}"
        case "mroot":
            return f"{_parenthesize_factor(parts[0])}^(1/{parts[1]})"
        case "mover":
            return parts[0][:1] + _ACCENTS.get(parts[1], "")[1:] + parts[0][1:]
        case "msup":
            return parts[0] + _format_script(parts[1], "^", _SUPERSCRIPTS)
        case "msub" | "munder" | "msubsup" | "munderover":
            below = parts[0].rstrip() + _format_script(parts[1], "_", _SUBSCRIPTS)
            return below.rstrip() + _format_script(parts[2], "^", _SUPERSCRIPTS) + " " if parts[2:] else below
    return "".join(parts)


def _format_script(text: str, sign: str, small: dict[str, str]) -> str:
    text = text.replace(" ", "")
    if all(letter in small for letter in text):
        return "".join(small[letter] for letter in text)
    return f"{sign}{text} " if len(text) == 1 else f"{sign}{{{text}}} "


def _parenthesize_factor(text: str, tight: bool = True) -> str:
    """In brackets, unless it reads as one factor. A numerator may be a product without them."""
    outside = text = text.strip()
    while outside != (shorter := re.sub(r"\([^()]*\)|\{[^{}]*\}|‖[^‖]*‖", "□", outside)):
        outside = shorter
    is_one = re.fullmatch(r"\d+|.\W?(_.)?", outside) if tight else not re.search("[+−Σ]|log", outside)
    return text if is_one else f"({text})"
