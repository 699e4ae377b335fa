"""What a TD loss says of a critic's error. The loss is the real code's; Q^π comes from an exact solver."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st
from torch import Tensor

from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.impl.metacritic.td import critic_errors, critic_loss, td_loss
from lemmacheck.impl.metacritic.traces import Transitions
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.exact.evaluation import Case, Evaluation, cases
from lemmacheck.properties.rl.exact.networks import bound_loss_rounding, network_specs
from lemmacheck.properties.rl.families import mdp_families
from lemmacheck.theory.compiled import load_compiled

Loss = Callable[..., Tensor]
TASK = ("weights", "chances", "rewards", "successors", "discount")


def compare_split(critic_loss: Loss, case: Case) -> Iterator[Comparison]:
    """The code's loss, against the residual and the noise of the critic's table."""
    task = Evaluation(case)
    loss, parts = load_compiled("td-split").sides(
        loss=task.compute_loss(critic_loss), **task.get_quantities("critic", *TASK)
    )
    yield Comparison(
        "the loss", loss, parts, bound_loss_rounding(float(parts), task.bound_error_rounding()), equal=True
    )


def compare_residual(critic_errors: Callable[..., tuple[Tensor, Tensor]], case: Case) -> Iterator[Comparison]:
    """The largest error, against the largest mean of the code's TD errors."""
    task, bound = Evaluation(case), load_compiled("td-residual")
    given = task.get_quantities("critic", "values", "discount")
    error, right = bound.sides(worst_residual=np.abs(task.compute_residuals(critic_errors)).max(), **given)
    tolerance = bound.right(worst_residual=2 * task.bound_error_rounding(), **given)
    yield Comparison("the largest error", error, right, tolerance, ratio=case.is_informative)


def compare_error(critic_loss: Loss, case: Case) -> Iterator[Comparison]:
    """The critic's distance from the true values, against the code's loss."""
    task = Evaluation(case)
    loss, given = (
        task.compute_loss(critic_loss),
        task.get_quantities("critic", "values", "weights", "discount"),
    )
    for part, name in (("stationary", "the error"), ("sup", "the largest error")):
        if part == "stationary" or given["weights"].min() > 0:
            bound = load_compiled("td-error", part)
            tolerance = bound.right(loss=(2 * task.bound_error_rounding()) ** 2, **given)
            yield Comparison(name, *bound.sides(loss=loss, **given), tolerance, ratio=case.is_informative)


def compare_ceiling(critic_loss: Loss, case: Case) -> Iterator[Comparison]:
    """The code's loss, against the true values' own and the critic's distance from them."""
    task = Evaluation(case)
    given = task.get_quantities("critic", "values", *TASK)
    root, right = load_compiled("td-ceiling").sides(loss=task.compute_loss(critic_loss), **given)
    yield Comparison(
        "the root of the loss", root, right, 4 * task.bound_error_rounding(), ratio=case.is_informative
    )


def compare_zero_loss(critic_loss: Loss, case: Case) -> Iterator[Comparison]:
    """The code's loss for a critic that has the true values."""
    task = Evaluation(case)
    given = task.get_quantities("critic", "values", "weights", "discount")
    loss, zero = load_compiled("false-zero-loss").sides(true_loss=task.compute_loss(critic_loss))
    # If the claim were true, `td-ceiling` would allow this much for the error of the fit.
    fit_error = load_compiled("td-ceiling").right(true_loss=0.0, **given) + 4 * task.bound_error_rounding()
    yield Comparison("the loss of the true values", loss, zero, fit_error**2, equal=True)


def stale_embedding(critic: MetaCritic, batch: Transitions, discount: float, **options: Any) -> Tensor:
    """Values the next step under z_t, not z_{t+1}."""
    return critic_loss(critic, batch._replace(next_trace=batch.trace), discount, **options)


def truncation_terminates(critic: MetaCritic, batch: Transitions, discount: float, **options: Any) -> Tensor:
    """Drops the next value after a truncation too."""
    return critic_loss(
        critic, batch._replace(terminated=batch.terminated | batch.truncated), discount, **options
    )


def no_terminal_mask(critic: MetaCritic, batch: Transitions, discount: float, **options: Any) -> Tensor:
    """Adds a next value even after termination."""
    return critic_loss(critic, batch._replace(terminated=batch.terminated & False), discount, **options)


def masked_loss(
    critic: MetaCritic, batch: Transitions, discount: float, *, weight: Tensor, **options: Any
) -> Tensor:
    """Masks the whole error at termination, not the next value alone."""
    errors, _ = critic_errors(critic, batch, discount, **options)
    return td_loss(errors * ~batch.terminated, weight)


def undiscounted_errors(
    critic: MetaCritic, batch: Transitions, discount: float, **options: Any
) -> tuple[Tensor, Tensor]:
    """Leaves the discount out, so it cannot see an error that all values share."""
    return critic_errors(critic, batch, 1.0, **options)


_SINGLE_TASKS = st.builds(
    Case,
    mdp_families(tasks=(1, 1), states=(1, 2), actions=(1, 2)),
    network_specs("discrete", blind=True),
    offset=st.just(0.0),
)

PROPERTIES = [
    Property("td-split", critic_loss, cases(), compare_split, (stale_embedding, truncation_terminates)),
    Property("td-residual", critic_errors, cases(), compare_residual, (undiscounted_errors,), case_count=60),
    Property("td-error", critic_loss, cases(), compare_error, (masked_loss,), case_count=30),
    Property(
        "td-ceiling", critic_loss, cases("alternating"), compare_ceiling, (no_terminal_mask,), case_count=80
    ),
    Property("false-zero-loss", critic_loss, _SINGLE_TASKS, compare_zero_loss),
]
