"""The claim that a function is the one-step TD loss."""

from lemmacheck.properties.rl.api import Array, Batch, Target, make_loss_claim
from lemmacheck.theory.compiled import load_compiled


def compute_td_target(batch: Batch) -> Array:
    """r + β(1 − terminated) next_q, which is the TD error at a value of 0."""
    return load_compiled("td-return").value(
        "errors",
        rewards=batch.reward,
        values=0.0,
        next_values=batch.next_value,
        terminated=batch.terminated,
        discount=batch.discount,
    )


CLAIM = make_loss_claim(
    "td-loss",
    Target(name="the one-step target", reference=compute_td_target),
    summary="I am the squared or Huber TD loss, and my gradient flows only where I say it does.",
)
