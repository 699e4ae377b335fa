"""The cases that list their batches: a pair that shows a leak, or a sequence of calls that shows state."""

from collections.abc import Sequence
from itertools import islice
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.engine.claim import CaseResult
from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.shrinking import Shrinker
from lemmacheck.properties.rl.batches import MAX_MAGNITUDE, Array, format_array
from lemmacheck.properties.rl.critics.builder import INPUT_NAMES, SIZE_HINT, Build, CriticFactory
from lemmacheck.properties.rl.critics.checker import LEAKS, MEMORY, OUTPUT, CriticChecker
from lemmacheck.properties.rl.critics.leaks import BatchPair, Outcomes, compare_repeat
from lemmacheck.properties.rl.outputs import OutputError
from lemmacheck.properties.rl.shrinking import generate_blocks, shrink_arrays

_SHORT_LENGTH = 8
_STATE_CAUSE = "It keeps something between calls, such as a hidden state, a running statistic or a cache."


def has_binary_rewards(batch: Array) -> bool:
    """Every critic must accept rewards of 0 and 1. It may refuse others."""
    return bool(((batch[2] == 0) | (batch[2] == 1)).all())


class StoredBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: list[list[Annotated[int, Field(ge=0)]]]
    action: list[list[Annotated[int, Field(ge=0)]]]
    reward: list[list[Annotated[float, Field(allow_inf_nan=False)]]]
    terminated: list[list[bool]] | None = Field(default=None, exclude_if=lambda value: value is None)

    @classmethod
    def from_array(cls, batch: Array) -> Self:
        return cls(**dict(zip(cls.model_fields, batch.tolist(), strict=False)))

    def to_array(self) -> Array:
        return np.array([plane for _, plane in self if plane is not None], dtype=np.float64)


class BatchCase(Build):
    batches: list[StoredBatch] = Field(min_length=1)

    @model_validator(mode="after")
    def _validate_batches(self) -> Self:
        for batch in self.get_arrays():
            if not batch.size or batch[0].max() >= self.states or batch[1].max() >= self.actions:
                raise ValueError("a batch is empty, or a state or an action is out of range")
        return self

    def get_arrays(self) -> list[Array]:
        return [batch.to_array() for batch in self.batches]

    def with_arrays(self, batches: Sequence[Array]) -> Self:
        return self.model_copy(update={"batches": list(map(StoredBatch.from_array, batches))})

    def normalize_batch(self, batch: Array) -> Array:
        """Map any edit of a batch to a valid one."""
        counts = np.array([self.states, self.actions])[:, None, None]
        reward = batch[2:3].clip(-MAX_MAGNITUDE, MAX_MAGNITUDE).astype(np.float32)
        return np.vstack([batch[:2].round() % counts, reward, batch[3:] != 0])

    def describe_case(self) -> str:
        first = self.batches[0].to_array()
        tables = map(format_array, StoredBatch.model_fields, first, strict=False)
        return "\n".join(
            [f"{self.describe_build()}. Batch: B = {first.shape[1]:,}, T = {first.shape[2]:,}", *tables]
        )


class CallsCase(BatchCase):
    """A `pair` is a batch and an altered one. A `repeat` is a batch, and those called between its calls."""

    kind: Literal["pair", "repeat"]

    @classmethod
    def from_arrays(cls, kind: Literal["pair", "repeat"], build: Build, batches: Sequence[Array]) -> Self:
        return cls(kind=kind, batches=list(map(StoredBatch.from_array, batches)), **build.get_build_fields())

    @model_validator(mode="after")
    def _validate_pair(self) -> Self:
        shapes = np.array([(len(batch.reward), len(batch.reward[0])) for batch in self.batches])
        if self.kind == "pair" and (len(shapes) != 2 or (shapes[1] > shapes[0]).any()):
            raise ValueError("a pair is two batches, the second no larger than the first")
        return self

    def evaluate_case(self, checker: CriticChecker) -> CaseResult:
        """Run the calls on fresh critics."""
        first, *others = self.get_arrays()
        check = check_pair if self.kind == "pair" else check_repeat
        outcomes = check(checker.factory, self, first, others)
        states = {name: CheckState(int(not failure), failure=failure) for name, failure in outcomes.items()}
        return CaseResult(states, coverage=self.get_coverage(*first.shape[1:]))

    def describe_case(self) -> str:
        lines, (first, *others) = [super().describe_case()], self.get_arrays()
        if len(others) > 1:
            lines.append(f"Other calls: {len(others):,} batches")
        elif others and self.kind == "pair" and others[0].shape != first.shape:
            _, rows, steps = others[0].shape
            lines.append(f"Then the slice [{first.shape[1] - rows}:, :{steps}] of each alone")
        elif others:
            tables = [
                format_array(name, new)
                for name, old, new in zip(INPUT_NAMES, first, others[0], strict=False)
                if self.kind == "repeat" or (old != new).any()
            ]
            lines.append(("Then " if self.kind == "pair" else "Another call: ") + "; ".join(tables))
        return "\n".join(lines)

    def shrink_case(self, shrinker: Shrinker[CallsCase]) -> None:
        def try_arrays(batches: list[Array]) -> bool:
            is_allowed = all(batch.shape[2] >= shrinker.subject.lengths[0] for batch in batches)
            return is_allowed and shrinker.try_case(self.with_arrays(batches))

        first, *others = self.get_arrays()
        blocks = generate_blocks(len(others) * (self.kind == "repeat"))
        for _ in range(30):
            for block in islice(blocks, 1):
                if try_arrays([first, *(fewer := others[: block.start] + others[block.stop :])]):
                    others, blocks = fewer, generate_blocks(len(fewer))
        is_difference = len(others) == 1 and others[0].shape == first.shape

        def unpack_stack(stack: Array) -> list[Array]:
            batch = self.normalize_batch(stack[:3])
            if is_difference:
                return [batch, self.normalize_batch(batch + stack[3:])]
            if self.kind == "repeat":
                return [batch, *others]
            _, rows, steps = others[0].shape
            # A cut keeps the same share of the steps, and at least one.
            kept_steps = max(1, batch.shape[2] * steps // first.shape[2])
            return [batch, batch[:, -rows:] if rows < first.shape[1] else batch[:, :, :kept_steps]]

        def pack_batches(batches: list[Array]) -> Array:
            """A second batch of the same shape is held as a difference, so that a zero undoes a change."""
            return np.vstack([batches[0], batches[1] - batches[0]]) if is_difference else batches[0]

        shrink_arrays(
            pack_batches([first, *others]),
            lambda stack: try_arrays(unpack_stack(stack)),
            lambda stack: pack_batches(unpack_stack(stack)),
            call_count=4 + sum(each[0].size for each in others) // first[0].size,
        )
        state_count, action_count = (
            np.max([each[:2].max(axis=(1, 2)) for each in shrinker.case.get_arrays()], 0) + 1
        )
        if self.actions == 2 >= action_count:
            counts = [count for count in (1, 2) if state_count <= count < self.states]
            shrinker.try_cases(shrinker.case.model_copy(update={"states": count}) for count in counts)


def check_pair(factory: CriticFactory, build: Build, first: Array, others: list[Array]) -> Outcomes:
    """Compare the predictions on a fresh critic or, if that keeps state, on a fresh one for each call."""

    def predict_on_fresh(batch: Array, seed: int = 0) -> Array:
        return factory.build_critic(build).predict_values(batch, seed)

    try:
        for predict in (factory.build_critic(build).predict_values, predict_on_fresh):
            pair = BatchPair(first, others[0], predict(first), predict(others[0]))
            # One seed fixes a random critic's noise only as long as the shape stays.
            repeated = predict(first, seed=int(first.shape != pair.second.shape))
            if not compare_repeat(first, pair.before, repeated):
                return pair.find_confirmed_leaks(predict, factory.half_precision, LEAKS)
    except OutputError:
        pass  # `check_repeat` reports it.
    return {}


def check_repeat(factory: CriticFactory, build: Build, batch: Array, earlier: list[Array]) -> Outcomes:
    """Check that a fresh critic answers a batch, and answers it the same whatever came before."""
    try:
        return {OUTPUT: None, MEMORY: _find_state(factory, build, batch, earlier)}
    except OutputError as error:
        if not all(map(has_binary_rewards, [batch, *earlier])):
            return {}
        cause = error.failure.cause
        if error.raised and (steps := batch.shape[2]) > _SHORT_LENGTH:
            cause = f"If it is built for fewer than {steps:,} steps, say so with --horizon 1:LONGEST."
        elif error.raised and (batch[0].any() or batch[1].max() > 1):
            cause = SIZE_HINT
        return {OUTPUT: Failure(error.failure.detail, cause)}


def _find_state(factory: CriticFactory, build: Build, batch: Array, earlier: list[Array]) -> Failure | None:
    critics = [factory.build_critic(build)]
    first = critics[0].predict_values(batch)
    for seed, when, cause in (
        (0, "on a second call", f"{_STATE_CAUSE} Or it draws from a generator of its own."),
        (
            1,
            "on another call",
            "It draws random numbers, as dropout does in training mode. Call `.eval()` on it.",
        ),
    ):
        if failure := compare_repeat(batch, first, critics[0].predict_values(batch, seed), when, cause):
            return failure
    # The state from the very first call shows only against another critic, if builds are deterministic.
    if earlier and np.array_equal(factory.build_critic(build).predict_values(batch), first):
        critics.append(factory.build_critic(build))
    for critic in critics if earlier else ():
        *_, last = map(critic.predict_values, [*earlier, batch])
        if failure := compare_repeat(batch, first, last, "after other calls", _STATE_CAUSE):
            return failure
    return None
