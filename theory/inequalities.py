"""Lemmas about exp, log, sums and maxima, which the search cites. They only call the checker."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Index,
    at_most,
    free_indices,
    largest,
    less_than,
    make_fresh_index,
    replace_indices,
    total,
)
from lemmacheck.theory.tactics import below_magnitude, exp_above_tangent, magnitude, s

(PATH,) = s.domain.indices("path")
"""Along a segment. `exp_above_tangent` takes `s` for a segment of its own."""


def exp_above_cubic(p: Proof, u: sp.Expr) -> Fact:
    """Return 1 + u + u²/2 + u³/6 <= exp(u)."""
    path = make_fresh_index(PATH, free_indices(u))
    f = (path * u) ** 2 / 2 + (path * u) ** 3 / 6 - sp.exp(path * u)
    curvature = u**2 * exp_above_tangent(p, path * u)
    concave = p.derive(at_most(curvature.left - curvature.right, 0), curvature)
    return p.derive(at_most(1 + u + u**2 / 2 + u**3 / 6, sp.exp(u)), p.taylor(f, path, concave))


def get_parabola_coefficient(ceiling: sp.Expr) -> sp.Expr:
    """The least k with exp(u) <= 1 + u + k u² for all u <= `ceiling`."""
    return sp.S.Half if ceiling == 0 else (sp.exp(ceiling) - 1 - ceiling) / ceiling**2


def exp_below_parabola(p: Proof, ceiling: Fact) -> Fact:
    """From u <= c, return exp(u) <= 1 + u + u² (exp(c) − 1 − c)/c², where that fraction is 1/2 for c = 0."""
    u, c = ceiling.left, ceiling.right
    path = make_fresh_index(PATH, free_indices(ceiling.relation))
    f = sp.exp(path * u) - u**2 * (path**2 / 2 if c == 0 else sp.exp(path * c) / c**2)
    growth = u**2 * p.monotone(sp.exp, path * ceiling)
    concave = p.derive(at_most(growth.left - growth.right, 0), growth)
    bound = 1 + u + get_parabola_coefficient(c) * u**2
    return p.derive(at_most(sp.exp(u), bound), p.taylor(f, path, concave))


def exp_below_chord(p: Proof, c: sp.Expr, ceiling: Fact) -> Fact:
    """From z <= 1, for an evidently nonnegative z, return exp(c z) <= 1 + z (exp(c) − 1)."""
    z = ceiling.left
    start, end = (sp.exp(c * z) * exp_above_tangent(p, point - c * z) for point in (0, c))
    return p.derive(at_most(sp.exp(c * z), 1 + z * (sp.exp(c) - 1)), ceiling * start, z * end)


def get_pade_bound(z: sp.Expr) -> sp.Expr:
    """(u − 1)(u + 5)/(4u + 2) at u = exp(`z`). It exceeds log u by O((u − 1)⁴)."""
    return (sp.exp(z) - 1) * (sp.exp(z) + 5) / (4 * sp.exp(z) + 2)


def log_below_pade(p: Proof, z: sp.Expr) -> Fact:
    """Return z <= `get_pade_bound(z)`: an upper bound on log u for z = log u, and a lower one for −log u."""
    path = make_fresh_index(PATH, free_indices(z))
    u = sp.exp(path * z)
    curvature = 4 * z**2 * u * exp_above_tangent(p, path * z)
    concave = p.derive(at_most(curvature.left - curvature.right, 0), curvature)
    cleared = p.taylor((4 * u + 2) * path * z - (u - 1) * (u + 5), path, concave)
    return p.derive(at_most(z, get_pade_bound(z)), cleared * (1 / (4 * sp.exp(z) + 2)))


def split_magnitude(p: Proof, scale: sp.Expr, u: sp.Expr, above: Fact, below: Fact) -> Fact:
    """From `scale * u <= bound` and `-scale * u <= bound`, return `scale * |u| <= bound`. Likewise for <."""
    size, bound = scale * magnitude(u), above.right
    if not (above.is_strict and below.is_strict):
        p.derive(at_most(0, bound), (above + below) * sp.S.Half)
        return p.square_root(size, bound, above * below)
    p.derive(less_than(0, bound + size), (above + below) * sp.S.Half, p.nonnegative(size))
    return p.derive(less_than(size, bound), above * below * (1 / (bound + size)))


def maximise_strictly(p: Proof, fact: Fact, index: Index) -> Fact:
    """From u < bound at every `index`, return max u < bound."""
    margin = p.derive(less_than(0, fact.right - fact.left), fact).right
    least = above_minimum(p, margin, index)
    member = p.derive(at_most(fact.left, fact.right - least.left), least)
    maximum = largest(fact.left, index)
    return p.derive(
        less_than(maximum, fact.right), p.maximise(member, index), p.evident(less_than(0, least.left))
    )


def maximise_scaled(p: Proof, scale: sp.Expr, body: sp.Expr, index: Index, fact: Fact) -> Fact:
    """From `scale * body <= bound` at every `index`, that bound on `scale * max(body)`, for `scale` >= 0."""
    maximum = largest(body, index)
    excess = scale * maximum - fact.right
    positive_part = (excess + magnitude(excess)) / 2
    margin = positive_part / (1 + scale)
    # Every member is below the maximum by `margin`, which therefore is 0.
    below = p.below_maximum(body, index)
    room = (1 + scale) * (maximum - body)
    above_excess = p.derive(at_most(excess, room), fact, below)
    above_zero = p.derive(at_most(0, room), (1 + scale) * below)
    span = p.derive(at_most(0, 2 * room - excess), above_excess, above_zero)
    size = p.square_root(magnitude(excess), span.right, 4 * (above_excess * above_zero))
    member = p.derive(at_most(body, maximum - margin), size * (1 / (1 + scale) / 2))
    vanishes = p.derive(at_most(positive_part, 0), (1 + scale) * p.maximise(member, index))
    return p.derive(at_most(scale * maximum, fact.right), vanishes, below_magnitude(p, excess) * sp.S.Half)


def squared_cauchy_schwarz(p: Proof, weight: sp.Expr, f: sp.Expr, g: sp.Expr, index: Index) -> Fact:
    """Return (Σ m f g)² <= Σ m f² · Σ m g², for an evidently nonnegative `weight` m."""
    bound = total(weight * f**2, index) * total(weight * g**2, index)
    both_signs = p.cauchy_schwarz(weight, f, g, index) * p.cauchy_schwarz(weight, -f, g, index)
    return p.derive(at_most(total(weight * f * g, index) ** 2, bound), both_signs)


def interpolate_ends(p: Proof, start: Fact, end: Fact, above: Fact, below: Fact) -> Fact:
    """From 0 < u (`start`), 0 < v (`end`), 0 <= z (`above`) and z <= 1 (`below`), 0 < (1 − z) u + z v."""
    u, v, z = start.right, end.right, above.right
    p.derive(less_than(0, u + v), start, end)
    multiple = start * end + u**2 * below + v**2 * above
    return p.derive(less_than(0, (1 - z) * u + z * v), multiple * (1 / (u + v)))


def above_minimum(p: Proof, value: sp.Expr, index: Index) -> Fact:
    """Return 1/max(1/value) <= value, a positive lower bound on an evidently positive `value`."""
    other = make_fresh_index(index, free_indices(value))
    maximum = largest(1 / replace_indices(value, {index: other}), other)
    return p.derive(at_most(1 / maximum, value), p.below_maximum(1 / value, index) * (value / maximum))
