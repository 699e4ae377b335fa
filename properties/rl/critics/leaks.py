"""What a critic's prediction depends on: two calls must agree wherever it may see no difference."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.rl.batches import Array, Mask
from lemmacheck.properties.rl.critics.builder import INPUT_NAMES
from lemmacheck.properties.rl.critics.checker import FUTURE, OTHERS, OWN
from lemmacheck.properties.rl.outputs import OutputError
from lemmacheck.properties.rl.tolerances import UNIT_ROUNDOFF

type Predict = Callable[[Array], Array]
type Outcomes = dict[str, Failure | None]
"""The checks that a case tested. None is a pass."""

_MAX_GROWTH = 100
"""The most that one step of a recurrent network is assumed to magnify a rounding error."""
_MAX_NOISE = 2.0**-6
"""No larger change, relative to the predictions, is attributed to rounding: it is four steps of bfloat16."""
_NOISE_POINTS, _NOISE_SPACING, _NOISE_MARGIN = 12, 2.0**-12, 4
_CAUSES = {
    OWN: "The step that is being predicted is in its own trace, or in a later one that it can see. "
    "Shift the trace by one step, and mask the diagonal and all beyond it.",
    FUTURE: "It reads later steps. Look for a missing causal mask, a bidirectional layer, a statistic "
    "over the whole row, or a `roll` that wraps around.",
    OTHERS: "Tasks leak into each other. Look for a statistic over the batch, batch normalisation in "
    "training mode, a table shared by the rows, or a missing `batch_first`.",
    "length": "It depends on later steps or on their number. Look for a division by T, positions counted "
    "from the end, or a missing causal mask.",
    "rows": "It depends on the other rows, on their number or on its own index. Look for a statistic "
    "over the batch, or a recurrence along the wrong axis.",
}


def compute_tolerance(predictions: Array, *batches: Array) -> float:
    """Return how far rounding may move a prediction between calls.

    A causal critic may still round by later data, as in `cumsum(x) - x`. That error grows with the steps
    and with x, which in a variance or a log-likelihood is a squared reward.
    """
    steps = max(batch.shape[2] for batch in batches)
    size = max(
        1.0, float(np.abs(predictions).max()), *(float(np.square(batch[2]).max()) for batch in batches)
    )
    return float(_get_relative_tolerance(steps) * size)


def _get_relative_tolerance(steps: int) -> float:
    return UNIT_ROUNDOFF * (256 + 32 * steps)


def get_max_noise(predictions: Array, *batches: Array) -> float:
    """Return the largest change of a prediction that measured rounding may excuse."""
    return _MAX_NOISE * max(1.0, float(np.abs(predictions).max())) + compute_tolerance(predictions, *batches)


def measure_noise(predict: Predict, batch: Array) -> float:
    """Estimate the critic's own rounding, by third differences along a short line of rewards.

    They cancel a smooth dependence. The line starts beside the batch, so a jump at the batch's own rewards,
    as in `reward > 0`, is not on it.
    """
    direction = np.zeros_like(batch)
    inwards = np.where(batch[2] > 0.5, -1, 1) * np.abs(batch[2]).clip(min=1)
    direction[2] = _NOISE_SPACING * inwards * np.random.default_rng(0).uniform(0.5, 1, batch[2].shape)
    try:
        line = [predict(batch + point * direction) for point in range(1, _NOISE_POINTS + 1)]
    except OutputError:
        return 0.0
    return _NOISE_MARGIN * float(np.abs(np.diff(line, n=3, axis=0)).max())


def compare_repeat(
    batch: Array, before: Array, after: Array, when: str = "", cause: str = ""
) -> Failure | None:
    """Return a failure if two predictions for one batch differ by more than rounding."""
    excesses = np.abs(before - after) / compute_tolerance(before, batch)
    if excesses.max() <= 1:
        return None
    index = tuple(map(int, np.unravel_index(excesses.argmax(), excesses.shape)))
    left, right = float(after[index]), float(before[index])
    detail = f"prediction{list(index)} is {right + 0:.7g}, but {left + 0:.7g} {when}"
    return Failure(detail, cause, left=left, right=right, excess=float(excesses.max()))


@dataclass(frozen=True)
class BatchPair:
    """Two batches and their predictions. The second may keep only the first's last rows and first steps."""

    first: Array
    second: Array
    before: Array
    after: Array
    noise: float = 0.0
    """Rounding that the critic was measured to have, beyond `compute_tolerance`."""

    @property
    def _dropped_rows(self) -> int:
        return int(self.first.shape[1] - self.second.shape[1])

    @property
    def _overlap(self) -> tuple[slice, slice]:
        return slice(self._dropped_rows, None), slice(self.second.shape[2])

    @property
    def _changes(self) -> Mask:
        return np.asarray(self.first[:, *self._overlap] != self.second)

    @cached_property
    def exposure(self) -> dict[str, Mask]:
        """For each kind of leak, the predictions that must agree though that kind of input changed."""
        changes = self._changes
        changed = changes.max(axis=0)
        cumulative = changed.cumsum(axis=1)
        is_fixed = (cumulative == changed) & ~changes[:2].any(axis=0)
        rows = changed.any(axis=1, keepdims=True)
        is_shorter = self.second.shape[2] < self.first.shape[2]
        return {
            OWN: is_fixed & changed,
            FUTURE: is_fixed & ((cumulative < cumulative[:, -1:]) | is_shorter),
            OTHERS: is_fixed & ((rows.sum() > rows) | (self._dropped_rows > 0)),
        }

    @cached_property
    def _exposure_count(self) -> Array:
        """A leak can be named only where this is 1."""
        return np.asarray(np.sum(list(self.exposure.values()), axis=0))

    @cached_property
    def excesses(self) -> Array:
        """How far each prediction moved, in tolerances."""
        moves = np.abs(self.before[self._overlap] - self.after)
        # As in `compute_tolerance`, but a large reward counts only in its own row, from its step on.
        squares = np.maximum(self.first[2, *self._overlap] ** 2, self.second[2] ** 2)
        sizes = np.maximum.accumulate(squares, axis=1).clip(min=max(1.0, np.abs(self.before).max()))
        allowed = _get_relative_tolerance(self.first.shape[2]) * sizes + self.noise
        if self.first.shape != self.second.shape:
            # Another shape runs other kernels, whose rounding a chaotic network magnifies step by step.
            allowed[:, 1:] += _MAX_GROWTH * np.maximum.accumulate(moves, axis=1)[:, :-1]
        return np.asarray(moves / allowed)

    def find_leaks(self) -> Outcomes:
        outcomes: Outcomes = {}
        for leak, exposed in self.exposure.items():
            if (excesses := self.excesses * exposed).max() <= 1:
                outcomes |= {leak: None} if exposed.any() else {}
            elif (excesses := excesses * (self._exposure_count == 1)).max() > 1:
                row, step = map(int, np.unravel_index(excesses.argmax(), excesses.shape))
                outcomes[leak] = self._build_failure(leak, row, step)
        return outcomes

    def find_confirmed_leaks(
        self, predict: Predict, half_precision: bool, leaks: Collection[str]
    ) -> Outcomes:
        """A solve or a root can magnify rounding, so a slight one of `leaks` must exceed measured noise."""
        max_noise = get_max_noise(self.before, self.first, self.second)
        if half_precision and self.first.shape != self.second.shape:
            # Other kernels may round to the next step, and a short line of rewards seldom crosses one.
            return replace(self, noise=max_noise).find_leaks()
        strict = self.find_leaks()
        if suspected := [leak for leak in leaks if strict.get(leak)]:
            lenient = replace(self, noise=max_noise).find_leaks()
            if not all(map(lenient.get, suspected)):
                noise = max(measure_noise(predict, self.first), measure_noise(predict, self.second))
                return replace(self, noise=min(noise, max_noise)).find_leaks()
        return strict

    def split_changes(self) -> list[tuple[Array, Array]]:
        """Return pairs of batches that tell which change moved a prediction, if several may have."""
        if self.excesses.max() <= 1 or self.first.shape != self.second.shape:
            return []
        if (ambiguous := self.excesses * (self._exposure_count > 1)).max() <= 1:
            return []
        row, step = np.unravel_index(ambiguous.argmax(), ambiguous.shape)
        other_rows, later_steps = self.second.copy(), self.second.copy()
        other_rows[:, row] = self.first[:, row]
        later_steps[:, row, : step + 1] = self.first[:, row, : step + 1]
        return [(self.first, other_rows), (other_rows, later_steps), (later_steps, self.second)]

    def _build_failure(self, leak: str, row: int, step: int) -> Failure:
        cause, changes = _CAUSES[leak], self._changes
        if leak == OWN:
            change = "its own reward changes"
        elif leak == FUTURE and self.second.shape[2] < self.first.shape[2]:
            change, cause = "later steps are cut off", _CAUSES["length"]
        elif leak == OTHERS and self._dropped_rows:
            change, cause = "its row is given alone", _CAUSES["rows"]
        else:
            changes[np.s_[:, :, : step + 1] if leak == FUTURE else np.s_[:, row]] = False
            plane, *index = np.argwhere(changes)[0].tolist()
            count = changes.sum()
            change = f"{INPUT_NAMES[plane]}{index} changes" if count == 1 else f"{count:,} inputs change"
        first_row = row + self._dropped_rows
        before, after = float(self.before[first_row, step]), float(self.after[row, step])
        detail = (
            f"prediction[{first_row}, {step}] moves from {before + 0:.7g} to {after + 0:.7g} when {change}"
        )
        return Failure(detail, cause, step + 1, after, before, float(self.excesses[row, step]))
