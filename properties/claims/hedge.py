"""The subject is Hedge, so `regret-sharp` or `regret-noisy`, and each step of its proof, hold for it."""

import numpy as np

from lemmacheck.properties.online.api import (
    STEP,
    Array,
    ExponentialWeights,
    Options,
    Run,
    Setting,
    Sides,
    Theorem,
    learner_claim,
    load_compiled,
)

LEMMAS = {"one-step": "", "one-step-range": ""}


def compare_pathwise(run: Run, step: float, regret_error: Array) -> Sides:
    sides = run.get_state("pathwise", load_compiled("pathwise").running)
    left, right = sides(signals=run.signals, strategies=run.strategies, step=step)
    magnitudes = np.maximum(np.abs(run.signals).max(axis=1), run.setting.magnitude)
    recording_errors = run.precision.bound_regret_error(np.ones(len(run)), run.actions, magnitudes)
    return left, right, regret_error + run.accumulate_rows("pathwise error", recording_errors)


def compute_noisy_bound(run: Run, step: float, noise: float, bias: float) -> Array:
    """The statement is about payoffs in [−1, 1], so all but the step are divided by the largest payoff."""
    scale, statement = max(-run.setting.low, run.setting.high), load_compiled("regret-noisy")
    inputs = {
        "actions": run.actions,
        "step": step * scale,
        "noise_bounds": noise / scale,
        "bias_bounds": bias / scale,
    }
    # With a constant noise and bias, the bound is affine in the horizon.
    first, second = (statement.right(horizon=horizon, **inputs) for horizon in (1, 2))
    return np.asarray(scale * (first + (second - first) * (run.rounds - 1)))


def build_theorem(options: Options) -> Theorem:
    is_noisy = options.feedback == "noisy"
    return Theorem(
        setting=Setting(feedback="noisy" if is_noisy else "full"),
        parameters=[STEP],
        derived={"explore": lambda _: 0.0},
        rule=ExponentialWeights("Hedge", lemmas=LEMMAS),
        steps={"pathwise": compare_pathwise},
        check="regret-noisy" if is_noisy else "regret-sharp",
        bound=compute_noisy_bound if is_noisy else load_compiled("regret-sharp"),
        streaming=True,
    )


CLAIM = learner_claim("hedge", build_theorem, summary="I am Hedge, with full feedback.", options=["step"])
