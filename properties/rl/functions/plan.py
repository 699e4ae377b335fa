"""Which batches a search tries: random recipes, then corners, then every notable size."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from copy import replace
from dataclasses import dataclass
from itertools import cycle, product
from random import Random

from lemmacheck.properties.rl.batches import MAX_MAGNITUDE
from lemmacheck.properties.rl.functions.checker import Checker
from lemmacheck.properties.rl.functions.probing import PROBE_SHAPE
from lemmacheck.properties.rl.recipes import (
    COMMON_RATES,
    END_KINDS,
    END_PATTERNS,
    MASK_PATTERNS,
    NUMBER_PATTERNS,
    SCALES,
    Recipe,
    Shape,
)
from lemmacheck.properties.rl.targets import Scalar

_CORNER_FLAGS = [("nowhere", "any"), ("often", "any"), ("everywhere", "terminated"), ("everywhere", "both")]
_CORNER_FLAGS += [("often", "terminated"), ("often", "truncated"), ("last", "any")]
_PINNED_STEP_BUDGET = 100_000
_MAX_VECTOR_WORK = 50_000
"""Entries times the squared width in one batch, since a projection is quadratic in the width."""
_COMPILED_SHAPES = {(1, 1): 2, (1, 2): 2, (3, 3): 2, PROBE_SHAPE: 2, (4, 17): 8, (1, 260): 40}
"""The only shapes for a subject that compiles each. Each gets one in this many of its nearest recipes."""


@dataclass(frozen=True)
class Sizes:
    random_count: int
    """How many random recipes to try, and how many corners."""
    small: list[Shape]
    """For corners of the scalars, the flags and the scale."""
    medium: list[Shape]
    """Each is tried once, with numbers and flags that hide nothing."""
    long: list[Shape]
    """Two shapes that meet each edge of each scalar."""
    large: list[Shape]
    """Left out at quick effort."""


def _list_near_powers(low: int, high: int) -> list[int]:
    return [2**power + offset for power in range(low, high + 1) for offset in (-1, 0, 1)]


ROLLOUT_SIZES = Sizes(
    random_count=200,
    small=[(1, 1), (2, 1), (1, 3), (3, 3), (2, 5)],
    medium=[
        *product(range(1, 9), range(1, 9)),
        *((1 + (steps < 66), steps) for steps in range(9, 131)),
        *((rows, 2 + rows % 3) for rows in range(9, 66)),
        *((size, size) for size in (10, 16, 17, 32)),
    ],
    long=[(1, 512), (2, 520)],
    large=[
        *((1, steps) for steps in (*_list_near_powers(8, 8), 200, 300, 400, 500, 513, 1000, 1025, 2049)),
        *((rows, 3) for rows in (100, *_list_near_powers(7, 8), 513, 1025)),
        *[(9, 512), (64, 64), (33, 130)],
    ],
)
TRANSITION_SIZES = Sizes(
    random_count=200,
    small=[(1, count) for count in (1, 2, 3, 4, 8, 33)],
    medium=[(1, count) for count in range(1, 131)],
    long=[(1, 512), (1, 600)],
    large=[(1, count) for count in (*_list_near_powers(8, 10), 200, 500, 1000, 2049, 4097, 10_000)],
)


def _draw_scalar(scalar: Scalar, random: Random) -> float:
    """An end of the range, a value in common use, or a uniform one."""
    common = [*COMMON_RATES, 0.0, 1.0, 2.0] if not scalar.is_integer else [1, 2, 3, 4, 5]
    uniform = round(random.uniform(scalar.low, scalar.high), 3)
    return scalar.select_value(
        random.choice([random.choice([scalar.low, scalar.high]), random.choice(common), uniform])
    )


def _generate_recipes(
    scalars: Mapping[str, Scalar], sizes: Sizes, stride: int, random: Random
) -> Iterator[Recipe]:
    typical = {name: scalar.select_value(scalar.typical) for name, scalar in scalars.items()}
    edges = {
        name: [scalar.select_value(end) for end in (scalar.low, scalar.high)]
        for name, scalar in scalars.items()
    }
    for index in range(sizes.random_count // stride):
        # Typical recipes come first, because most faults show on any batch.
        yield (
            Recipe((1 + index % 3, 2 + index % 4), typical)
            if index < 8
            else Recipe(
                (random.randint(1, 4), random.randint(1, 9)),
                {name: _draw_scalar(scalar, random) for name, scalar in scalars.items()},
                random.choice(list(END_PATTERNS)),
                random.choice(list(END_KINDS)),
                random.choice(SCALES),
                random.choice([Recipe.patterns, random.choices(list(NUMBER_PATTERNS), k=7)]),
                random.choice(list(MASK_PATTERNS)),
                integer_rewards=random.random() < 0.2,
            )
        )
    corners = [typical, *({**typical, name: edge} for name in scalars for edge in edges[name])]
    lowest, highest = ({name: edges[name][end] for name in scalars} for end in (0, 1))
    corners = list({str(corner): corner for corner in (*corners, lowest, highest)}.values())
    small = list(product(sizes.small, _CORNER_FLAGS, (1.0, MAX_MAGNITUDE)))
    random.shuffle(small)
    for index, corner in zip(range(sizes.random_count // stride), cycle(corners), strict=False):
        shape, flags, scale = small[(index + index // len(small)) % len(small)]
        yield Recipe(shape, corner, *flags, scale, mask=random.choice(list(MASK_PATTERNS)))
    # A single step has no neighbour, and a root or a norm fails where every TD error is 0 or all are equal.
    yield from (Recipe(shape, corner, "nowhere") for shape in sizes.small[:1] for corner in corners)
    for shape, ends, pattern in product(sizes.small[:4:3], ("nowhere", "everywhere"), ("zeros", "ones")):
        yield Recipe(shape, typical, ends, "terminated", 1.0, [pattern])
    for shape in sizes.medium[:: 2 * stride - 1]:
        yield Recipe(shape, typical, "seldom" if shape[1] > 20 and random.random() < 0.5 else "often")
    unbroken, broken = sizes.long
    # Sums grow largest, and the last step reaches furthest, where weights decay most slowly.
    yield from (Recipe(unbroken, corner, "nowhere", scale=1.0, mask="none") for corner in corners)
    for corner, patterns in product(
        (typical, highest), (["positive"], ["negative"], ["spike", "zeros", "zeros"])
    ):
        yield Recipe(unbroken, corner, "nowhere", scale=MAX_MAGNITUDE, patterns=patterns, mask="none")
    yield Recipe(broken, highest, scale=MAX_MAGNITUDE)
    yield Recipe(broken, typical, "seldom", integer_rewards=True)
    # The longest episodes that end, and the most episodes.
    yield from (Recipe(broken, typical, "late", end_kind) for end_kind in ("terminated", "truncated"))
    yield Recipe(unbroken, typical, "everywhere")
    for shape in sizes.large if stride == 1 else ():
        yield Recipe(shape, typical, "seldom")


def plan_recipes(checker: Checker, sizes: Sizes) -> list[Recipe]:
    """The recipes that a search of `checker` tries, in order."""
    random, stride = Random(checker.options.seed), 3 if checker.options.effort == "quick" else 1
    recipes = list(_generate_recipes(checker.scalars, sizes, stride, random))
    if checker.compiles_each_shape:
        recipes = _limit_signatures(recipes, checker)
    if checker.is_flat:
        recipes = [replace(each, shape=(1, each.shape[1])) for each in recipes if each.shape[0] <= 4]
    if width := checker.target.width:
        recipes = [
            replace(each, shape=(rows, min(steps, max(4, _MAX_VECTOR_WORK // rows // int(size) ** 2))))
            for each in recipes
            for (rows, steps), size in [(each.shape, each.scalars[width.name])]
        ]
    if checker.length_range:
        recipes = _pin_lengths(recipes, checker.length_range, checker.compiles_each_shape)
        # Pinned rollouts may all be long, so fewer of them fit in a budget of steps.
        share = _PINNED_STEP_BUDGET / stride / sum(each.shape[0] * each.shape[1] for each in recipes)
        kept = random.sample(range(len(recipes)), min(len(recipes), max(24, round(share * len(recipes)))))
        recipes = [recipes[index] for index in sorted(kept)]
    return recipes


def _limit_signatures(recipes: list[Recipe], checker: Checker) -> list[Recipe]:
    """Give each recipe one of `_COMPILED_SHAPES`, which also fixes its integer scalars and its types."""
    integers = [scalar for scalar in checker.scalars.values() if scalar.is_integer]
    shapes, limited = list(_COMPILED_SHAPES), []
    counts: Counter[Shape] = Counter()
    for recipe in recipes:
        shape = min(shapes, key=lambda each: abs(math.log(each[1] / recipe.shape[1])))
        counts[shape] += 1
        if counts[shape] % _COMPILED_SHAPES[shape] == 0:
            index = shapes.index(shape)
            values = {
                each.name: each.select_value([each.high, each.low, 2, each.typical, 5, each.typical][index])
                for each in integers
            }
            has_integers = recipe.integer_rewards and shape == PROBE_SHAPE
            limited.append(
                replace(
                    recipe, shape=shape, scalars={**recipe.scalars, **values}, integer_rewards=has_integers
                )
            )
    return limited


def _pin_lengths(recipes: list[Recipe], length_range: Shape, is_limited: bool) -> list[Recipe]:
    low, high = length_range
    ends = cycle([high, low])
    lengths = [
        next(ends) if is_limited or steps >= 512 else low + (steps - low) % (high - low + 1)
        for _, steps in (each.shape for each in recipes)
    ]
    return [
        replace(each, shape=(min(each.shape[0], 2 + 20_000 // length), length))
        for each, length in zip(recipes, lengths, strict=True)
    ]
