"""Likely causes, from the shape of a deviation. They are hints: no verdict depends on them."""

from dataclasses import dataclass

import numpy as np

from lemmacheck.impl.hedge import softmax
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.exponential_weights import Reference

LOG_SPACE = "Keep scores in log space, and subtract the largest before exp."
_SIGN = "Payoffs are gains unless --losses is given: check the sign, and the action's index."
_FRACTIONAL = " The payoffs are fractional: check too that they are not rounded, cast or used non-linearly."
_LATER = " Earlier updates were close enough: look for a step that changes with time, or scores that decay."


@dataclass(frozen=True)
class Deviation:
    round: int
    action: int
    stated: Array
    expected: Array
    scores: Array
    """The scores behind `expected`, less their largest."""
    earlier: Array | None
    increment: Array | None
    """The scores one round before, and the update since, where they are at hand."""


def explain_weights(deviation: Deviation, reference: Reference) -> str:
    stated, expected, actions = deviation.stated, deviation.expected, len(deviation.stated)
    explore, name = reference.explore, reference.name
    unmixed = (stated - explore / actions) / (1 - explore) if explore < 1 else stated
    if deviation.round == 1:
        if np.ptp(expected):
            return "the first strategy is not the prior. Start the scores at its logarithm, without the step."
        return "the first strategy is not uniform. Start all scores equal, and spread any exploration evenly."
    if stated.min() < explore / actions * (1 - 1e-3):
        return f"an action gets less than explore / actions = {explore / actions:.4g}. Mix after normalising."
    if deviation.round > 20 and ((np.abs(unmixed) < 1e-12) & (expected > stated + 1e-7)).any():
        return "a weight underflowed to zero, or was held at a floor, and has not recovered. " + LOG_SPACE
    if _is_close(np.sort(stated), np.sort(expected)) and not (actions == 2 and deviation.round == 2):
        return "the right probabilities went to the wrong actions: check the indexing, and the sign."
    if deviation.earlier is not None and _is_close(
        stated, reference.mix_exploration(softmax(deviation.earlier))
    ):
        return (
            "the last update had no effect. It was skipped, capped, rounded away or is applied a round late."
        )
    if _is_close(stated, np.full(actions, 1 / actions)):
        return "the strategy fell back to uniform: look for a reset, a cap on the scores, or an underflow."
    if cause := _explain_unlikely(deviation, reference):
        return cause
    if deviation.round <= 20 and (factor := _fit_step_factor(unmixed, deviation.scores)) is not None:
        return _explain_factor(factor, deviation, reference)
    if deviation.round > 20:
        return (
            f"it matched {name} until this round. Look for what changes with time or with large scores: "
            "a cap, a decay, a reset, a counter, or a dtype narrower than float32."
        )
    return f"it is not {name}'s update. Compare the first rounds by hand."


def _explain_unlikely(deviation: Deviation, reference: Reference) -> str:
    stated, expected, name = deviation.stated, deviation.expected, reference.name
    last, rising = int(deviation.scores.argmin()), False
    if deviation.earlier is not None and deviation.increment is not None:
        before = reference.mix_exploration(softmax(deviation.earlier))
        drawn = int(np.abs(deviation.increment).argmax())
        rising = bool(deviation.increment[last] > deviation.increment[deviation.scores.argmax()])
        if reference.is_bandit and deviation.increment[drawn] and before[drawn] < 0.25 / len(stated):
            return (
                f"it went wrong after a draw of probability {before[drawn]:.2g}. Look for a floor or a "
                "constant in the estimate's divisor, a cap on the estimate, or a floor on the strategy."
            )
    if ((stated == 0) & (expected > 1e-7)).any():
        return "a small probability was set to 0: look for a threshold, rounding or a narrow dtype."
    if softmax(deviation.scores)[last] >= 1e-4 or stated[last] <= expected[last]:
        return ""
    if rising:
        return (
            "an action that fell behind comes back too soon. Look for a cap, a window, a decay, or a weight "
            "that stuck at the smallest float. " + LOG_SPACE
        )
    return f"unlikely actions get more than {name} gives them: look for a floor, a clip or exploration."


def _explain_factor(factor: float, deviation: Deviation, reference: Reference) -> str:
    if factor < 0:
        return "the scores move the wrong way. " + _SIGN
    suspect = "the estimate and the probability that it divides by" if reference.is_bandit else "the formula"
    cause = f"the scores move {factor:.6g} times as far as they should. Check the step, and {suspect}."
    if deviation.earlier is None or deviation.increment is None:
        return cause
    # Between two actions any error looks like a factor, so the case must say what else it could be.
    payoffs = deviation.increment / reference.step
    if reference.is_bandit:
        payoffs = payoffs * reference.mix_exploration(softmax(deviation.earlier))
    if not np.allclose(payoffs, payoffs.round(), rtol=0, atol=1e-5):
        return cause + _FRACTIONAL
    return cause + _LATER * bool(np.ptp(deviation.earlier))


def explain_strategy(round: int, stated: Array, expected: Array, previous: Array | None, name: str) -> str:
    """For any update rule. `previous` is the strategy of the round before, where it is at hand."""
    if round == 1:
        return f"the first strategy is not {name}'s. Check the initial state."
    if round > 20:
        return (
            f"it matched {name} until this round. Look for what changes with time or with large values: "
            "a cap, a floor, a decay, a reset, a counter, or a dtype narrower than float32."
        )
    if previous is not None and (move := expected - previous).any():
        factor = float((stated - previous) @ move / (move @ move))
        if _is_close(stated, previous):
            return "the last update left the strategy unchanged. Look for hidden state, a skip or a delay."
        if np.allclose(stated - previous, factor * move, rtol=0.05, atol=1e-9):
            hint = _SIGN if factor < 0 else "Check each constant of the update, and the order of its steps."
            return f"the last update moved the strategy {factor:.7g} times as far as {name}'s. {hint}"
    return f"it is not {name}'s update. Compare the first rounds by hand."


def explain_pure(bandit: bool) -> str:
    return (
        "every strategy put all its probability on one action, and an adversary can beat any such play. "
        "If strategy() makes a random draw, return the probabilities of that draw instead"
        + (", or have act() and no strategy()." if bandit else ".")
    )


def explain_crash(error: BaseException) -> str:
    if isinstance(error, OverflowError | FloatingPointError):
        return "a weight overflowed. " + LOG_SPACE
    if isinstance(error, ZeroDivisionError):
        return (
            "a divisor, such as a sum or a probability, reached zero. If weights underflowed: "
            + LOG_SPACE.lower()
        )
    if any(word in str(error).lower() for word in ("nan", "finite", "sum to 1")):
        return "the weights overflowed or underflowed before a draw. " + LOG_SPACE
    if isinstance(error, IndexError) and "out of" in str(error):
        return "an index is out of range for this many actions or rounds."
    return ""


def _is_close(first: Array, second: Array) -> bool:
    return bool(np.allclose(first, second, rtol=1e-6, atol=1e-9))


def _fit_step_factor(weights: Array, scores: Array) -> float | None:
    """The k for which the weights are Λ(k · scores), if there is one."""
    if weights.min() <= 0 or np.ptp(scores) == 0:
        return None
    logs, centred = np.log(weights) - np.log(weights).mean(), scores - scores.mean()
    factor = float(logs @ centred / (centred @ centred))
    return factor if np.allclose(logs, factor * centred, rtol=1e-3, atol=1e-6) else None
