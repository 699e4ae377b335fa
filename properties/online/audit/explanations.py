"""Finds an ordinary way of recording a correct learner that would explain a log which fails its claim."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lemmacheck.properties.engine.check_state import CheckState
from lemmacheck.properties.online.audit.log import ONE_WHOLE_RUN, Log, describe_counter_gap
from lemmacheck.properties.online.audit.odds import OddsChanges
from lemmacheck.properties.online.audit.playback import Playback
from lemmacheck.properties.online.potential import ExponentialWeights

_ADD_COUNTER = "If the log is complete, add a column named round, and the audit will refute the claim."
_MAX_COUNTER = 10**8
"""A larger value is a timestamp."""


def describe_sequence_error(log: Log) -> str | None:
    """Return a message if a column that may identify runs or count rounds shows a gap or a second run."""
    rename = " If that column means something else, rename it."
    if log.run is not None and 1 < len(np.unique(log.run)) <= len(log.run) / 2:
        location = log.locate("run", int((log.run != log.run[0]).argmax()), 0)
        return f"{location} changes its value: the log has several runs. {ONE_WHOLE_RUN}{rename}"
    gap = describe_counter_gap(log) if has_counter(log) else None
    return gap and gap + rename


def has_counter(log: Log) -> bool:
    """Whether `log.counter` counts rounds, and is not a step size or a time."""
    counter = np.empty(0) if log.counter is None else log.counter[np.isfinite(log.counter)]
    if len(counter) < 2 or (counter != counter.round().clip(0, _MAX_COUNTER)).any():
        return False
    strides = np.diff(counter)
    is_regular = np.isin(strides, (0, np.sort(strides)[len(strides) // 2])).mean() >= 0.5
    return bool(strides.any() and (is_regular or strides.min() < 0))


def explain_failure(log: Log, playback: Playback, checks: dict[str, CheckState]) -> str | None:
    """Return a message if an error in recording `log` would explain the failures among `checks`."""
    failures = {id: state.failure for id, state in checks.items() if state.failure}
    if "distribution" in failures:
        return _explain_distribution(log, playback)
    if "update-rule" not in failures:
        return None
    index = (failures["update-rule"].round or 1) - 1
    location = log.locate("strategies", index, 0)
    for reading, cause in _generate_readings(log):
        if playback.find_failure(reading) is None:
            return f"{location} breaks the update rule, but {cause}"
    cause = "" if has_counter(log) else _find_missing_rounds(log, playback, index)
    return f"{location} {cause}. {ONE_WHOLE_RUN} {_ADD_COUNTER}" if cause else None


def _explain_distribution(log: Log, playback: Playback) -> str | None:
    location, strategies = log.locate("strategies", 0, 0), log.strategies
    if log.layout.has_weights and strategies.min() >= 0:
        weights, kind = strategies, "unnormalised weights"
    elif np.median(strategies[:100]) < 0 or log.layout.has_weights:
        weights, kind = np.exp(strategies - strategies.max(axis=1, keepdims=True)), "logarithms"
    else:
        return None
    if (
        playback.find_failure(replace(log, strategies=weights / weights.sum(axis=1, keepdims=True)))
        is not None
    ):
        return None
    return f"{location} and the other strategy columns hold {kind}. Record probabilities."


def _find_missing_rounds(log: Log, playback: Playback, failure_index: int) -> str:
    """Describe how rounds seem to be missing from a log that has no counter, or return an empty string."""
    rule = playback.theorem.rule
    changes = OddsChanges(log, playback, rule) if isinstance(rule, ExponentialWeights) else None
    if changes and changes.is_subsampled():
        return "moves further than one round's payoffs allow, as if only every n-th round was recorded"
    if failure_index == 0 and (changes is None or changes.is_consistent()):
        return "is not the algorithm's first strategy, as if the first rounds are missing"
    if failure_index and _is_restart(log, failure_index):
        rest = log.select_rounds(slice(failure_index, None))
        if (index := playback.find_failure(rest)) is None or _is_restart(rest, index):
            return "returns to the first strategy, as if the log has several runs"
    return ""


def _is_restart(log: Log, index: int) -> bool:
    first, previous, current = log.strategies[[0, index - 1, index]]
    return bool((current == first).all() and (previous != first).any())


def _generate_readings(log: Log) -> Iterator[tuple[Log, str]]:
    """Yield the log as it would be without each common recording error, and a description of the error."""
    round_count, action_count = log.strategies.shape
    if round_count < 2:
        return
    cause = (
        "each row has the strategy of the next round: it was logged after the update, or the learner sees "
        "payoffs before it plays. Record the strategy before the update."
    )
    yield (
        replace(log, strategies=np.vstack([np.full(action_count, 1 / action_count), log.strategies[:-1]])),
        cause,
    )
    if round_count > 2:
        # An algorithm that may start anywhere is checked from the second round.
        yield replace(log.select_rounds(slice(1, None)), strategies=log.strategies[:-1]), cause
    if not has_counter(log):
        yield log.select_rounds(slice(None, None, -1)), f"the rows are in reverse order. {ONE_WHOLE_RUN}"
        is_new = np.r_[True, np.diff(log.payoffs, axis=0).any(axis=1)]
        # Where payoffs repeat anyway, a repeated row is a skipped update.
        if (
            not is_new.all()
            and not np.diff(log.strategies, axis=0)[~is_new[1:]].any()
            and is_new.mean() >= 0.5
        ):
            yield log.select_rounds(is_new), f"some rows are recorded twice. {ONE_WHOLE_RUN} {_ADD_COUNTER}"
    if log.action is not None and log.action.min() >= 1:
        yield replace(log, action=log.action - 1), "the actions are numbered from 1. Number them from 0."
