"""TD losses: correct ones in many styles, and ones with a fault that people make."""

import torch
from torch.nn import functional

from examples.gallery.entry import Entry


def compute_target(next_q, reward, terminated, discount):
    return reward + discount * ~terminated * next_q.detach()


def masked_mean(q, next_q, reward, terminated, truncated, discount):
    return (q - compute_target(next_q, reward, terminated, discount)).square().mean()


def halved_sum_in_float64(q, next_q, reward, terminated, discount):
    target = torch.where(terminated, reward.double(), reward.double() + discount * next_q.double())
    return 0.5 * (q.double() - target.detach()).pow(2).sum()


def in_place(q, next_q, reward, terminated, discount):
    next_q[terminated] = 0
    reward += next_q.detach().mul_(discount)
    q -= reward
    return q @ q / len(q)


def one_at_a_time(q, next_q, reward, terminated, discount):
    total = 0.0
    for value, next_value, step_reward, is_terminated in zip(
        q, next_q.tolist(), reward.tolist(), terminated, strict=True
    ):
        total = total + (value - (step_reward if is_terminated else step_reward + discount * next_value)) ** 2
    return total / (2 * len(q))


def continuing(q, next_q, reward, discount):
    return functional.mse_loss(q, reward + discount * next_q.detach())


def multiplied_out(q, next_q, reward, terminated, discount):
    target = compute_target(next_q, reward, terminated, discount)
    return (q * q - 2 * q * target + target * target).mean()


def running_mean(q, next_q, reward, terminated, discount):
    mean = 0.0
    for count, square in enumerate((q - compute_target(next_q, reward, terminated, discount)).square(), 1):
        mean = mean + (square - mean) / count
    return mean


def narrow_smooth_l1(q, next_q, reward, terminated, discount):
    return functional.smooth_l1_loss(q, compute_target(next_q, reward, terminated, discount), beta=0.1)


def smooth_l1(q, next_q, reward, terminated, discount):
    return functional.smooth_l1_loss(q, compute_target(next_q, reward, terminated, discount))


def wide_huber_sum(q, next_q, reward, terminated, discount):
    return functional.huber_loss(q, compute_target(next_q, reward, terminated, discount), "sum", delta=2.5)


def through_both(q, next_q, reward, terminated, discount):
    return (reward + discount * next_q.masked_fill(terminated, 0) - q).square().mean()


def float64_only(q, next_q, reward, terminated, discount):
    error = q - compute_target(next_q, reward, terminated, discount)
    return torch.ones(len(q), dtype=torch.float64) @ error.square()


def weighted_mean(q, next_q, reward, terminated, discount, weight=None):
    squares = (q - compute_target(next_q, reward, terminated, discount)).square()
    return (squares if weight is None else weight * squares).mean()


def normalised_weights_with_priorities(q, next_q, rewards, dones, gamma, weights):
    errors = q - compute_target(next_q, rewards, dones, gamma)
    return (weights * errors.square()).sum() / weights.sum(), errors.abs().detach()


def subtracts_the_flag(q, next_q, reward, terminated, discount):
    return (q - reward - discount * (1 - terminated) * next_q.detach()).square().mean()


def averages_before_weighting(q, next_q, reward, terminated, discount, weight):
    return (weight * functional.mse_loss(q, compute_target(next_q, reward, terminated, discount))).mean()


def inverts_an_optional_flag(q, next_q, reward, discount, dones=None):
    continues = 1 if dones is None else dones
    return (q - reward - discount * continues * next_q.detach()).square().mean()


def compares_the_signed_error(q, next_q, reward, terminated, discount):
    error = q - compute_target(next_q, reward, terminated, discount)
    return torch.where(error < 1, error.square() / 2, error.abs() - 0.5).mean()


def broadcasts(q, next_q, reward, terminated, discount):
    return (q[:, None] - compute_target(next_q, reward, terminated, discount)).square().mean()


def truncation_terminates(q, next_q, reward, terminated, truncated, discount):
    return masked_mean(q, next_q, reward, terminated | truncated, truncated, discount)


def truncation_wins(q, next_q, reward, terminated, truncated, discount):
    return masked_mean(q, next_q, reward, terminated & ~truncated, truncated, discount)


def masks_the_error(q, next_q, reward, terminated, discount):
    return ((q - reward - discount * next_q.detach()) * ~terminated).square().mean()


def never_masks(q, next_q, reward, terminated, discount):
    return continuing(q, next_q, reward, discount)


def clips_large_errors(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount)).clamp(-5000, 5000).square().mean()


def averages_chunk_means(q, next_q, reward, terminated, discount):
    squares = (q - compute_target(next_q, reward, terminated, discount)).square()
    return torch.stack([chunk.mean() for chunk in squares.split(256)]).mean()


def defaults_a_zero_discount(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount or 0.99)).square().mean()


def target_in_reward_dtype(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount).to(reward.dtype)).square().mean()


def target_in_half_precision(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount).half()).square().mean()


def detaches_one_factor(q, next_q, reward, terminated, discount):
    error = q - compute_target(next_q, reward, terminated, discount)
    return (error * error.detach()).mean()


def leaks_after_truncation(q, next_q, reward, terminated, truncated, discount):
    return through_both(q, torch.where(truncated, next_q, next_q.detach()), reward, terminated, discount)


def squares_a_norm(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount)).square().sum().sqrt().square()


def divides_by_live_steps(q, next_q, reward, terminated, discount):
    return (q - compute_target(next_q, reward, terminated, discount)).square().sum() / (~terminated).sum()


CORRECT = [
    Entry(masked_mean, "td-loss"),
    Entry(halved_sum_in_float64, "td-loss"),
    Entry(in_place, "td-loss"),
    Entry(one_at_a_time, "td-loss"),
    Entry(continuing, "td-loss", {"omit": "terminated"}),
    Entry(float64_only, "td-loss"),
    Entry(multiplied_out, "td-loss"),
    Entry(running_mean, "td-loss"),
    Entry(smooth_l1, "td-loss"),
    Entry(weighted_mean, "td-loss"),
    Entry(normalised_weights_with_priorities, "td-loss"),
    Entry(subtracts_the_flag, "td-loss"),
    Entry(narrow_smooth_l1, "td-loss", {"loss": "huber"}),
    Entry(through_both, "td-loss", {"gradient": "caller"}),
    Entry(wide_huber_sum, "td-loss", {"loss": "huber"}),
    Entry(through_both, "td-loss", {"gradient": "residual"}),
]
FAULTY = [
    Entry(compares_the_signed_error, "td-loss", breaks="td-value"),
    Entry(averages_before_weighting, "td-loss", breaks="td-value"),
    Entry(inverts_an_optional_flag, "td-loss", breaks="td-value"),
    Entry(broadcasts, "td-loss", breaks="td-value"),
    Entry(truncation_terminates, "td-loss", breaks="td-value"),
    Entry(truncation_wins, "td-loss", breaks="td-value"),
    Entry(masks_the_error, "td-loss", breaks="td-value"),
    Entry(never_masks, "td-loss", breaks="td-value"),
    Entry(clips_large_errors, "td-loss", breaks="td-value"),
    Entry(averages_chunk_means, "td-loss", breaks="td-value"),
    Entry(defaults_a_zero_discount, "td-loss", breaks="td-value"),
    Entry(target_in_half_precision, "td-loss", breaks="td-value"),
    Entry(smooth_l1, "td-loss", {"loss": "square"}, breaks="td-value"),
    Entry(target_in_reward_dtype, "td-loss", breaks="td-dtypes"),
    Entry(through_both, "td-loss", breaks="td-gradient"),
    Entry(masked_mean, "td-loss", {"gradient": "residual"}, breaks="td-gradient"),
    Entry(detaches_one_factor, "td-loss", breaks="td-gradient"),
    Entry(leaks_after_truncation, "td-loss", breaks="td-gradient"),
    Entry(squares_a_norm, "td-loss", breaks="td-gradient"),
    Entry(divides_by_live_steps, "td-loss", breaks="td-output"),
]
