"""The normal form keeps every value, and evident signs are true: checked on random expressions."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from lemmacheck.theory.checker.algebra import is_zero, normalize
from lemmacheck.theory.checker.knowledge import Knowledge
from lemmacheck.theory.language import Expect, Index, Largest, Same, Total, equal, replace_indices, total
from lemmacheck.theory.settings.common import ACTIONS, A, a, b, t
from lemmacheck.theory.settings.learning import B, bias, drawn, noise, step, x
from lemmacheck.theory.typeset import render_latex
from tests.theory.instances import draw_outcome_tree

# Two of these names are the ones that the normal form gives to bound indices.
actions = st.sampled_from([a, b, Index("_0", ACTIONS), Index("k", ACTIONS)])
leaves = st.one_of(
    st.sampled_from([step, A, B[t], sp.Integer(-2)]),
    actions.map(lambda index: noise[t, index]),
    actions.map(lambda index: bias[1, index]),
    actions.map(lambda index: Same(index, drawn[t])),
    st.builds(Same, actions, actions),
)


def extend_expressions(parts):
    return st.one_of(
        st.builds(lambda u, v: u - v, parts, parts),
        st.builds(lambda u, v: u * v, parts, parts),
        st.builds(lambda u, v, index: Total(u * v, index), parts, parts, actions),
        st.builds(lambda u, v: u / (1 + v**2), parts, parts),
        st.builds(Total, parts, actions | st.just(t)),
        st.builds(Largest, parts, actions),
        parts.map(Expect),
        parts.map(lambda u: Expect(u, t)),
        parts.map(lambda u: sp.Abs(u, evaluate=False)),
        parts.map(lambda u: sp.sqrt(1 + u**2)),
        leaves.map(sp.exp),
    )


@settings(max_examples=250, deadline=None, derandomize=True, database=None)
@given(st.recursive(leaves, extend_expressions, max_leaves=7), st.integers(0, 9))
def test_random_expressions(expr, seed):
    instance = draw_outcome_tree(np.random.default_rng(seed), "noisy")
    values = instance.compute_slacks(equal(0, expr))
    assert instance.compute_slacks(equal(expr, normalize(expr))) == pytest.approx(
        0, abs=1e-9 * (1 + abs(values).max())
    )
    for sign in (1, -1):
        if Knowledge().is_above_zero(sign * expr, strict=False):
            assert (sign * values >= 0).all()
        if Knowledge().is_above_zero(sign * expr, strict=True):
            assert (sign * values > 0).all()


@pytest.mark.parametrize(
    ("left", "right", "same"),
    [
        (total(x[t, a] * noise[t, a], t, a), total(x[t, b] * noise[t, b], b, t), True),
        (total(x[t, a] * x[t, b], a, b), total(x[t, a], a) ** 2, True),
        (total(Same(a, b) * x[t, a], a), x[t, b], True),
        (total(Same(a, drawn[t]), a), 1, True),
        (1 / (1 - step) - 1, step / (1 - step), True),
        (total(x[t, a] ** 2, a), total(x[t, a], a) ** 2, False),
        (total(x[t, a] * x[t, b], a), total(x[t, a] ** 2, a), False),
        (Expect(x[t, a] * noise[t, a], t), x[t, a] * Expect(noise[t, a], t), False),
        (Expect(Largest(x[t, a], a)), Largest(Expect(x[t, a]), a), False),
        (Largest(-x[t, a], a), -Largest(x[t, a], a), False),
        (sp.sqrt(step**2), step, False),
    ],
)
def test_identities(left, right, same):
    assert is_zero(left - right) == same


def test_substitution_does_not_capture():
    assert is_zero(replace_indices(total(x[t, a] * x[t, b], a), {b: a}) - x[t, a] * total(x[t, b], b))


def test_typesetting_brackets_what_a_sum_would_swallow():
    sums = total(B[t], t)
    assert render_latex(sums**2) == r"\left(\sum_{t} {B}_{t}\right)^{2}"
    assert render_latex(step * sums * total(x[1, a], a)).count(r"\left(\sum") == 1
    assert render_latex(3 * sp.cbrt(4) * step).startswith(r"3 \cdot 2^")
    assert render_latex(B[t + 1] - step * (1 - step)) == r"{B}_{t + 1} - \left(1 - \gamma\right) \gamma"
