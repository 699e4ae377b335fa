"""From a real critic's loss to the regret of the actors that follow it."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from lemmacheck.impl.metacritic.actors import HedgeActors
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.exact.bridge import Bridge, Case, cases
from lemmacheck.properties.rl.exact.networks import bound_loss_rounding
from lemmacheck.properties.rl.families import bandit_families, mdp_families
from lemmacheck.theory.compiled import load_compiled


def compare_greedy(values: Callable[..., Tensor], case: Case) -> Iterator[Comparison]:
    """The action that `values` rates highest, against the error of the Q that the loss trains."""
    bridge = Bridge(case)
    record = bridge.play_rounds(HedgeActors)
    with torch.no_grad():
        chosen = values(bridge.critic, bridge.states, bridge.critic.encode(bridge.trace)).argmax(dim=-1)
    shortfall, bound = load_compiled("critic-greedy").sides(
        payoffs=case.family.mean_rewards, critic=record.critic[:, -1], greedy=chosen.numpy()
    )
    yield Comparison("the greedy action's shortfall", shortfall, bound, 2 * record.rounding_error, ratio=True)


def compare_regret(actors: Callable[..., HedgeActors], case: Case) -> Iterator[Comparison]:
    """The code's loss bounds the critic's error, and that bounds the actors' regret."""
    bridge, bound = Bridge(case), load_compiled("critic-regret", "regret")
    record = bridge.play_rounds(actors)
    errors, error_bounds = bridge.bound_errors(record)
    yield Comparison("the critic's error", errors, error_bounds, record.rounding_error)
    play, tolerance = {**bridge.by_state(record), "step": case.step}, 4 * case.rounds * record.rounding_error
    yield Comparison("regret", *bound.sides(**play, errors=errors[:, None]), tolerance, ratio=True)
    losses = record.losses + bound_loss_rounding(float(record.losses.max()), record.rounding_error)
    joined = load_compiled("critic-regret", "joined").sides(
        **play, **bridge.one_step_tasks(), losses=losses[:, None]
    )
    yield Comparison("regret, against the bound from the loss,", *joined, tolerance, ratio=True)


def compare_policy_regret(actors: Callable[..., HedgeActors], case: Case) -> Iterator[Comparison]:
    """Each round's policy is solved exactly, and so is the best one."""
    record, family = Bridge(case).play_rounds(actors), case.family
    left, right = load_compiled("critic-policy").sides(
        best_values=family.best_values(),
        state_values=(record.policies * record.values).sum(axis=-1),
        critic=record.critic,
        values=record.values,
        discount=family.discount,
        step=case.step,
    )
    tolerance = 4 * case.rounds * record.rounding_error / (1 - family.discount)
    yield Comparison("the policy's regret", left, right, tolerance, ratio=True)


def shifted_values(critic: MetaCritic, state: Tensor, z: Tensor) -> Tensor:
    """Lists the actions' values off by one index."""
    return critic.compute_values(state, z).roll(1, dims=-1)


class MinimisingActors(HedgeActors):
    """Takes the critic's values for losses."""

    def improve_policy(self, critic: MetaCritic, state: Tensor, z: Tensor) -> None:
        self.hedge.step = -abs(self.hedge.step)
        super().improve_policy(critic, state, z)


_BANDITS = bandit_families(tasks=(1, 3), arms=(2, 3), states=(1, 2))
_MDPS = mdp_families(tasks=(1, 2), states=(1, 3), actions=(2, 3), discount=(0.0, 0.8), ends=(0.3, 1.0, 0.0))

PROPERTIES = [
    Property(
        "critic-greedy",
        MetaCritic.compute_values,
        cases(_BANDITS, (1,)),
        compare_greedy,
        (shifted_values,),
        case_count=30,
    ),
    Property(
        "critic-regret",
        HedgeActors,
        cases(_BANDITS, (20,)),
        compare_regret,
        (MinimisingActors,),
        case_count=12,
        shrink_budget=15,
    ),
    Property(
        "critic-policy",
        HedgeActors,
        cases(_MDPS, (16,)),
        compare_policy_regret,
        (MinimisingActors,),
        case_count=12,
        shrink_budget=15,
    ),
]
