"""A recorded run, independent of its file format, and the limits on its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import MAX_ACTIONS, MAX_HORIZON
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.audit.layout import Layout, normalize_name
from lemmacheck.properties.online.setting import Setting

MAX_BYTES = 8_000_000_000
MAX_PROBABILITIES = 200_000_000
ONE_WHOLE_RUN = "An audit needs every round of one run, in order from the first."

type Field = Literal["strategies", "payoffs", "action", "counter", "run"]


@dataclass(frozen=True)
class Log:
    """T rounds of A actions. The optional arrays have shape (T,)."""

    layout: Layout
    locate: Callable[[Field, int, int], str]
    """Names a cell in the file, given its field and its round and column indices from 0."""
    strategies: Array
    """(T, A)."""
    payoffs: Array
    """(T, A), or (T, 1) if only the drawn action's payoff was recorded."""
    action: Array | None = None
    counter: Array | None = None
    """NaN where the cell is not a number."""
    run: Array | None = None
    """Equal within one run."""
    notes: tuple[str, ...] = ()

    @property
    def has_all_payoffs(self) -> bool:
        """Whether the log has a payoff for each action."""
        return bool(self.payoffs.shape[1] > 1)

    def add_note(self, note: str, **changes: Array) -> Self:
        """Return a copy with the arrays in `changes` replaced, and a `note` that tells the user so."""
        return replace(self, notes=(*self.notes, note), **changes)  # type: ignore[arg-type]

    def select_rounds(self, index: slice | np.ndarray) -> Self:
        """Return a copy whose strategies, payoffs and actions are those of the rounds in `index`."""
        action = None if self.action is None else self.action[index]
        return replace(self, strategies=self.strategies[index], payoffs=self.payoffs[index], action=action)

    def require_valid(self, field: Field, values: Array, is_valid: np.ndarray, rule: str) -> None:
        """Raise `SetupError` with `rule` at the first entry of `values` (T, N) where `is_valid` is false."""
        if not is_valid.all():
            row, column = np.argwhere(~is_valid)[0].tolist()
            raise SetupError(f"{self.locate(field, row, column)} is {values[row, column]:.10g}. {rule}")


def normalize_log(log: Log, setting: Setting) -> Log:
    """Return `log` with payoffs as gains, probabilities as fractions and actions numbered from 0.

    Raises `SetupError` if a payoff or an action is out of range, or if a column named `round` has a gap.
    """
    # On the ball a shift changes the regret, so a loss is minus a payoff.
    offset = 0.0 if setting.domain == "ball" else setting.low + setting.high
    low, high = (
        (offset - setting.high, offset - setting.low)
        if log.layout.has_losses
        else (setting.low, setting.high)
    )
    margin = 1e-7 * setting.magnitude  # A float32 sum that should equal `high` can round to just above it.
    if setting.feedback == "noisy":
        log.require_valid("payoffs", log.payoffs, np.isfinite(log.payoffs), "A signal must be finite.")
    elif not low - margin <= log.payoffs.min() <= log.payoffs.max() <= high + margin:
        rule = (
            f"{'Losses are' if log.layout.has_losses else 'Payoffs are gains'} from {low:g} to {high:g}. "
            "Declare another range with --payoff-range LOW:HIGH, or divide percentages by 100."
        )
        log.require_valid(
            "payoffs", log.payoffs, abs(log.payoffs - log.payoffs.clip(low, high)) <= margin, rule
        )
    counter = log.layout.counter
    is_round_column = counter is not None and normalize_name(log.layout.names[counter]) == "round"
    if is_round_column and (gap := describe_counter_gap(log)):
        raise SetupError(gap)
    totals = log.strategies[:100].sum(axis=1)
    if setting.domain == "simplex" and abs(np.median(totals) - 100) < 5:
        note = "The strategies sum to 100, so they were read in percent."
        log = log.add_note(note, strategies=log.strategies / 100)
    if log.layout.has_losses:
        log = log.add_note(
            f"The log holds losses: a payoff is {offset:g} − loss.", payoffs=offset - log.payoffs
        )
    if log.action is not None:
        action_count, drawn = log.strategies.shape[1], log.action[:, None]
        labels = log.layout.labels
        first = int(labels[0] == "1" if labels else drawn.min() >= 1 and drawn.max() == action_count)
        last = first + action_count - 1
        is_valid = drawn == drawn.round().clip(first, last)
        log.require_valid("action", drawn, is_valid, f"An action is a whole number from {first} to {last}.")
        log = replace(log, action=log.action - first)
    if log.layout.labels[:1] not in ([], ["0"]):
        names = ", ".join(log.layout.labels[:3]) + (", …" if len(log.layout.labels) > 3 else "")
        log = log.add_note(f"This result numbers the actions from 0, in the order {names}.")
    return log


def describe_counter_gap(log: Log) -> str | None:
    """Return a message about the first round whose counter is out of sequence, if there is one."""
    if log.counter is None:
        return None
    if abs(log.counter[0] - 0.5) > 0.5:
        location = log.locate("counter", 0, 0)
        return f"{location} has round {log.counter[0]:.0f}: the first rounds are missing. {ONE_WHOLE_RUN}"
    for index in np.flatnonzero(abs(np.diff(log.counter) - 1) > 0)[:1].tolist():
        before, after = log.counter[index : index + 2]
        cause = "rounds are missing" if after > before else "the log has several runs, or is out of order"
        location = log.locate("counter", index + 1, 0)
        return f"{location} has round {after:.0f} after round {before:.0f}: {cause}. {ONE_WHOLE_RUN}"
    return None


def require_byte_count(path: Path, byte_count: int) -> None:
    """Raise `SetupError` if `byte_count`, the uncompressed size of `path`, exceeds the limit."""
    if byte_count > MAX_BYTES:
        raise SetupError(f"{path} holds more than the limit of {MAX_BYTES // 10**9} GB.")


def require_shape(path: Path, round_count: int, action_count: int) -> None:
    """Raise `SetupError` if the log at `path` is empty or exceeds a limit."""
    if not round_count:
        raise SetupError(f"{path} holds no rounds.")
    if not 2 <= action_count <= MAX_ACTIONS:
        raise SetupError(f"The number of actions in {path} is {action_count:,}, not 2 to {MAX_ACTIONS:,}.")
    if round_count > MAX_HORIZON or round_count * action_count > MAX_PROBABILITIES:
        raise SetupError(
            f"{path} has at least {round_count:,} rounds of {action_count:,} actions. The limits are "
            f"{MAX_HORIZON:,} rounds and {MAX_PROBABILITIES:,} probabilities: audit its first rounds."
        )
