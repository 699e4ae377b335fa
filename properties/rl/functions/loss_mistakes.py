"""Wrong losses and wrong gradients that people write."""

from collections.abc import Iterator
from copy import replace
from functools import partial

import numpy as np

from lemmacheck.properties.rl.batches import Array, Batch
from lemmacheck.properties.rl.functions.mistakes import LIMITS, generate_misread_formulas
from lemmacheck.properties.rl.targets import Formula, Mistake, Target
from lemmacheck.properties.rl.tolerances import LossForm


def compute_gradients(
    form: LossForm, reference: Formula, batch: Batch, q_share: float, target_share: float
) -> Array:
    """The gradients by q and by next_q, as two rows, each times the share that flows that way."""
    slopes = form.compute_slopes(batch.value - reference(batch), batch.weight)
    return np.vstack([q_share * slopes, -target_share * batch.discount * ~batch.terminated * slopes])


def _generate_wrong_errors(target: Target) -> Iterator[Mistake]:
    reference = target.reference

    def compute_errors(batch: Batch) -> Array:
        errors: Array = batch.value - reference(batch)
        return errors

    yield from generate_misread_formulas(target, compute_errors)
    prefix = "the mask is on the wrong term"
    yield (
        f"{prefix}: terminated steps drop out of the loss. Mask the next value alone",
        lambda b: compute_errors(b) * ~b.terminated,
    )
    yield (
        f"{prefix}: it multiplies q. Mask the next value alone",
        lambda b: b.value * ~b.terminated - reference(b),
    )
    yield "truncated steps drop out of the loss", lambda b: compute_errors(b) * ~b.truncated
    yield "the target is cast to integers", lambda b: b.value - np.trunc(reference(b))
    yield (
        "the weights multiply the errors before they are squared",
        lambda b: compute_errors(b) * b.weight**0.5,
    )
    broadcast = "shapes (N,) and (N,1) broadcast to (N,N), which pairs each step with every other"
    yield broadcast, lambda b: b.value.T - reference(b)
    yield broadcast, lambda b: compute_errors(b) + b.reward - b.reward.T
    yield broadcast, lambda b: b.value - b.reward - b.discount * ~b.terminated.T * b.next_value
    yield broadcast, lambda b: b.value - b.reward - b.discount * ~b.terminated * b.next_value.T
    yield broadcast, lambda b: b.value - b.reward - b.discount * (~b.terminated * b.next_value).T
    yield "the errors are averaged before they are squared", lambda b: 0 * b.value + compute_errors(b).mean()
    for limit in LIMITS:
        clip = partial(np.clip, min=-limit, max=limit)
        yield f"the TD error is clipped to ±{limit:,}", lambda b, clip=clip: clip(compute_errors(b))  # type: ignore[misc]
        yield f"the target is clipped to ±{limit:,}", lambda b, clip=clip: b.value - clip(reference(b))  # type: ignore[misc]


def generate_loss_mistakes(form: LossForm, target: Target) -> Iterator[Mistake]:
    """Wrong values of a loss that was recognised as `form`."""

    def compute_errors(batch: Batch) -> Array:
        errors: Array = batch.value - target.reference(batch)
        return errors

    def compute_loss(form: LossForm, errors: Formula, batch: Batch) -> Array:
        return np.array(form.compute_loss(errors(batch), batch.weight))

    def compute_one_sided_loss(sign: int, batch: Batch) -> Array:
        errors = sign * compute_errors(batch)
        squares = replace(form, threshold=np.inf).compute_loss(errors.clip(max=0), batch.weight)
        return np.array(squares + form.compute_loss(errors.clip(min=0), batch.weight))

    forms = [replace(form, factor=factor, reduction=each) for each in ("mean", "sum") for factor in (2, 1)]
    for each in forms:
        yield (
            f"it switches between {form} and {each}. Keep to one",
            partial(compute_loss, each, compute_errors),
        )
        is_square = np.isinf(form.threshold)
        other = (
            "Huber's loss. If that is meant, drop --loss"
            if is_square
            else "the plain square, or has too high a threshold"
        )
        yield (
            f"it computes {other}",
            partial(compute_loss, replace(each, threshold=1.0 if is_square else np.inf), compute_errors),
        )
        yield "`weight` is ignored", lambda b, each=each: np.array(each.compute_loss(compute_errors(b)))  # type: ignore[misc]
        yield (
            "`weight` is averaged, or broadcasts to (N,N), and so weights every transition alike",
            lambda b, each=each: np.array(each.compute_loss(compute_errors(b), b.weight.mean())),  # type: ignore[misc]
        )
    for cause, errors in _generate_wrong_errors(target):
        # A fault may have misled the choice between the mean and the sum.
        for each in dict.fromkeys([form, *forms]):
            yield cause, partial(compute_loss, each, errors)
    correct = partial(compute_loss, form, compute_errors)
    yield (
        "the last transition is left out",
        lambda b: correct(b.map_arrays(lambda array: array[:, : max(1, b.shape[1] - 1)])),
    )
    yield (
        "it divides by the number of steps that did not terminate. Every step counts",
        lambda b: correct(b) / max(float(np.mean(~b.terminated)), 1 / b.reward.size),
    )
    for sign in (1, -1):
        yield (
            "Huber's threshold is compared with the signed error. Compare it with the absolute error",
            partial(compute_one_sided_loss, sign),
        )
    yield "it divides by N − 1", lambda b: correct(b) * b.reward.size / max(1, b.reward.size - 1)
    yield (
        "it takes the absolute error, not its square",
        lambda b: np.asarray(np.abs(compute_errors(b)).mean()),
    )
    yield "it takes the root of the mean square", lambda b: np.sqrt(np.square(compute_errors(b)).mean())
    yield (
        "it takes the variance of the errors, not their mean square",
        lambda b: np.array(compute_errors(b).var()),
    )


def generate_gradient_mistakes(form: LossForm, reference: Formula, is_residual: bool) -> Iterator[Mistake]:
    """Wrong gradients of a loss whose value is right."""
    shares = {
        "the gradient flows through the target. Detach `next_value`, or declare --gradient": (
            1,
            1,
        ),
        "the target is detached. If that is meant, pass --gradient semi": (1, 0),
        "`value` is detached instead of the target": (0, 1),
        "the loss is cut off from `value`. Look for detach, item, no_grad or a new tensor": (0, 0),
        **{
            f"the gradient is {factor:g} times the loss's own. Look for a detached factor": (
                factor,
                factor * is_residual,
            )
            for factor in (0.5, 2.0, -1.0)
        },
    }
    for cause, (q_share, target_share) in shares.items():
        yield cause, partial(compute_gradients, form, reference, q_share=q_share, target_share=target_share)
    for limit in LIMITS:
        clipped = replace(form, threshold=limit)
        yield (
            f"the gradient is clipped as if no TD error exceeded {limit:,}",
            partial(compute_gradients, clipped, reference, q_share=1, target_share=is_residual),
        )
