"""False: semi-gradient TD obeys the online ceiling."""

from lemmacheck.theory.settings.common import t
from lemmacheck.theory.settings.last_layer import LOSS_BOUND, assume_descent, f, k, m
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "false-semi-gradient",
    title="False: semi-gradient TD obeys the online ceiling",
    setting="""The setting of td-online, but the gradient does not pass through the target.""",
    hypotheses=assume_descent(f[t, m, k]),
    conclusion=LOSS_BOUND,
    true=False,
    source="A tempting claim that is false.",
)
