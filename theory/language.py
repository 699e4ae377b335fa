"""The SymPy expressions that statements are written in: indexed quantities, sums, maxima and expectations.

Every value is real. An index ranges over its domain, whose size is a symbol, and a relation with a free
index is meant for every value of that index. Nothing here has a sign: signs are hypotheses.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, cmp_to_key
from typing import Any

import sympy as sp
from sympy.core.relational import Relational
from sympy.core.symbol import Str
from sympy.printing.precedence import PRECEDENCE


class WriteOnce:
    """Refuses to rebind or delete a public attribute, so that a proof cannot change what it is about."""

    __slots__ = ()

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and name in getattr(self, "__dict__", ()):
            self.__delattr__(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__}.{name} is read-only.")


class Real(sp.Expr):  # type: ignore[misc]
    """A real number of which SymPy knows nothing else. Saying so saves it a slow search for each property."""

    is_commutative = is_real = True
    is_number = False
    is_zero = is_nonzero = is_positive = is_negative = is_nonpositive = is_nonnegative = None
    is_extended_nonzero = is_extended_positive = is_extended_negative = None
    is_extended_nonpositive = is_extended_nonnegative = None
    is_integer = is_noninteger = is_even = is_odd = is_prime = is_composite = None
    is_rational = is_irrational = is_algebraic = is_transcendental = None

    def __le__(self, other: Any) -> Relational:
        return sp.Le(self, other, evaluate=False)

    def __lt__(self, other: Any) -> Relational:
        return sp.Lt(self, other, evaluate=False)

    def __ge__(self, other: Any) -> Relational:
        return sp.Ge(self, other, evaluate=False)

    def __gt__(self, other: Any) -> Relational:
        return sp.Gt(self, other, evaluate=False)


class Node(Real):
    """A real number that is built from other expressions."""

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        raise ValueError(f"{self} cannot be differentiated.")


class Quantity(WriteOnce, sp.Atom):  # type: ignore[misc]
    """A family of reals, such as the payoffs `v[t, a]`. `name` is its keyword in the compiled checks."""

    _iterable = False

    def __new__(
        cls, name: str, latex: str, *axes: Domain, random: bool = False, values: Domain | None = None
    ) -> Quantity:
        self: Quantity = super().__new__(cls)
        self.name, self.latex, self.axes, self.random, self.values = name, latex, axes, random, values
        ends = (domain.last for domain in (*axes, values) if domain)
        self._content = (name, latex, repr((axes, random, values)), *ends)
        return self

    def _hashable_content(self) -> Any:
        return self._content

    def __getnewargs_ex__(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (self.name, self.latex, *self.axes), {"random": self.random, "values": self.values}

    def __getitem__(self, indices: Any) -> Entry:
        indices = indices if isinstance(indices, tuple) else (indices,)
        if len(indices) != len(self.axes):
            raise TypeError(f"{self.name} takes {len(self.axes)} indices, not {len(indices)}.")
        return Entry(self, *map(sp.sympify, indices))

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)


class Entry(Node):
    """One member of a quantity. A scalar is the only member of a quantity with no axes."""

    @property
    def quantity(self) -> Quantity:
        quantity: Quantity = self.args[0]
        return quantity

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[1:])

    def _sympystr(self, printer: Any) -> str:
        return f"{self.quantity.name}{list(self.indices) or ''}"

    def _latex(self, printer: Any) -> str:
        below = ",".join(map(printer._print, self.indices))
        return f"{{{self.quantity.latex}}}_{{{below}}}" if below else str(self.quantity.latex)


def scalar(name: str, latex: str) -> Entry:
    """One real number, with the keyword `name`. It is constant under expectations."""
    return Quantity(name, latex)[()]


class Size(Entry):
    """The number of members of a finite domain: a whole number, at least 1."""


class Domain(WriteOnce):
    """The whole numbers from 1 to a symbolic size or, given `end`, the reals from 0 to it."""

    def __init__(self, name: str, latex: str = "", *, end: sp.Expr | None = None) -> None:
        self.name = name
        self.finite = end is None
        self.first = sp.Integer(self.finite)
        self.last = Size(Quantity(name, latex)) if end is None else sp.sympify(end)

    def __repr__(self) -> str:
        return f"{self.name} from {self.first} to {self.last}"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Domain) and vars(self) == vars(other))

    def __hash__(self) -> int:
        return hash(self.name)

    def indices(self, *names: str) -> tuple[Index, ...]:
        return tuple(Index(name, self) for name in names)


class Index(WriteOnce, Real, sp.AtomicExpr):  # type: ignore[misc]
    """A variable that ranges over `domain`. Equal indices are one object, which SymPy compares quickly."""

    @staticmethod  # type: ignore[misc]
    @cache
    def __new__(cls: type[Index], name: str, domain: Domain) -> Index:
        self: Index = super().__new__(cls)
        self.name, self.domain = name, domain
        return self

    def __getnewargs__(self) -> tuple[str, Domain]:
        return self.name, self.domain

    def _hashable_content(self) -> tuple[Any, ...]:
        return (self.name, self.domain.name, self.domain.finite, self.domain.last)

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)

    _latex = _sympystr


class Binder(Node):
    """An operation over every value of one index: `Total(body, index)`."""

    sign = ""
    precedence = PRECEDENCE["Add"] + 1

    def __new__(cls, body: sp.Expr, index: Index) -> Binder:
        if index.domain.finite == (cls is Area):
            raise TypeError(f"{cls.__name__} cannot range over {index.domain}.")
        self: Binder = super().__new__(cls, sp.sympify(body), index)
        return self

    @property
    def body(self) -> sp.Expr:
        return self.args[0]

    @property
    def index(self) -> Index:
        index: Index = self.args[1]
        return index

    def _latex(self, printer: Any) -> str:
        return rf"{self.sign}_{{{self.index}}} {_render_factor(printer, self.body)}"


class Total(Binder):
    sign = r"\sum"

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return Total(self.body.diff(symbol), self.index)


class Largest(Binder):
    sign = r"\max"


class Area(Binder):
    """The integral over a real domain."""

    def _latex(self, printer: Any) -> str:
        end = printer._print(self.index.domain.last)
        return rf"\int_0^{{{end}}} {_render_factor(printer, self.body)} \, d{self.index}"


class Rate(Node):
    """`Rate(entry, time)`: the derivative of an entry along its real index."""

    def _latex(self, printer: Any) -> str:
        return rf"\frac{{d}}{{d{self.args[1]}}} {printer._print(self.args[0])}"


class Expect(Node):
    """`Expect(body)` is the mean; `Expect(body, t)` is the mean given all that precedes round t's draw."""

    def __new__(cls, body: sp.Expr, *given: sp.Expr) -> Expect:
        self: Expect = super().__new__(cls, *map(sp.sympify, (body, *given)))
        return self

    def _latex(self, printer: Any) -> str:
        given = "".join(f"_{{{printer._print(index)}}}" for index in self.args[1:])
        return rf"\mathbb{{E}}{given}\left[{printer._print(self.args[0])}\right]"


class Same(Node):
    """Kronecker's delta: 1 if two members of one domain are equal, and otherwise 0."""

    def _latex(self, printer: Any) -> str:
        return rf"\mathbf{{1}}\{{{printer._print(self.args[0])} = {printer._print(self.args[1])}\}}"


class Extremum(Node):
    """The larger or the smaller of two reals. A proof sees only `body`; compiled code compares the two."""

    def __new__(cls, first: Any, second: Any) -> Extremum:
        self: Extremum = super().__new__(cls, sp.sympify(first), sp.sympify(second))
        return self

    @property
    def body(self) -> sp.Expr:
        first, second = self.args
        distance = sp.Abs(first - second, evaluate=False)
        return (first + second + (distance if isinstance(self, Maximum) else -distance)) / 2


class Maximum(Extremum):
    """`Maximum(u, v)` abbreviates (u + v + |u − v|)/2. `Maximum(u, 0)` is the positive part of u."""

    def _latex(self, printer: Any) -> str:
        first, second = map(printer._print, self.args)
        return rf"\left[{first}\right]_+" if second == "0" else rf"\max\left({first}, {second}\right)"


class Minimum(Extremum):
    """`Minimum(u, v)` abbreviates (u + v − |u − v|)/2."""

    def _latex(self, printer: Any) -> str:
        return rf"\min\left({printer._print(self.args[0])}, {printer._print(self.args[1])}\right)"


class Power(Node):
    """`Power(base, size)`: a nonnegative real to the power of a domain's size, such as βⁿ."""

    def _latex(self, printer: Any) -> str:
        return str(printer._print(sp.Pow(*self.args, evaluate=False)))


class Definition(WriteOnce, sp.Atom):  # type: ignore[misc]
    """What `named` was given. Substitution leaves it unchanged, so each use can be compared with it."""

    def __new__(cls, name: str, body: sp.Expr, indices: tuple[Index, ...]) -> Definition:
        self: Definition = super().__new__(cls)
        self.name, self.body, self.indices = name, body, sp.Tuple(*indices)
        return self

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.body, self.indices

    __getnewargs__ = _hashable_content

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)


class Named(Node):
    """An abbreviation. A proof sees only its body, and a compiled check may be given its value."""

    @property
    def name(self) -> str:
        return str(self.args[0].name)

    @property
    def body(self) -> sp.Expr:
        return self.args[2]

    @property
    def indices(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[3:])

    def __getitem__(self, indices: Any) -> sp.Expr:
        indices = indices if isinstance(indices, tuple) else (indices,)
        return replace_indices(self, dict(zip(self.indices, indices, strict=True)))

    _iterable = False

    def _sympystr(self, printer: Any) -> str:
        return f"{self.name}{list(self.indices) or ''}"

    def _latex(self, printer: Any) -> str:
        label = str(self.args[1].name)
        for position, index in enumerate(self.indices, 1):
            label = label.replace(f"#{position}", printer._print(index))
        return label


def named(name: str, latex: str, body: sp.Expr, *indices: Index) -> Named:
    """`indices` are the free indices of `body`, in the order of its axes; `latex` shows them as #1, #2."""
    body = sp.sympify(body)
    if free_indices(body) != set(indices) or len(set(indices)) < len(indices):
        raise TypeError(f"{name} must list exactly its free indices, {set(free_indices(body))}.")
    return Named(Definition(name, body, indices), Str(latex), body, *indices)


class Derived(Node):
    """`Derived(slope, function, quantity)`: the derivative of a function, as SymPy has taken it.

    A proof that mentions one trusts SymPy's differentiation, and must show that the function is smooth.
    """

    def _sympystr(self, printer: Any) -> str:
        return f"({printer._print(self.args[0])})"

    def _latex(self, printer: Any) -> str:
        return str(printer._print(self.args[0]))


class Terms(Node):
    """A sum that keeps its summands' names and order."""

    precedence = PRECEDENCE["Add"]

    @property
    def summands(self) -> dict[str, sp.Expr]:
        return {name.name: term for name, term in zip(self.args[::2], self.args[1::2], strict=True)}

    def _latex(self, printer: Any) -> str:
        return " + ".join(map(printer._print, self.summands.values())).replace("+ -", "-")


def terms(**summands: sp.Expr) -> Terms:
    """The sum of `summands`, which keeps their names for `right_terms` and their order for printing."""
    return Terms(*(part for name, term in summands.items() for part in (Str(name), sp.sympify(term))))


def _render_factor(printer: Any, body: sp.Expr) -> str:
    text = str(printer._print(body))
    wrap = isinstance(body, sp.Add | Terms) or text.startswith("-")
    return rf"\left({text}\right)" if wrap else text


def total(body: sp.Expr, *indices: Index) -> sp.Expr:
    """The sum of `body` over every value of `indices`."""
    for index in reversed(indices):
        body = Total(body, index)
    return body


def largest(body: sp.Expr, *indices: Index) -> sp.Expr:
    """The maximum of `body` over every value of `indices`."""
    for index in reversed(indices):
        body = Largest(body, index)
    return body


def sup_norm(body: sp.Expr, *indices: Index) -> sp.Expr:
    """The maximum of |`body`| over every value of `indices`."""
    return largest(sp.Abs(body, evaluate=False), *indices)


def equal(left: sp.Expr, right: sp.Expr) -> Relational:
    """The equation `left` = `right`. Python's `==` would compare the two expressions instead."""
    return sp.Eq(left, right, evaluate=False)


def at_most(left: sp.Expr, right: sp.Expr) -> Relational:
    """`left <= right`, for when SymPy would reduce that to True."""
    return sp.Le(left, right, evaluate=False)


def less_than(left: sp.Expr, right: sp.Expr) -> Relational:
    """`left < right`, for when SymPy would reduce that to True."""
    return sp.Lt(left, right, evaluate=False)


@cache
def free_indices(expr: sp.Basic) -> frozenset[Index]:
    """The indices of `expr` that no sum, maximum or integral binds."""
    if isinstance(expr, Index):
        return frozenset([expr])
    inside = frozenset[Index]().union(*map(free_indices, expr.args))
    return inside - {expr.index} if isinstance(expr, Binder) else inside


def make_fresh_index(index: Index, taken: Iterable[Index]) -> Index:
    """`index`, with primes added to its name until no index in `taken` has that name."""
    names = {other.name for other in taken}
    while index.name in names:
        index = Index(index.name + "'", index.domain)
    return index


def multiply_factors(*terms: sp.Expr) -> sp.Expr:
    """`sympy.Mul(*terms)`. Rationals and integer powers of nodes need none of its slow rules."""
    coefficient, exponents = sp.S.One, dict[sp.Expr, int]()
    for term in terms:
        for factor in term.args if term.is_Mul else (term,):
            if isinstance(factor, Real):
                exponents[factor] = exponents.get(factor, 0) + 1
            elif factor.is_Rational:
                coefficient = factor if coefficient is sp.S.One else coefficient * factor
            elif factor.is_Pow and isinstance(factor.base, Real) and factor.exp.is_Integer:
                exponents[factor.base] = exponents.get(factor.base, 0) + factor.exp.p
            else:
                return sp.Mul(*terms)
    powers = () if coefficient is sp.S.Zero else _sort_powers(frozenset(exponents.items()))
    return sp.Mul._from_args(powers if coefficient is sp.S.One else (coefficient, *powers), True)


@cache
def _sort_powers(exponents: frozenset[tuple[sp.Expr, int]]) -> tuple[sp.Expr, ...]:
    """The powers, in the order in which SymPy keeps the factors of a product."""
    powers = (base if n == 1 else sp.Pow(base, n, evaluate=False) for base, n in exponents if n)
    return tuple(sorted(powers, key=cmp_to_key(sp.Basic.compare)))


def map_arguments(expr: sp.Expr, change: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """`expr`, with `change` applied to each of its arguments."""
    args = tuple(map(change, expr.args))
    if args == expr.args:
        return expr
    if expr.is_Mul:
        return multiply_factors(*map(sp.sympify, args))
    # SymPy's search for the sign of the argument is slow, and finds nothing here.
    return sp.Abs(*args, evaluate=False) if isinstance(expr, sp.Abs) else expr.func(*args)


def replace_indices(expr: sp.Expr, values: Mapping[Index, Any]) -> sp.Expr:
    """Replace free indices, all at once. A bound index is renamed before it can capture one."""
    return _replace_indices(expr, tuple((index, sp.sympify(value)) for index, value in values.items()))


def _replace_indices(expr: sp.Expr, pairs: tuple[tuple[Index, sp.Expr], ...]) -> sp.Expr:
    free = free_indices(expr)
    pairs = tuple(pair for pair in pairs if pair[0] in free and pair[0] is not pair[1])
    return _replace_free_indices(expr, pairs) if pairs else expr


@cache
def _replace_free_indices(expr: sp.Expr, pairs: tuple[tuple[Index, sp.Expr], ...]) -> sp.Expr:
    if isinstance(expr, Index):
        return pairs[0][1]
    if isinstance(expr, Binder):
        taken = free_indices(expr).union(*(free_indices(value) for _, value in pairs))
        index = make_fresh_index(expr.index, taken)
        return expr.func(_replace_indices(expr.body, (*pairs, (expr.index, index))), index)
    return map_arguments(expr, lambda arg: _replace_indices(arg, pairs))


def replace_entries(
    expr: sp.Expr, change: Callable[[Entry], sp.Expr], introduced: frozenset[Index]
) -> sp.Expr:
    """Replace each entry by `change(entry)`, whose further free indices must be among `introduced`."""
    if isinstance(expr, Binder) and expr.index in introduced:
        index = make_fresh_index(expr.index, introduced | free_indices(expr))
        expr = expr.func(replace_indices(expr.body, {expr.index: index}), index)
    replaced = map_arguments(expr, lambda arg: replace_entries(arg, change, introduced))
    # A sum or product may simplify to an entry, which has been replaced already.
    return change(replaced) if isinstance(expr, Entry) else replaced


@cache
def unfold_abbreviations(expr: sp.Expr) -> sp.Expr:
    """Replace every abbreviation by what it stands for. SymPy may then cancel, so check definedness first."""
    if isinstance(expr, Named | Extremum):
        return unfold_abbreviations(expr.body)
    if isinstance(expr, Derived):
        return unfold_abbreviations(expr.args[0])
    if isinstance(expr, Terms):
        return sp.Add(*map(unfold_abbreviations, expr.summands.values()))
    return map_arguments(expr, unfold_abbreviations)


@cache
def list_subexpressions(expr: sp.Basic) -> tuple[sp.Basic, ...]:
    """Each distinct subexpression of `expr` once, in preorder, abbreviations' bodies included."""
    return tuple(dict.fromkeys([expr, *(node for arg in expr.args for node in list_subexpressions(arg))]))
