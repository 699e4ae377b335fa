"""The subject plays as the user's plain learner does on the same history."""

from lemmacheck.properties.online.api import (
    Options,
    ReferenceRule,
    Setting,
    SetupError,
    Theorem,
    learner_claim,
)


def build_theorem(options: Options) -> Theorem:
    if options.reference is None:
        raise SetupError(
            "The claim 'reference' needs --reference FILE.py:NAME, a plain version of the learner."
        )
    low = -1.0 if options.domain == "ball" else 0.0
    setting = Setting(feedback=options.feedback or "full", domain=options.domain or "simplex", low=low)
    return Theorem(setting=setting, rule=ReferenceRule(options.reference), streaming=True)


CLAIM = learner_claim(
    "reference",
    build_theorem,
    summary="I play as --reference does on the same history.",
    options=["reference", "step", "explore"],
)
