"""Critics: correct ones in many styles, ones that see what they must not, and ones with a wrong loss."""

import torch
from torch import nn
from torch.nn.functional import one_hot, pad

from examples.gallery.entry import Entry


def shift_right(series):
    """Each step gets the one before it, and the first gets zeros."""
    return pad(series, (0, 0, 1, 0))[:, :-1]


def compute_running_mean(state, action, reward, visible):
    """Laplace's rule over the steps of the same state and action that `visible[t, u]` allows."""
    is_same_pair = (state[:, :, None] == state[:, None]) & (action[:, :, None] == action[:, None]) & visible
    return (1 + (is_same_pair * reward[:, None]).sum(-1)) / (2 + is_same_pair.sum(-1))


def compute_lags(reward):
    steps = torch.arange(reward.shape[1])
    return steps[:, None] - steps


def predict_causally(state, action, reward):
    return compute_running_mean(state, action, reward, compute_lags(reward) > 0)


def beta_bernoulli():
    return predict_causally


def table_in_python(states, actions):
    def predict_values(state, action, reward):
        rows = []
        for row in zip(state.tolist(), action.tolist(), reward.tolist(), strict=True):
            table = [[0.5] * actions for _ in range(states)]
            rows.append([])
            for s, a, r in zip(*row, strict=True):
                rows[-1].append(table[s][a])
                table[s][a] += 0.3 * (r - table[s][a])
        return rows

    return predict_values


def gaussian_mixture(states, actions):
    """Bayes over six tasks. Its log-likelihoods round by the step's own reward, which is no leak."""
    means = torch.rand(states, actions, 6)

    def predict_values(state, action, reward):
        candidates = means[state, action]
        evidence = -((reward[..., None] - candidates) ** 2) / (2 * 0.2**2)
        return ((evidence.cumsum(1) - evidence).softmax(-1) * candidates).sum(-1)

    return predict_values


def ridge_regression(states, actions):
    """It subtracts each step from a running sum, and the solve magnifies what rounding leaves of it."""
    features = torch.randn(states, actions, 6)

    def predict_values(state, action, reward):
        x = features[state, action]
        squares, products = x[..., None] * x[..., None, :], x * reward[..., None]
        gram = squares.cumsum(1) - squares + 0.01 * torch.eye(6)
        return (torch.linalg.solve(gram, (products.cumsum(1) - products)[..., None])[..., 0] * x).sum(-1)

    return predict_values


def bernoulli_only(states, actions):
    probabilities = torch.rand(states, actions, 4).clamp(0.05, 0.95)

    def predict_values(state, action, reward):
        candidates = probabilities[state, action]
        evidence = torch.distributions.Bernoulli(candidates).log_prob(reward[..., None])
        return (shift_right(evidence).cumsum(1).softmax(-1) * candidates).sum(-1)

    return predict_values


class Recurrent(nn.Module):
    def __init__(self, states, actions):
        super().__init__()
        self.actions, self.pairs = actions, nn.Embedding(states * actions, 7)
        self.memory = nn.LSTM(8, 16, batch_first=True)
        self.head = nn.Sequential(nn.LazyLinear(16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, state, action, reward):
        pair = self.pairs(state * self.actions + action)
        z = self.encode(torch.cat([pair, reward[..., None]], -1))
        return self.head(torch.cat([pair, z], -1))[..., 0]

    def encode(self, steps):
        return self.memory(shift_right(steps))[0]


class Attention(Recurrent):
    def __init__(self, states, actions):
        super().__init__(states, actions)
        self.memory = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()

    def encode(self, steps):
        return self.memory(shift_right(steps), src_mask=compute_lags(steps) < 0)


class Chaotic(Recurrent):
    """So sensitive that another batch size's rounding soon changes every digit."""

    def __init__(self, states, actions):
        super().__init__(states, actions)
        self.memory = nn.RNN(8, 48, batch_first=True)
        nn.init.normal_(self.memory.weight_hh_l0)


def adapts_by_autograd(states, actions):
    def predict_values(state, action, reward):
        table = torch.zeros(len(reward), actions, requires_grad=True)
        predictions = []
        for t in range(reward.shape[1]):
            predictions.append(table.gather(1, action[:, t, None])[:, 0])
            (gradient,) = torch.autograd.grad((predictions[-1] - reward[:, t]).square().sum(), table)
            table = (table - 0.1 * gradient).detach().requires_grad_()
        return torch.stack(predictions, 1)

    return predict_values


def includes_its_step():
    return lambda state, action, reward: compute_running_mean(
        state, action, reward, compute_lags(reward) >= 0
    )


def masks_with_minus_ten():
    def predict_values(state, action, reward):
        weights = torch.where(compute_lags(pad(reward, (1, 0))) >= 0, 0.0, -10.0).softmax(-1)
        return (pad(reward, (1, 0)) @ weights.T)[:, :-1]

    return predict_values


def rescales_large_batches():
    return lambda state, action, reward: predict_causally(
        state, action, reward / (reward.abs().max() / 100).clamp(min=1)
    )


def subtracts_suffix_sums():
    """Later rewards enter its total and leave again, so they affect its rounding alone."""

    def predict_values(state, action, reward):
        suffix_sums = reward.flip(1).cumsum(1).flip(1)
        return (suffix_sums[:, :1] - suffix_sums + 1) / (torch.arange(reward.shape[1]) + 2)

    return predict_values


def leaks_a_little():
    return lambda state, action, reward: predict_causally(state, action, reward) + 2e-4 * reward


def leaks_the_sign():
    return lambda state, action, reward: predict_causally(state, action, reward) + 1e-3 * (reward > 0)


def leaks_late():
    def predict_values(state, action, reward):
        late = torch.arange(reward.shape[1])[:, None] >= 400
        return compute_running_mean(
            state, action, reward, (compute_lags(reward) > 0) | (late & (compute_lags(reward) == 0))
        )

    return predict_values


def leaves_one_out():
    return lambda state, action, reward: compute_running_mean(
        state, action, reward, compute_lags(reward) != 0
    )


def rolls_around():
    return lambda state, action, reward: reward.roll(1, dims=1)


def peeks_at_the_next_action(actions):
    def predict_values(state, action, reward):
        upcoming = pad(one_hot(action, actions)[:, 1:, -1], (0, 1))
        return predict_causally(state, action, reward) + 0.1 * upcoming

    return predict_values


def divides_by_the_length():
    return lambda state, action, reward: (reward.cumsum(1) - reward) / reward.shape[1]


def runs_the_rows_together():
    return lambda state, action, reward: pad(reward.flatten(), (1, -1)).view_as(reward)


def knows_its_row():
    return lambda state, action, reward: (
        predict_causally(state, action, reward) + (torch.arange(len(reward))[:, None] > 40)
    )


def divides_by_no_visits(states, actions):
    def predict_values(state, action, reward):
        visits = one_hot(state * actions + action, states * actions)
        return (shift_right(visits * reward[..., None]).cumsum(1) * visits).sum(-1) / (
            shift_right(visits).cumsum(1) * visits
        ).sum(-1)

    return predict_values


class Unmasked(Attention):
    def encode(self, steps):
        return self.memory(shift_right(steps))


class TimeFirst(Recurrent):
    def __init__(self, states, actions):
        super().__init__(states, actions)
        self.memory = nn.LSTM(8, 16)


class CentredOnTheBatch(Recurrent):
    def encode(self, steps):
        return super().encode(steps - steps.mean(0))


class KeepsItsState(Recurrent):
    kept = None

    def encode(self, steps):
        fits = self.kept is not None and self.kept[0].shape[1] == len(steps)
        z, self.kept = self.memory(shift_right(steps), self.kept if fits else None)
        return z


class LeftTraining(Attention):
    def __init__(self, states, actions):
        super().__init__(states, actions)
        self.train()


def caches_by_state_and_action():
    cache = {}
    return lambda state, action, reward: cache.setdefault(
        (str(state.tolist()), str(action.tolist())), predict_causally(state, action, reward)
    )


def wakes_after_many_calls():
    seen = []

    def predict_values(state, action, reward):
        seen.append(reward.mean())
        return predict_causally(state, action, reward) + (seen[-2] if len(seen) > 60 else 0)

    return predict_values


class RecurrentWithLoss(Recurrent):
    def compute_loss(self, state, action, reward, terminated, discount):
        pair = self.pairs(state * self.actions + action)
        z = self.encode(torch.cat([pair, reward[..., None]], -1))
        q = self.head(torch.cat([pair[:, :-1], z[:, :-1]], -1))[..., 0]
        next_q = self.head(torch.cat([pair[:, 1:], self.select_next_embedding(z)], -1))[..., 0].detach()
        target = reward[:, :-1] + discount * (1 - self.select_flags(terminated)) * next_q
        return nn.functional.mse_loss(q, target)

    def select_next_embedding(self, z):
        return z[:, 1:]

    def select_flags(self, terminated):
        return terminated[:, :-1]


class StaleEmbedding(RecurrentWithLoss):
    def select_next_embedding(self, z):
        return z[:, :-1]


class LateTerminalMask(RecurrentWithLoss):
    def select_flags(self, terminated):
        return pad(terminated, (1, 0))[:, :-2]


class ReportsNoLoss(Recurrent):
    def compute_loss(self, state, action, reward, terminated, discount):
        return 0.0


class SumsItsLoss(RecurrentWithLoss):
    def compute_loss(self, state, *batch):
        return state[:, 1:].numel() * super().compute_loss(state, *batch)


def bayes_on_two_arms():
    """The arms' means are p and 1 − p, for a uniform p. So Laplace's rule on both arms together is exact."""

    def predict_values(state, action, reward):
        favours_first = (reward != action).float()
        first_mean = (favours_first.cumsum(1) - favours_first + 1) / (torch.arange(reward.shape[1]) + 2)
        return torch.where(action == 0, first_mean, 1 - first_mean)

    return predict_values


def predicts_a_constant():
    return lambda state, action, reward: torch.full_like(reward, 0.5)


CORRECT = [
    Entry(subject, "meta-critic")
    for subject in (
        beta_bernoulli,
        table_in_python,
        gaussian_mixture,
        ridge_regression,
        bernoulli_only,
        Recurrent,
        Attention,
        Chaotic,
        adapts_by_autograd,
        subtracts_suffix_sums,
    )
] + [
    Entry(RecurrentWithLoss, "meta-critic", {"discount": "0:0.99"}),
    Entry(bayes_on_two_arms, "meta-critic", {"family": "bandit-2", "min_gain": 0.99}),
]
FAULTY = [
    Entry(subject, "meta-critic", breaks=row)
    for row, subjects in {
        "td-floor": [includes_its_step],
        "critic-own-reward": [leaks_a_little, leaks_the_sign, leaks_late],
        "critic-future": [
            leaves_one_out,
            rolls_around,
            peeks_at_the_next_action,
            divides_by_the_length,
            Unmasked,
            masks_with_minus_ten,
        ],
        "critic-other-tasks": [
            runs_the_rows_together,
            knows_its_row,
            TimeFirst,
            CentredOnTheBatch,
            rescales_large_batches,
        ],
        "critic-earlier-calls": [
            KeepsItsState,
            LeftTraining,
            caches_by_state_and_action,
            wakes_after_many_calls,
        ],
        "critic-output": [divides_by_no_visits],
    }.items()
    for subject in subjects
] + [
    Entry(StaleEmbedding, "meta-critic", {"discount": 0.9}, "critic-loss"),
    Entry(LateTerminalMask, "meta-critic", {"discount": 0.9}, "critic-loss"),
    Entry(ReportsNoLoss, "meta-critic", {"discount": 0.9}, "td-error"),
    Entry(SumsItsLoss, "meta-critic", {"discount": 0.9}, "td-ceiling"),
    Entry(predicts_a_constant, "meta-critic", {"family": "bandit-2", "min_gain": 0.5}, "critic-gain"),
]
