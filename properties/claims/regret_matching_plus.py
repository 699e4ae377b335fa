"""The subject is regret matching that resets each negative regret to 0."""

from lemmacheck.properties.claims.regret_matching import build_theorem
from lemmacheck.properties.online.api import learner_claim

CLAIM = learner_claim(
    "regret-matching-plus",
    build_theorem("regret matching plus", "plus"),
    summary="I play in proportion to my regrets, and reset each negative one to 0.",
)
