"""Assigns a role to each column of a log, or to each array of an archive, from its name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lemmacheck.properties.engine.errors import SetupError

# Each tuple is in order of precedence.
_PROBABILITY = ("probs", "prob", "probabilities", "probability", "strategies", "strategy", "p", "pi")
_OTHER_STRATEGY = ("policy", "distribution", "x", "point", "weights", "weight", "w")
_GAIN = ("payoffs", "payoff", "rewards", "reward", "gains", "gain", "utility")
_LOSS = ("losses", "loss", "costs", "cost")
_ACTION = ("action", "actions", "arm", "arms", "choice", "chosen action", "chosen arm", "chosen", "a")
_COUNTER = (
    "round",
    "rounds",
    "t",
    "timestep",
    "time step",
    "iteration",
    "iter",
    "step",
    "trial",
    "index",
    "",
)
_RUN = ("run", "run id", "seed", "replicate", "repetition", "trial", "episode")
_STEMS = frozenset((*_PROBABILITY, *_OTHER_STRATEGY, *_GAIN, *_LOSS, "r", "v", "l"))
_IGNORED_WORDS = frozenset(("action", "arm", "expert", "of", "percent", "pct"))
_AGGREGATES = frozenset(("sum", "total", "mean", "max", "min", "entropy", "chosen", "drawn", "selected"))
STRATEGY_PATTERN = re.compile(
    f"(?<![a-z])({'|'.join(_PROBABILITY + _OTHER_STRATEGY)})(?![a-z])", re.IGNORECASE
)
EXPECTED_COLUMNS = "A log has prob_0, prob_1, … and either payoff_0, payoff_1, … or action and payoff."

type _Groups = dict[str, dict[str, list[int]]]
"""Column indices by stem and action label. `prob_0` has stem "prob" and label "0"; `probs` has label ""."""


@dataclass(frozen=True)
class Layout:
    """The indices into `names` of the columns that an audit reads."""

    names: Sequence[str]
    strategies: list[int]
    """One column for each action, or one column of lists."""
    payoffs: list[int]
    """One column for each action, one column of lists, or one column of the drawn action's payoff."""
    action: int | None
    counter: int | None
    """A column whose name suggests a round number."""
    run: int | None
    """A column whose name suggests a run identifier."""
    labels: list[str]
    """The actions' numbers or names in the header. Empty if strategies are lists."""
    has_losses: bool
    has_weights: bool
    """Whether the strategies' name leaves open that they are not normalised."""


def normalize_name(name: str, ignored: frozenset[str] = frozenset()) -> str:
    """Return the lower-case words and integers of `name` that are not in `ignored`, joined by spaces."""
    words = re.findall(r"[^\W\d_]+|\d+", name.lower())
    return " ".join(word.lstrip("0") or "0" for word in words if word not in ignored)


def normalize_label(name: str) -> str:
    """Return an action's name as `Layout.labels` has it: "Arm 2" and "2" give the same label."""
    return normalize_name(name, _IGNORED_WORDS)


def find_layout(names: Sequence[str], source: str, *, losses: bool) -> Layout | None:
    """Return the layout of a header with the column `names`, or None if no name denotes a strategy.

    `losses` declares that the payoff columns hold losses. Raises `SetupError`, which starts with `source`,
    if a required column is missing or duplicated.
    """
    groups = _group_columns(names)
    if (found := _find_strategies(groups)) is None:
        return None
    strategy_stem, labels = found

    def get_indices(stem: str, labels: list[str]) -> list[int]:
        for label in labels or [""]:
            name, indices = f"{stem}_{label}".rstrip("_"), groups[stem].get(label, [])
            if not indices:
                raise SetupError(f"{source} has no column {name}. {EXPECTED_COLUMNS}")
            if len(indices) > 1:
                raise SetupError(
                    f"{source} has {name} twice, in columns {indices[0] + 1} and {indices[1] + 1}."
                )
        return [groups[stem][label][0] for label in labels or [""]]

    keys = [normalize_name(name) for name in names]
    action, counter = _find_index(keys, _ACTION), _find_index(keys, _COUNTER)
    if action is not None and keys.count(keys[action]) > 1:
        raise SetupError(f"{source} has the column {names[action]} twice.")
    strategies = get_indices(strategy_stem, labels)
    stems = (*_LOSS, "l", *_GAIN, "r", "v") if losses else (*_GAIN, *_LOSS, "r", "v", "l")
    per_action = [stem for stem in stems if groups[stem].keys() & set(labels)]
    single = [stem for stem in stems if "" in groups[stem]]
    # Without an action column, a single payoff column beside numbered ones is a summary of them.
    usable = [stem for stem in stems if stem in per_action or (stem in single and action is not None)]
    payoff_stem = (usable or single or ["payoff"])[0]
    payoffs = get_indices(payoff_stem, labels if payoff_stem in per_action or not single else [])
    if payoff_stem in per_action and (extra := groups[payoff_stem].keys() - set(labels)):
        get_indices(strategy_stem, [*labels, *sorted(filter(str.isdecimal, extra))])
    if payoff_stem in per_action:
        action = _find_index(keys, ("action", "arm"))
    has_losses, has_weights = losses or payoff_stem in (*_LOSS, "l"), strategy_stem.startswith("w")
    run = _find_index(keys, (name for name in _RUN if counter is None or name != keys[counter]))
    return Layout(names, strategies, payoffs, action, counter, run, labels, has_losses, has_weights)


def _group_columns(names: Sequence[str]) -> _Groups:
    groups: _Groups = defaultdict(dict)
    for index, name in enumerate(names):
        words = normalize_label(name).split()
        if words and (words[0] in _STEMS or words[-1] in _STEMS):
            stem = words.pop(0 if words[0] in _STEMS else -1)
            if _AGGREGATES.isdisjoint(words):
                groups[stem].setdefault(" ".join(words), []).append(index)
    return groups


def _find_strategies(groups: _Groups) -> tuple[str, list[str]] | None:
    """Return the stem and the labels. Numbered columns precede named ones, and those a column of lists."""
    for stems in (_PROBABILITY, _OTHER_STRATEGY):
        for stem in stems:
            if numbers := [int(label) for label in groups[stem] if label.isdecimal() and len(label) < 10]:
                first = min(*numbers, 1)
                # One label past the count is enough to name the first missing column.
                last = max(first + 1, min(max(numbers), first + len(numbers)))
                return stem, [str(number) for number in range(first, last + 1)]
        for stem in stems:
            if len(labels := list(filter(None, groups[stem]))) > 1:
                return stem, labels
        for stem in stems:
            if "" in groups[stem]:
                return stem, []
    return None


def _find_index(keys: list[str], candidates: Iterable[str]) -> int | None:
    return next((keys.index(name) for name in candidates if name in keys), None)
