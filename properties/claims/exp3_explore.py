"""The subject is the learner of `regret-exp3-explore`: importance-weighted gains, mixed with uniform play."""

from lemmacheck.properties.online.api import (
    EXPLORE,
    ExponentialWeights,
    Setting,
    Theorem,
    learner_claim,
    load_compiled,
)

THEOREM = Theorem(
    setting=Setting(feedback="bandit"),
    parameters=[EXPLORE],
    derived={"step": lambda parameters: parameters["explore"] / parameters["actions"]},
    rule=ExponentialWeights(
        "EXP3",
        signals=lambda run: run.importance_weighted(run.select_drawn(run.signals) - run.setting.low),
        rates=lambda run, explore: (explore / run.actions / run.setting.width, explore),
        lemmas={"one-step-local": "at-most-one"},
    ),
    check="regret-exp3-explore",
    bound=load_compiled("regret-exp3-explore"),
    streaming=True,
)

CLAIM = learner_claim(
    "exp3-explore",
    THEOREM,
    summary="I am EXP3 on estimated gains, with exploration and a step of explore / actions.",
)
