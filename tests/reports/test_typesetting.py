from pathlib import Path
from xml.etree import ElementTree

import pytest
from fontTools.ttLib import TTFont

from lemmacheck.reports import maths
from lemmacheck.reports.prose import format_percent, render_prose
from tests.reports.samples import get_all_lessons


def parse_mathml(latex):
    return ElementTree.fromstring(f"<p>{maths.render_mathml(latex).replace('<wbr>', '')}</p>")


def test_every_formula_is_typeset_in_the_embedded_font():
    characters = set()
    for lesson in get_all_lessons():
        formulas = [*lesson.hypotheses, *lesson.definitions]
        formulas += [each for part in lesson.parts for each in (part.conclusion, *part.hypotheses)]
        formulas += [line.latex for line in lesson.proof.lines] if lesson.proof else []
        for latex in formulas:
            text = "".join(parse_mathml(latex).itertext())
            assert "\\" not in text + maths.render_unicode(latex), latex
            characters |= set(text)
    font = TTFont(Path(maths.__file__).parent / "assets" / "maths.woff")
    assert "MATH" in font
    assert characters - set(map(chr, font.getBestCmap())) == set()


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"\frac{\log A}{\gamma} + \frac{\gamma T}{8}", "(log A)/γ + γT/8"),
        (r"\frac{a + b}{2 c}", "(a + b)/(2c)"),
        (r"\sqrt{2 T} \leq x_{t,a}^{2}", "√(2T) ≤ x_{t,a}²"),
    ],
)
def test_unicode_keeps_the_grouping(latex, expected):
    assert maths.render_unicode(latex) == expected


@pytest.mark.parametrize(
    "latex",
    [
        r"\href{page.html}{x}",
        r"\style{color:red}{x}",
        r"\class{view}{x}",
        r"\text{<b>x</b>}",
        r"\frac{x}",
        "x^",
        "",
        "{" * 5000,
    ],
    ids=lambda latex: latex[:20],
)
def test_a_stored_formula_stays_a_formula(latex):
    for node in parse_mathml(latex).iterfind("math//*"):
        assert node.tag.startswith("m")
        assert not {"href", "style"} & node.attrib.keys()
        assert node.get("class") != "view"
    assert maths.render_unicode(latex).isprintable()


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("at most M_t², or Q^π", "at most M<sub>t</sub>², or Q<sup>π</sup>"),
        ("S_{t−1} and T^(2/3)", "S<sub>t−1</sub> and T<sup>2/3</sup>"),
        ("max_a ‖v‖_∞", "max<sub>a</sub> ‖v‖<sub>∞</sub>"),
        ("where `last_t` is 1", "where <code>last_t</code> is 1"),
        ("next_q and x_max < 1", "next_q and x_max &lt; 1"),
    ],
)
def test_prose_is_typeset(sentence, expected):
    assert render_prose(sentence) == expected


def test_a_percentage_shows_which_side_of_the_bound_it_is_on():
    ratios = [0.5, 0.99903, 0.99968, 0.99997, 1.0002, 1 + 1e-14]
    assert [format_percent(ratio) for ratio in ratios] == [
        "50.0%",
        "99.9%",
        "99.97%",
        "99.997%",
        "100.02%",
        "100.0%",
    ]
