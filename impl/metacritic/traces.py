"""From what the actors did to what the critic learns from: rollouts, traces and transitions.

Every tensor has one task to a row. A discrete action is a one-hot vector.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Rollout(NamedTuple):
    """T consecutive steps of M tasks. A row runs on across episodes, since its task stays the same."""

    state: Tensor  # (M, T, states)
    action: Tensor  # (M, T, actions)
    reward: Tensor  # (M, T)
    next_state: Tensor  # (M, T, states): where the step led, before any reset
    terminated: Tensor  # (M, T), boolean: the task ended, so nothing more is earned
    truncated: Tensor  # (M, T), boolean: only the clock ran out


class Trace(NamedTuple):
    """Up to k (state, action, reward) triples, oldest first, then zeros."""

    triples: Tensor  # (M, N, k, states + actions + 1)
    length: Tensor  # (M, N), integer


class Transitions(NamedTuple):
    """N steps of each of M tasks. A trace or state with N = 1 is shared by all the steps of its row."""

    trace: Trace
    state: Tensor  # (M, N, states)
    action: Tensor  # (M, N, actions)
    reward: Tensor  # (M, N)
    next_trace: Trace
    next_state: Tensor
    next_action: Tensor
    terminated: Tensor
    truncated: Tensor


def gather_rows(series: Tensor, t: Tensor) -> Tensor:
    """`series[i, t[i, ...]]` for each row i."""
    rows = torch.arange(len(series), device=series.device)
    return series[rows.view(-1, *[1] * (t.ndim - 1)), t]


def get_trace_window(t: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The first step of step t's trace, and the step after its last. Step t itself is left out."""
    return (t - k).clamp(min=0), t


def build_trace(state: Tensor, action: Tensor, reward: Tensor, t: Tensor, k: int) -> Trace:
    """The k steps before step t, from (M, T, ...) histories, for each t of an (M, N) index with 0 ≤ t ≤ T."""
    start, stop = get_trace_window(t, k)
    steps = start[..., None] + torch.arange(k, device=t.device)
    present = steps < stop[..., None]
    steps = steps.clamp(max=reward.shape[1] - 1)
    triples = torch.cat(
        [gather_rows(state, steps), gather_rows(action, steps), gather_rows(reward, steps)[..., None]], dim=-1
    )
    return Trace(triples * present[..., None], present.sum(dim=-1))


def build_transitions(rollout: Rollout, t: Tensor, next_action: Tensor, k: int) -> Transitions:
    """The steps at the (M, N) index t, each with the trace before it and the trace that it completes."""
    history = rollout.state, rollout.action, rollout.reward
    return Transitions(
        trace=build_trace(*history, t, k),
        state=gather_rows(rollout.state, t),
        action=gather_rows(rollout.action, t),
        reward=gather_rows(rollout.reward, t),
        next_trace=build_trace(*history, t + 1, k),
        next_state=gather_rows(rollout.next_state, t),
        next_action=next_action,
        terminated=gather_rows(rollout.terminated, t),
        truncated=gather_rows(rollout.truncated, t),
    )


def one_step_transitions(trace: Trace, state: Tensor, action: Tensor, reward: Tensor) -> Transitions:
    """Steps that end their episode at once. What follows them is masked, so they stand in for it."""
    ended = torch.ones_like(reward, dtype=torch.bool)
    return Transitions(trace, state, action, reward, trace, state, action, ended, ~ended)
