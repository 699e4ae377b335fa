"""Steps about |u|, max, min and log. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Extremum, Maximum, at_most, equal
from lemmacheck.theory.tactics import below_magnitude, exp_above_tangent, magnitude


def bound_extremum(p: Proof, extremum: Extremum) -> tuple[Fact, Fact]:
    """Return u <= max(u, v) and v <= max(u, v), or min(u, v) <= u and min(u, v) <= v."""
    u, v = extremum.args

    def bound_argument(argument: sp.Expr, other: sp.Expr) -> Fact:
        low, high = (argument, extremum) if isinstance(extremum, Maximum) else (extremum, argument)
        difference = argument - other if isinstance(extremum, Maximum) else other - argument
        return p.derive(at_most(low, high), below_magnitude(p, difference) * sp.S.Half)

    return bound_argument(u, v), bound_argument(v, u)


def bound_magnitude(p: Proof, u: sp.Expr, bound: sp.Expr, above: Fact, below: Fact) -> Fact:
    """From certificates of u <= bound (`above`) and −u <= bound (`below`), return |u| <= bound."""
    p.derive(at_most(0, bound), (above + below) * sp.S.Half)
    return p.square_root(magnitude(u), bound, above * below)


def equate_roots(p: Proof, u: sp.Expr, v: sp.Expr, *squares: Fact) -> Fact:
    """From a certificate of u² = v², return u = v. Both must be evidently nonnegative."""
    equation = p.derive(equal(u**2, v**2), *squares)
    return p.both_ways(p.square_root(u, v, equation), p.square_root(v, u, equation))


def drop_magnitude(p: Proof, u: sp.Expr, *certificate: Fact) -> Fact:
    """From a certificate of u >= 0, return |u| = u."""
    p.derive(at_most(0, u), *certificate)
    return equate_roots(p, magnitude(u), u)


def take_logarithms(p: Proof, left: sp.Expr, right: sp.Expr, *certificate: Fact) -> Fact:
    """From a certificate of exp(`left`) <= exp(`right`), return `left` <= `right`."""
    below = p.derive(at_most(sp.exp(left - right), 1), *(fact * sp.exp(-right) for fact in certificate))
    return p.derive(at_most(left, right), exp_above_tangent(p, left - right), below)
