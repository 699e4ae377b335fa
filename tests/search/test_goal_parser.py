"""The parser of `--goal` against Python's own, and on text that it must refuse."""

import math

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from lemmacheck.theory.goal import GoalError, parse_goal

VALUES = {"u": 0.75, "eta": -1.25, "x": [0.5, -2.0, 1.5]}
TOKENS = [
    *"+-*/^()[],<=>|!.01 9axé²\n\0",
    "**",
    "<=",
    "sum(",
    "max(",
    "log(",
    "exp(",
    "sqrt(",
    "x[a]",
    "1e9",
    "64",
]


def combine_texts(texts):
    """Each text is a pair: the goal's syntax, and Python's. No parentheses are added, to test precedence."""
    forms = [
        *(
            (form, form)
            for form in ("{} + {}", "{}-{}", "{}*{}", "-{}", "({})", "({})**2", "{} / 4", "abs({})")
        ),
        *(
            (form, form)
            for form in ("{}/(1 + ({})**2)", "log(1 + abs({}))", "sqrt(abs({}))", "max(0.5*({}), {})")
        ),
        ("-u^2^-1*{}", "-u**2**-1*{}"),
        ("u**min(eta, {})", "u**min(eta, {})"),
        ("sum(x[a]*{}, a)", "sum(x[a]*{} for a in range(3))"),
        ("max(x[a] + {}, a)", "max(x[a] + {} for a in range(3))"),
        ("min(x[a]*{}, a)", "min(x[a]*{} for a in range(3))"),
    ]
    return st.builds(
        lambda form, first, second: tuple(map(str.format, form, first, second, strict=True)),
        st.sampled_from(forms),
        texts,
        texts,
    )


@seed(0)
@settings(max_examples=120, deadline=None, database=None)
@given(
    st.recursive(
        st.sampled_from(["u", "eta", "3", "0.1", "2e-1"]).map(lambda t: (t, t)), combine_texts, max_leaves=6
    )
)
def test_a_parsed_expression_has_the_value_that_python_gives(texts):
    part = parse_goal(f"{texts[0]} <= u + eta + sum(x[a], a)")[""]
    expected = eval(texts[1], {"log": math.log, "sqrt": math.sqrt, **VALUES})
    assert part.left(**VALUES) == pytest.approx(expected)


@seed(0)
@settings(max_examples=600, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=12))
def test_any_text_is_parsed_or_refused_with_a_position(text):
    try:
        summary = parse_goal(f"{text} <= 1").id
    except GoalError as error:
        summary = str(error)
    assert summary == "goal" or "at column" in summary


@pytest.mark.parametrize(
    ("text", "message", "column"),
    [
        ("x +* 1 <= 2", "Expected a number", 4),
        ("x + 1", "found the end", 6),
        ("2x <= 1", "Expected an operator", 2),
        ("(x <= 1", "Expected ')'", 4),
        ("x >= 0 and x <= 1", "its own --given", 8),
        ("|x| <= 1", "abs(x)", 1),
        ("1 <= __import__('os')", "Unknown function", 6),
        ("x.real <= 1", "Expected an operator", 2),
        ("exp(x, y) <= 1", "takes 1 argument", 1),
        ("sum(x[a]) <= 1", "needs an index", 1),
        ("sum(x[a], 2) <= 1", "name of an index", 11),
        ("x[a] <= x", "has 0 indices here", 9),
        ("x[a] <= a[b]", "both as an index", 9),
        ("x[2*a] <= 1", "An index must", 3),
        ("x <= 1/0", "not a real number", 7),
        ("x <= log(-1)", "not a real number", 6),
        ("x <= 9**9**9", "exceeds 64", 7),
        ("(x**64)**64 <= 1", "exceeds 64", 8),
        ("x <= exp(1e20*log(2))", "exceeds 64", 6),
        ("x <= exp(exp(exp(9)))", "exceeds 1000", 10),
        ("x <= 1e999999999", "30 digits", 6),
        ("(a + b + c + d)**30 <= 1", "2000 terms", 16),
        ("sum(sum(P[s, j], j)**9, s) <= 1", "5 indices", 1),
        pytest.param("(" * 99 + "x <= 1", "nesting depth", 31, id="deep"),
        pytest.param("x+" * 2000, "2000 characters", 2001, id="long"),
    ],
)
def test_an_error_gives_its_cause_and_column(text, message, column):
    with pytest.raises(GoalError) as raised:
        parse_goal(text)
    assert message in str(raised.value)
    assert f"at column {column}:" in str(raised.value)


def test_indices_share_a_size_only_through_an_axis():
    part = parse_goal("sum(P[s, j]*V[j], j) <= V[k]", ["w[s] >= 0"])[""]
    assert part.keywords == {"P": ("S", "J"), "V": ("J",), "w": ("S",), "S": (), "J": ()}


def test_a_power_of_a_sum_is_within_the_limits():
    assert parse_goal("(1 - x)**20 <= (x + y + 1)**8").id == "goal"
