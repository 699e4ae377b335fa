"""An adversary: a short list of phases that NumPy expands to any horizon."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import MAX_ACTIONS, MAX_HORIZON, MAX_PAYOFFS
from lemmacheck.properties.engine.results import Record
from lemmacheck.properties.learners.phases import Adaptive, Array, Phase

ACTION_FIELDS = ("action", "force")


class Program(Record):
    actions: int = Field(ge=2, le=MAX_ACTIONS)
    phases: tuple[Phase, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.length > MAX_HORIZON or self.length * self.actions > MAX_PAYOFFS:
            raise ValueError(f"the limits are {MAX_HORIZON:,} rounds and {MAX_PAYOFFS:,} payoffs in all")
        return self

    @property
    def length(self) -> int:
        return sum(phase.length for phase in self.phases)

    @property
    def adaptive(self) -> bool:
        return any(isinstance(phase, Adaptive) for phase in self.phases)

    def split_rounds(self, rounds: range) -> Iterator[tuple[int, range]]:
        """The index of each phase that meets `rounds`, and which of the phase's own rounds those are."""
        start = 0
        for index, phase in enumerate(self.phases):
            own = range(max(rounds.start - start, 0), min(rounds.stop - start, phase.length))
            if own:
                yield index, own
            start += phase.length

    def payoffs(self) -> Array:
        """The (rounds, actions) payoffs of an oblivious program."""
        blocks = []
        for phase in self.phases:
            if isinstance(phase, Adaptive):
                raise SetupError(
                    "This program reacts to the learner, so its payoffs are not known in advance. "
                    "Use lemmacheck.play(learner, program), or draw programs(adaptive=False)."
                )
            block = phase.build_payoffs(range(phase.length), self.actions)
            blocks.append(np.broadcast_to(block, (phase.length, self.actions)))
        return np.concatenate(blocks)

    def with_phases(self, phases: Iterable[Phase]) -> Program:
        return Program(actions=self.actions, phases=tuple(phases))

    def with_actions(self, actions: int) -> Program:
        """The same phases over `actions` actions, with each action index reduced modulo that count."""
        phases = []
        for phase in self.phases:
            indices = {
                key: value % actions for key, value in phase if key in ACTION_FIELDS and type(value) is int
            }
            phases.append(phase.model_copy(update=indices))
        return Program(actions=actions, phases=tuple(phases))

    def with_lengths(self, lengths: Iterable[int]) -> Program:
        """The same phases at other lengths. A length below 1 drops its phase."""
        pairs = zip(self.phases, lengths, strict=True)
        return self.with_phases(phase.model_copy(update={"length": n}) for phase, n in pairs if n > 0)

    def truncate(self, length: int) -> Program:
        kept = dict(self.split_rounds(range(length)))
        return self.with_lengths(len(kept.get(index, ())) for index in range(len(self.phases)))

    def stretch(self, length: int) -> Program:
        """The same phases in the same proportions, over `length` rounds."""
        ends = np.cumsum([0, *(phase.length for phase in self.phases)]) * length // self.length
        return self.with_lengths(np.diff(ends).tolist())

    def __str__(self) -> str:
        sentences = []
        for phase in self.phases:
            forced = "each action in turn" if phase.force == "each" else f"action {phase.force}"
            sentences.append(
                f"{phase.describe_payoffs(self.actions)} for {phase.length:,} round{'s' * (phase.length > 1)}"
                + ("" if phase.force is None else f" (the checker draws {forced})")
            )
        return ", then ".join(sentences)
