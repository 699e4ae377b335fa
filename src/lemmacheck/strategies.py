"""Hypothesis strategies for your own `@given` tests."""

from lemmacheck.properties.online.strategies import programs, sizes
from lemmacheck.properties.rl.families import (
    bandit_families,
    cartpole_families,
    mdp_families,
    regression_families,
)
from lemmacheck.properties.rl.strategies import rollouts, transitions
from lemmacheck.properties.suite.online.games import games
from lemmacheck.properties.suite.online.paths import payoff_paths
from lemmacheck.properties.suite.online.signals import bias_schedules, noise_laws

__all__ = [
    "bandit_families",
    "bias_schedules",
    "cartpole_families",
    "games",
    "mdp_families",
    "noise_laws",
    "payoff_paths",
    "programs",
    "regression_families",
    "rollouts",
    "sizes",
    "transitions",
]
