"""False: the estimate's second moment is bounded."""

from lemmacheck.theory.language import equal, total
from lemmacheck.theory.settings.common import A, a
from lemmacheck.theory.settings.estimate import second_moment, v, x
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "false-bounded-estimate",
    title="False: the estimate's second moment is bounded",
    setting="""Payoffs lie in [0, 1], and the strategy is positive but has no exploration mixed in.""",
    hypotheses={
        "strategy_positive": x[a] > 0,
        "strategy_sums_to_one": equal(total(x[a], a), 1),
        "payoffs_above": v[a] >= 0,
        "payoffs_below": v[a] <= 1,
    },
    conclusion=second_moment <= A**2,
    true=False,
    source="A tempting claim that is false.",
)
