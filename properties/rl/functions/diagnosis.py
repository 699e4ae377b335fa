"""The likely cause of a wrong number: which wrong formula gives it, and what the fault needs to appear."""

import re
from collections.abc import Iterator
from contextlib import suppress
from copy import replace

import numpy as np

from lemmacheck.properties.rl.batches import FLAG_NAMES, MAX_MAGNITUDE, NUMBER_NAMES, Batch
from lemmacheck.properties.rl.functions.checker import DTYPES, Checker, Outcome
from lemmacheck.properties.rl.functions.losses import GRADIENT
from lemmacheck.properties.rl.functions.probing import PROBE_SHAPE
from lemmacheck.properties.rl.outputs import OutputError

_SHORT_LENGTH = 4
"""The common faults show on this many steps."""


def find_likely_cause(checker: Checker, check: str, batch: Batch, known_cause: str) -> str:
    """`batch` is a shrunk case that fails `check`, and `known_cause` is what the failure itself said."""
    sentences = [known_cause] if known_cause else []
    for compared in checker.checks if check == DTYPES else (check,):
        outcomes = _collect_outcomes(checker, compared, [batch])
        if not outcomes or not (outcome := outcomes[0]).is_wrong:
            continue
        if instability := _describe_instability(checker, compared, batch, outcome):
            return instability
        redrawn = _collect_outcomes(
            checker, compared, [checker.redraw_numbers(batch, seed) for seed in range(3)]
        )
        cause, is_general = _find_best_mistake(checker, compared, batch, [outcome, *redrawn])
        cause = re.sub(r"`(\w+)`", lambda match: f"`{checker.get_argument_name(match[1])}`", cause)
        if check == DTYPES and batch.integer_rewards and cause:
            cause, is_general = f"{cause}. If rewards are always floats, declare --omit integer_rewards", True
        if is_general:
            return " ".join([*sentences, f"{cause[0].upper()}{cause[1:]}."])
        if cause:
            sentences.append(f"On this batch, though not on all, {cause}.")
        else:
            wrong = [each for each in redrawn if each.is_wrong]
            sentences += _describe_leak(checker, check, batch, outcome) or _describe_error(
                checker, check, outcome, wrong
            )
        break
    if requirements := list(_generate_requirements(checker, batch)):
        sentences.append(f"No simpler batch was found to show it: it needs {', and '.join(requirements)}.")
    return (
        " ".join(sentences) or "No known mistake gives these numbers. It needs no episode end or edge value."
    )


def _collect_outcomes(checker: Checker, check: str, batches: list[Batch], seed: int = 0) -> list[Outcome]:
    outcomes = []
    for batch in batches:
        with suppress(OutputError):
            if isinstance(outcome := checker.compute_outcomes(batch, seed).get(check), Outcome):
                outcomes.append(outcome)
    return outcomes


def _describe_instability(checker: Checker, check: str, batch: Batch, first: Outcome) -> str:
    def has_changed(seed: int) -> bool:
        # A collector's expected targets move with the seed of its network, so errors are compared.
        return any(
            np.array_equal(again.expected, first.expected) and not first.is_close_to(again.actual)
            for again in _collect_outcomes(checker, check, [batch], seed)
        )

    other = checker.redraw_numbers(batch, 0)
    # Large numbers leave the clearest mark on a running statistic.
    large = {name: (1000 * getattr(other, name)).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE) for name in NUMBER_NAMES}
    _collect_outcomes(checker, check, [other, checker.normalize_batch(replace(other, **large))])
    if has_changed(seed=0):
        return "The same batch gives different results: something is kept from earlier calls."
    return "The result depends on random numbers." if has_changed(seed=1) else ""


def _find_best_mistake(
    checker: Checker, check: str, batch: Batch, evidence: list[Outcome]
) -> tuple[str, bool]:
    """The wrong formula that best explains `evidence`, and whether it does so on typical batches too."""
    # Many formulas agree on a shrunk batch. Batches of other shapes tell them apart.
    scalars = {name: getattr(batch, name) for name in checker.scalars}
    typical = []
    for seed in range(24):
        shape = PROBE_SHAPE if checker.compiles_each_shape else (1 + seed % 3, 2 + seed % 5)
        if checker.length_range:
            shape = (shape[0], batch.shape[1])
        each = checker.build_typical_batch(shape, seed, scalars if seed % 2 else {})
        typical.append(checker.normalize_batch(replace(each, integer_rewards=batch.integer_rewards)))
    wider = _collect_outcomes(checker, check, typical)
    wrong = [outcome for outcome in wider if outcome.is_wrong]
    best_cause, best_count = "", -1
    for cause, formula in checker.generate_mistakes(check):
        if not all(outcome.matches_formula(formula) for outcome in evidence):
            continue
        if all(outcome.matches_formula(formula) for outcome in wider):
            return cause, True
        # Batches that the subject gets right say nothing of which mistake it makes on the others.
        count = sum(outcome.matches_formula(formula) for outcome in wrong)
        if 2 * count >= len(wrong) and count > best_count:
            best_cause, best_count = cause, count
    return best_cause, False


def _describe_error(checker: Checker, check: str, outcome: Outcome, redrawn: list[Outcome]) -> list[str]:
    """What can be said of a fault that no known formula explains. `redrawn` are wrong outcomes like it."""
    index, batch = outcome.worst_index, outcome.batch
    if check == DTYPES:
        hint = (
            " If rewards are always floats, declare --omit integer_rewards." if batch.integer_rewards else ""
        )
        variant = "integer rewards" if batch.integer_rewards else batch.precision
        return [f"It fails only with {variant}. Look for a cast, or a buffer of the input's type.{hint}"]
    if not np.isfinite(outcome.actual[index]):
        return ["A root, a norm or a division has no derivative at zero, even in a branch that is masked."]
    if check == GRADIENT and index[0] == 1 and not outcome.expected[1].any():
        return ["Some of the gradient flows through the target. Detach it in every branch."]
    if checker.is_masked and batch.masked.any():
        return ["Masked steps count as steps: they must add no reward, value or discount."]
    if outcome.actual.ndim == 3 and np.allclose(outcome.expected.sum(axis=2), 1):
        mass = outcome.actual[index[:2]].sum()
        if abs(mass - 1) > 1e-3:
            return [f"The distribution sums to {mass:.4g}. Look for an indexed += with repeated indices."]
    factor = outcome.actual[index] / outcome.expected[index]
    is_scaled = 0 < abs(factor) < np.inf and all(each.is_close_to(factor * each.expected) for each in redrawn)
    if len(redrawn) > 1 and is_scaled and abs(factor - 1) > 0.01:
        return [f"The result is {factor:.4g} times what it should be."]
    is_slight = bool(redrawn) and all(
        abs((each.actual - each.expected)[each.worst_index]) < np.abs(each.expected).max() / 100
        for each in redrawn
    )
    if is_slight and factor != 0:
        return [
            "The numbers are close, but further off than float32 explains. "
            "Look for a lower precision, a small extra term or a cut-off on small weights."
        ]
    return _describe_dependence(checker, outcome, is_slight) if checker.target.is_sequential else []


def _describe_leak(checker: Checker, check: str, batch: Batch, outcome: Outcome) -> list[str]:
    """Change the inputs on which the wrong entry must not depend, and say if its error moves."""
    if check == DTYPES or not checker.target.is_sequential or outcome.batch.shape != batch.shape:
        return []
    index = row, step, *_ = outcome.worst_index
    is_own_row = (np.arange(batch.shape[0]) == row)[:, None]
    episodes = batch.done.cumsum(axis=1) - batch.done
    changes = {
        "The return runs on into the next episode: a later episode's rewards reach it.": {
            "reward": batch.reward + (is_own_row & (episodes > episodes[row, step]))
        },
        "Rewards of another row, or environment, reach this one's result.": {
            "reward": batch.reward + ~is_own_row
        },
        "An episode's end in another row, or environment, changes this one's result.": {
            name: getattr(batch, name) & is_own_row for name in FLAG_NAMES
        },
    }
    for sentence, change in changes.items():
        for other in _collect_outcomes(checker, check, [checker.normalize_batch(replace(batch, **change))]):
            if other.actual.shape == outcome.actual.shape:
                tolerance = np.broadcast_to(other.tolerance + outcome.tolerance, other.actual.shape)[index]
                if abs(other.actual[index] - outcome.actual[index]) > tolerance:
                    return [sentence]
    return []


def _describe_dependence(checker: Checker, outcome: Outcome, is_slight: bool) -> list[str]:
    """If one number of a rollout is not zero, the wrong result gives that one the wrong weight."""
    batch, (row, step, *_) = outcome.batch, outcome.worst_index
    # Within an episode a value repeats the next value before it, so it is no source of its own.
    sources = [(name, np.argwhere(getattr(batch, name))) for name in ("reward", "next_value", "value")]
    name, indices = next((source for source in sources if len(source[1])), sources[0])
    if len(indices) != 1 or (name == "reward" and batch.next_value.any()):
        return []
    source_row, source_step = indices[0].tolist()
    weight = "the wrong" if outcome.actual[row, step].any() else "no"
    source = f"the {name.replace('_', ' ')} at {checker.format_index((source_row, source_step))}"
    sentence = f"The result at {checker.format_index((row, step))} gives {weight} weight to {source}."
    return [sentence, "Look for a cut-off on small weights."] if is_slight else [sentence]


def _generate_requirements(checker: Checker, batch: Batch) -> Iterator[str]:
    """What shrinking could not remove."""
    row_count, step_count = batch.shape
    if row_count > 1:
        yield f"{row_count:,} rows"
    if step_count > _SHORT_LENGTH and not checker.length_range:
        yield f"{step_count:,} steps (look for a window, a chunk, a branch on size, or βᵗ underflowing)"
    if (batch.terminated & batch.truncated).any():
        yield "a step with both flags set"
    elif batch.done.any():
        yield "a terminated step" if batch.terminated.any() else "a truncated step"
    if batch.magnitude >= 10:
        yield f"numbers as large as {batch.magnitude:,.6g} (look for clipping, overflow or cancellation)"
    for name, typical in checker.get_typical_scalars().items():
        if getattr(batch, name) != typical and not checker.scalars[name].is_integer:
            yield f"{checker.get_argument_name(name)} = {getattr(batch, name):.10g}"
