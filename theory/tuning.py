"""Derive the parameters at which a bound is least."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.language import Entry
from lemmacheck.theory.typeset import render_latex, render_single_root


class Choice(NamedTuple):
    parameter: Entry
    formula: sp.Expr
    """In the sizes and the choices before this one."""
    ceiling: float


class Tuning(NamedTuple):
    choices: list[Choice]
    bound: sp.Expr
    """The least value of the bound, where no ceiling binds."""

    @property
    def latex(self) -> str:
        settings = [
            f"{render_latex(choice.parameter)} = {render_single_root(choice.formula)}"
            for choice in self.choices
        ]
        return r", \quad ".join(settings) + r" \quad \text{gives} \quad " + render_single_root(self.bound)


def _find_stationary_point(bound: sp.Expr, variable: sp.Dummy) -> sp.Expr:
    """The one positive zero of the derivative. For c + p xᵐ + q xⁿ it has a closed form, which is quick."""
    slope = bound.diff(variable)
    coefficients: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand_mul(slope)):
        coefficient, exponent = term.as_coeff_exponent(variable)
        coefficients[exponent] = coefficients.get(exponent, sp.S.Zero) + coefficient
    if len(coefficients) == 2:
        (low, first), (high, second) = sorted(coefficients.items())
        if not (ratio := sp.factor_terms(-first / second)).has(variable) and ratio.is_positive:
            return ratio ** (1 / (high - low))
    (root,) = sp.solve(slope, variable, simplify=False)
    return root


def tune_parameters(bound: sp.Expr, parameters: Sequence[Entry], hypotheses: Sequence[Relational]) -> Tuning:
    """Minimise `bound` over positive `parameters`, one after another, within the ceilings in `hypotheses`."""
    positive = {atom: sp.Dummy(positive=True) for atom in bound.atoms(Entry, sp.log)}
    back = {dummy: atom for atom, dummy in positive.items()}
    bound = bound.xreplace(positive)
    choices: list[Choice] = []
    for parameter in parameters:
        variable = positive[parameter]
        root = _find_stationary_point(bound, variable)
        if not bound.diff(variable, 2).xreplace({variable: root}).is_positive:
            raise ValueError(
                f"The bound's only stationary point in {parameter} is not known to be a minimum."
            )
        bound = bound.xreplace({variable: root})
        ceilings = [h.rhs for h in hypotheses if isinstance(h, sp.Le) and h.lhs == parameter]
        choices.insert(0, Choice(parameter, root.xreplace(back), float(min(ceilings, default=math.inf))))
    # A hypothesis such as step = explore / actions fixes a further parameter.
    choices += [
        Choice(h.lhs, h.rhs, math.inf)
        for h in hypotheses
        if isinstance(h, sp.Eq) and isinstance(h.lhs, Entry) and not h.lhs.indices and h.rhs.has(*parameters)
    ]
    return Tuning(choices, sp.factor_terms(bound).xreplace(back))
