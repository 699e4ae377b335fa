"""Compile expressions to the straight-line NumPy programs of `runtime.py`."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from string import ascii_letters
from typing import Any, NamedTuple

import sympy as sp

from lemmacheck.theory.language import (
    Area,
    Derived,
    Domain,
    Entry,
    Expect,
    Index,
    Largest,
    Maximum,
    Minimum,
    Named,
    Power,
    Rate,
    Same,
    Size,
    Terms,
    Total,
    free_indices,
)
from lemmacheck.theory.runtime import Instruction, Program

type Axes = tuple[Index, ...]
UNARY_OPERATIONS = {sp.exp: "exp", sp.log: "log", sp.Abs: "abs"}
FOLDED_OPERATIONS = {Maximum: "maximum", Minimum: "minimum", Same: "equal"}


class Operand(NamedTuple):
    """A register, and the free indices that its trailing axes stand for."""

    register: int
    axes: Axes


FRAME = Operand(0, ())


def is_computable(expr: sp.Basic) -> bool:
    """False if, outside its abbreviations, `expr` takes an expectation or runs in continuous time."""
    if isinstance(expr, Expect | Area | Rate):
        return False
    if isinstance(expr, Entry):
        return all(axis.finite for axis in expr.quantity.axes)
    return isinstance(expr, Named) or all(map(is_computable, expr.args))


def list_inputs(expr: sp.Basic, given: frozenset[str] = frozenset()) -> Iterator[str]:
    """The keywords that `expr` reads, with repeats, when the abbreviations named in `given` are supplied."""
    if isinstance(expr, Entry):
        yield expr.quantity.name
    elif isinstance(expr, Named) and (expr.name in given or not is_computable(expr.body)):
        yield expr.name
    else:
        for arg in expr.args[:1] if isinstance(expr, Derived) else expr.args:
            yield from list_inputs(arg, given)


def _is_sum_of_exp(expr: sp.Expr) -> bool:
    return isinstance(expr, Total) and isinstance(expr.body, sp.exp)


class _Compiler:
    def __init__(self, given: Mapping[str, Sequence[str]], running: Domain | None) -> None:
        self.given, self.running = given, running
        self.current_round = Index("now", running) if running else None
        self.instructions: list[Instruction] = []
        self.operands: dict[sp.Expr, Operand] = {}
        self.inputs: dict[str, list[str]] = {}
        self.extended_inputs: set[str] = set()

    def emit_operation(self, name: str, axes: Axes, operands: Sequence[Operand], *parameters: Any) -> Operand:
        self.instructions.append((name, [operand.register for operand in operands], parameters))
        return Operand(len(self.instructions), axes)

    def get_axis(self, index: Index) -> Index:
        return Index("now", index.domain) if index.domain == self.running else index

    def merge_axes(self, operands: Sequence[Operand]) -> Axes:
        widest_first = sorted(operands, key=lambda operand: -len(operand.axes))
        axes = dict.fromkeys(axis for operand in widest_first for axis in operand.axes)
        return tuple(sorted(axes, key=lambda axis: axis != self.current_round))

    def align_axes(self, operand: Operand, axes: Axes) -> Operand:
        if operand.axes == axes:
            return operand
        source = [operand.axes.index(axis) - len(operand.axes) for axis in axes if axis in operand.axes]
        return self.emit_operation("align", axes, [operand], source, [axis in operand.axes for axis in axes])

    def emit_binary(self, name: str, left: Operand, right: Operand) -> Operand:
        axes = self.merge_axes([left, right])
        return self.emit_operation(name, axes, [self.align_axes(left, axes), self.align_axes(right, axes)])

    def fold_operands(self, name: str, operands: Sequence[Operand]) -> Operand:
        """Fold elementwise, the arrays with the fewest axes first."""
        smallest_first = sorted(operands, key=lambda operand: len(operand.axes))
        return reduce(lambda left, right: self.emit_binary(name, left, right), smallest_first)

    def fold_expressions(self, name: str, expressions: Sequence[sp.Expr]) -> Operand:
        return self.fold_operands(name, [self.compile_expression(expr) for expr in expressions])

    def compile_expression(self, expr: sp.Expr) -> Operand:
        if expr not in self.operands:
            self.operands[expr] = self.translate_expression(expr)
        return self.operands[expr]

    def translate_expression(self, expr: sp.Expr) -> Operand:
        match expr:
            case _ if expr.is_number:
                return self.emit_operation("constant", (), [], float(expr))
            case Size() if self.running and expr == self.running.last:
                return self.count_rounds(self.running)
            case Size():
                return self.emit_operation("size", (), [FRAME], expr.quantity.name)
            case Index() if expr.domain == self.running:
                return self.count_rounds(expr.domain)
            case Index():
                return self.emit_operation("range", (expr,), [FRAME], expr.domain.name)
            case Entry():
                entry = self.load_input(expr.quantity.name, expr.quantity.axes, expr.indices)
                # Arrays count a domain's members from 0, and statements count them from 1.
                one = [self.compile_expression(sp.S.One)] if expr.quantity.values else []
                return self.fold_operands("add", [entry, *one])
            case Named() if expr.name in self.given:
                return self.load_abbreviation(expr)
            case Named():
                return self.compile_expression(expr.body)
            case Derived():
                return self.compile_expression(expr.args[0])
            case Terms():
                return self.fold_expressions("add", list(expr.summands.values()))
            case sp.Add():
                return self.compile_addition(expr)
            case sp.Mul():
                return self.fold_operands("multiply", self.compile_factors(expr))
            case Total():
                return self.compile_total(expr)
            case Largest():
                self.require_streamable(expr.body, expr.index)
                return self.emit_maximum(self.compile_expression(expr.body), expr.index)
            case sp.log() if self.is_shiftable(expr.args[0]):
                peak, shifted = self.compile_shifted_sum(expr.args[0])
                return self.emit_binary("add", peak, self.emit_operation("log", shifted.axes, [shifted]))
            case _ if expr.func in UNARY_OPERATIONS:
                argument = self.compile_expression(expr.args[0])
                return self.emit_operation(UNARY_OPERATIONS[expr.func], argument.axes, [argument])
            case _ if expr.func in FOLDED_OPERATIONS:
                return self.fold_expressions(FOLDED_OPERATIONS[expr.func], expr.args)
            case sp.Pow() if expr.exp.is_number:
                base = self.compile_expression(expr.base)
                return self.emit_operation("power", base.axes, [base], float(expr.exp))
            case sp.Pow() | Power():
                return self.emit_binary("pow", *map(self.compile_expression, expr.args))
        raise TypeError(f"{expr} cannot be computed from arrays. Name it, and give its value.")

    def compile_addition(self, expr: sp.Add) -> Operand:
        subtracted = [-term for term in expr.args if term.as_coeff_Mul()[0] == -1]
        added = self.fold_expressions(
            "add", [term for term in expr.args if -term not in subtracted] or [sp.S.Zero]
        )
        if not subtracted:
            return added
        return self.emit_binary("subtract", added, self.fold_expressions("add", subtracted))

    def count_rounds(self, rounds: Domain) -> Operand:
        ones = self.emit_operation("ones", (Index("now", rounds),), [FRAME], rounds.name)
        return self.emit_running("running_sum", ones)

    def load_abbreviation(self, expr: Named) -> Operand:
        if any(index.domain == self.running for index in expr.atoms(Index) - {*expr.indices}):
            raise TypeError(f"{expr.name} is a sum over the rounds, so it cannot be given chunk by chunk.")
        if not all(isinstance(index, Index) for index in expr.indices):
            raise TypeError(f"{expr.name} is read as {expr}, so give what defines it in its place.")
        return self.load_input(expr.name, [index.domain for index in expr.indices], expr.indices)

    def load_input(self, name: str, domains: Sequence[Domain], indices: Sequence[sp.Expr]) -> Operand:
        """Each index is an integer, or an integer added to an index or to the size of its axis.

        In a running program, `y[T]` is each round's own entry.
        """
        self.inputs[name] = [domain.name for domain in domains]
        subscripts, axes = [], []
        for domain, index in zip(domains, indices, strict=True):
            is_current_round = domain == self.running and index == domain.last
            offset, stem = (Index("now", domain) if is_current_round else index).as_coeff_Add()
            is_free = isinstance(stem, Index) and stem.domain == domain
            if not (offset.is_Integer and (is_free or stem in (0, domain.last))):
                raise TypeError(f"{name} cannot be read at {index}. Name that entry, and give its value.")
            if domain == self.running and (offset or not is_free):
                raise TypeError(
                    f"A chunk cannot show {name} at one fixed round. Give the abbreviation for it."
                )
            if offset:
                self.extended_inputs.add(name)
            subscripts.append((domain.name, "free" if is_free else "end" if stem else "start", int(offset)))
            axes += [self.get_axis(stem)] if is_free else []
        loaded = self.emit_operation("slice", tuple(axes), [FRAME], name, subscripts)
        return loaded if len(set(axes)) == len(axes) else self.emit_contraction([loaded], None)

    def is_shiftable(self, expr: sp.Expr) -> bool:
        return _is_sum_of_exp(expr) and expr.index.domain != self.running

    def compile_factors(self, product: sp.Expr) -> list[Operand]:
        """A ratio of exponentials is shifted by its largest exponent, so that Λ cannot overflow."""
        factors = sp.Mul.make_args(product)
        sums = [f for f in factors if f.is_Pow and f.exp.is_number and self.is_shiftable(f.base)]
        if not sums:
            return [self.compile_expression(factor) for factor in factors]
        exponentials = [factor for factor in factors if isinstance(factor, sp.exp)]
        operands = [self.compile_expression(f) for f in factors if f not in (*sums, *exponentials)]
        exponents = [self.compile_expression(factor.args[0]) for factor in exponentials]
        for factor in sums:
            peak, shifted = self.compile_shifted_sum(factor.base)
            exponents.append(self.emit_binary("multiply", self.compile_expression(factor.exp), peak))
            operands.append(self.emit_operation("power", shifted.axes, [shifted], float(factor.exp)))
        exponent = self.fold_operands("add", exponents)
        return [*operands, self.emit_operation("exp", exponent.axes, [exponent])]

    def compile_shifted_sum(self, expr: Total) -> tuple[Operand, Operand]:
        """The largest exponent m of Σ exp(y), and Σ exp(y − m)."""
        exponent = self.compile_expression(expr.body.args[0])
        if expr.index not in exponent.axes:
            return exponent, self.compile_expression(expr.index.domain.last)
        peak = self.emit_maximum(exponent, expr.index)
        shifted = self.emit_binary("subtract", exponent, peak)
        return peak, self.emit_contraction([self.emit_operation("exp", shifted.axes, [shifted])], expr.index)

    def emit_maximum(self, body: Operand, index: Index) -> Operand:
        if self.get_axis(index) not in body.axes:
            return body
        if index.domain == self.running:
            return self.emit_running("running_max", body)
        axes = tuple(axis for axis in body.axes if axis != index)
        return self.emit_operation("max", axes, [self.align_axes(body, (*axes, index))])

    def require_streamable(self, body: sp.Expr, index: Index) -> None:
        """A running total keeps no earlier round, so a term may not depend on the horizon or other rounds."""
        if index.domain != self.running:
            return
        for node in sp.preorder_traversal(body):
            is_bound = isinstance(node, Total | Largest) and node.index.domain == self.running
            is_other = isinstance(node, Index) and node.domain == self.running and node != index
            if is_bound or is_other or node == index.domain.last:
                raise TypeError(f"{body} depends on other rounds, so it cannot be computed chunk by chunk.")

    def compile_total(self, expr: Total) -> Operand:
        body, outside = expr.body, []
        if expr.index.domain == self.running:
            inside, outside = sp.sift(
                sp.Mul.make_args(body), lambda factor: expr.index in free_indices(factor), binary=True
            )
            self.require_streamable(body := sp.Mul(*inside), expr.index)
        index = self.get_axis(expr.index)
        is_square = body.is_Pow and body.exp == 2
        factors = [self.compile_expression(body.base)] * 2 if is_square else self.compile_factors(body)
        varying = [factor for factor in factors if index in factor.axes]
        if not varying:
            summed = self.compile_expression(index.domain.last)
        elif index == self.current_round:
            summed = self.emit_running("running_sum", self.fold_operands("multiply", varying))
        else:
            summed = self.emit_contraction(varying, index)
        constant = [factor for factor in factors if factor not in varying]
        return self.fold_operands("multiply", [summed, *constant, *map(self.compile_expression, outside)])

    def emit_contraction(self, factors: Sequence[Operand], index: Index | None) -> Operand:
        """Multiply `factors`, take the diagonal of each repeated axis, and sum over `index`."""
        all_axes = self.merge_axes(factors)
        result_axes = tuple(axis for axis in all_axes if axis != index)

        def format_axes(axes: Axes) -> str:
            return "..." + "".join(ascii_letters[all_axes.index(axis)] for axis in axes)

        subscripts = ",".join(format_axes(each.axes) for each in factors) + "->" + format_axes(result_axes)
        return self.emit_operation("einsum", result_axes, factors, subscripts)

    def emit_running(self, name: str, body: Operand) -> Operand:
        body = self.align_axes(body, self.merge_axes([body]))
        return self.emit_operation(name, body.axes, [body, FRAME], -len(body.axes), len(self.instructions))


def compile_program(
    outputs: Mapping[str, sp.Expr], given: Mapping[str, Sequence[str]], running: Domain | None = None
) -> Program:
    """Compile the named `outputs` to one program. Their results share their trailing axes.

    `given` has each keyword that the caller supplies, with the names of its trailing axes. An abbreviation
    named there is read, not computed. With `running`, each sum or maximum over that domain becomes a running
    one, continued from the call before.
    """
    compiler = _Compiler(given, running)
    results = {name: compiler.compile_expression(expr) for name, expr in outputs.items()}
    axes = compiler.merge_axes(list(results.values()))
    registers = {name: compiler.align_axes(result, axes).register for name, result in results.items()}
    for line, (operation, operands, parameters) in enumerate(compiler.instructions):
        if operation == "slice":
            name, subscripts = parameters
            if name not in compiler.extended_inputs and all(kind == "free" for _, kind, _ in subscripts):
                compiler.instructions[line] = ("load", operands, (name, compiler.inputs[name]))
    unread = {name: list(axes) for name, axes in given.items() if axes and name not in compiler.inputs}
    return Program(
        compiler.instructions, registers, compiler.inputs, sorted(compiler.extended_inputs), unread
    )
