"""The forms that a bound may take: a formula, a statement, or a function of the run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.expressions import Expression
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.summary import POINT_COUNT
from lemmacheck.properties.online.theorem import Theorem, evaluate_function, list_named_arguments
from lemmacheck.properties.online.trajectory import Run
from lemmacheck.theory.compiled import CompiledPart

RUN_VARIABLES = ("T", "A", "best_loss", "path_length", "gap")
_PREFIX_COUNT = POINT_COUNT // 8
"""A function that returns one number is applied to this many prefixes, which end at a summary's rounds."""


@dataclass(frozen=True)
class FormulaBound:
    """A formula in `RUN_VARIABLES` and the parameters."""

    formula: Expression

    def __call__(self, run: Run) -> Array:
        names = self.formula.variables
        values = {name: run.parameters[name] for name in names - set(RUN_VARIABLES)}
        if "best_loss" in names:
            values["best_loss"] = run.accumulate_rows("losses", run.setting.high - run.payoffs).min(axis=1)
        if "path_length" in names:
            steps = np.abs(run.received - run.shift_rows("received", run.received)).max(axis=1)
            values["path_length"] = run.accumulate_rows("path length", steps**2)
        if "gap" in names:
            gaps = run.payoffs[0].max() - run.payoffs[0]
            values["gap"] = gaps[gaps > 0]
        return self.formula(T=run.rounds, A=run.actions, **values)


@dataclass(frozen=True)
class StatementBound:
    """The right side of a statement about payoffs in [0, 1], scaled to the run's payoff range."""

    part: CompiledPart

    def __call__(self, run: Run) -> Array:
        low, width = run.setting.low, run.setting.width
        keywords = self.part.keywords  # type: ignore[attr-defined]
        inputs = {name: value for name, value in run.parameters.items() if name in keywords}
        inputs.pop("horizon", None)
        if "step" in inputs:
            inputs["step"] *= width
        if "statement" not in run.state:
            try:
                horizon = {"horizon": run.rounds} if "horizon" in keywords else {}
                return width * self.part.right(**inputs, **horizon)
            except TypeError:
                run.state["statement"] = self.part.running()  # It reads the run, and not only its sizes.
        arrays = {"payoffs": (run.payoffs - low) / width, "signals": (run.signals - low) / width}
        inputs |= {
            name: array
            for name, array in (arrays | {"strategies": run.strategies}).items()
            if name in keywords
        }
        return np.asarray(width * run.state["statement"](**inputs)[1])


def evaluate_bound(theorem: Theorem, run: Run, values: Mapping[str, Any]) -> Array:
    """The (T, 1) or (T, A) bound after each round. It is infinite where it was not evaluated."""
    assert callable(theorem.bound)
    bound = np.asarray(evaluate_function(theorem.bound, run, values))
    if bound.dtype.kind not in "fiu" or bound.shape not in ((), (len(run),), run.payoffs.shape):
        raise SetupError(
            f"The bound returned {bound.dtype} of shape {bound.shape}. It must return a number, or an "
            f"array of shape ({len(run)},) or {run.payoffs.shape} with the bound after each round."
        )
    if bound.ndim or theorem.streaming:
        return np.broadcast_to(bound.astype(np.float64).T, (*bound.shape[1:], len(run))).T.reshape(
            len(run), -1
        )
    bounds = np.full((len(run), 1), np.inf)
    bounds[-1] = bound
    if run.parameters.keys() >= set(list_named_arguments(theorem.bound)):
        for length in {-(-index * len(run) // _PREFIX_COUNT) for index in range(1, _PREFIX_COUNT)}:
            context = {"setting": run.setting, "parameters": run.parameters, "precision": run.precision}
            prefix = Run(**vars(run.select_rows(slice(length))), **context, state={})  # type: ignore[arg-type]
            bounds[length - 1] = evaluate_function(theorem.bound, prefix, values)
    return bounds
