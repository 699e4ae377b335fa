"""The domains and the quantity that compiled checks treat specially: rounds, actions and the comparator."""

import sympy as sp

from lemmacheck.theory.language import Domain, Index, Largest, Quantity, Total, map_arguments, replace_indices

ROUNDS = Domain("horizon", "T")
ACTIONS = Domain("actions", "A")
comparator = Quantity("comparator", "p", ACTIONS)


def against_best_action(expr: sp.Expr) -> sp.Expr:
    """The largest value that an expression in ⟨·, p⟩ takes at a pure comparator p."""
    best = Index("best", ACTIONS)

    def select_action(node: sp.Expr) -> sp.Expr:
        if isinstance(node, Total) and node.index.domain is ACTIONS:
            weight = comparator[node.index]
            if weight in sp.Mul.make_args(node.body):
                return replace_indices(node.body / weight, {node.index: best})
        return map_arguments(node, select_action)

    return Largest(select_action(expr), best) if expr.has(comparator) else expr
