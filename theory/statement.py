"""A statement is written once, in SymPy. That object is proved, compiled to NumPy and typeset.

    from lemmacheck.theory.catalogue import statement

    sharp = statement("regret-sharp")
    left, right = sharp.sides(payoffs=v, strategies=x, step=0.1)  # v and x have shape (..., T, A)
    sharp.right(actions=10, horizon=np.arange(1, 1001), step=0.1)
    statement("td-error")["stationary"].sides(loss=0.3, critic=q, values=q_pi, weights=mu, discount=0.9)

Values are given by keyword:

- An indexed quantity is an array whose trailing axes are its indices, rounds before actions. Leading axes
  broadcast as a batch, and a plain number stands for the same value at every index.
- Sizes (`actions`, `horizon`, ...) are read from the arrays where one shows them.
- An abbreviation, such as `potential` for Φ(y), may be given in place of what defines it. One that holds an
  expectation or an integral, such as `pseudo_regret`, must be.
- A quantity whose values are actions, such as `greedy`, counts from 0.
- Without a `comparator`, a side that is linear in that mixed strategy takes the best pure one.

`print(s.usage)` lists every keyword with its axes. Hypotheses are not checked: the caller meets them.
`lemmacheck.prove(*ids)` gives each statement's status, trusted rules and checked steps.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.compiler import compile_program, list_inputs
from lemmacheck.theory.domains import ROUNDS, against_best_action
from lemmacheck.theory.interface import CompiledPart, Output
from lemmacheck.theory.language import (
    Domain,
    Entry,
    Expect,
    Named,
    Quantity,
    Size,
    Terms,
    WriteOnce,
    list_subexpressions,
    unfold_abbreviations,
)
from lemmacheck.theory.names import require_distinct_names
from lemmacheck.theory.runtime import Array, Program
from lemmacheck.theory.tuning import Tuning, tune_parameters
from lemmacheck.theory.typeset import render_definitions, render_latex, render_text

if TYPE_CHECKING:
    from lemmacheck.theory.checker.kernel import Fact
    from lemmacheck.theory.checker.proof import Proof

Argument = Callable[["Proof"], "Fact"]


def orient_relation(relation: Relational) -> Relational:
    """The relation as `left <= right`, `left < right` or `left == right`."""
    if isinstance(relation, sp.Ge | sp.Gt):
        return (sp.Le if isinstance(relation, sp.Ge) else sp.Lt)(relation.rhs, relation.lhs, evaluate=False)
    if not isinstance(relation, sp.Le | sp.Lt | sp.Eq):
        raise TypeError(f"{relation} is no equation or inequality. Write it with equal() or at_most().")
    return relation


class Part(WriteOnce, CompiledPart):
    """One conclusion, `left <= right` or `left == right`, with the named hypotheses that it needs.

    It is immutable. Raises `ValueError` if two quantities or abbreviations in it have one name.
    """

    def __init__(self, conclusion: Relational, /, **hypotheses: Relational) -> None:
        super().__init__()
        self.conclusion = orient_relation(conclusion)
        self.hypotheses = frozendict({name: orient_relation(each) for name, each in hypotheses.items()})
        require_distinct_names([self.conclusion, *self.hypotheses.values()])
        self._tuned: tuple[Entry, ...] = ()
        self._expression_programs: dict[tuple[Any, ...], Program] = {}

    @property
    def is_equality(self) -> bool:
        return isinstance(self.conclusion, sp.Eq)

    @cached_property
    def constants(self) -> tuple[str, ...]:
        """The names of the quantities that are constant under its expectations. Empty if it has none."""
        return tuple(quantity.name for quantity in self._list_constants())

    def _list_constants(self) -> list[Quantity]:
        nodes = list_subexpressions(sp.Tuple(self.conclusion, *self.hypotheses.values()))
        if not any(isinstance(node, Expect) for node in nodes):
            return []
        quantities = dict.fromkeys(node.quantity for node in nodes if type(node) is Entry)
        return [quantity for quantity in quantities if not quantity.random]

    @property
    def text(self) -> str:
        """The conclusion as plain text, with its quantifiers and its constants."""
        return render_text(self.conclusion) + (
            f" ({', '.join(self.constants)} constant)" if self.constants else ""
        )

    @property
    def hypotheses_text(self) -> dict[str, str]:
        return {name: render_text(relation) for name, relation in self.hypotheses.items()}

    @property
    def latex(self) -> str:
        """The conclusion, with its quantifiers and its constants."""
        constants = ", ".join(quantity.latex for quantity in self._list_constants())
        return render_latex(self.conclusion) + (
            rf" \quad ({constants} \ \text{{constant}})" if constants else ""
        )

    @property
    def hypotheses_latex(self) -> dict[str, str]:
        return {name: render_latex(relation) for name, relation in self.hypotheses.items()}

    @property
    def definitions_latex(self) -> dict[str, str]:
        """What each abbreviation stands for."""
        return render_definitions([self.conclusion, *self.hypotheses.values()])

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The keywords that `sides` reads when no abbreviation is given."""
        return tuple(dict.fromkeys(list_inputs(self.conclusion)))

    @cached_property
    def keywords(self) -> dict[str, tuple[str, ...]]:
        """Every keyword that is accepted, with the names of its trailing axes."""
        axes_by_name: dict[str, tuple[str, ...]] = {}
        for relation in (self.conclusion, *self.hypotheses.values()):
            for node in sp.preorder_traversal(relation):
                if isinstance(node, Entry):
                    axes_by_name[node.quantity.name] = tuple(axis.name for axis in node.quantity.axes)
                elif isinstance(node, Named):
                    axes = tuple(getattr(index, "domain", ROUNDS).name for index in node.indices)
                    axes_by_name.setdefault(node.name, axes)
        return axes_by_name | {axis: () for axes in axes_by_name.values() for axis in axes}

    @property
    def usage(self) -> str:
        def format_names(names: Iterable[str]) -> str:
            return ", ".join(f"{name}[{', '.join(self.keywords[name])}]".removesuffix("[]") for name in names)

        shortcuts = sorted({node.name for node in self.conclusion.atoms(Named)} - set(self.inputs))
        instead = (
            f" In place of their definitions you may give: {format_names(shortcuts)}." if shortcuts else ""
        )
        return f"The inputs are: {format_names(self.inputs)}.{instead}"

    @cached_property
    def tuning(self) -> Tuning:
        """The parameters that minimise the right side, and its value there, as SymPy derives them."""
        if not self._tuned:
            raise TypeError("The statement has no parameter to tune.")
        bound = unfold_abbreviations(self.conclusion.rhs)
        return tune_parameters(bound, self._tuned, list(self.hypotheses.values()))

    @cached_property
    def tuned_ceilings(self) -> dict[str, float]:
        return {choice.parameter.quantity.name: choice.ceiling for choice in self.tuning.choices}

    def evaluate(self, expressions: Sequence[sp.Expr], values: Mapping[str, Any]) -> list[Array]:
        """Any `expressions` in this part's quantities, such as a hypothesis's two sides, at `values`."""
        if (key := (tuple(expressions), frozenset(values))) not in self._expression_programs:
            outputs = {str(position): expr for position, expr in enumerate(expressions)}
            self._expression_programs[key] = self._compile_expressions(outputs, frozenset(values))
        return self._expression_programs[key](values)

    def compile_output(self, output: Output, name: str, given: frozenset[str]) -> Program:
        left, right = self.conclusion.args
        match output:
            case "sides" | "running":
                outputs = {"left": left, "right": right}
            case "left" | "right":
                outputs = {output: left if output == "left" else right}
            case "terms":
                outputs = right.summands if isinstance(right, Terms) else {"bound": right}
            case "value":
                nodes = sp.preorder_traversal(sp.Tuple(*self.hypotheses.values(), self.conclusion))
                outputs = {name: {node.name: node for node in nodes if isinstance(node, Named)}[name]}
            case "recursion":
                outputs = _split_recursion(self.hypotheses[name])
            case "tuned":
                outputs = {name: {c.parameter.quantity.name: c.formula for c in self.tuning.choices}[name]}
        return self._compile_expressions(outputs, given, ROUNDS if output == "running" else None)

    def _compile_expressions(
        self, outputs: Mapping[str, sp.Expr], given: frozenset[str], running: Domain | None = None
    ) -> Program:
        if unknown := sorted(given - self.keywords.keys()):
            raise TypeError(f"Unknown input: {', '.join(unknown)}. {self.usage}")
        if "comparator" not in given:
            outputs = {name: against_best_action(expr) for name, expr in outputs.items()}
        sizes = {size.quantity.name for expr in outputs.values() for size in expr.atoms(Size)}
        needed = {name for expr in outputs.values() for name in list_inputs(expr, given)}
        if missing := sorted(needed - given - sizes):
            raise TypeError(f"Missing input: {', '.join(missing)}. {self.usage}")
        return compile_program(outputs, {name: self.keywords[name] for name in sorted(given)}, running)

    def _repr_latex_(self) -> str:
        return _render_parts([self])


def _render_parts(parts: Iterable[Part]) -> str:
    """Each conclusion above its hypotheses, for Jupyter."""
    rows = [
        row
        for part in parts
        for row in (part.latex, *(rf"\quad \text{{if }} {h}" for h in part.hypotheses_latex.values()))
    ]
    return r"$\displaystyle \begin{array}{l} " + r" \\ ".join(rows) + r" \end{array}$"


def _split_recursion(relation: Relational) -> dict[str, sp.Expr]:
    """The offset c and the slope d of `G[t] = c + d G[t + 1]`."""
    next_entry = relation.lhs.quantity[relation.lhs.indices[0] + 1]
    unknown = sp.Dummy(real=True)
    right = relation.rhs.xreplace({next_entry: unknown})
    return {"offset": right.xreplace({unknown: sp.S.Zero}), "slope": right.diff(unknown)}


class Statement(WriteOnce):
    """One lemma or theorem.

    A statement with several claims has named `parts`: `statement("td-error")["stationary"]`. One with a
    single claim has the part "", and offers that part's attributes (`sides`, `right`, `best`, ...) itself.
    `true` is False for a tempting claim that is wrong. `tuned` lists the parameters that `best` chooses.
    """

    def __init__(
        self,
        id: str,
        *,
        title: str = "",
        setting: str = "",
        source: str = "",
        conclusion: Relational | Mapping[str, Part],
        hypotheses: Mapping[str, Relational] | None = None,
        tuned: Sequence[Entry] = (),
        true: bool = True,
    ) -> None:
        self.id, self.title, self.source, self.true, self.tuned = id, title or id, source, true, tuple(tuned)
        self.setting = " ".join(setting.split())
        parts = conclusion if isinstance(conclusion, Mapping) else {"": Part(conclusion)}
        self.parts = frozendict(
            (name, Part(part.conclusion, **(hypotheses or {}), **part.hypotheses))
            for name, part in parts.items()
        )
        for part in self.parts.values():
            part._tuned = self.tuned
        self.arguments: dict[str, Argument] = {}

    def __setattr__(self, name: str, value: object) -> None:
        # A proof may be replaced, since the kernel checks whichever one it is given.
        (object if name == "arguments" else WriteOnce).__setattr__(self, name, value)

    def __getitem__(self, name: str) -> Part:
        if name not in self.parts:
            raise KeyError(f"{self.id} has the parts {list(self.parts)}, not {name!r}.")
        return self.parts[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "parts":
            raise AttributeError(name)
        if "" not in self.parts:
            raise AttributeError(f"{self.id} has no {name}. Choose one of its parts: {list(self.parts)}.")
        return getattr(self.parts[""], name)

    def proof(self, part: str = "") -> Callable[[Argument], Argument]:
        """Decorate the function that proves a part. Nothing runs until the statement is proved."""

        def attach_proof(argument: Argument) -> Argument:
            self.arguments[part] = argument
            return argument

        return attach_proof

    @property
    def latex(self) -> str:
        """The conclusions, side by side. Each part also has its own."""
        return r", \qquad ".join(part.latex for part in self.parts.values())

    def _repr_latex_(self) -> str:
        return _render_parts(self.parts.values())

    def __repr__(self) -> str:
        return f"<Statement {self.id}: {self.title}>"
