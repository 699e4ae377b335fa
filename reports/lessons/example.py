"""One round of rock–paper–scissors under each kind of feedback, computed from the statement."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.theory.catalogue import statement

GAME = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
OPPONENT, STRATEGY = np.array([1 / 2, 1 / 2, 0]), np.array([1 / 2, 1 / 3, 1 / 6])
NOISE, PAPER = np.array([0.02, 0.03, 0.5]), 1


def build_worked_example(id: str) -> list[str]:
    """Return the sentences of the example in the lesson `id`, or [] if it has none."""
    if id != "estimator":
        return []
    payoffs, unbiased = GAME @ OPPONENT, statement(id)["unbiased"]
    estimates = unbiased.value("estimates", payoffs=payoffs, strategy=STRATEGY)
    noisy = ", ".join(f"{each:g}" for each in payoffs + NOISE)
    return [
        f"In rock–paper–scissors, an opponent who plays {_format_ratio(OPPONENT)} sets the payoffs "
        f"v = {_format_ratio(payoffs)}. "
        f"The strategy x = {_format_ratio(STRATEGY)} earns {_format_ratio(STRATEGY @ payoffs)}.",
        f"Full feedback shows v. Noisy feedback shows v plus noise, such as ({noisy}).",
        f"Under bandit feedback, drawing paper shows only {_format_ratio(payoffs[PAPER])}, "
        f"and the estimate is {_format_ratio(estimates[PAPER])}. Over all three draws its mean is "
        f"{_format_ratio(unbiased.left(payoffs=payoffs, strategy=STRATEGY))}, which is v.",
        "These payoffs lie in [−1, 1], so a theorem about [0, 1] needs them rescaled.",
    ]


def _format_ratio(values: ArrayLike) -> str:
    text = ", ".join(str(Fraction(each).limit_denominator(100)) for each in np.ravel(values).tolist())
    return (f"({text})" if np.ndim(values) else text).replace("-", "−")
