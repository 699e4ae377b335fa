"""A bound for a stateful learner: Hedge with the step 2 √(log A / t), held to `regret-anytime`.

lemmacheck check examples/claims/anytime_hedge.py:Anytime --claim examples/claims/anytime_hedge.py:CLAIM
"""

import numpy as np

from lemmacheck.online import ReferenceRule, Theorem, learner_claim, load_compiled


class Paper:
    """The algorithm as a paper writes it. A subject must play as this does."""

    def __init__(self, actions):
        self.totals, self.round = np.zeros(actions), 1

    def strategy(self):
        step = 2 * np.sqrt(np.log(len(self.totals)) / self.round)
        weights = np.exp(step * (self.totals - self.totals.max()))
        return weights / weights.sum()

    def update(self, payoffs):
        self.totals += payoffs
        self.round += 1


def compute_bound(run):
    """The statement's right side at the end of `run`. The checker also applies this to shorter prefixes."""
    steps = 2 * np.sqrt(np.log(run.actions) / run.rounds)
    return load_compiled("regret-anytime").right(actions=run.actions, steps=steps)


THEOREM = Theorem(rule=ReferenceRule(Paper), check="regret-anytime", bound=compute_bound)
CLAIM = learner_claim("anytime-hedge", THEOREM, summary="I am Hedge with a falling step.")


class Anytime:
    """Correct, in float32."""

    def __init__(self, n_experts):
        self.totals, self.round = np.zeros(n_experts, np.float32), 1

    def predict(self):
        weights = np.exp(self.compute_step() * (self.totals - self.totals.max()))
        return weights / weights.sum()

    def compute_step(self):
        return np.float32(2 * np.sqrt(np.log(len(self.totals)) / self.round))

    def update(self, payoffs):
        self.totals += payoffs
        self.round += 1


class FloorsItsStep(Anytime):
    """Faulty: its step stops falling after a few hundred rounds."""

    def compute_step(self):
        return max(super().compute_step(), 0.1)
