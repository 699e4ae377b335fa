"""False: every run of EXP3 meets its bound."""

from lemmacheck.theory.language import terms
from lemmacheck.theory.settings.common import A, T
from lemmacheck.theory.settings.learning import EXP3, regret, start, step
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "false-every-run",
    title="False: every run of EXP3 meets its bound",
    setting="""The learner of regret-exp3, with the regret of one run in place of the pseudo-regret.""",
    hypotheses=EXP3,
    conclusion=regret <= terms(start=start, variance=step * A * T / 2),
    true=False,
    source="A tempting claim that is false.",
)
