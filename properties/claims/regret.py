"""Whatever the subject is, its regret stays under the user's own bound."""

from lemmacheck.properties.online.api import Options, Setting, SetupError, Theorem, learner_claim


def build_theorem(options: Options) -> Theorem:
    if options.bound is None:
        raise SetupError(
            "The claim 'regret' needs --bound, a formula in T and A such as \"sqrt(T*log(A)/2)\"."
        )
    setting = Setting(
        feedback=options.feedback or "full",
        comparator=options.comparator or "fixed",
        domain=options.domain or "simplex",
        low=-1.0 if options.domain == "ball" else 0.0,
    )
    in_expectation = setting.feedback != "full" or (
        options.environment == "iid" and setting.domain == "simplex"
    )
    return Theorem(
        setting=setting,
        bound=options.bound,
        check="pseudo-regret" if in_expectation else "regret",
        round_cost=3 if setting.comparator == "swap" else 1.4 if setting.is_bandit else 1,
    )


CLAIM = learner_claim(
    "regret",
    build_theorem,
    summary="Whatever I am, my regret stays under --bound.",
    options=["bound", "step", "explore"],
    checks={
        "regret": "On every stream, the best comparator's total exceeds the strategies' by at most --bound.",
        "pseudo-regret": "Against every comparator, the expected regret is at most --bound.",
    },
)
