"""Meta-training: of the Meta-Critic, and of the baselines that learn a starting actor.

Each function takes an optimiser step whenever it is asked for the next loss.
"""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from torch.func import functional_call, grad

from lemmacheck.impl.metacritic.actors import NetworkActors
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.family import Family, Objective, Policy, clip_gradient
from lemmacheck.impl.metacritic.results import Recipe
from lemmacheck.impl.metacritic.td import train_step

Model = MetaCritic | NetworkActors
Layers = dict[str, Tensor]
CLIP = 1.0
"""The largest norm of a gradient."""


def create_model(family: Family, method: str, design: Design) -> Model:
    if method in ("meta-critic", "blind-critic"):
        return MetaCritic(replace(design, blind=method == "blind-critic"))
    return replace(family, design=design).create_actors(1)


def iterate_losses(
    family: Family, model: Model, optimiser: torch.optim.Optimizer, recipe: Recipe
) -> Iterator[float]:
    if isinstance(model, MetaCritic):
        return iterate_critic_losses(family, model, optimiser, recipe)
    return iterate_initial_actor_losses(family, model, optimiser, recipe)


def iterate_critic_losses(
    family: Family, critic: MetaCritic, optimiser: torch.optim.Optimizer, recipe: Recipe
) -> Iterator[float]:
    actors, batches = family.create_cohort(family.sample(recipe.tasks), recipe.actor_rate)
    for batch in batches:
        yield train_step(
            critic,
            optimiser,
            batch,
            family.discount,
            gradient="semi",
            actors=actors,
            huber=family.huber and family.huber * critic.design.action_scale**2,
            clip=CLIP,
        )


def iterate_initial_actor_losses(
    family: Family, start: NetworkActors, optimiser: torch.optim.Optimizer, recipe: Recipe
) -> Iterator[float]:
    """MAML or, with no inner steps, one actor trained on all tasks."""
    while True:
        batch = family.sample(recipe.tasks)
        policy = adapt_policy(family, start, batch, recipe) if recipe.inner_steps else start
        loss = -family.sample_objective(batch, policy, large_sample=True)(policy).mean()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(start.parameters(), CLIP, foreach=True)
        optimiser.step()
        yield loss.item()


def adapt_policy(family: Family, start: NetworkActors, tasks: Tensor, recipe: Recipe) -> Policy:
    """Each task's copy of `start` after gradient steps on its own data, still differentiable in `start`."""

    def bind_layers(layers: Layers) -> Policy:
        return lambda state: functional_call(start, layers, state)

    def sum_objectives(layers: Layers, objective: Objective) -> Tensor:
        # Tasks share no layers here, so the gradient of the sum is each task's own.
        return objective(bind_layers(layers)).sum()

    objective = family.sample_objective(tasks, start, large_sample=False)
    layers = {name: layer.expand(len(tasks), -1, -1) for name, layer in start.named_parameters()}
    for _ in range(recipe.inner_steps):
        with torch.set_grad_enabled(not family.first_order):
            gradients = grad(sum_objectives)(layers, objective)
        layers = {
            name: layer + recipe.actor_rate * clip_gradient(gradients[name]) for name, layer in layers.items()
        }
    return bind_layers(layers)
