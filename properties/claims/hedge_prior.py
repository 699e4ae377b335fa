"""The subject is Hedge from a prior, so `regret-prior` holds for it against each action."""

from lemmacheck.properties.online.api import STEP, ExponentialWeights, Theorem, learner_claim, load_compiled

THEOREM = Theorem(
    parameters=[STEP],
    distributions=["prior"],
    rule=ExponentialWeights("Hedge", prior=lambda run, prior: prior, lemmas={"one-step-range": ""}),
    check="regret-prior",
    bound=load_compiled("regret-prior", "pure"),
    streaming=True,
)

CLAIM = learner_claim("hedge-prior", THEOREM, summary="I am Hedge, and my first strategy is `prior`.")
