"""Adapters for two learners of noregret. docs/check-your-learner.md says what checking them finds."""

from types import SimpleNamespace

from noregret.regret_minimizers import MultiplicativeWeightsUpdate, RegretMatching


def _adapted(learner):
    return SimpleNamespace(strategy=learner.next_strategy, update=learner.observe_utility)


def multiplicative_weights(actions, step):
    return _adapted(MultiplicativeWeightsUpdate(actions, step))


def regret_matching(actions):
    return _adapted(RegretMatching(actions))
