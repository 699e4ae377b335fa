"""The claim that a collector and its buffer give each step the return of what the environment really did."""

from lemmacheck.properties.claims import n_step_return, td_return
from lemmacheck.properties.rl.api import make_rollout_claim

CLAIM = make_rollout_claim(
    "rollout",
    [td_return.TARGET, n_step_return.TARGET],
    summary="I collect a rollout, and give each step the λ-return or n-step return of what really happened.",
)
