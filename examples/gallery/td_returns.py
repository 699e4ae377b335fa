"""λ-returns: correct ones in many styles, and ones with a fault that people make."""

import torch

from examples.gallery.entry import Entry


def compute_errors(reward, value, next_value, terminated, discount):
    return reward + discount * ~terminated * next_value - value


def scan_backwards(errors, carry):
    advantage, total = torch.empty_like(errors), 0.0
    for t in reversed(range(errors.shape[1])):
        advantage[:, t] = total = errors[:, t] + carry[:, t] * total
    return advantage


def gae(reward, value, next_value, terminated, truncated, discount, lam):
    errors = compute_errors(reward, value, next_value, terminated, discount)
    return value + scan_backwards(errors, discount * lam * ~(terminated | truncated))


def in_python_floats(reward, next_value, terminated, truncated, discount, lam):
    rows = []
    for row in zip(*(each.tolist() for each in (reward, next_value, terminated, truncated)), strict=True):
        returns = []
        for step_reward, continuation, is_terminated, is_truncated in reversed(list(zip(*row, strict=True))):
            if returns and not is_truncated:
                continuation = (1 - lam) * continuation + lam * returns[-1]
            returns.append(step_reward if is_terminated else step_reward + discount * continuation)
        rows.append(returns[::-1])
    return torch.tensor(rows, dtype=torch.float64)


def as_one_matrix(reward, value, next_value, terminated, truncated, discount, lam):
    done = (terminated | truncated).long()
    episode, steps = done.cumsum(1) - done, torch.arange(reward.shape[1])
    ahead = steps - steps[:, None]
    weights = torch.where(ahead >= 0, (discount * lam) ** ahead.clamp(min=0), 0.0)
    errors = compute_errors(reward, value, next_value, terminated, discount)
    return value + torch.stack(
        [(weights * (ids == ids[:, None])) @ row for ids, row in zip(episode, errors, strict=True)]
    )


def by_doubling(reward, value, next_value, terminated, truncated, discount, lam):
    sums = compute_errors(reward, value, next_value, terminated, discount)
    carry, span = discount * lam * ~(terminated | truncated), 1
    while span < sums.shape[1]:
        sums[:, :-span] = sums[:, :-span] + carry[:, :-span] * sums[:, span:]
        carry[:, :-span] = carry[:, :-span] * carry[:, span:]
        span *= 2
    return sums + value


def overwrites_its_inputs(reward, next_value, terminated, discount, lam):
    for t in reversed(range(reward.shape[1])):
        if t + 1 < reward.shape[1]:
            next_value[:, t].lerp_(reward[:, t + 1], lam)
        reward[:, t] += discount * next_value[:, t].masked_fill_(terminated[:, t], 0)
    return reward


def by_fourier_transform(reward, value, next_value, discount, lam):
    steps = reward.shape[1]
    errors, weights = reward + discount * next_value - value, (discount * lam) ** torch.arange(steps)
    spectrum = torch.fft.rfft(errors.flip(1), 2 * steps) * torch.fft.rfft(weights, 2 * steps)
    return value + torch.fft.irfft(spectrum)[:, :steps].flip(1)


def truncation_terminates(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated | truncated, truncated, discount, lam)


def runs_into_next_episode(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated, terminated, discount, lam)


def mask_one_step_off(reward, value, next_value, terminated, truncated, discount, lam):
    ahead = [torch.nn.functional.pad(flag[:, 1:], (0, 1)) for flag in (terminated, truncated)]
    return gae(reward, value, next_value, *ahead, discount, lam)


def keeps_reward_dtype(reward, value, next_value, terminated, truncated, discount, lam):
    return torch.zeros_like(reward).copy_(
        gae(reward, value, next_value, terminated, truncated, discount, lam)
    )


def along_the_batch(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward.T, value.T, next_value.T, terminated.T, truncated.T, discount, lam).T


def guesses_the_time_axis(reward, value, next_value, terminated, truncated, discount, lam):
    square = reward.shape[0] == reward.shape[1] > 4
    return (along_the_batch if square else gae)(
        reward, value, next_value, terminated, truncated, discount, lam
    )


def returns_the_advantage(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated, truncated, discount, lam) - value


def subtracts_both_flags(reward, value, next_value, terminated, truncated, discount, lam):
    errors = compute_errors(reward, value, next_value, terminated, discount)
    return value + scan_backwards(errors, discount * lam * (1 - terminated.float() - truncated.float()))


def forgets_between_chunks(reward, value, next_value, terminated, truncated, discount, lam):
    chunks = zip(
        *(each.split(500, 1) for each in (reward, value, next_value, terminated, truncated)), strict=True
    )
    return torch.cat([gae(*chunk, discount, lam) for chunk in chunks], dim=1)


def drops_small_weights(reward, value, next_value, discount, lam):
    ahead = torch.arange(reward.shape[1])[:, None] - torch.arange(reward.shape[1])
    weights = (discount * lam) ** ahead.clamp(min=0) * (ahead >= 0)
    return value + (reward + discount * next_value - value) @ (weights * (weights > 1e-4))


def ends_long_episodes_for_good(reward, value, next_value, terminated, truncated, discount, lam):
    is_first_end = (terminated | truncated).cumsum(1) == 1
    timed_out = truncated & is_first_end & (torch.arange(reward.shape[1]) >= 300)
    return gae(reward, value, next_value, terminated | timed_out, truncated, discount, lam)


def caps_the_discount(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated, truncated, min(discount, 0.9999), lam)


def clips_large_returns(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated, truncated, discount, lam).clamp(-1e6, 1e6)


def drops_truncated_steps(reward, value, next_value, terminated, truncated, discount, lam):
    errors = compute_errors(reward, value, next_value, terminated, discount) * ~truncated
    return value + scan_backwards(errors, discount * lam * ~(terminated | truncated))


def squeezes(reward, value, next_value, terminated, truncated, discount, lam):
    return gae(reward, value, next_value, terminated, truncated, discount, lam).squeeze()


def divides_by_the_weights(reward, value, next_value, discount, lam):
    weights = (discount * lam) ** torch.arange(reward.shape[1])
    weighted = (reward + discount * next_value - value) * weights
    return value + weighted.flip(1).cumsum(1).flip(1) / weights


_CARRIES = {}


def caches_by_length(reward, value, next_value, discount, lam):
    carry = _CARRIES.setdefault(reward.shape[1], discount * lam)
    return value + scan_backwards(reward + discount * next_value - value, torch.full(reward.shape, carry))


CONTINUING = {"omit": "terminated"}
CORRECT = [
    *(
        Entry(subject, "td-return")
        for subject in (gae, in_python_floats, as_one_matrix, by_doubling, overwrites_its_inputs)
    ),
    Entry(by_fourier_transform, "td-return", CONTINUING),
    Entry(along_the_batch, "td-return", {"axes": "TB"}),
    Entry(returns_the_advantage, "td-return", {"output": "advantage"}),
]
FAULTY = [
    *(
        Entry(subject, "td-return", breaks="td-return")
        for subject in (
            truncation_terminates,
            runs_into_next_episode,
            mask_one_step_off,
            guesses_the_time_axis,
            subtracts_both_flags,
            forgets_between_chunks,
            drops_small_weights,
            ends_long_episodes_for_good,
            caps_the_discount,
            clips_large_returns,
            caches_by_length,
            drops_truncated_steps,
        )
    ),
    Entry(along_the_batch, "td-return", {"axes": "BT"}, breaks="td-return"),
    Entry(returns_the_advantage, "td-return", {"output": "return"}, breaks="td-return"),
    Entry(keeps_reward_dtype, "td-return", breaks="td-dtypes"),
    Entry(squeezes, "td-return", breaks="td-output"),
    Entry(divides_by_the_weights, "td-return", breaks="td-output"),
]
