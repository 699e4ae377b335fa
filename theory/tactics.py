"""Arguments that several proofs share. They only call the checker, so none of them is trusted."""

import sympy as sp

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Domain,
    Index,
    Same,
    at_most,
    equal,
    free_indices,
    largest,
    make_fresh_index,
    replace_indices,
    total,
)

(s,) = Domain("unit interval", end=1).indices("s")


def magnitude(expr: sp.Expr) -> sp.Expr:
    return sp.Abs(expr, evaluate=False)


def below_magnitude(p: Proof, expr: sp.Expr) -> Fact:
    """u <= |u|."""
    return p.square_root(expr, magnitude(expr), p.evident(equal(expr**2, magnitude(expr) ** 2)))


def below_norm(p: Proof, expr: sp.Expr, *indices: Index) -> Fact:
    """|u| <= ‖u‖∞."""
    body, chain = magnitude(expr), []
    for index in reversed(indices):
        chain.append(p.below_maximum(body, index))
        body = largest(body, index)
    return p.derive(at_most(magnitude(expr), body), *chain)


def within_norm(p: Proof, expr: sp.Expr, *indices: Index) -> tuple[Fact, Fact]:
    """u <= ‖u‖∞ and −u <= ‖u‖∞."""
    bound = below_norm(p, expr, *indices)
    return below_magnitude(p, expr) + bound, below_magnitude(p, -expr) + bound


def squared(fact: Fact) -> Fact:
    """From u <= v, for evidently nonnegative u and v, a certificate of u² <= v²."""
    weight: object = fact.left + fact.right
    return fact * weight


def norm_at_most(p: Proof, expr: sp.Expr, bound: sp.Expr, squares: Fact, index: Index) -> Fact:
    """From u² <= bound² at every index: ‖u‖∞ <= bound."""
    return p.maximise(p.square_root(magnitude(expr), bound, squares), index)


def term_below_total(p: Proof, term: sp.Expr, index: Index) -> Fact:
    """One nonnegative term is at most the sum of them all."""
    other = make_fresh_index(index, free_indices(term))
    others = total((1 - Same(other, index)) ** 2 * replace_indices(term, {index: other}), other)
    return p.derive(at_most(term, total(term, index)), p.nonnegative(others))


def exp_above_tangent(p: Proof, u: sp.Expr) -> Fact:
    """1 + u <= exp(u)."""
    return p.taylor(-sp.exp(s * u), s, p.evident(at_most(-(u**2) * sp.exp(s * u), 0)))


def affine_maximum(
    p: Proof, body: sp.Expr, index: Index, scale: sp.Expr = sp.S.One, shift: sp.Expr = sp.S.Zero
) -> Fact:
    """max(scale · u + shift) = scale · max u + shift, for a positive scale."""
    moved = scale * body + shift
    upper = p.derive(
        at_most(moved, scale * largest(body, index) + shift), scale * p.below_maximum(body, index)
    )
    lower = p.derive(
        at_most(body, (largest(moved, index) - shift) / scale), p.below_maximum(moved, index) * (1 / scale)
    )
    return p.both_ways(p.maximise(upper, index), scale * p.maximise(lower, index))


def jensen(p: Proof, weight: sp.Expr, value: sp.Expr, index: Index) -> Fact:
    """(Σ m u)² <= Σ m u², for evidently nonnegative weights m that evidently sum to at most 1."""
    mean = total(weight * value, index)
    return p.derive(
        at_most(mean**2, total(weight * value**2, index)),
        p.nonnegative(total(weight * (value - mean) ** 2, index)),
        mean**2 * p.evident(at_most(total(weight, index), 1)),
    )


def around_the_mean(p: Proof, weight: sp.Expr, value: sp.Expr, guess: sp.Expr, index: Index) -> Fact:
    """Σ m (guess − u)² = (guess − mean)² + Σ m (u − mean)², for weights m that evidently sum to 1."""
    mean = total(weight * value, index)
    return p.derive(
        equal(
            total(weight * (guess - value) ** 2, index),
            (guess - mean) ** 2 + total(weight * (value - mean) ** 2, index),
        ),
        (guess**2 - mean**2) * p.evident(equal(total(weight, index), 1)),
    )


def triangle(p: Proof, weight: sp.Expr, f: sp.Expr, g: sp.Expr, *indices: Index) -> Fact:
    """‖f + g‖ <= ‖f‖ + ‖g‖, where ‖f‖² = Σ weight · f²."""
    whole, first, second = (sp.sqrt(total(weight * h**2, *indices)) for h in (f + g, f, g))
    return p.square_root(whole, first + second, 2 * p.cauchy_schwarz(weight, f, g, *indices))
