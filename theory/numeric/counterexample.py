"""A confirmed counterexample, as text and as JSON."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any, Literal

from lemmacheck.theory.language import Quantity
from lemmacheck.theory.numeric.arithmetic import format_enclosure, is_exact
from lemmacheck.theory.numeric.graph import Node, Rational
from lemmacheck.theory.numeric.model import Model, Target

type Values = str | list[Values]

OUTCOMES_KEY = "outcome probabilities"
MAX_LISTED_RUNS = 12


@dataclass(frozen=True)
class Counterexample:
    """A point that meets a statement's hypotheses and fails its conclusion.

    A number is text: a fraction such as "1/2", or a decimal after "≈" if it is irrational or very long.
    """

    sizes: dict[str, int]
    values: dict[str, Values]
    """Each quantity, from index 1. A random one has a last axis over the outcomes, whose probabilities are
    listed too. An entry before index 1 has a key of its own, such as "x[0]"."""
    indices: dict[str, int | str]
    """The free indices at which the conclusion fails, from 1."""
    left: str
    relation: str
    """<=, < or ==."""
    right: str
    arithmetic: Literal["exact", "interval"]

    @property
    def point(self) -> str:
        """The sizes, values and indices, on one line. Long vectors are abridged."""
        items: list[tuple[str, Values | int]] = [
            *self.sizes.items(),
            *self.values.items(),
            *self.indices.items(),
        ]
        return ", ".join(f"{name} = {_format_values(value)}" for name, value in items) or "every point"

    @property
    def comparison(self) -> str:
        """The false relation between numbers that the conclusion becomes."""
        return f"{self.left} {self.relation} {self.right}"

    def __str__(self) -> str:
        return f"{self.point}: {self.comparison} is false"

    def to_json(self) -> dict[str, Any]:
        """Every field, as JSON data."""
        return asdict(self)


def _format_values(values: Values | int) -> str:
    if not isinstance(values, list):
        return str(values)
    texts: list[str] = []
    for text, run in groupby(map(_format_values, values)):
        count = len(list(run))
        texts += [f"{text} ({count} times)"] if count > 3 else [text] * count
    if len(texts) > MAX_LISTED_RUNS:
        texts[MAX_LISTED_RUNS - 2 : -1] = ["..."]
    return f"[{', '.join(texts)}]"


def _nest_values(
    shape: Sequence[int], get_text: Callable[[tuple[int, ...]], Values], prefix: tuple[int, ...] = ()
) -> Values:
    if len(prefix) == len(shape):
        return get_text(prefix)
    return [_nest_values(shape, get_text, (*prefix, n + 1)) for n in range(shape[len(prefix)])]


def build_counterexample(model: Model, point: Sequence[Rational], target: Target) -> Counterexample:
    """Describe `point`, at which `model.confirm_failure` has confirmed that `target` fails."""
    graph, grounder, case = model.graph, model.grounder, target.case
    paths = grounder.list_paths()
    subscripts_by_quantity = defaultdict(set)
    for key in (*(variable.data for variable in graph.variables), *grounder.members):
        if isinstance(key.quantity, Quantity):
            subscripts_by_quantity[key.quantity].add(key.subscripts)
    nodes: dict[object, Node] = {
        (quantity, subscripts, path): grounder.get_unknown(quantity, subscripts, path)
        for quantity, all_subscripts in subscripts_by_quantity.items()
        for subscripts in all_subscripts
        for path in paths
    }
    for path in paths:
        branches = (grounder.get_branch_probability(path[: n + 1]) for n in range(len(path)))
        nodes[path] = graph.make_product(branches)
    zero = graph.make_constant(0)
    nodes |= {"left": case.left if case else zero, "right": case.right if case else target.condition.slack}
    nodes |= dict(case.indices) if case else {}
    enclosures = dict(zip(nodes, model.enclose_nodes(point, list(nodes.values())), strict=True))
    texts = {key: format_enclosure(value) for key, value in enclosures.items()}

    values: dict[str, Values] = {}
    for quantity, all_subscripts in sorted(subscripts_by_quantity.items(), key=lambda item: item[0].name):

        def get_text(subscripts: tuple[int, ...], quantity: Quantity = quantity) -> Values:
            by_path: list[Values] = [texts.get((quantity, subscripts, path), "0") for path in paths]
            return by_path if quantity.random and grounder.depth else by_path[0]

        for subscripts in sorted(each for each in all_subscripts if min(each, default=1) < 1):
            values[f"{quantity.name}{list(subscripts)}"] = get_text(subscripts)
        values[quantity.name] = _nest_values(
            [max(axis) for axis in zip(*all_subscripts, strict=True)], get_text
        )
    indices: dict[str, int | str] = {
        index.name: int(texts[index]) if index.domain.finite else texts[index]
        for index in (case.indices if case else ())
    }
    if grounder.depth:
        values[OUTCOMES_KEY] = [texts[path] for path in paths]
        indices |= {"outcome": paths.index(case.path) + 1} if case and case.path != paths[0] else {}
    arithmetic: Literal["exact", "interval"] = (
        "exact" if all(map(is_exact, enclosures.values())) else "interval"
    )
    return Counterexample(
        model.sizes, values, indices, texts["left"], target.condition.kind, texts["right"], arithmetic
    )
