"""Hypothesis strategies for batches."""

import numpy as np
from hypothesis import strategies as st

from lemmacheck.properties.rl.batches import Batch
from lemmacheck.properties.rl.recipes import (
    COMMON_RATES,
    END_KINDS,
    END_PATTERNS,
    NUMBER_PATTERNS,
    SCALES,
    Recipe,
    Shape,
    Span,
    round_numbers,
)


def rate_strategy(span: Span = (0.0, 1.0)) -> st.SearchStrategy[float]:
    """Discounts or λs: both ends of `span`, the values in common use, and those between."""
    low, high = span
    between = st.integers(0, 1000).map(lambda share: min(high, low + (high - low) * share / 1000))
    common = [rate for rate in COMMON_RATES if low <= rate <= high]
    return st.sampled_from(common or [low]) | st.sampled_from([high, low]) | between


def _batch_strategy(rows: Shape, steps: Shape, discount: Span, lam: Span) -> st.SearchStrategy[Batch]:
    recipes = st.builds(
        Recipe,
        shape=st.tuples(st.integers(*rows), st.integers(*steps)),
        scalars=st.fixed_dictionaries({"discount": rate_strategy(discount), "lam": rate_strategy(lam)}),
        ends=st.sampled_from(list(END_PATTERNS)),
        end_kind=st.sampled_from(list(END_KINDS)),
        scale=st.sampled_from(SCALES),
        patterns=st.just(Recipe.patterns) | st.tuples(*[st.sampled_from(list(NUMBER_PATTERNS))] * 3),
        integer_rewards=st.sampled_from([False, False, False, True]),
    )
    generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
    return st.builds(lambda recipe, rng: round_numbers(recipe.build_batch(rng)), recipes, generators)


def rollouts(
    rows: Shape = (1, 4), steps: Shape = (1, 32), discount: Span = (0.0, 1.0), lam: Span = (0.0, 1.0)
) -> st.SearchStrategy[Batch]:
    """Valid input for a λ-return, with arrays of shape (rows, steps). Each argument is an inclusive range."""
    return _batch_strategy(rows, steps, discount, lam).map(Batch.chain_values)


def transitions(count: Shape = (1, 32), discount: Span = (0.0, 1.0)) -> st.SearchStrategy[Batch]:
    """Valid input for a TD loss, with arrays of shape (1, count): `value` is q and `next_value` next_q."""
    return _batch_strategy((1, 1), count, discount, (0.0, 0.0))
