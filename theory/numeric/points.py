"""Propose points of a model: by sampling, by local optimisation, and by rounding to simple numbers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import minimize

from lemmacheck.theory.numeric.arithmetic import to_float
from lemmacheck.theory.numeric.elimination import is_redundant
from lemmacheck.theory.numeric.graph import Rational
from lemmacheck.theory.numeric.model import Model
from lemmacheck.theory.runtime import Array

SIMPLE_VALUES = (
    0,
    1,
    -1,
    2,
    -2,
    Fraction(1, 2),
    Fraction(-1, 2),
    3,
    -3,
    Fraction(1, 3),
    Fraction(1, 4),
    10,
    -10,
)
DENOMINATORS = (1, 2, 4, 10, 20, 100, 1000, 10**4, 10**6, 10**9, 10**12)
ROUNDING_COUNT = 48
ITERATION_COUNT = 30
INTERIOR_MARGIN = 1e-8
"""How far inside its inequality constraints the optimiser stays, so that rounding keeps them."""


def _get_bounds(model: Model) -> tuple[Array, Array]:
    bounds = np.array([model.bounds.get(each, (-np.inf, np.inf)) for each in model.variables]).reshape(-1, 2)
    return bounds[:, :1], bounds[:, 1:]


def _group_rows(model: Model) -> list[list[int]]:
    """For each quantity, the rows of a point that hold its entries."""
    groups = defaultdict(list)
    for row, variable in enumerate(model.variables):
        groups[variable.data.quantity].append(row)
    return list(groups.values())


def _sample_group(rng: np.random.Generator, length: int, styles: NDArray[np.int64]) -> Array:
    """Values of one quantity's `length` entries. `styles` selects each point's distribution."""
    shape, count = (length, len(styles)), len(styles)
    normal, uniform = rng.normal(size=shape), rng.random(shape)
    values = np.choose(
        styles,
        [
            normal,
            np.array(SIMPLE_VALUES, dtype=float)[(len(SIMPLE_VALUES) * uniform**2).astype(int)],
            np.sign(normal) * np.round(uniform),
            np.sign(normal) * 10 ** (5 * uniform - 3),
            normal * 10 ** rng.uniform(-4, 4, count),
            np.sign(normal) * 10 ** (28 * uniform - 14),
            uniform / (uniform.sum(axis=0) + rng.random(count)),
            np.round(2 * uniform + 0.5).clip(1, 1 + (rng.random(count) < 0.5))
            / (length + rng.integers(2, size=count)),
        ],
    )
    # Extreme cases of sums tend to be constant vectors, with or without one exception, or sparse or sorted.
    is_exception = np.arange(length)[:, None] == rng.integers(min(length, 2), size=count) * (length - 1)
    patterns = [
        values,
        values,
        np.broadcast_to(values[0], shape),
        np.where(is_exception, values[0], values[-1]),
    ]
    patterns += [values * is_exception, np.sort(values, axis=0), -np.sort(-abs(values), axis=0)]
    return np.asarray(np.choose(rng.integers(len(patterns) if length > 1 else 1, size=count), patterns))


def sample_points(model: Model, rng: np.random.Generator, count: int) -> Array:
    """`count` points within the model's bounds, of shape (variables, count). Some may be infeasible."""
    groups = _group_rows(model)
    model.budget.spend(400 * len(groups) + count * len(model.variables) / 4)
    shared_styles, is_shared = rng.integers(8, size=count), rng.random(count) < 0.4
    values = np.empty((len(model.variables), count))
    for rows in groups:
        values[rows] = _sample_group(
            rng, len(rows), np.where(is_shared, shared_styles, rng.integers(8, size=count))
        )
    low, high = _get_bounds(model)
    magnitudes = abs(values)
    shares = np.where(magnitudes <= 1, magnitudes, 1 - 1 / magnitudes)
    between = np.where(rng.random(count) < 0.8, low + shares * (high - low), high - shares * (high - low))
    one_sided = np.where(np.isfinite(low), low + magnitudes, high - magnitudes)
    bounded = np.where(np.isfinite(high - low), between, one_sided)
    return np.where(np.isfinite(low) | np.isfinite(high), bounded, values)


def optimize_point(model: Model, start: Array, target: int | None = None, *, relative: bool = True) -> Array:
    """A feasible point that locally minimises the slack of `model.targets[target]`, or else is near `start`.

    With `relative`, the slack is divided by the magnitude of its terms, so that shrinking them gains nothing.
    """
    if not len(start):
        return start
    low, high = _get_bounds(model)
    is_bound = np.array(
        [
            len(each.slack.operands) <= 1 and each.slack.list_terms()[1][0][1] in model.bounds
            for each in model.constraints
        ],
        dtype=bool,
    )
    kinds = model.constraint_kinds[:, 0]
    is_equation = np.array(
        [kind == "==" and not is_redundant(slack) for kind, slack in model.constraints], dtype=bool
    )
    is_inequality = np.isin(kinds, ("<", "<=")) & ~is_bound
    units = np.maximum(abs(start), 0.1)

    @lru_cache(maxsize=1)
    def linearize_model(coordinates: tuple[float, ...]) -> tuple[Array, Array]:
        """The objective and each constraint, and their gradients by forward differences."""
        center = np.array(coordinates)[:, None]
        steps = (
            1e-8
            * (abs(center) + 0.01)
            * np.where(center * units[:, None] + 1e-6 * units[:, None] > high, -1, 1)
        )
        points = np.hstack([center, center + np.diagflat(steps)]) * units[:, None]
        evaluation = model.evaluate_points(points)
        model.budget.spend(300 + len(start) ** 2 * (len(start) + len(kinds)) / 100)
        if target is None:
            objective = (((points - start[:, None]) / units[:, None]) ** 2).mean(axis=0) / 100
        else:
            objective = evaluation.targets[target]
            objective = -abs(objective) if model.target_kinds[target] == "==" else objective
            objective = (
                objective / (evaluation.target_scales[target] + 1e-12) if relative else np.arcsinh(objective)
            )
        rows = np.vstack(
            [np.nan_to_num(objective, nan=1e3), np.nan_to_num(evaluation.constraints, nan=-1e3)]
        ).clip(-1e100, 1e100)
        return rows[:, 0], (rows[:, 1:] - rows[:, :1]) / steps.T

    def make_constraint(kind: str, selection: NDArray[np.bool], margin: float) -> Any:
        return {
            "type": kind,
            "fun": lambda x: linearize_model(tuple(x))[0][1:][selection] - margin,
            "jac": lambda x: linearize_model(tuple(x))[1][1:][selection],
        }

    open_bounds = {
        c.slack.list_terms()[1][0][1]
        for c, each in zip(model.constraints, is_bound, strict=True)
        if each and c.kind != "<="
    }
    inset = np.minimum(
        [INTERIOR_MARGIN * (each in open_bounds) for each in model.variables], (high - low)[:, 0] / 4
    )
    result = minimize(  # type: ignore[call-overload]
        lambda x: linearize_model(tuple(x))[0][0],
        np.clip(start, low[:, 0] + inset, high[:, 0] - inset) / units,
        jac=lambda x: linearize_model(tuple(x))[1][0].copy(),
        method="SLSQP",
        bounds=list(zip((low[:, 0] + inset) / units, (high[:, 0] - inset) / units, strict=True)),
        constraints=[
            make_constraint("eq", is_equation, 0),
            make_constraint("ineq", is_inequality, INTERIOR_MARGIN),
        ],
        options={"maxiter": ITERATION_COUNT, "ftol": 1e-12},
    )
    return np.asarray(np.clip(np.nan_to_num(result.x * units), low[:, 0], high[:, 0]))


def _screen_failures(model: Model, points: Array, target: int) -> Iterator[int]:
    """The columns of `points` that seem to be feasible and to fail `model.targets[target]`."""
    evaluation = model.evaluate_points(points)
    is_failure = (model.measure_infeasibility(evaluation) == 0) & (
        model.measure_margins(evaluation)[target] < 0
    )
    yield from map(int, np.flatnonzero(is_failure))


def round_point(model: Model, point: Array, target: int, rng: np.random.Generator) -> list[Rational] | None:
    """A rational point near `point` that is confirmed to fail `model.targets[target]`, or None."""
    noise = rng.uniform(-1, 1, (len(point), 1, ROUNDING_COUNT)) * np.linspace(0, 1.5, ROUNDING_COUNT)
    denominators = np.array(DENOMINATORS, dtype=float)[:, None]
    numerators = np.round(point[:, None, None] * denominators + noise)
    rounded = (numerators / denominators).reshape(len(point), len(DENOMINATORS) * ROUNDING_COUNT)
    first_by_level: dict[int, int] = {}
    for column in _screen_failures(model, rounded, target):
        first_by_level.setdefault(int(column // ROUNDING_COUNT), int(column % ROUNDING_COUNT))
    candidates: list[list[Any]] = [
        [Fraction(int(each), DENOMINATORS[level]) for each in numerators[:, level, column]]
        for level, column in first_by_level.items()
    ][:3]
    candidates.append([Fraction(value).limit_denominator(10**4) for value in point])
    candidates.append([Fraction(value) for value in point])
    return next((each for each in candidates if model.confirm_failure(each, model.targets[target])), None)


def _measure_complexity(value: Rational) -> float:
    """Smaller for fewer digits. A decimal fraction counts as simpler than others of its length."""
    is_unusual = value.denominator > 12 and 10**12 % value.denominator != 0
    return to_float(abs(value.numerator) + 2 * value.denominator) * (1 + 20 * is_unusual) + (value < 0) / 4


def _list_nearby_values(value: Rational) -> set[Rational]:
    """Simple numbers, roundings of `value` to a few digits, and its multiples by 10, 1/2 and 1/10."""
    nearby: set[Rational] = {*SIMPLE_VALUES, Fraction(value).limit_denominator(30)}
    unit = Fraction(10) ** int(np.floor(np.log10(abs(to_float(value)) or 1)))
    for step in (unit * 10, unit, unit / 2, unit / 10, unit / 100, unit / 1000, unit / 10**5):
        nearby |= {value // step * step, (value // step + 1) * step}
    nearby |= {Fraction(value) / 2, Fraction(value) / 10, value * 10, value // 2}
    return nearby


def shrink_point(model: Model, point: Sequence[Rational], target: int) -> Iterator[list[Rational]]:
    """Ever simpler points, each confirmed to fail `model.targets[target]`.

    A move gives one value to all the entries of a quantity, or changes one entry. A repeated value counts
    once.
    """
    current, has_changed = list(point), True
    uniform = {Fraction(1, size) for size in model.sizes.values()}
    moves = [(group, group) for group in _group_rows(model) if len(group) > 1]
    moves += [(group, [row]) for group in _group_rows(model) for row in group]
    while has_changed:
        has_changed = False
        for group, rows in moves:
            model.budget.spend(200 + 30 * len(group))
            complexity = sum(map(_measure_complexity, {current[row] for row in group}))
            kept = {current[row] for row in group if row not in rows}
            complexities = {
                value: sum(map(_measure_complexity, kept | {value}))
                for value in _list_nearby_values(current[rows[-1]]) | uniform | kept
            }
            values = sorted(
                (each for each in complexities if complexities[each] < 0.999 * complexity),
                key=complexities.__getitem__,
            )
            points = np.repeat(np.array(current, dtype=float)[:, None], len(values), axis=1)
            points[rows] = values
            for column in islice(_screen_failures(model, points, target), 2) if values else ():
                candidate = [values[column] if row in rows else value for row, value in enumerate(current)]
                if model.confirm_failure(candidate, model.targets[target]):
                    current, has_changed = candidate, True
                    yield current
                    break
