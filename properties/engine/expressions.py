"""Users' arithmetic formulas, evaluated without running them as code."""

import ast
import operator
from collections.abc import Callable, Collection
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lemmacheck.properties.engine.errors import SetupError

MAX_LENGTH = 400


def _compute_log(x: Any, base: Any = np.e) -> Any:
    return np.log(x) / np.log(base)


_CONSTANTS = {"e": np.e, "E": np.e, "pi": np.pi}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
# Wrapped, because a bare ufunc would take a second argument as its output.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": lambda x: np.sqrt(x),
    "cbrt": lambda x: np.cbrt(x),
    "exp": lambda x: np.exp(x),
    "log": _compute_log,
    "ln": lambda x: np.log(x),
    "log2": lambda x: np.log2(x),
    "log10": lambda x: np.log10(x),
    "abs": lambda x: np.abs(x),
    "ceil": lambda x: np.ceil(x),
    "floor": lambda x: np.floor(x),
    "min": lambda x, *rest: reduce(np.minimum, rest, x),
    "max": lambda x, *rest: reduce(np.maximum, rest, x),
}


class Expression:
    """A formula such as `sqrt(T*log(A)/2)`. `K` is read as `A`.

    Args:
        text: The formula.
        option: The flag that error messages name, without its dashes.
        variables: The names that the formula may use, or None for any name.
        vectors: The variables that are 1-D arrays. They are valid only in `sum(...)`, which reduces them.
    """

    def __init__(
        self,
        text: str,
        option: str,
        variables: Collection[str] | None = None,
        vectors: Collection[str] = ("gap",),
    ) -> None:
        self.text, self.option, self._vectors = text, option, set(vectors)
        if len(text) > MAX_LENGTH:
            raise SetupError(f"--{option} is longer than the limit of {MAX_LENGTH} characters.")
        try:
            self._tree = ast.parse(text.strip().replace("^", "**"), mode="eval").body
        except SyntaxError, ValueError:
            raise self._build_error("it does not parse (write products with *)") from None
        functions = {node.func for node in ast.walk(self._tree) if isinstance(node, ast.Call)}
        names = [
            node for node in ast.walk(self._tree) if isinstance(node, ast.Name) and node not in functions
        ]
        for node in names:
            node.id = "A" if node.id == "K" else node.id
        self.variables = {node.id for node in names} - _CONSTANTS.keys()
        self(**{name: [2.0] if name in vectors else 2.0 for name in variables or self.variables})

    def __call__(self, **values: ArrayLike) -> NDArray[np.float64]:
        """Evaluate the formula. The result has the broadcast shape of the values that are not vectors."""
        arrays = {name: np.asarray(value, dtype=np.float64) for name, value in values.items()}
        shape = np.broadcast_shapes(
            *(array.shape for name, array in arrays.items() if name not in self._vectors)
        )
        with np.errstate(all="ignore"):
            return np.asarray(self._evaluate(self._tree, arrays, in_sum=False) + np.zeros(shape))

    def _evaluate(self, node: ast.expr, values: dict[str, NDArray[np.float64]], in_sum: bool) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return np.float64(str(number))
            case ast.Name(id=name) if name in _CONSTANTS:
                return np.float64(_CONSTANTS[name])
            case ast.Name(id=name):
                if name not in values:
                    known = ", ".join(values) or "none"
                    raise self._build_error(f"{name!r} is not a variable here (variables: {known})")
                if name in self._vectors and not in_sum:
                    raise self._build_error(f"{name!r} has one value per action, so it belongs in sum(...)")
                return values[name][..., None] if in_sum and name not in self._vectors else values[name]
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](*(self._evaluate(side, values, in_sum) for side in (left, right)))
            case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._evaluate(operand, values, in_sum))
            case ast.Call(func=ast.Name(id="sum"), args=[term], keywords=[]) if not in_sum:
                if not self._vectors & {each.id for each in ast.walk(term) if isinstance(each, ast.Name)}:
                    raise self._build_error(f"sum(...) needs a term in {' or '.join(self._vectors)}")
                return self._evaluate(term, values, in_sum=True).sum(axis=-1)
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name.lower() in _FUNCTIONS:
                operands = [self._evaluate(argument, values, in_sum) for argument in arguments]
                try:
                    return _FUNCTIONS[name.lower()](*operands)
                except TypeError:
                    raise self._build_error(f"{name}() does not take {len(operands)} arguments") from None
        raise self._build_error(f"{ast.unparse(node)!r} is not allowed")

    def _build_error(self, reason: str) -> SetupError:
        return SetupError(
            f"--{self.option} {self.text!r} is not a valid formula: {reason}. Use numbers, variables, e, pi, "
            f'+ - * / ** and {", ".join(_FUNCTIONS)}, as in "sqrt(T*log(A)/2)".'
        )
