"""A task family of your own: few-shot regression on random parabolas.

lemmacheck metacritic train examples/polynomial_family.py:parabolas --steps 3000
lemmacheck metacritic evaluate examples/polynomial_family.py:parabolas \
    --checkpoint parabolas.meta-critic.safetensors
"""

import torch
from torch import Tensor

from lemmacheck.metacritic import Design, Regression


def sample(count: int) -> Tensor:
    """One row of coefficients for each task. Draw from torch's generator, which lemmacheck seeds."""
    return torch.randn(count, 3)


def inputs(tasks: Tensor, count: int) -> Tensor:
    return 4 * torch.rand(len(tasks), count, 1) - 2


def label(tasks: Tensor, x: Tensor) -> Tensor:
    a, b, c = tasks.T[..., None, None]
    return a * x**2 + b * x + c


def parabolas() -> Regression:
    return Regression(
        name="parabolas",
        sample=sample,
        inputs=inputs,
        label=label,
        design=Design(states=1, actions=1, head="quadratic", action_scale=2.0),
        budgets=(3, 5),
    )
