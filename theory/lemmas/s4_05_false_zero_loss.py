"""False: the true values have no TD loss."""

from lemmacheck.theory.language import equal
from lemmacheck.theory.settings.task import BELLMAN, TASK, WEIGHTS, true_loss
from lemmacheck.theory.statement import Statement

STATEMENT = Statement(
    "false-zero-loss",
    title="False: the true values have no TD loss",
    setting="""A finite task with a fixed policy π. Random rewards and transitions leave a loss
    even at Q^π.""",
    hypotheses={**TASK, **BELLMAN, **WEIGHTS},
    conclusion=equal(true_loss, 0),
    true=False,
    source="A tempting claim that is false.",
)
