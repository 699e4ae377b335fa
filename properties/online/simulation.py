"""The simulation loop: a learner against a program, recorded in chunks so that memory stays flat."""

from array import array
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.engine.crashes import CRASHES
from lemmacheck.properties.engine.subject import Subject
from lemmacheck.properties.learners.phases import FORCING_FLOOR, Adaptive, Array, Independent, Phase
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.methods import (
    Methods,
    convert_action,
    convert_actions,
    convert_strategy,
    find_interface,
)
from lemmacheck.properties.online.setting import Setting
from lemmacheck.properties.online.trajectory import Trajectory

_MAX_LIST_ACTIONS = 24
"""Up to this many actions, Python's lists sum a strategy faster than NumPy does."""


class LearnerError(Exception):
    """The learner raised `error` in `round`, or returned something malformed. Round 0 is its construction."""

    def __init__(self, round: int, error: BaseException) -> None:
        self.round, self.error = round, error


@dataclass
class _Block:
    """Consecutive rounds of one phase. The arrays are (T, A) or (T, batch, A). `drawn` has no A axis."""

    start: int
    strategies: Array
    payoffs: Array
    signals: Array
    drawn: NDArray[np.int64]


class Simulation:
    """One run of a case or, if it has a `batch`, that many at once."""

    def __init__(self, methods: Methods, case: LearnerCase, setting: Setting) -> None:
        self.methods, self.case, self.setting = methods, case, setting
        self.shape = (case.actions,) if case.batch is None else (case.batch, case.actions)
        # Streams of their own: the learner may seed its generator from the same number.
        self.draw_rng = np.random.default_rng([case.seed, 1]) if setting.is_bandit else None
        self.signal_rng = np.random.default_rng([case.seed, 3]) if self._has_random_signals() else None
        self.draw_counts = np.ones(self.shape)
        self.histories = [array("q") for _ in range(case.batch or 1)]
        self.responders = {
            index: [phase.build_responder(case.actions, history) for history in self.histories]
            for index, phase in enumerate(case.program.phases)
            if isinstance(phase, Adaptive)
        }

    def _has_random_signals(self) -> bool:
        phases = self.case.program.phases
        return self.case.noise_model is not None or any(isinstance(phase, Independent) for phase in phases)

    def generate_chunks(self, chunk_length: int) -> Iterator[list[Trajectory]]:
        """Each chunk of each run. If the learner fails, its complete rounds, then a `LearnerError`."""
        program = self.case.program
        has_own_signals = self.signal_rng is not None and self.setting.in_expectation
        for start in range(0, program.length, chunk_length):
            length = min(chunk_length, program.length - start)
            strategies, payoffs = np.zeros((2, length, *self.shape))
            signals = np.zeros_like(payoffs) if has_own_signals else payoffs
            drawn = np.zeros((length, *self.shape[:-1]), dtype=np.int64)
            count, error = 0, None
            for index, rounds in program.split_rounds(range(start, start + length)):
                rows = slice(count, count + len(rounds))
                block = _Block(start + count, strategies[rows], payoffs[rows], signals[rows], drawn[rows])
                played_count, error = self._play_block(index, rounds, block)
                count += played_count
                if error is not None:
                    break
            if count:
                # Column order makes a sum or maximum over a few actions one pass over all the rounds.
                strategies, payoffs = (
                    np.asfortranarray(strategies[:count]),
                    np.asfortranarray(payoffs[:count]),
                )
                observed = np.asfortranarray(signals[:count]) if has_own_signals else None
                draws = np.asfortranarray(drawn[:count]) if self.setting.is_bandit else None
                whole = Trajectory(strategies, payoffs, draws, start, observed)
                yield [whole.select_rows(np.s_[:, run]) for run in range(self.case.batch or 0)] or [whole]
            if error is not None:
                raise LearnerError(start + count + 1, error)

    def _play_block(self, phase_index: int, rounds: range, block: _Block) -> tuple[int, BaseException | None]:
        """The number of complete rounds, and the learner's error if there was one."""
        phase = self.case.program.phases[phase_index]
        self._fill_payoffs(phase, rounds, block)
        respond = self._build_adversary(phase_index, block) if isinstance(phase, Adaptive) else None
        reveal = self._build_bandit_feedback(phase, block) if self.setting.is_bandit else None
        get_strategy, update, ndarray = self.methods.strategy, self.methods.update, np.ndarray
        strategies, shape, index = block.strategies, self.shape, 0
        try:
            # The learner gets rows of a copy, which it may keep or change.
            for index, received in enumerate(self.setting.encode_signals(block.signals)):
                if get_strategy is not None:
                    strategy = get_strategy()
                    if type(strategy) is not ndarray or strategy.shape != shape:
                        strategy = convert_strategy(strategy, shape)
                    strategies[index] = strategy
                if respond is not None:
                    received = respond(index)
                if reveal is None:
                    update(received)
                else:
                    update(*reveal(index, received))
        except CRASHES as error:
            return index, error
        return len(strategies), None

    def _fill_payoffs(self, phase: Phase, rounds: range, block: _Block) -> None:
        """The environment and the noise. An adaptive phase's payoffs stay 0, and are added round by round."""
        case, setting, rng = self.case, self.setting, self.signal_rng
        if not isinstance(phase, Adaptive):
            payoffs = phase.build_payoffs(rounds, case.actions)
            if case.batch is not None:
                payoffs = payoffs[..., None, :]
                if not setting.in_expectation:
                    # Nothing else would tell the runs apart, so each shifts the actions and narrows the gaps.
                    runs = np.arange(case.batch)[:, None]
                    payoffs = payoffs[..., 0, (np.arange(case.actions) - runs) % case.actions] * (
                        1 - runs / case.batch
                    )
            block.payoffs[:] = block.signals[:] = setting.scale_payoffs(payoffs)
        if rng is not None and isinstance(phase, Independent):
            block.signals[:] = setting.scale_payoffs(phase.draw_samples(rng, block.signals.shape))
        if rng is not None and case.noise_model is not None:
            noise, bias = case.parameters["noise"], case.parameters["bias"]
            block.signals += case.noise_model.draw_errors(rng, block.signals.shape, noise, bias)

    def _build_adversary(self, phase_index: int, block: _Block) -> Callable[[int], Array]:
        """A function that sets a round's payoffs from its strategy, and returns what the learner receives."""
        responders, setting = self.responders[phase_index], self.setting
        is_batch, has_strategy = self.case.batch is not None, self.methods.strategy is not None
        has_own_signals = self.signal_rng is not None and setting.in_expectation

        def compute_signals(index: int) -> Array:
            # Of a learner that only acts, the adversary knows how often it drew each action.
            known = (
                block.strategies[index]
                if has_strategy
                else self.draw_counts / (block.start + index + self.shape[-1])
            )
            payoffs = (
                np.array([respond(row) for respond, row in zip(responders, known, strict=True)])
                if is_batch
                else responders[0](known)
            )
            block.payoffs[index] = payoffs = setting.scale_payoffs(payoffs)
            if has_own_signals:
                block.signals[index] = payoffs = block.signals[index] + payoffs
            return setting.encode_signals(payoffs) if setting.losses else payoffs

        return compute_signals

    def _build_bandit_feedback(self, phase: Phase, block: _Block) -> Callable[[int, Array], tuple[Any, Any]]:
        """A function that returns a round's action, from the checker or the learner, and its payoff."""
        assert self.draw_rng is not None
        act, has_strategy, actions, batch = (
            self.methods.act,
            self.methods.strategy is not None,
            self.shape[-1],
            self.case.batch,
        )
        strategies, drawn, force = block.strategies, block.drawn, phase.force
        uniforms = self.draw_rng.random(drawn.shape)
        numbers, runs = uniforms.tolist() if batch is None else [], np.arange(batch or 0)
        histories = self.histories if self.responders else []
        rotation = 0 if has_strategy else self.case.rotation

        def draw_action(index: int, received: Array) -> tuple[int, float]:
            if act is not None:
                action = act()
                if type(action) is not int or not 0 <= action < actions:
                    action = convert_action(action, actions)
                action = (action + rotation) % actions
                if not has_strategy:
                    strategies[index, action] = 1
                    self.draw_counts[action] += 1
            elif force is None or not (
                strategies[index, action := (block.start + index if force == "each" else force) % actions]
                >= FORCING_FLOOR
            ):
                strategy = strategies[index]
                ends: Any = (
                    [*accumulate(strategy.tolist())] if actions <= _MAX_LIST_ACTIONS else strategy.cumsum()
                )
                action = bisect(ends, numbers[index] * ends[-1], 0, actions - 1)
            drawn[index] = action
            if histories:
                histories[0].append(action)
            return (action - rotation) % actions, received.item(action)

        def draw_actions(index: int, received: Array) -> tuple[NDArray[np.int64], Array]:
            if act is not None:
                chosen = convert_actions(act(), len(runs), actions)
                if not has_strategy:
                    strategies[index, runs, chosen] = 1
                    self.draw_counts[runs, chosen] += 1
            else:
                ends = strategies[index].cumsum(axis=1).T
                chosen = (ends[:-1] <= uniforms[index] * ends[-1]).sum(axis=0)
                if force is not None:
                    action = (block.start + index if force == "each" else force) % actions
                    chosen[strategies[index, :, action] >= FORCING_FLOOR] = action
            drawn[index] = chosen
            for history, action in zip(histories, chosen, strict=False):
                history.append(action)
            return chosen, received[runs, chosen]

        return draw_action if batch is None else draw_actions


def play(learner: Any, program: Program, *, bandit: bool = False, seed: int = 0) -> Trajectory:
    """Play one built learner against a program, with payoffs in [0, 1].

    Args:
        learner: An instance with `strategy` and `update`. What it raises passes through.
        program: The adversary.
        bandit: Whether `update` receives only the drawn action and its payoff.
        seed: For the draws of a bandit learner that has no `act()`.

    Returns:
        The whole run, with (T, A) `strategies` and `payoffs`, (T,) `drawn`, and its `regret`.
    """
    subject = Subject(type(learner).__name__, type(learner))
    methods = find_interface(subject, learner, is_bandit=bandit, needs_strategy=False).get_methods(learner)
    case = LearnerCase.model_construct(program=program, horizon=program.length, seed=seed)
    simulation = Simulation(methods, case, Setting(feedback="bandit" if bandit else "full"))
    try:
        [[trajectory]] = simulation.generate_chunks(program.length)
    except LearnerError as failure:
        raise failure.error from None
    return trajectory
