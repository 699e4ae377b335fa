"""The public names of `lemmacheck.rl`. The built-in RL claims use only these."""

from lemmacheck.properties.rl.batches import Array, Batch, Mask, find_next_index, shift_steps
from lemmacheck.properties.rl.functions.claim import make_loss_claim, make_target_claim
from lemmacheck.properties.rl.functions.mistakes import generate_misread_formulas
from lemmacheck.properties.rl.rollouts.collector import make_rollout_claim
from lemmacheck.properties.rl.targets import DISCOUNT, LAM, Formula, Input, Mistake, Role, Scalar, Target
from lemmacheck.properties.rl.tolerances import UNIT_ROUNDOFF, compute_return_tolerance, compute_step_sizes
lazy from lemmacheck.properties.rl.critics.claim import make_critic_claim

__all__ = [
    "DISCOUNT",
    "LAM",
    "UNIT_ROUNDOFF",
    "Array",
    "Batch",
    "Formula",
    "Input",
    "Mask",
    "Mistake",
    "Role",
    "Scalar",
    "Target",
    "compute_return_tolerance",
    "compute_step_sizes",
    "find_next_index",
    "generate_misread_formulas",
    "make_critic_claim",
    "make_loss_claim",
    "make_rollout_claim",
    "make_target_claim",
    "shift_steps",
]
