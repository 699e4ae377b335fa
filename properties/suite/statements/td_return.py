"""The λ-return, less the value, is a discounted sum of the TD errors that the loss code gives."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from lemmacheck.impl.metacritic.td import td_error
from lemmacheck.impl.returns import lambda_return
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.batches import FLAG_NAMES, NUMBER_NAMES, Batch
from lemmacheck.properties.rl.strategies import rollouts
from lemmacheck.properties.rl.tolerances import compute_return_tolerance
from lemmacheck.theory.compiled import load_compiled


def compare_advantages(lambda_return: Callable[..., Tensor], batch: Batch) -> Iterator[Comparison]:
    """Each step is the first of the rest of its rollout."""
    reward, value, next_value, terminated, truncated = (
        torch.tensor(getattr(batch, name)) for name in (*NUMBER_NAMES, *FLAG_NAMES)
    )
    returns = lambda_return(reward, next_value, terminated, truncated, batch.discount, batch.lam).numpy()
    errors = -td_error(
        value, next_value, reward, terminated, truncated, batch.discount, gradient="semi"
    ).numpy()
    decay = batch.discount * batch.lam * ~batch.done
    for t in range(batch.shape[1]):
        weights = np.cumprod(np.pad(decay[:, t:-1], ((0, 0), (1, 0)), constant_values=1), axis=1)
        advantage, total = load_compiled("td-return").sides(
            returns=returns[:, t:], values=batch.value[:, t:], errors=errors[:, t:], weights=weights
        )
        yield Comparison(
            f"at step {t}, the advantage", advantage, total, compute_return_tolerance(batch), equal=True
        )


def runs_past_truncation(
    reward: Tensor, next_value: Tensor, terminated: Tensor, truncated: Tensor, discount: float, lam: float
) -> Tensor:
    """Lets a return run on into the next episode after a truncation."""
    return lambda_return(reward, next_value, terminated, truncated & False, discount, lam)


def truncation_terminates(
    reward: Tensor, next_value: Tensor, terminated: Tensor, truncated: Tensor, discount: float, lam: float
) -> Tensor:
    """Drops the next value after a truncation too."""
    return lambda_return(reward, next_value, terminated | truncated, truncated, discount, lam)


PROPERTIES = [
    Property(
        "td-return",
        lambda_return,
        rollouts(rows=(1, 3), steps=(1, 8)),
        compare_advantages,
        (runs_past_truncation, truncation_terminates),
        case_count=100,
    )
]
