"""The subject is the learner of `regret-exp3`: Hedge on importance-weighted losses, with no exploration."""

from lemmacheck.properties.online.api import (
    STEP,
    ExponentialWeights,
    Setting,
    Theorem,
    learner_claim,
    load_compiled,
)

LEMMAS = {"one-step-local": "nonpositive"}
THEOREM = Theorem(
    setting=Setting(feedback="bandit"),
    parameters=[STEP],
    derived={"explore": lambda _: 0.0},
    rule=ExponentialWeights(
        "EXP3",
        signals=lambda run: run.importance_weighted(run.select_drawn(run.signals) - run.setting.high),
        lemmas=LEMMAS,
    ),
    check="regret-exp3",
    bound=load_compiled("regret-exp3"),
    streaming=True,
    round_cost=1.2,
)

CLAIM = learner_claim("exp3", THEOREM, summary="I am EXP3 on estimated losses, with no exploration.")
