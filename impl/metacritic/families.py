"""The three experiments of Sung, Zhang, Xiang, Hospedales and Yang (2017), as task families."""

import math
from dataclasses import replace

import torch
from gymnasium.envs.classic_control.cartpole import CartPoleVectorEnv
from torch import Tensor

from lemmacheck.impl.metacritic.bandits import Bandits
from lemmacheck.impl.metacritic.control import Control
from lemmacheck.impl.metacritic.critic import Design
from lemmacheck.impl.metacritic.family import Family, Fit
from lemmacheck.impl.metacritic.games import Environment
from lemmacheck.impl.metacritic.regression import LABELLED_ONLY, Regression


def sample_uniform(low: float, high: float, *shape: int) -> Tensor:
    return torch.empty(shape).uniform_(low, high)


def sample_sines(count: int) -> Tensor:
    """Rows (a, b, c, d) of y = a sin(x + b) + cx + d."""
    zero = torch.zeros(count)
    return torch.stack([sample_uniform(1, 5, count), sample_uniform(0, math.pi, count), zero, zero], dim=1)


def sample_shifted_sines(count: int) -> Tensor:
    amplitude, phase = sample_uniform(5, 8, count), sample_uniform(math.pi, 2 * math.pi, count)
    return torch.stack([amplitude, phase, torch.zeros(count), torch.ones(count)], dim=1)


def sample_sines_and_lines(count: int) -> Tensor:
    lines = torch.cat([torch.zeros(count, 2), sample_uniform(-3, 3, count, 2)], dim=1)
    return torch.where(torch.rand(count, 1) < 0.5, sample_sines(count), lines)


def sample_curve_inputs(tasks: Tensor, count: int) -> Tensor:
    return sample_uniform(-5, 5, len(tasks), count, 1)


def evaluate_curve(tasks: Tensor, x: Tensor) -> Tensor:
    a, b, c, d = tasks.T[..., None, None].unbind()
    return a * torch.sin(x + b) + c * x + d


CURVE_DESIGN = Design(1, 1, "quadratic", memory=64, reader=64, depth=3, state_scale=(1.5,), action_scale=3.0)
ON_LABELS = ("scratch", LABELLED_ONLY)
"""The methods whose actor starts at random and meets the labelled inputs alone."""
SOLVED_FIT = Fit(0.03, 100)
"""An actor whose last layer is then solved for needs only rough features."""

SINE = Regression(
    name="sine",
    sample=sample_sines,
    inputs=sample_curve_inputs,
    label=evaluate_curve,
    design=CURVE_DESIGN,
    fits={"meta-critic": SOLVED_FIT, "blind-critic": Fit(0.01, 300), "pretrained": Fit(0.003, 300)},
    fits_at={
        4: dict.fromkeys(ON_LABELS, Fit(0.0003, 30)) | {"pretrained": Fit(0.01, 30)},
        6: dict.fromkeys(ON_LABELS, Fit(0.001, 10)),
    },
    targets={4: 0.10, 6: 0.08, 8: 0.06},
    guarded_targets={8: 0.02},
)

SINE_SHIFTED = replace(
    SINE,
    name="sine-shifted",
    trained_on="sine",
    sample=sample_shifted_sines,
    label=lambda tasks, x: evaluate_curve(tasks, 1.3 * x),
    targets={},
    guarded_targets={8: 0.8},
)

SINE_LINEAR = Regression(
    name="sine-linear",
    sample=sample_sines_and_lines,
    inputs=sample_curve_inputs,
    label=evaluate_curve,
    design=CURVE_DESIGN,
    recipes={"meta-critic": SINE.get_recipe("meta-critic").model_copy(update={"steps": 25_000})},
    fits={"meta-critic": SOLVED_FIT},
    fits_at={4: dict.fromkeys(ON_LABELS, Fit(0.0003, 300)) | {"pretrained": Fit(0.003, 300)}},
    targets={4: 0.50, 6: 0.10, 8: 0.06},
)


def make_dirichlet_bandits(arms: int, budgets: tuple[int, ...]) -> Bandits:
    return Bandits(
        name=f"bandit-{arms}",
        sample=lambda count: torch.distributions.Dirichlet(torch.ones(arms)).sample((count,)),
        design=Design(1, arms, trace=max(budgets)),
        budgets=budgets,
    )


def make_cartpoles(tasks: Tensor) -> Environment:
    environment: Environment = CartPoleVectorEnv(len(tasks), max_episode_steps=200)
    half_length = tasks[:, 0].double().cpu().numpy()
    vars(environment).update(length=half_length, polemass_length=vars(environment)["masspole"] * half_length)
    return environment


CARTPOLE = Control(
    name="cartpole",
    sample=lambda count: sample_uniform(0.5, 5, count, 1),
    environment=make_cartpoles,
    # −1 for a fall ranks policies as +1 for each step does, and keeps Q within [−1, 0].
    signal=lambda steps: -steps.terminated.float(),
    design=Design(4, 2, state_scale=(1.0, 1.0, 0.1, 0.5), change_scale=(0.04, 0.4, 0.02, 0.3)),
    target=190,
    parameter="half-length",
)


def sample_signed_poles(count: int) -> Tensor:
    half_length = CARTPOLE.sample(count)
    return torch.cat([2.0 * torch.randint(2, (count, 1)) - 1, half_length], dim=1)


def make_signed_cartpoles(tasks: Tensor) -> Environment:
    """Cartpoles for (M, 2) tasks of (sign of the force, half-length)."""
    environment = make_cartpoles(tasks[:, 1:])
    vars(environment)["force_mag"] *= tasks[:, 0].double().cpu().numpy()
    return environment


CARTPOLE_HIDDEN = replace(
    CARTPOLE,
    name="cartpole-hidden",
    sample=sample_signed_poles,
    environment=make_signed_cartpoles,
    parameter="force sign",
    fits={
        "blind-critic": Fit(0.001, 20),
        "scratch": Fit(0.003, 20, critic_rate=0.01),
        "pretrained": Fit(0.003, 5),
        "maml": Fit(0.3, 5, plain=True),
    },
)

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        SINE,
        SINE_LINEAR,
        SINE_SHIFTED,
        make_dirichlet_bandits(2, (5, 10, 15)),
        make_dirichlet_bandits(4, (10, 15, 20)),
        make_dirichlet_bandits(6, (15, 20, 25)),
        CARTPOLE,
        CARTPOLE_HIDDEN,
    )
}
