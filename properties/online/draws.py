"""Tests that a learner's own draws follow the strategy that it states."""

import math

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.rounding import Precision
from lemmacheck.properties.online.trajectory import Trajectory

LEVEL = 1e-12
"""For one run. A check has fewer than 500,000 runs, so these tests take half of its 10⁻⁶."""
_STAKES = np.array([0.03, 0.2, 0.8])
_TILTS = np.array([-3.0, -0.5, -0.1, -0.02, 0.02, 0.1, 0.5, 3.0])
_TAILS = np.array([4e-3, 4e-4, 4e-5])
"""Actions less likely than each of these are also counted together, since one alone is seldom due."""
_TAIL_SHARE = 0.01
"""Of the level."""
_TAIL_CAUSE = (
    "act() mishandles small probabilities. Look for rounding, whole-number weights, a threshold or a floor."
)
_CAUSE = (
    "act() draws from another distribution than strategy() returns. Compute it once, and use it for both."
)


class DrawMonitor:
    """Each alternative hypothesis about the draws keeps its likelihood ratio against the stated strategy.

    If the draws follow the strategy, each ratio is a supermartingale, so Ville's inequality bounds the
    probability that it passes the threshold. Runs are tested apart, since they may share random numbers.
    """

    def __init__(self, check: CheckState, actions: int, precision: Precision, level: float) -> None:
        self.check, self.level = check, level
        # A float32 sampler's running sum may misplace this much probability.
        self.rounding_error = actions * precision.probability
        self.evidence: dict[str, Array] = {}
        self.counts, self.expected = np.zeros((2, actions))
        self.tail_counts, self.tail_expected = np.zeros((2, len(_TAILS)))
        self.previous = np.full((1, actions), 1 / actions)
        self.previous_draw = np.zeros(1, dtype=np.int64)

    def process_chunk(self, run: Trajectory) -> None:
        assert run.drawn is not None
        stated, actions = run.strategies, len(self.counts)
        own = run.select_drawn(stated)
        probability = own + self.rounding_error
        for alternative, likelihood in self._compute_likelihoods(run).items():
            gain = np.log1p(_STAKES[:, None] * (likelihood / probability - 1)).sum(axis=1)
            self.evidence[alternative] = self.evidence.get(alternative, 0) + gain
        self.previous, self.previous_draw = stated[-1:], run.drawn[-1:]
        self.counts += np.bincount(run.drawn, minlength=actions)
        self.expected += stated.sum(axis=0)
        self.tail_counts += (own < _TAILS[:, None]).sum(axis=1)
        self.tail_expected += [np.einsum("ta,ta->", stated, stated < tail) for tail in _TAILS]

        end = int(run.rounds[-1])
        tilted = _bound_log_likelihood_ratios(self.counts, self.expected, end * self.rounding_error)
        tails = _bound_log_likelihood_ratios(
            self.tail_counts, self.tail_expected, 3 * end * self.rounding_error
        )
        alternative_count = tilted.size + len(self.evidence) * len(_STAKES)
        threshold = math.log(alternative_count / (self.level * (1 - _TAIL_SHARE)))
        alternative = max(self.evidence, key=lambda name: self.evidence[name].max())
        if tilted.max() > threshold:
            action = int(tilted.max(axis=0).argmax())
            count, expected = float(self.counts[action]), float(self.expected[action])
            detail = f"action {action} was drawn {count:,.0f} times in {end:,}, expected {expected:,.1f}"
            self.check.failure = Failure(detail, _CAUSE, end, count, expected)
        elif (evidence := float(self.evidence[alternative].max())) > threshold:
            detail = (
                f"{end:,} draws lean towards {alternative}, at odds of 1e{evidence / math.log(10):.0f} to 1"
            )
            self.check.failure = Failure(detail, _CAUSE, end, evidence, threshold)
        elif tails.max() > math.log(tails.size / (self.level * _TAIL_SHARE)):
            tail = int(tails.max(axis=0).argmax())
            count, expected = float(self.tail_counts[tail]), float(self.tail_expected[tail])
            detail = (
                f"actions less likely than {_TAILS[tail]:g} were drawn {count:,.0f} times in {end:,}, "
                f"expected {expected:,.1f}"
            )
            self.check.failure = Failure(detail, _TAIL_CAUSE, end, count, expected)
        else:
            self.check.record_pass(len(run))

    def _compute_likelihoods(self, run: Trajectory) -> dict[str, Array]:
        """The probability that each alternative gives to each draw."""
        assert run.drawn is not None
        stated, actions = run.strategies, len(self.counts)
        own, roots = run.select_drawn(stated), np.sqrt(stated)
        rounds = np.arange(len(run))
        repeated = run.drawn == np.concatenate([self.previous_draw, run.drawn[:-1]])
        return {
            "the uniform distribution": np.full(len(run), 1 / actions),
            "a flatter strategy": np.sqrt(own) / roots.sum(axis=1),
            "a sharper strategy": own**2 / np.einsum("ta,ta->t", stated, stated),
            "the likeliest action": (run.drawn == stated.argmax(axis=1)).astype(float),
            "the previous round's strategy": run.select_drawn(np.concatenate([self.previous, stated[:-1]])),
            "the previous draw": repeated.astype(float),
            "the next action up": stated[rounds, run.drawn - 1],
            "the next action down": stated[rounds, (run.drawn + 1) % actions],
        }


def _bound_log_likelihood_ratios(counts: Array, expected: Array, rounding_error: float) -> Array:
    """Tilting some actions by e^θ has a log-likelihood ratio of at least θ·count − (e^θ − 1)·expected."""
    tilts = _TILTS[:, None]
    return np.asarray(tilts * counts - np.expm1(tilts) * (expected + np.sign(tilts) * rounding_error))
