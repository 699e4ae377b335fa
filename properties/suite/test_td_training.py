"""What a loss's value cannot show: where its gradient flows, and what one step of training does."""

import copy
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from lemmacheck.impl.metacritic import td, traces
from lemmacheck.impl.metacritic.actors import HedgeActors
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.impl.returns import lambda_return
from lemmacheck.properties.engine.sampling import generate_examples
from lemmacheck.properties.engine.seeding import preserve_global_generators, seed_globals
from lemmacheck.properties.rl import families
from lemmacheck.properties.rl.exact import online
from lemmacheck.properties.rl.exact.evaluation import Case, Evaluation
from lemmacheck.properties.rl.exact.networks import HEADS, Network
from lemmacheck.theory.catalogue import statement

GRADIENTS = ("semi", "residual")
(MDP,) = generate_examples(
    families.mdp_families(tasks=(1, 1), states=(2, 2), actions=(2, 2), discount=(0.75, 0.75), ends=[0.3]),
    1,
    seed=0,
)
DRAWN_TASKS = {
    "sine-linear": families.regression_families(tasks=(3, 4)).map(lambda curves: curves.parameters),
    "bandit-4": families.bandit_families(tasks=(3, 4), arms=(4, 4)).map(lambda each: each.mean_rewards[:, 0]),
    "cartpole": families.cartpole_families(tasks=(3, 4)),
}


@pytest.fixture(autouse=True)
def _preserve_generators():
    with preserve_global_generators():
        yield


def flatten_tensors(tensors):
    return torch.cat([each.detach().flatten() for each in tensors])


def take_sgd_step(task, gradient="semi", **options):
    """What a step of plain descent at rate 1 subtracts from the parameters, and what it reports."""
    critic = copy.deepcopy(task.critic)
    for parameter in critic.parameters():
        parameter.grad = torch.ones_like(parameter)
    optimiser = torch.optim.SGD(critic.parameters(), 1.0)
    loss = td.train_step(critic, optimiser, task.batch, task.discount, gradient=gradient, **options)
    return flatten_tensors(task.critic.parameters()) - flatten_tensors(critic.parameters()), loss


def compute_expected_errors(task, target_critic):
    batch = task.batch
    q = task.critic(batch.state, batch.action, task.critic.encode(batch.trace))
    next_q = target_critic(batch.next_state, batch.next_action, target_critic.encode(batch.next_trace))
    return q - batch.reward - torch.where(batch.terminated, 0, task.discount * next_q)


def list_unchanged_parameters(critic, batch, discount, gradient):
    before = copy.deepcopy(critic.state_dict())
    td.train_step(critic, torch.optim.Adam(critic.parameters(), 0.01), batch, discount, gradient=gradient)
    return [name for name, parameter in critic.named_parameters() if torch.equal(parameter, before[name])]


@pytest.mark.parametrize("gradient", GRADIENTS)
@pytest.mark.parametrize("head", HEADS)
def test_one_step_moves_every_parameter_tensor(head, gradient):
    task = Evaluation(Case(MDP, Network(head)))
    assert task.critic.encoder is not None
    assert list_unchanged_parameters(task.critic, task.batch, task.discount, gradient) == []


@pytest.mark.parametrize("name", DRAWN_TASKS)
def test_a_step_on_a_familys_own_batch_moves_every_parameter_tensor(name):
    family = FAMILIES[name]
    seed_globals(0)
    for tasks in generate_examples(DRAWN_TASKS[name], 3, seed=0):
        _, batches = family.create_cohort(torch.tensor(tasks, dtype=torch.float32))
        # An LSTM's recurrent weights act from a trace's second step on.
        batch = next(each for each in batches if each.trace.length.max() > 1)
        assert list_unchanged_parameters(MetaCritic(family.design), batch, family.discount, "semi") == []


@pytest.mark.parametrize("gradient", GRADIENTS)
@pytest.mark.parametrize("head", HEADS)
def test_a_step_descends_the_declared_gradient_in_both_networks(head, gradient):
    task = Evaluation(Case(MDP, Network(head)))
    target_critic = task.critic if gradient == "residual" else copy.deepcopy(task.critic)
    loss = (task.weight * compute_expected_errors(task, target_critic).square()).sum()
    gradients = flatten_tensors(torch.autograd.grad(loss, list(task.critic.parameters())))
    change, reported = take_sgd_step(task, gradient, weight=task.weight)
    torch.testing.assert_close(change, gradients)
    assert reported == pytest.approx(loss.item())
    own = td.critic_loss(task.critic, task.batch, task.discount, gradient=gradient, weight=task.weight)
    torch.testing.assert_close(
        flatten_tensors(torch.autograd.grad(own, list(task.critic.parameters()))), gradients
    )


def test_huber_turns_the_step_linear_and_leaves_the_report_squared():
    task = Evaluation(Case(MDP, Network()))
    errors = compute_expected_errors(task, copy.deepcopy(task.critic))
    threshold = errors.abs().median().item()
    error_gradients = 2 * errors.detach().clamp(-threshold, threshold) / errors.numel()
    change, reported = take_sgd_step(task, huber=threshold)
    torch.testing.assert_close(
        change, flatten_tensors(torch.autograd.grad(errors, list(task.critic.parameters()), error_gradients))
    )
    assert reported == pytest.approx(errors.square().mean().item())


def test_clipping_shortens_the_step_and_keeps_its_direction():
    task = Evaluation(Case(MDP, Network()))
    full, _ = take_sgd_step(task)
    clipped, _ = take_sgd_step(task, clip=full.norm().item() / 4)
    torch.testing.assert_close(clipped, full / 4, rtol=1e-4, atol=1e-12)


def test_actors_follow_the_stepped_critic_under_the_z_of_the_batch():
    task = Evaluation(Case(MDP, Network()))
    critic, z = task.critic, task.critic.encode(task.batch.trace)
    actors = HedgeActors(len(z), critic.design, step=1.0)
    optimiser = torch.optim.SGD(critic.parameters(), 0.5)
    td.train_step(critic, optimiser, task.batch, task.discount, gradient="semi", actors=actors)
    values = critic.compute_values(torch.eye(MDP.states).double().expand(len(z), -1, -1), z)
    torch.testing.assert_close(actors.get_policy(), values.softmax(dim=-1))


def test_the_last_layer_moves_as_td_online_supposes():
    part = statement("td-online")[""]
    for case in generate_examples(online.cases(), 10, seed=0):
        stream = online.Stream(case)
        _, layers = stream.train(td.train_step, "residual")
        given = stream.given | {"parameters": layers[:-1], "rewards": stream.rewards, "rate": stream.rate}
        (stepped,) = part.evaluate([part.hypotheses["update"].rhs], given)
        np.testing.assert_allclose(layers[1:], stepped, atol=1e-9)


@pytest.mark.parametrize("window", [1, 2, 5])
def test_a_trace_is_the_steps_before_its_own_and_then_zeros(window):
    seed_globals(window)
    steps = torch.randn(2, 4, 6)
    every_t = torch.arange(5).expand(2, -1)
    trace = traces.build_trace(steps[..., :2], steps[..., 2:5], steps[..., 5], every_t, window)
    for t in range(5):
        before = steps[:, max(0, t - window) : t]
        assert trace.length[:, t].tolist() == [before.shape[1]] * 2
        assert torch.equal(trace.triples[:, t], torch.cat([before, torch.zeros(2, window, 6)], 1)[:, :window])


def test_a_one_step_task_has_no_next_value_at_any_discount():
    task = Evaluation(Case(replace(MDP, discount=0.0), Network()))
    batch = traces.one_step_transitions(*task.batch[:4])
    assert not batch.truncated.any()
    errors, _ = td.critic_errors(task.critic, batch, 0.5, gradient="residual")
    torch.testing.assert_close(errors, compute_expected_errors(task, task.critic))


def test_shapes_that_would_broadcast_are_refused():
    for shapes in product([(3,), (3, 1)], repeat=5):
        if len(set(shapes)) > 1:
            numbers, flags = map(torch.zeros, shapes[:3]), (torch.zeros(each).bool() for each in shapes[3:])
            with pytest.raises(AssertionError):
                td.td_error(*numbers, *flags, 0.5, gradient="semi")
    for shapes in permutations([(3,), (3, 1)]):
        with pytest.raises(AssertionError):
            td.td_loss(*map(torch.zeros, shapes))


def test_the_gradient_is_always_chosen_by_name():
    task = Evaluation(Case(MDP, Network()))
    batch, optimiser = task.batch, torch.optim.SGD(task.critic.parameters())
    for function, arguments in {
        td.td_error: [batch.reward] * 3 + [batch.terminated] * 2,
        td.critic_errors: [task.critic, batch],
        td.critic_loss: [task.critic, batch],
        td.train_step: [task.critic, optimiser, batch],
    }.items():
        function(*arguments, discount=0.5, gradient="semi")
        for unnamed in ([], ["semi"]):
            with pytest.raises(TypeError):
                function(*arguments, 0.5, *unnamed)


def test_the_next_z_keeps_a_graph_only_where_a_residual_gradient_will_use_it():
    task = Evaluation(Case(MDP, Network()))
    for gradient, enabled in product(GRADIENTS, (True, False)):
        with torch.set_grad_enabled(enabled):
            # A name read from a file is equal to the literal, but is not the same object.
            _, next_z = td.compute_embeddings(task.critic, task.batch, gradient.encode().decode())
        assert next_z.requires_grad == (enabled and gradient == "residual")


def test_a_rollout_has_the_same_returns_alone_as_in_a_batch():
    seed_globals(0)
    batch = [*torch.randn(2, 3, 5), *(torch.rand(2, 3, 5) < 0.3)]
    alone = [lambda_return(*row, 0.9, 0.8) for row in zip(*batch, strict=True)]
    torch.testing.assert_close(torch.stack(alone), lambda_return(*batch, 0.9, 0.8))
