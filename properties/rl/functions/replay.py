"""Fits a saved batch to the subject that it is replayed on."""

from copy import replace

import numpy as np

from lemmacheck.properties.engine.comparison import Failure
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.rl.batches import FLAG_NAMES, Batch
from lemmacheck.properties.rl.functions.checker import Checker


def prepare_replay(checker: Checker, batch: Batch) -> dict[str, Failure | None]:
    """Complete and normalise `batch` in place, and make calls like those that came before it in the search.

    Returns the failures of its numbers in the usual types, if its own differ. Raises `SetupError` if it is
    damaged, or if the subject cannot be given it.
    """
    _complete_batch(checker, batch)
    # A subject that caches by shape fails only after a call with other scalars.
    other = checker.with_usual_types(checker.redraw_numbers(batch, 0))
    changes = {
        name: max(map(scalar.select_value, (0.4, 0.7)), key=lambda value: abs(value - vars(batch)[name]))
        for name, scalar in checker.scalars.items()
        if not scalar.is_integer
    }
    for change in (changes, *({name: value} for name, value in changes.items())):
        checker.find_failures(checker.normalize_batch(replace(other, **change)))
    return {} if checker.has_usual_types(batch) else checker.find_failures(checker.with_usual_types(batch))


def _complete_batch(checker: Checker, batch: Batch) -> None:
    fields, subject_name = vars(batch), checker.subject.name
    template = checker.build_typical_batch((1, 1), seed=0)
    for each in checker.target.inputs:
        if each.default is not None:
            fields.setdefault(each.name, np.full(batch.shape, float(each.default)))
    if checker.is_masked:
        fields.setdefault("masked", np.zeros(batch.shape, bool))
    for name, field in vars(template).items():
        if name not in fields or np.ndim(fields[name]) != np.ndim(field):
            raise SetupError(f"The counterexample is damaged: {name} is missing or has the wrong shape.")
    for name, scalar in checker.scalars.items():
        low, high = scalar.domain if scalar.domain and scalar.low < scalar.high else (scalar.low, scalar.high)
        if not low <= fields[name] <= high:
            raise SetupError(
                f"The counterexample has {name} = {fields[name]}, which {subject_name} cannot take."
            )
    normalized = checker.normalize_batch(batch)
    if normalized.shape != batch.shape:
        raise SetupError(f"The counterexample has shape {batch.shape}, which {subject_name} cannot take.")
    for name in fields.keys() & {"masked", *FLAG_NAMES}:
        if not hasattr(template, name) or (fields[name].any() and not getattr(normalized, name).any()):
            raise SetupError(f"The counterexample sets `{name}`, for which {subject_name} has no input.")
    fields.update(vars(normalized))
