"""Hypothesis strategies for adversary programs."""

from collections.abc import Callable
from functools import cache
from typing import Any

from hypothesis import strategies as st

from lemmacheck.properties.learners.phases import (
    Constant,
    Independent,
    Law,
    Loop,
    Noise,
    Phase,
    Predict,
    Punish,
    Rounds,
    Tease,
    Wave,
)
from lemmacheck.properties.learners.program import Program
lazy from lemmacheck.properties.online.space import Space

Sizes = int | st.SearchStrategy[int]

# Lists start with their simplest choice, which is where Hypothesis shrinks to.
_THOUSANDTHS = [n / 1000 for n in range(1001)]
_GAPS = [0.1, 0.03, 0.01, 1e-3, 1e-4, 1e-6]
_PAYOFFS = st.sampled_from([0.0] * 300 + [1.0] * 300 + [0.5] * 300 + _THOUSANDTHS)
_LEVELS = st.one_of(
    st.sampled_from([(1.0, 0.0)] * 12 + [(1.0, 1 - gap) for gap in _GAPS]),
    st.tuples(_PAYOFFS, _PAYOFFS),
    st.tuples(_PAYOFFS, st.sampled_from(_GAPS)).map(lambda pair: (min(1.0, sum(pair)), pair[0])),
)
_SEEDS = st.integers(0, 9999)
_SHARES = st.sampled_from([1, 2, 3, 5, 10, 30, 100])
_PERIODS = st.sampled_from([1, 1, 2, 7, 50, 400])
_MEANS = st.sampled_from([0.5, 0.1, 0.9, 0.01])
_LEADS = st.sampled_from([0, 0.02, 0.1, 0.3])


def _build_phases(
    kind: Callable[..., Phase],
    levels: st.SearchStrategy[tuple[float, float]] | None = None,
    **fields: st.SearchStrategy[object],
) -> st.SearchStrategy[Phase]:
    def build_phase(drawn: tuple[Any, ...]) -> Phase:
        given = dict(zip(["length", *fields, "levels"], drawn, strict=False))
        given |= zip(("high", "low"), given.pop("levels", ()), strict=False)
        return kind(**given)

    return st.tuples(_SHARES, *fields.values(), *([] if levels is None else [levels])).map(build_phase)


_PUNISH = _build_phases(Punish, aim=st.sampled_from(["favourite", "half", "all-but-one", "cycle"]))
_BANDIT_PHASES = [
    _build_phases(Tease, scale=st.sampled_from([1.0, 10.0, 100.0, 1000.0])),
    _build_phases(Predict, expects=st.sampled_from(["successor", "least-drawn"])),
]


def build_fractions() -> st.SearchStrategy[float]:
    """Evenly spread over [0, 1], with both ends likely."""
    return st.sampled_from([0.0, *(n / 64 for n in range(65)), 1.0, 1.0])


def sizes(low: int, high: int) -> st.SearchStrategy[int]:
    """Whole numbers from `low` to `high`, spread evenly over the orders of magnitude."""
    return build_fractions().map(
        lambda fraction: min(high, max(low, round(low ** (1 - fraction) * high**fraction)))
    )


@cache
def _build_phase_lists(actions: int, adaptive: bool, bandit: bool) -> st.SearchStrategy[list[Phase]]:
    """Up to four phases, whose lengths are their shares of the horizon."""
    # Either end of the range is where an index goes wrong.
    action = st.sampled_from([0, actions - 1, *range(min(actions, 128))])
    counts = st.sampled_from([1, 1, 1, 0, 2, actions // 2, actions - 1])
    row = st.lists(_PAYOFFS, min_size=2, max_size=min(actions, 4)).map(tuple)
    kinds = [
        _build_phases(Constant, _LEVELS, action=action, count=counts),
        _build_phases(Loop, _LEVELS, groups=st.sampled_from([2, 3, actions]), period=_PERIODS),
        _build_phases(Noise, seed=_SEEDS, coins=st.booleans(), mean=_MEANS, action=action, gap=_LEADS),
        _build_phases(Rounds, rows=st.lists(row, min_size=1, max_size=3).map(tuple)),
        _build_phases(
            Wave, period=st.sampled_from([200, 30, 7, 1000]), amplitude=st.sampled_from([0.5, 0.05])
        ),
    ]
    return st.lists(
        st.one_of(kinds + [_PUNISH] * adaptive + _BANDIT_PHASES * (adaptive and bandit)),
        min_size=1,
        max_size=4,
    )


@st.composite
def draw_iid_programs(
    draw: st.DrawFn, actions: st.SearchStrategy[int], horizon: st.SearchStrategy[int]
) -> Program:
    """One phase of independent payoffs. The laws' means are a base, less gaps of every order of magnitude."""
    count, best = draw(actions), draw(st.sampled_from([0.5, 0.9, 0.1, 0.7, 0.3, 1.0]))
    gaps = draw(st.lists(st.sampled_from([0.3, 0.1, 0.5, 0.03, 0.9, 0.01, 0.0]), min_size=1, max_size=3))
    spreads = st.sampled_from([1.0, 1.0, 0.0, 0.5, 0.1])
    laws = tuple(
        Law(mean=round(max(best - gap, 0), 3), spread=draw(spreads), is_beta=draw(st.booleans()))
        for gap in (0, *gaps)
    )
    phase = Independent(length=draw(horizon), laws=laws, action=draw(st.integers(0, count - 1)))
    return Program(actions=count, phases=(phase,))


@st.composite
def programs(
    draw: st.DrawFn,
    *,
    actions: Sizes | None = None,
    horizon: Sizes | None = None,
    adaptive: bool = True,
    bandit: bool = False,
) -> Program:
    """Programs of up to four phases, with payoffs in [0, 1].

    `actions` (2 to 16 by default) and `horizon` (1 to 2,000) are numbers or strategies. With
    `adaptive=False` every program has `.payoffs()`. `bandit=True` adds phases that read past draws.
    """
    actions = sizes(2, 16) if actions is None else actions
    horizon = sizes(1, 2000) if horizon is None else horizon
    count = draw(actions) if isinstance(actions, st.SearchStrategy) else actions
    length = draw(horizon) if isinstance(horizon, st.SearchStrategy) else horizon
    return Program(actions=count, phases=tuple(draw(_build_phase_lists(count, adaptive, bandit)))).stretch(
        length
    )


def build_case_inputs(
    space: Space, longest: float, may_force: bool
) -> st.SearchStrategy[tuple[Program, float]]:
    """Programs of up to `longest` rounds that suit `space`, each with a fraction for `Space.build_case`."""
    lengths = sizes(space.clip_length(4), space.clip_length(longest))
    if space.horizon[0] > 1 and space.theorem.rule is not None:
        lengths |= sizes(1, min(space.horizon[0], 2000))
    counts = sizes(*space.actions) | sizes(space.actions[0], space.clip_actions(6))
    if space.setting.environment == "iid":
        return st.tuples(draw_iid_programs(counts, lengths), build_fractions())

    def force_draws(program: Program, force: int | str | None) -> Program:
        return program.with_phases(
            [program.phases[0].model_copy(update={"force": force}), *program.phases[1:]]
        )

    forces = st.sampled_from([None, None, 0, 1, "each"] if may_force else [None])
    drawn = programs(actions=counts, horizon=lengths, bandit=space.setting.is_bandit)
    return st.tuples(st.builds(force_draws, drawn, forces), build_fractions())
