"""Derivatives with respect to indexed quantities, taken by SymPy."""

from collections.abc import Callable

import sympy as sp

from lemmacheck.theory.language import (
    Derived,
    Entry,
    Index,
    Quantity,
    Same,
    Total,
    free_indices,
    map_arguments,
    replace_entries,
    replace_indices,
    unfold_abbreviations,
)


def differentiate_along(expr: sp.Expr, quantity: Quantity, direction: Callable[[Entry], sp.Expr]) -> sp.Expr:
    """SymPy's derivative of `expr` as each entry of `quantity` moves at the speed `direction(entry)`."""
    if any(index.domain.last.has(quantity) for index in expr.atoms(Index)):
        raise ValueError(f"{expr} cannot be differentiated in {quantity}, which sets the range of an index.")
    shift = sp.Dummy(real=True)
    probe = quantity[tuple(Index(f"?{position}", axis) for position, axis in enumerate(quantity.axes))]
    introduced = free_indices(direction(probe)) - free_indices(probe)

    def shift_entry(entry: Entry) -> sp.Expr:
        return entry + shift * direction(entry) if entry.quantity == quantity else entry

    return (
        replace_entries(unfold_abbreviations(expr), shift_entry, introduced)
        .diff(shift)
        .xreplace({shift: sp.S.Zero})
    )


def partial(expr: sp.Expr, entry: Entry) -> sp.Expr:
    """The partial derivative of `expr` with respect to one `entry`."""
    slope = differentiate_along(
        expr, entry.quantity, lambda other: sp.Mul(*map(Same, other.indices, entry.indices, strict=False))
    )
    return Derived(_eliminate_deltas(slope), expr, entry.quantity)


def _eliminate_deltas(expr: sp.Expr) -> sp.Expr:
    """Σ_a 1{a = b} f(a) is f(b)."""
    if isinstance(expr, Total):
        for factor in sp.Mul.make_args(expr.body):
            if isinstance(factor, Same) and factor.args[0] == expr.index != (other := factor.args[1]):
                in_range = isinstance(other, Index) and other.domain == expr.index.domain
                return replace_indices(expr.body / factor, {expr.index: other}) if in_range else expr
    return map_arguments(expr, _eliminate_deltas)
