"""False: the bias counts once."""

from lemmacheck.theory.language import terms, total
from lemmacheck.theory.settings.common import t
from lemmacheck.theory.settings.learning import (
    SECOND_MOMENT,
    SIGNAL_MODEL,
    B,
    M,
    pseudo_regret,
    start,
    step,
    x,
)
from lemmacheck.theory.statement import Statement

BOUND = terms(start=start, bias=total(B[t], t), variance=step / 2 * total(M[t] ** 2, t))

STATEMENT = Statement(
    "false-bias-once",
    title="False: the bias counts once",
    setting="""The setting of regret-general, without the factor 2. A bias can both lower the best action and
    raise the one played.""",
    hypotheses={**SIGNAL_MODEL, **SECOND_MOMENT},
    conclusion=pseudo_regret(x) <= BOUND,
    true=False,
    source="A tempting claim that is false.",
)
