"""The Meta-Critic's parts, against values worked out by hand. The property suite holds it to the bounds."""

import copy
from dataclasses import replace

import pytest

pytest.importorskip("torch")
import torch

from lemmacheck.impl.metacritic.actors import ContinuousActors, DiscreteActors, HedgeActors, sample_actions
from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.impl.metacritic.family import use_random_stream
from lemmacheck.impl.metacritic.td import td_error, td_loss, train_step
from lemmacheck.impl.metacritic.traces import Rollout, build_trace, build_transitions

HEADS = ("discrete", "continuous", "quadratic")


@pytest.fixture(autouse=True)
def _seed():
    with use_random_stream(0):
        yield


def random_trace(design, tasks=3, steps=6):
    history = (torch.randn(tasks, steps, *size) for size in ([design.states], [design.actions], []))
    return build_trace(*history, torch.arange(steps).expand(tasks, -1), design.trace)


def test_a_trace_stops_before_its_step_and_the_next_one_takes_it_in():
    number = torch.arange(1.0, 6.0)[None]
    no = torch.zeros(1, 5, dtype=torch.bool)
    rollout = Rollout(number[..., None], number[..., None], number, number[..., None], no, no)
    batch = build_transitions(rollout, torch.tensor([[0, 1, 4]]), torch.zeros(1, 3, 1), k=2)
    assert batch.reward.tolist() == [[1, 2, 5]]
    assert batch.trace.triples[0, ..., -1].tolist() == [[0, 0], [1, 0], [3, 4]]
    assert batch.next_trace.triples[0, ..., -1].tolist() == [[1, 0], [1, 2], [4, 5]]
    assert batch.trace.length.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize("change_scale", [(), (1.0, 1.0)])
def test_padding_never_reaches_z(change_scale):
    design = Design(2, 2, trace=4, change_scale=change_scale)
    critic, trace = MetaCritic(design), random_trace(design)
    padding = torch.arange(4) >= trace.length[..., None]
    littered = trace._replace(triples=trace.triples + 9 * padding[..., None])
    assert torch.equal(critic.encode(trace), critic.encode(littered))


def test_only_the_blind_critic_ignores_its_trace():
    design = Design(2, 2)
    one, other = random_trace(design), random_trace(design)
    seeing, blind = MetaCritic(design), MetaCritic(replace(design, blind=True))
    assert torch.equal(blind.encode(one), blind.encode(other))
    assert not torch.equal(seeing.encode(one), seeing.encode(other))


@pytest.mark.parametrize("head", HEADS)
def test_q_is_linear_in_the_last_layer(head):
    critic = MetaCritic(Design(2, 3, head, action_scale=2.0))
    inputs = torch.randn(4, 5, 2), torch.randn(4, 5, 3), torch.randn(4, 1, 16)
    torch.testing.assert_close(critic.compute_features(*inputs) @ critic.get_theta(), critic(*inputs))


@pytest.mark.parametrize(("gradient", "next_slopes"), [("semi", None), ("residual", [-0.5, 0, -0.5, 0])])
def test_only_termination_masks_the_target(gradient, next_slopes):
    q, next_q = torch.zeros(4, requires_grad=True), torch.full((4,), 4.0, requires_grad=True)
    terminated, truncated = torch.tensor([[0, 1, 0, 1], [0, 0, 1, 1]]).bool()
    error = td_error(q, next_q, torch.ones(4), terminated, truncated, 0.5, gradient=gradient)
    assert error.tolist() == [-3, -1, -3, -1]
    assert td_loss(error).item() == 5
    assert td_loss(error, huber=1.0).item() == 3
    error.sum().backward()
    assert (None if next_q.grad is None else next_q.grad.tolist()) == next_slopes


@pytest.mark.parametrize("name", ["sine", "bandit-4", "cartpole"])
def test_one_step_moves_every_tensor_of_both_networks_and_the_actors(name):
    family = FAMILIES[name]
    critic = MetaCritic(family.design)
    actors, batches = family.create_cohort(family.sample(4))
    batch = [next(batches) for _ in range(3)][-1]
    weights, actions = copy.deepcopy(critic.state_dict()), actors(batch.state)
    optimiser = torch.optim.Adam(critic.parameters())
    train_step(critic, optimiser, batch, family.discount, gradient="semi", actors=actors)
    assert [key for key, value in critic.state_dict().items() if torch.equal(value, weights[key])] == []
    assert (actors(batch.state) != actions).flatten(1).any(dim=1).all()


@pytest.mark.parametrize(("kind", "head"), [(DiscreteActors, "discrete"), (ContinuousActors, "continuous")])
def test_batched_actors_learn_as_each_would_alone(kind, head):
    design = Design(2, 3, head)
    critic, state, z = MetaCritic(design), torch.randn(3, 8, 2), torch.randn(3, 1, 16)
    together, alone = kind(3, design, rate=0.001), kind(1, design, rate=0.001)
    alone.load_state_dict({name: layer[1:2] for name, layer in together.state_dict().items()})
    before = critic(state, together(state), z).mean(dim=1)
    for _ in range(5):
        together.improve_policy(critic, state, z)
        alone.improve_policy(critic, state[1:2], z[1:2])
    torch.testing.assert_close(together(state)[1:2], alone(state[1:2]), atol=1e-4, rtol=0)
    assert (critic(state, together(state), z).mean(dim=1) > before).all()
    assert all(weight.grad is None for weight in critic.parameters())


def test_hedge_actors_play_the_softmax_of_the_summed_values():
    design = Design(2, 3)
    critic, z = MetaCritic(design), torch.randn(4, 1, 16)
    states = torch.eye(2).expand(4, -1, -1)
    actors = HedgeActors(4, design, step=5.0)
    for _ in range(3):
        actors.improve_policy(critic, states[:, :1], z)
    torch.testing.assert_close(actors(states), (15 * critic.compute_values(states, z)).softmax(dim=-1))


def test_draws_follow_the_mixed_probabilities():
    shares = sample_actions(torch.tensor([0.0, 0.25, 0.75]).expand(1, 40_000, 3), explore=0.3).mean(dim=1)
    # Four standard errors, each at most 0.5 / √40,000.
    assert shares[0].tolist() == pytest.approx([0.1, 0.275, 0.625], abs=0.01)
