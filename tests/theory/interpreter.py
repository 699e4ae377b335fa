"""A slow interpreter that shares no code with the compiler or with `theory.numeric`."""

import itertools
import math

import numpy as np
import sympy as sp

from lemmacheck.theory import language as lang

NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(24)
FUNCTIONS = {sp.exp: np.exp, sp.log: np.log, sp.Abs: np.abs, sp.Pow: np.power, lang.Power: np.power}


class Instance:
    """Values by name. `paths` has each path's draws, and a random quantity's last axis is then the path."""

    def __init__(self, values, paths=None, probabilities=None):
        self.values, self.paths, self.probabilities = values, paths, probabilities
        self.memo = {}

    def list_members(self, index):
        last = self.evaluate_expression(index.domain.last, {})
        return range(1, int(last) + 1) if index.domain.finite else [0, 0.37 * last, last]

    def evaluate_expression(self, expr, at):
        key = (expr, *(at[index] for index in lang.free_indices(expr)))
        if key not in self.memo:
            self.memo[key] = self._compute_value(expr, at)
        return self.memo[key]

    def _compute_value(self, expr, at):
        if expr.is_number:
            return float(expr)
        if isinstance(expr, lang.Index):
            return at[expr]
        if isinstance(expr, lang.Named | lang.Terms | lang.Derived | lang.Extremum):
            return self.evaluate_expression(lang.unfold_abbreviations(expr), at)
        if isinstance(expr, lang.Entry):
            return self._read_entry(expr, at)
        if isinstance(expr, lang.Area):
            end = self.list_members(expr.index)[-1]
            heights = [
                self.evaluate_expression(expr.body, {**at, expr.index: end * (node + 1) / 2})
                for node in NODES
            ]
            return end / 2 * NODE_WEIGHTS @ heights
        if isinstance(expr, lang.Binder):
            bodies = [
                self.evaluate_expression(expr.body, {**at, expr.index: n})
                for n in self.list_members(expr.index)
            ]
            return (np.sum if isinstance(expr, lang.Total) else np.max)(np.broadcast_arrays(*bodies), axis=0)
        if isinstance(expr, lang.Rate):
            entry, time = expr.args
            later, earlier = (
                self.evaluate_expression(entry, {**at, time: at[time] + h}) for h in (1e-4, -1e-4)
            )
            return (later - earlier) / 2e-4
        args = [self.evaluate_expression(arg, at) for arg in expr.args]
        if isinstance(expr, lang.Expect):
            past = self.paths[:, : int(args[1]) - 1 if args[1:] else 0]
            weights = (past[:, None] == past).all(axis=2) * self.probabilities
            return (weights * args[0]).sum(axis=1) / weights.sum(axis=1)
        if isinstance(expr, lang.Same):
            return (args[0] == args[1]) * 1.0
        return sum(args) if expr.is_Add else math.prod(args) if expr.is_Mul else FUNCTIONS[expr.func](*args)

    def _read_entry(self, entry, at):
        values = self.values[entry.quantity.name]
        for axis, index in zip(entry.quantity.axes, entry.indices, strict=True):
            position = self.evaluate_expression(index, at)
            values = values[int(position) - 1] if axis.finite else values(position)
        return values + 1 if entry.quantity.values else values

    def compute_slacks(self, relation):
        """right − left, at every value of the free indices and on every path."""
        indices = list(lang.free_indices(relation))
        scopes = (
            dict(zip(indices, each, strict=True))
            for each in itertools.product(*map(self.list_members, indices))
        )
        return np.hstack(
            [
                self.evaluate_expression(relation.rhs, at) - self.evaluate_expression(relation.lhs, at)
                for at in scopes
            ]
        )

    def satisfies(self, relation):
        slacks = self.compute_slacks(relation)
        if isinstance(relation, sp.Eq):
            return np.allclose(slacks, 0, atol=1e-9)
        return bool((slacks > 0).all() if isinstance(relation, sp.Lt) else (slacks > -1e-9).all())
