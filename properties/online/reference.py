"""The update rule of a plain learner, with a tolerance that is estimated by perturbing its input."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.crashes import CRASHES, describe_crash
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.builder import LearnerBuilder
from lemmacheck.properties.online.methods import Methods, convert_strategy
from lemmacheck.properties.online.rounding import UNIT
from lemmacheck.properties.online.simulation import LearnerError
from lemmacheck.properties.online.trajectory import Run
from lemmacheck.properties.online.update_rule import Prediction, UpdateRule

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_SUBNORMAL = np.finfo(np.float64).smallest_normal


@dataclass(frozen=True)
class ReferenceRule:
    """The rule of `learner`: a class or builder with `strategy` and `update`, or its address.

    It receives the same arguments and the same feedback as the subject.
    """

    learner: str | Callable[..., Any]
    builder: LearnerBuilder | None = None
    """Set once the subject's bindings are known."""
    check_ids = UpdateRule.check_ids

    def process_chunk(self, run: Run, stated: Run, checks: dict[str, CheckState]) -> dict[str, Any]:
        return UpdateRule("the reference", self._predict_strategies).process_chunk(run, stated, checks)

    def _predict_strategies(self, run: Run) -> Prediction:
        # Float32 totals are off by up to u·t in round t, and a weight's update by a few u over the step.
        setting, actions = run.setting, np.arange(run.actions)
        sizes = (
            UNIT * (4 * setting.magnitude * run.rounds + 8 / run.parameters.get("step", 1))
            + run.precision.payoff
        )
        # Each action moves by its own amount, so that the difference between any two of them changes.
        offsets = sizes[:, None] * (-1.0) ** actions * (1 + 2 * (actions * _GOLDEN_RATIO % 1))
        inputs = [run.received, run.received + offsets, run.received - offsets]
        if setting.feedback != "noisy":
            inputs = [
                np.clip(each, *sorted(setting.encode_signals(np.array([setting.low, setting.high]))))
                for each in inputs
            ]
        learners = run.get_state("references", lambda: [self._build_learner(run) for _ in inputs])
        expected, *perturbed = (
            self._replay_feedback(run, *pair) for pair in zip(learners, inputs, strict=True)
        )
        changes = np.abs(np.array(perturbed) - expected).max(axis=(0, 2))
        # Once the reference has overflowed or raised, the rest of the run is unchecked.
        changes[np.isnan(changes)] = np.inf
        tolerance = 4 * run.accumulate_rows("reference change", changes, np.maximum) + 16 * UNIT
        tolerance[_find_underflow_rounds(run, expected)] = np.inf
        return Prediction(expected, tolerance[:, None])

    def _build_learner(self, run: Run) -> Methods:
        builder = self.builder or LearnerBuilder(
            Subject.of(self.learner),
            [*run.parameters, "seed"],
            is_bandit=run.setting.is_bandit,
            needs_strategy=True,
        )
        try:
            # The subject is in the middle of its run, so its global generators must stay as they are.
            return builder.build_learner({"seed": 0, **run.parameters}, seeds_globals=False)
        except LearnerError as failure:
            raise SetupError(
                f"Building the reference raised {describe_crash(failure.error)}. "
                "Fix it, or pin the parameters to values that it accepts."
            ) from None

    def _replay_feedback(self, run: Run, methods: Methods, received: Array) -> Array:
        """The (T, A) strategies of one instance, which are NaN from the round in which it raises."""
        get_strategy, update = methods.strategy, methods.update
        assert get_strategy is not None
        strategies, shape, index = np.full(received.shape, np.nan), (run.actions,), 0
        feedback: Any = zip(np.ascontiguousarray(received), strict=True)
        if run.drawn is not None:
            feedback = zip(run.drawn.tolist(), run.select_drawn(received).tolist(), strict=True)
        try:
            for index, arguments in enumerate(feedback):
                strategy = get_strategy()
                is_array = type(strategy) is np.ndarray and strategy.shape == shape
                strategies[index] = strategy if is_array else convert_strategy(strategy, shape)
                update(*arguments)
        except CRASHES as error:
            if run.start + index == 0:
                raise SetupError(
                    f"The reference failed in its first round: {describe_crash(error)}"
                ) from None
            strategies[index] = np.nan
        return strategies


def _find_underflow_rounds(run: Run, expected: Array) -> NDArray[np.bool]:
    """Return the (T,) mask of the rounds in which the reference may have lost a weight to underflow.

    They start at its first subnormal probability. They end once such a probability returns from 0, which
    shows that the reference does not keep its state in the probabilities.
    """

    def accumulate_flags(name: str, flags: NDArray[np.bool]) -> NDArray[np.bool]:
        return run.accumulate_rows(f"reference {name}", flags.astype(float), np.maximum) > 0

    was_subnormal = accumulate_flags("subnormal", (expected > 0) & (expected < _SUBNORMAL))
    was_zero = accumulate_flags("zero", was_subnormal & (expected == 0))
    has_recovered = accumulate_flags("recovered", (was_zero & (expected > 0)).any(axis=1))
    return np.asarray(was_subnormal.any(axis=1) & ~has_recovered)
