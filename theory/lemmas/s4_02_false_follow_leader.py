"""False: following the leader has small regret."""

import sympy as sp

from lemmacheck.theory.language import equal, total
from lemmacheck.theory.settings.common import A, T, a, assume_distribution, b, t
from lemmacheck.theory.settings.learning import payoffs_within, regret, v, x, y
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "false-follow-leader",
    title="False: following the leader has small regret",
    setting="""Payoffs lie in [0, 1], and the learner plays only actions whose total so far is largest.""",
    hypotheses={
        **payoffs_within(0, 1),
        **assume_distribution("strategies", x[t, a], a),
        "scores_start": equal(y[1, a], 0),
        "scores_update": equal(y[t + 1, a], y[t, a] + v[t, a]),
        "follows_leader": y[t, b] <= total(x[t, a] * y[t, a], a),
    },
    conclusion=regret <= sp.sqrt(A * T),
    true=False,
    source="A tempting claim that is false.",
)
