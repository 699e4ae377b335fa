"""Write a target vector as an exact nonnegative combination of sparse columns."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Protocol

from lemmacheck.theory.search.polynomials import Number, add_scaled

type Vector = Mapping[Any, Number]

MAX_EXACT_ENTRIES = 400
"""Above this many nonzero entries, HiGHS chooses the columns before the exact simplex method runs."""
RIGHT_SIDE = -1


class Variable(Protocol):
    @property
    def vector(self) -> Vector: ...
    @property
    def is_free(self) -> bool: ...
    @property
    def cost(self) -> float: ...


def presolve[V: Variable](variables: Sequence[V], target: Vector) -> list[V] | None:
    """Drop each variable with an entry that nothing can cancel. None if a row of `target` is unreachable."""
    rows: dict[Hashable, tuple[set[int], set[int]]] = {row: (set(), set()) for row in target}
    for position, variable in enumerate(variables):
        for row, value in variable.vector.items():
            negative, positive = rows.setdefault(row, (set(), set()))
            if variable.is_free or value < 0:
                negative.add(position)
            if variable.is_free or value > 0:
                positive.add(position)
    removed: set[int] = set()
    pending = list(rows)
    while pending:
        negative, positive = rows[row := pending.pop()]
        if row in target:
            if not (positive if target[row] > 0 else negative):
                return None
        elif not negative or not positive or (len(negative) == 1 and negative == positive):
            for position in negative | positive:
                removed.add(position)
                for other in variables[position].vector:
                    rows[other][0].discard(position)
                    rows[other][1].discard(position)
                    pending.append(other)
    return [variable for position, variable in enumerate(variables) if position not in removed]


def find_multipliers[V: Variable](variables: Sequence[V], target: Vector) -> list[tuple[V, Number]] | None:
    """The variables with a nonzero multiplier, which is positive unless `is_free`; or None."""
    remaining = presolve(variables, target)
    if remaining is None:
        return None
    signed = [(v, sign) for v in sorted(remaining, key=lambda v: v.cost) for sign in (1, -1)[: 1 + v.is_free]]
    if sum(len(variable.vector) for variable in remaining) > MAX_EXACT_ENTRIES:
        signed = _select_support(signed, target)
    solution = _run_simplex([add_scaled({}, variable.vector, sign) for variable, sign in signed], target)
    if solution is None:
        return None
    return [(signed[column][0], signed[column][1] * value) for column, value in sorted(solution.items())]


def _select_support[V: Variable](signed: list[tuple[V, int]], target: Vector) -> list[tuple[V, int]]:
    """The columns that HiGHS uses in a floating-point solution of least cost."""
    # SciPy's optimisers take longer to import than most proofs take to check.
    from scipy.optimize import linprog
    from scipy.sparse import coo_array

    rows = {row: position for position, row in enumerate(target)}
    entries = [
        (sign * float(value), rows.setdefault(row, len(rows)), column)
        for column, (variable, sign) in enumerate(signed)
        for row, value in variable.vector.items()
    ]
    values, row_numbers, column_numbers = zip(*entries, strict=True)
    result = linprog(  # type: ignore[call-overload]  # the stubs omit sparse matrices
        [1 + variable.cost for variable, _ in signed],
        A_eq=coo_array((values, (row_numbers, column_numbers)), shape=(len(rows), len(signed))),
        b_eq=[float(target.get(row, 0)) for row in rows],
        method="highs-ds",
        options={"maxiter": 20_000},
    )
    if result.x is None or not result.success:
        return []
    return [column for column, value in zip(signed, result.x, strict=True) if value > 0]


def _run_simplex(columns: Sequence[Vector], target: Vector) -> dict[int, Number] | None:
    """Phase one of the simplex method in rational arithmetic, with Bland's rule."""
    rows: dict[Hashable, dict[int, Number]] = {row: {RIGHT_SIDE: value} for row, value in target.items()}
    for column, vector in enumerate(columns):
        for row, value in vector.items():
            rows.setdefault(row, {})[column] = value
    tableau = [add_scaled({}, row, -1 if row.get(RIGHT_SIDE, 0) < 0 else 1) for row in rows.values()]
    # Each row starts with an artificial variable, numbered below every column.
    basis = list(range(-len(tableau), 0))
    objective: dict[int, Number] = {}
    for equation in tableau:
        add_scaled(objective, equation, 1)
    while RIGHT_SIDE in objective:
        entering = min((c for c, value in objective.items() if c != RIGHT_SIDE and value > 0), default=None)
        if entering is None:
            return None
        _, _, leaving = min(
            (Fraction(equation.get(RIGHT_SIDE, 0), equation[entering]), basis[position], position)
            for position, equation in enumerate(tableau)
            if equation.get(entering, 0) > 0
        )
        pivot = tableau[leaving]
        if pivot[entering] != 1:
            scale = -1 if pivot[entering] == -1 else Fraction(1, pivot[entering])
            pivot = tableau[leaving] = add_scaled({}, pivot, scale)
        basis[leaving] = entering
        for equation in (*tableau, objective):
            if equation is not pivot and entering in equation:
                add_scaled(equation, pivot, -equation[entering])
    return {column: row[RIGHT_SIDE] for column, row in zip(basis, tableau, strict=True) if RIGHT_SIDE in row}
