"""The cases that every search starts with: known hard adversaries, at sizes that fit its space."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from lemmacheck.properties.engine.numbers import round_to_two_digits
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
from lemmacheck.properties.online.case import LearnerCase, compute_cost
from lemmacheck.properties.online.horizons import estimate_bound
from lemmacheck.properties.online.runner import CaseRunner
from lemmacheck.properties.online.setting import NoiseModel

FLOAT_RANGE = 800
"""A score gap past this overflows or underflows `exp` in float64."""
_ZERO, _ONE = Constant(length=1, count=0), Constant(length=1, count=0, low=1)
_FIRST, _SECOND, _LOOP = Constant(length=1, action=0), Constant(length=1, action=1), Loop(length=1)
_DESCENTS = [(1, 7, 1), (1, 9, 1), (0.8, 8, 1), (0.5, 20, 1), (0.25, 20, 1), (1, 11, 50)]
"""Where the step lies in its range, how many rounds an action sinks, and how many float ranges it drops."""

type Cases = Iterator[LearnerCase]


class ExplicitCases:
    def __init__(self, runner: CaseRunner, rng: np.random.Generator) -> None:
        self.runner, self.space, self.setting, self.rng = runner, runner.space, runner.setting, rng
        self.has_rule = runner.theorem.rule is not None
        self.may_force = self.setting.is_bandit and self.has_rule and not runner.has_act
        """Forced draws are for checks that hold on every path."""
        self.medium = 1000 if self.space.longest > 5000 else 300
        # At full exploration the weights never show in the strategy.
        self.fast = 0.85 if "explore" in self.space.parameters else 1.0

    def sweep_actions(self) -> Cases:
        """A few rounds at every number of actions, or at 127 of them. A test of the draws needs more."""
        count = 127 if self.space.options.effort != "quick" else 8
        for actions in np.unique(np.linspace(*self.space.actions, count).round().astype(int)).tolist():
            length, fraction = min(actions, 128) + 4 if self.setting.is_bandit else 8, self.rng.random()
            phase: Phase = self._build_noise(coins=False).model_copy(
                update={"force": "each" if self.may_force else None}
            )
            if self.setting.environment == "iid":
                phase = Independent(length=1, laws=(Law(mean=0.6, is_beta=True), Law(mean=0.4, is_beta=True)))
            elif self.runner.has_act and self.runner.has_strategy:
                length, fraction = 2 * length + 80, 0.6 + 0.25 * fraction
                phase = Rounds(length=1, rows=((0.0625,) * min(actions - 1, 127) + (0.9375,),))
            program = Program(actions=actions, phases=(phase,)).stretch(min(length, self.space.longest))
            yield self.space.build_case(program, fraction)

    def list_cases(self) -> list[LearnerCase]:
        """Those that refute most come first, since a small budget does not reach the end."""
        if self.setting.environment == "iid":
            return list(self._generate_iid_cases())
        own, long = list(self._generate_setting_cases()), list(self._generate_long_cases())
        if self.setting.is_bandit:
            # A mean over seeds is cheap at a short horizon, and a bound is tight at a long one.
            lengths = (20, 200) if self.has_rule else (20, 200, 2 * self.medium)
            tight = [case for length in lengths for case in self._generate_bandit_cases(length)]
        else:
            tight = list(self._generate_full_cases())
        if not self.has_rule:
            return list(chain(own, tight[:5], self._generate_float_cases(), long[:1], tight[5:], long[1:]))
        numeric = chain(self._generate_float_cases(), self._generate_unlikely_draws())
        return list(
            chain(self._generate_straight_cases(), own, numeric, long[:1], tight[:12], long[1:], tight[12:])
        )

    def _build_case(
        self, actions: int, length: float, fraction: float, *parts: tuple[Phase, float], **values: float
    ) -> LearnerCase:
        """Each part is a phase and its share of the rounds. The longest part takes up the remainder."""
        length, shares = self.space.clip_length(length), np.array([share for _, share in parts])
        lengths = (shares / shares.sum() * length).astype(int)
        lengths[shares.argmax()] += length - lengths.sum()
        program = Program(actions=self.space.clip_actions(actions), phases=tuple(phase for phase, _ in parts))
        return self.space.build_case(program.with_lengths(lengths.tolist()), fraction, **values)

    def _build_noise(self, **fields: float) -> Noise:
        return Noise.model_validate({"length": 1, "seed": int(self.rng.integers(10_000)), **fields})

    def _build_tie_then_lead(self, actions: int, length: int, reach: float) -> LearnerCase:
        """The adversary of Gravin, Peres and Sivan (2017). One action leads for `reach` times √T rounds."""
        length = self.space.clip_length(length)
        lead = min(length, reach * math.sqrt(length))
        # Three actions do not split into halves.
        loop = Loop(length=1, groups=3) if self.space.clip_actions(actions) == 3 else _LOOP
        return self._build_case(actions, length, 0.6, (loop, length - lead), (_FIRST, lead))

    def _generate_straight_cases(self) -> Cases:
        """At a small step, one best action costs nearly all of a bound's term in 1/step."""
        actions, length, gap = (
            (2, 2 * self.medium, 6) if self.setting.is_bandit else (16, 4 * self.medium, 11)
        )
        step = gap / self.space.clip_length(length) / self.setting.width
        yield self._build_case(
            actions, length, 0, (_FIRST, 1), step=step, explore=2 * step, share=0, switches=0, noise=0, bias=0
        )
        yield self._build_case(3, 30, 0.8, (_FIRST, 1))
        # A threshold, a small added constant or a skipped tie shows where the gaps are tiny or 0.
        for low in (0.9999, 0.99):
            yield self._build_case(2, 60, self.fast, (Constant(length=1, low=low), 1))
        for tie in (_ZERO, _ONE):
            yield self._build_case(3, 20, 0.8, (tie, 1), (_SECOND, 1), (tie, 1), (_FIRST, 1))

    def _generate_setting_cases(self) -> Cases:
        """For the comparator, the noise, the domain, and bounds that depend on the data."""
        medium, setting = self.medium, self.setting
        lengths = [medium // 3, 2 * medium] if self.has_rule else [medium // 3, 2 * medium, 8 * medium]
        for length in lengths:
            if setting.comparator == "switching":
                for actions, count, fraction in [(2, 1, 0.7), (8, 2, None), (3, 8, 0.8)]:
                    switches = int(
                        self._build_case(2, length, 0, (_FIRST, 1), switches=count).numbers["switches"]
                    )
                    blocks = Loop(
                        length=1, groups=actions, period=-(-self.space.clip_length(length) // (switches + 1))
                    )
                    # The smallest step that completes each switch in its block is the tightest.
                    tight = {} if fraction else {"step": 15 / blocks.period / setting.width, "share": 0}
                    yield self._build_case(
                        actions, length, fraction or 0, (blocks, 1), switches=switches, **tight
                    )
            if setting.comparator == "swap":
                for actions, count, fraction in [(3, 6, 0.6), (3, 30, 0.8), (6, 18, 0.6)]:
                    blocks = Loop(
                        length=1, groups=actions, period=max(1, self.space.clip_length(length) // count)
                    )
                    yield self._build_case(actions, length, fraction, (blocks, 1))
                yield self._build_case(3, length, 0.6, (Punish(length=1, aim="cycle"), 1))
            if setting.feedback == "noisy":
                # Skewed noise misleads a learner that clips, rounds or ranks its signals.
                for probability, low, noise in [(0.3, 0.5, 1.2), (0.1, 0.7, 2), (0.1, 0.8, 0.5)]:
                    phase = Constant(length=1, low=low)
                    case = self._build_case(
                        2, length, 0, (phase, 1), step=0.5 / length**0.5, noise=noise, bias=0
                    )
                    yield case.copy_with(noise_model=NoiseModel(probability=probability, action=1))
        if setting.comparator == "switching":
            # The smallest share, over the most actions, gives the smallest probabilities to recover from.
            for actions in (128, 16):
                yield self._build_case(actions, 80, 0.95, (_FIRST, 1), (_SECOND, 1), share=0, switches=1)
        if setting.feedback == "noisy" and not self.has_rule:
            # Past the float range, at a step for which a bound with a variance term is still below T.
            yield self._build_case(2, 8 * medium, 0, (_FIRST, 1), (_SECOND, 7), step=0.8, noise=0, bias=0)
        if self.has_rule and not setting.is_bandit and "step" not in self.space.parameters:
            # A rule that tunes itself moves its step, or its regrets, fastest through a tie.
            yield from (self._build_tie_then_lead(2, length * medium, 2) for length in (2, 5))
        if not setting.is_bandit:
            length = medium // 2 if self.has_rule else 3 * medium
            yield self._build_case(2, length, 0.8, (Wave(length=1, period=max(2, length // 3)), 1))
            yield self._build_case(5, length // 3, 0.9, (Wave(length=1, period=40), 1))
            yield self._build_case(3, length // 3, 0.6, (Constant(length=1, action=2, low=0.5), 1))
        if not self.has_rule:
            # A long tie adds nothing to a bound in the best action's loss, the variance or the path length.
            for tie in (_ONE, _ZERO):
                yield self._build_case(2, 4 * medium, 0.8, (tie, 9), (_SECOND, 1))
            yield self._build_case(2, medium, 0.8, (Loop(length=1, low=0.9), 1))

    def _generate_iid_cases(self) -> Cases:
        """Small and large gaps, with a best action that can start badly or another that can start well."""
        medium, longest = self.medium, self.space.longest
        pairs = [
            (Law(mean=0.5), Law(mean=0.1, spread=0)),
            (Law(mean=0.6), Law(mean=0.2)),
            (Law(mean=1.0), Law(mean=0.0)),
            (Law(mean=0.55), Law(mean=0.45)),
            (Law(mean=0.3), Law(mean=0.05, spread=0)),
            (Law(mean=0.9, spread=0.3, is_beta=True), Law(mean=0.6, spread=0.5)),
            (Law(mean=0.51), Law(mean=0.49)),
        ]
        sizes = [
            (2, 2 * medium),
            (2, medium // 5),
            (3, 6 * medium),
            (2, 4 * medium),
            (10, 2 * medium),
            (2, longest / 2),
        ]
        for actions, length in sizes:
            for laws in pairs[: 4 if length > 4 * medium else None]:
                phase = Independent(length=1, laws=laws, action=int(self.rng.integers(actions)))
                yield self._build_case(actions, length, self.rng.uniform(0.3, 0.7), (phase, 1))
        yield self._build_case(2, longest, 0.4, (Independent(length=1, laws=pairs[3]), 1))
        yield self._build_case(100, 4 * medium, 0.4, (Independent(length=1, laws=pairs[1], action=99), 1))

    def _generate_full_cases(self) -> Cases:
        medium = self.medium // 2 if self.has_rule else self.medium
        yield self._build_tie_then_lead(2, medium, 2)
        yield self._build_case(2, medium, 0.9, (Punish(length=1), 1))
        for actions, reach in [(10, 2), (2, 5), (100, 1.4)]:
            yield self._build_tie_then_lead(actions, medium, reach)
        for aim in ("favourite", "half", "all-but-one"):
            yield self._build_case(2, medium, 0.9, (Punish(length=1, aim=aim), 1))
            yield self._build_case(7, medium, 0.6, (Punish(length=1, aim=aim), 15), (_SECOND, 1))
        yield self._build_case(3, 2 * medium, 0.7, (_FIRST, 1), (_SECOND, 2))
        for actions in (2, 128):
            last = Constant(length=1, action=self.space.clip_actions(actions) - 1)
            yield self._build_case(actions, medium, 0.2, (last, 1))
            yield self._build_case(actions, medium, 0.6, (self._build_noise(), 1))
        for actions, length, reach in [(2, 30, 2), (3, medium, 2), (32, medium, 12), (4, 6 * medium, 2.5)]:
            yield self._build_tie_then_lead(actions, length, reach)

    def _generate_bandit_cases(self, length: int) -> Cases:
        # A deterministic learner shows its pattern while nothing pays.
        yield self._build_case(2, length, 0.5, (_ZERO, 1), (Predict(length=1), 49))
        # One that assumes random payoffs stops drawing an action that has paid nothing.
        yield self._build_case(2, length, 0.5, (_ZERO, 2), (_FIRST, 1), (_build_hidden_change(0.3), 9))
        yield self._build_case(2, length, 0.45, (_FIRST, 0.3), (_SECOND, 0.7))
        yield self._build_case(2, length, 0.5, (Punish(length=1), 1))
        yield self._build_case(3, length, 0.5, (Predict(length=1, expects="least-drawn"), 1))
        for actions in (2, 6):
            last = self.space.clip_actions(actions) - 1
            yield self._build_case(actions, length // 4, 0.3, (Constant(length=1, action=last), 1))
            yield self._build_case(actions, length, 0.5, (Punish(length=1), 7), (_FIRST, 1))
            yield self._build_case(actions, length, 0.4, (Constant(length=1, action=last, low=0.8), 1))
        for actions, share in [(2, 0.08), (5, 0.15)]:
            yield self._build_case(actions, length, 0.45, (_FIRST, share), (_SECOND, 1 - share))
        yield self._build_case(
            2, length, 0.5, (Constant(length=1, high=0.5), 1), (_build_hidden_change(0.5), 4)
        )
        yield self._build_case(2, length, 0.5, (_LOOP, 4), (_SECOND, 1))
        yield self._build_case(4, length, 0.5, (self._build_noise(action=3, gap=0.1), 1))
        yield self._build_case(
            100, length, 0.3, (Constant(length=1, action=self.space.clip_actions(100) - 1), 1)
        )

    def _get_step(self, case: LearnerCase) -> float | None:
        """The step on payoffs in [0, 1], if the learner has one."""
        step = self.runner.build_arguments(case).get("step")
        return step and step * (1 if "step" in self.runner.theorem.derived else self.setting.width)

    def _generate_float_cases(self) -> Cases:
        """Take the scores past what `exp` can hold, in either direction, and then reverse the payoffs."""
        space, actions = self.space, self.space.actions[0]
        step = (
            self._get_step(self._build_case(actions, space.longest, self.fast, (_FIRST, 1)))
            if self.has_rule
            else None
        )
        reach = math.ceil(FLOAT_RANGE / step) if step else 1500
        is_affordable = compute_cost(2 * reach, actions) < space.budget * 2 and not space.follows_horizon
        pairs: list[tuple[Phase, Phase]] = [
            (_FIRST, _SECOND),
            (_ZERO, self._build_noise()),
            (_ONE, self._build_noise()),
        ]
        for first, second in pairs:
            after = (2.5 if reach < 1000 or not self.has_rule else 1.2) * reach if first is _FIRST else 200
            case = self._build_case(
                actions, reach + after, self.fast, (first, reach), (second, after), share=0
            )
            if is_affordable and space.options.horizon is None and reach + after > space.longest:
                # A small pinned step needs more rounds than the usual horizon to get there.
                case = space.build_case(
                    case.program.with_lengths([reach, int(min(after, 1.2 * reach))]), self.fast
                )
                space.budget += case.cost
            yield case

    def _generate_unlikely_draws(self) -> Cases:
        """Lower one action through each order of magnitude, drop it past the float range, then favour it."""
        if self.setting.is_bandit and not self.may_force:
            # Losses for every action bring on unlikely draws in time.
            yield from (
                self._build_case(actions, 5 * self.medium, self.fast, (_ZERO, 1)) for actions in (7, 10, 14)
            )
        for fraction, descent, depth in _DESCENTS if self.may_force else ():
            model = self._build_case(2, self.medium, fraction * self.fast, (_FIRST, 1))
            step = self._get_step(model) or 0.1
            drop = depth * FLOAT_RANGE / step
            recovery = math.ceil(1.2 * drop) if drop < 1000 * depth else 20
            phases: list[Phase] = [
                Tease(length=1, scale=1 / step, force=1),
                Tease(length=1, scale=drop, force=1),
                _SECOND,
            ]
            lengths = [
                min(length, self.space.longest // 3 + 1)
                for length in (math.ceil(0.7 / step) + descent, 1, recovery)
            ]
            program = model.program.with_phases(phases).with_lengths(lengths).truncate(self.space.longest)
            yield self.space.fit_case(model.copy_with(batch=self.space.batch_sizes[0]), program)

    def _generate_long_cases(self) -> Cases:
        """Faults that need many rounds show only while the strategy is still moving."""
        longest, slow = self.space.longest, 0.1 if self.setting.is_bandit else 0.45
        noise = self._build_case(
            3, min(longest, 0.35 * self.space.budget), slow, (self._build_noise(coins=False), 1)
        )
        if self.has_rule:
            yield noise
            yield self._build_case(128, longest / 16, 0.6, (self._build_noise(action=1, gap=0.01), 1))
            yield self._build_case(2, longest / 8, 0.75, (_ZERO, 0.95), (_SECOND, 0.05))
            # This gap passes even an 80-bit float's range, and closes again.
            yield self._build_case(2, 0.38 * longest, self.fast, (_FIRST, 0.48), (_SECOND, 0.52))
            return
        yield self._build_case(2, longest, 0.6, (_FIRST, 0.35), (_SECOND, 0.65))
        yield self._build_case(2, 0.61 * longest, 0.75, (_ZERO, 0.9), (_SECOND, 0.1))
        if not self.setting.is_bandit:
            yield self._build_narrow_lead()
        yield noise
        yield self._build_case(4, longest, 0.3, (Constant(length=1, action=3), 1))
        yield self._build_case(128, 0.3 * longest, 0.5, (self._build_noise(action=1, gap=0.01), 1))
        if not self.setting.is_bandit:
            yield self._build_case(12, 0.61 * longest, 0.1, (Loop(length=1, groups=12, period=150), 1))

    def _build_narrow_lead(self) -> LearnerCase:
        """A lead so small that a learner may overlook it, yet overlooking it costs more than the bound."""
        case = self._build_case(2, self.space.longest, 0.5, (_SECOND, 1))
        gap = round_to_two_digits(np.clip(2.5 * estimate_bound(self.runner, case), 1e-6, 1))
        return self.space.fit_case(
            case,
            case.program.with_phases([Constant(length=case.program.length, action=1, low=round(1 - gap, 7))]),
        )


def _build_hidden_change(payoff: float) -> Rounds:
    """Action 0 still pays `payoff`, so a learner that has settled on it sees no change."""
    return Rounds(length=1, rows=((payoff, 1.0),))
