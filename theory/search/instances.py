"""Instances of the library's lemmas at the terms that a goal and its hypotheses mention."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.algebra import normalize
from lemmacheck.theory.checker.knowledge import compute_slack
from lemmacheck.theory.inequalities import (
    above_minimum,
    exp_above_cubic,
    exp_below_chord,
    exp_below_parabola,
    get_parabola_coefficient,
    squared_cauchy_schwarz,
)
from lemmacheck.theory.language import (
    Entry,
    Index,
    Largest,
    Quantity,
    Total,
    at_most,
    equal,
    free_indices,
    largest,
    replace_indices,
    total,
)
from lemmacheck.theory.search.polynomials import (
    find_denominator,
    get_indices,
    scale_polynomial,
    to_expression,
    to_polynomial,
)
from lemmacheck.theory.search.steps import (
    Premise,
    build_premise,
    call_rule,
    call_tactic,
    multiply_step,
)
from lemmacheck.theory.settings.real_steps import equate_roots
from lemmacheck.theory.tactics import below_magnitude, exp_above_tangent, magnitude, term_below_total

if TYPE_CHECKING:
    from lemmacheck.theory.search.solver import Solver

MAX_EXPONENT_COUNT = 6
MAX_FACTORED_TERM_COUNT = 12
CAUCHY_SCHWARZ = "the Cauchy–Schwarz inequality"
TANGENT = "the tangent bound 1 + u ≤ exp(u)"


def is_square_root(expr: sp.Basic) -> bool:
    return bool(expr.is_Pow and expr.exp.is_Rational and expr.exp.q == 2)


def list_nodes(expressions: Iterable[sp.Basic]) -> list[sp.Expr]:
    """Each subexpression once, outer ones first."""
    return list(dict.fromkeys(node for expr in expressions for node in sp.preorder_traversal(expr)))


def list_basic_instances(solver: Solver, nodes: Sequence[sp.Expr]) -> Iterator[Premise]:
    """Those that need no search for a side condition."""
    for node in nodes:
        if node not in solver.node_instances:
            solver.node_instances[node] = list(_instantiate_node(solver, node))
        yield from solver.node_instances[node]
    exponents = _list_exponents(nodes)
    for count in (1, 2, 3)[: 3 if len(exponents) <= 4 else 2]:
        for chosen, signs in product(combinations(exponents, count), product((1, -1), repeat=count)):
            u = sp.Add(*(sign * term for sign, term in zip(signs, chosen, strict=True)))
            if count == 1 or not u.is_number:
                yield from _build_tangents(solver, u, (count - 1) / 2)


def _instantiate_node(solver: Solver, node: sp.Expr) -> Iterator[Premise]:
    get_sign = solver.proof.get_evident_sign
    if isinstance(node, sp.Abs):
        for u in (node.args[0], -node.args[0]):
            if get_sign(u) > 0:
                yield build_premise(call_tactic(equate_roots, node, u), equal(node, u))
            yield build_premise(call_tactic(below_magnitude, u), at_most(u, node), 0, "u ≤ |u|")
    elif isinstance(node, Largest):
        step = call_rule("below_maximum", node.body, node.index)
        yield build_premise(step, at_most(node.body, node), 0, "that a maximum bounds each member")
        for premise, relation in zip(solver.hypotheses, solver.relations, strict=True):
            for index in free_indices(relation.lhs) - free_indices(relation.rhs):
                if index.domain.finite and normalize(Largest(relation.lhs, index)) == normalize(node):
                    yield build_premise(
                        call_rule("maximise", premise.step, index), at_most(node, relation.rhs)
                    )
    elif isinstance(node, Total):
        yield from _instantiate_sum(solver, node)
    elif (
        isinstance(node, sp.Expr) and node.is_number and not (node.is_Rational or node.is_Add or node.is_Mul)
    ):
        if abs(node) < 10**6:
            low = sp.floor(node * 10**4) / sp.Integer(10**4)
            for relation in (
                sp.Lt(low, node, evaluate=False),
                sp.Lt(node, low + sp.S.One / 10**4, evaluate=False),
            ):
                yield build_premise(call_rule("evident", relation), relation, 0.5)
    elif node.is_Pow and node.exp == 2 and isinstance(node.base, Total):
        yield from _bound_squared_sum(solver, node.base)
    if node.is_Pow and not node.exp.is_Integer and (node.base.is_Add or node.base.is_Mul):
        relation = (sp.Lt if get_sign(node.base) == 2 else sp.Le)(0, node.base, evaluate=False)
        yield build_premise(call_rule("evident", relation), relation)
    if is_square_root(node) and isinstance(node.base, Total) and get_sign(body := node.base.body) > 0:
        weight, f = _split_square(body)
        for u in (sp.sqrt(weight) * f, -sp.sqrt(weight) * f) if get_sign(weight) > 0 else ():
            step = call_rule(
                "square_root", u, sp.sqrt(node.base), call_tactic(term_below_total, body, node.base.index)
            )
            yield build_premise(step, at_most(u, sp.sqrt(node.base)), 0.5, "that a norm bounds each entry")
    if isinstance(node, sp.Abs | sp.log) or is_square_root(node):
        yield from _split_product(solver, node)


def _instantiate_sum(solver: Solver, node: Total) -> Iterator[Premise]:
    get_sign = solver.proof.get_evident_sign
    if get_sign(node.body) > 0:
        step = call_tactic(term_below_total, node.body, node.index)
        yield build_premise(step, at_most(node.body, node), 0.5, "that a sum bounds each of its terms")
    is_geometric = node.body.has(sp.exp) and not any(e.has(node.index) for e in node.body.atoms(Entry))
    if is_geometric and solver.is_defined(replace_indices(node.body, {node.index: node.index + 1})):
        yield build_telescope(node.body, node.index)
    if get_sign(node.body) == 1:
        factors = sp.Mul.make_args(node.body)
        value = sp.Mul(*(f for f in factors if get_sign(f) == 2 and node.index in free_indices(f)))
        if value != 1:
            step = call_tactic(above_minimum, value, node.index)
            yield build_premise(step, at_most(1 / largest(1 / value, node.index), value), 1)


def _bound_squared_sum(solver: Solver, node: Total) -> Iterator[Premise]:
    """(Σ m f)² <= Σ m · Σ m f², for the choices of m among the nonnegative factors of the summand."""
    factors = sp.Mul.make_args(node.body)
    weights = [f for f in factors if solver.proof.get_evident_sign(f) > 0 and node.index in free_indices(f)]
    sums = (
        each for each in list_nodes(solver.relations) if isinstance(each, Total) and each.index == node.index
    )
    weights = [
        sp.Mul(*weights),
        *weights[:2],
        *(s.body for s in sums if solver.proof.get_evident_sign(s.body) == 2),
    ]
    for weight in dict.fromkeys([*weights[:4], sp.S.One]):
        value = node.body / weight
        step = call_tactic(squared_cauchy_schwarz, weight, sp.S.One, value, node.index)
        bound = total(weight, node.index) * total(weight * value**2, node.index)
        yield build_premise(step, at_most(node**2, bound), 0, CAUCHY_SCHWARZ)


def list_telescopes(solver: Solver, relations: Iterable[Relational]) -> Iterator[Premise]:
    """One for each term of `relations` that has an index t only as t + 1."""
    terms: dict[tuple[sp.Expr, Index], None] = {}
    for relation in relations:
        if any(index.is_Add for entry in relation.atoms(Entry) for index in entry.indices):
            for monomial in to_polynomial(compute_slack(relation)):
                for summand, _ in solver.context.list_decompositions(monomial):
                    for index in get_indices([summand]):
                        term = replace_indices(to_expression({summand: 1}), {index: index - 1})
                        terms |= {} if term.has(index - 1) else {(term, index): None}
    return (build_telescope(*key) for key in terms if solver.is_defined(key[0]))


def build_telescope(term: sp.Expr, index: Index) -> Premise:
    following, end, start = (
        replace_indices(term, {index: at}) for at in (index + 1, index.domain.last + 1, 1)
    )
    relation = equal(total(following - term, index), end - start)
    return build_premise(call_rule("telescope", term, index), relation, 0, "a telescoping sum")


def _split_product(solver: Solver, node: sp.Expr) -> Iterator[Premise]:
    """|uv| = |u| |v|, √(uv) = √u √v and log(uv) = log u + log v."""
    argument, get_sign = node.args[0], solver.proof.get_evident_sign
    if len(to_polynomial(argument)) > MAX_FACTORED_TERM_COUNT or argument.is_number:
        return
    factored = (
        sp.factor_terms(argument, fraction=True)
        if not argument.has(Total, Largest)
        else _factor_common(argument)
    )
    powers = [factor.as_base_exp() if factor.is_Pow else (factor, 1) for factor in sp.Mul.make_args(factored)]
    if len(powers) == 1 and powers[0][1] == 1 and not isinstance(factored, sp.exp):
        return
    if not all(solver.is_defined(base**exponent) for base, exponent in powers):
        return
    if isinstance(node, sp.Abs):
        bases = [
            base * (1 if get_sign(base) > 0 else -1) if get_sign(base) else magnitude(base)
            for base, _ in powers
        ]
        split = sp.Mul(*(base**exponent for base, (_, exponent) in zip(bases, powers, strict=True)))
        yield build_premise(call_tactic(equate_roots, node, split), equal(node, split))
        for base in bases:
            yield from _instantiate_node(solver, base) if isinstance(base, sp.Abs) and base != node else ()
    elif isinstance(node, sp.log) and all(get_sign(base) == 2 for base, _ in powers):
        difference = node - sp.Add(*(exponent * sp.log(base) for base, exponent in powers))
        step = call_rule("both_ways", *(call_tactic(exp_above_tangent, u) for u in (difference, -difference)))
        yield build_premise(step, equal(difference, 0), 0, "the logarithm of a product")
    elif node.is_Pow and all(get_sign(base) > 0 or exponent % 2 == 0 for base, exponent in powers):
        root = sp.sqrt(argument)
        split = sp.Mul(*((b if get_sign(b) > 0 else magnitude(b)) ** (sp.S.Half * e) for b, e in powers))
        yield build_premise(call_tactic(equate_roots, root, split), equal(root, split))


def _factor_common(expr: sp.Expr) -> sp.Expr:
    """`expr` with the factors that all its terms share taken out."""
    terms = [sp.Mul.make_args(term) for term in sp.Add.make_args(normalize(expr))]
    common = sp.Mul(*(factor for factor in terms[0] if all(factor in others for others in terms)))
    return expr if expr.is_Mul else common * sp.Add(*(sp.Mul(*factors) / common for factors in terms))


def _list_exponents(nodes: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Terms u whose exp(u) the goal could mention: logarithms, and the arguments of exponentials."""
    found, factors = [], set()
    for node in nodes:
        if (
            node.is_Mul
            and len(exponentials := [f for f in node.args if isinstance(f, sp.exp) or f is sp.E]) > 1
        ):
            found.append(sp.Add(*(factor.as_base_exp()[1] for factor in exponentials)))
            factors.update(exponentials)
        elif isinstance(node, sp.log):
            found.append(node)
        elif (isinstance(node, sp.exp) or node is sp.E) and node not in factors:
            found.append(node.as_base_exp()[1])
    found += [factor.as_base_exp()[1] for factor in nodes if factor in factors]
    if any(map(is_square_root, nodes)):
        found += [u / 2 for u in found if isinstance(u, sp.log)]
    distinct: dict[sp.Expr, sp.Expr] = {}
    for u in found:
        if normalize(-u) not in distinct:
            distinct.setdefault(normalize(u), u)
    return list(distinct.values())[:MAX_EXPONENT_COUNT]


def _build_tangents(solver: Solver, u: sp.Expr, cost: float) -> Iterator[Premise]:
    """1 + u <= exp(u) and, if exp(u) is a quotient by a sum, that bound with its denominator cleared."""
    solver.context.spend_budget(60)
    tangent = build_premise(call_tactic(exp_above_tangent, u), at_most(1 + u, sp.exp(u)), cost, TANGENT)
    yield tangent
    if is_square_root(root := sp.exp(u)) and solver.is_defined(root):
        yield from _split_product(solver, root)
    denominator = find_denominator(tangent.slack)
    if denominator and solver.context.get_sign(denominator) == 2:
        slack = scale_polynomial(tangent.slack, denominator)
        scaled = multiply_step(to_expression({denominator: 1}), tangent.step)
        yield Premise(
            call_rule("derive", at_most(0, to_expression(slack)), scaled), slack, sp.Le, cost, (TANGENT,)
        )


def list_advanced_instances(solver: Solver, nodes: Sequence[sp.Expr]) -> Iterator[Premise]:
    """Bounds of higher order, and those whose side conditions take a search."""
    arguments = [u for u in _list_exponents(nodes) if not isinstance(u.as_coeff_Mul()[1], sp.log)]
    for u in (sign * u for u in arguments if not u.is_number for sign in (1, -1)):
        cubic = at_most(1 + u + u**2 / 2 + u**3 / 6, sp.exp(u))
        yield build_premise(call_tactic(exp_above_cubic, u), cubic, 0.5, "Taylor's cubic below exp")
        yield from _bound_exponential(solver, u, [c for c in arguments if c != u and c != -u and c != 1])
    for u in (node.args[0] for node in nodes if isinstance(node, sp.exp)):
        for z in sp.Mul.make_args(u):
            is_nonnegative = type(z) is Entry and solver.proof.get_evident_sign(z) > 0
            if is_nonnegative and (below := solver.prove_quickly(at_most(z, 1))):
                chord = at_most(sp.exp(u), 1 + z * (sp.exp(u / z) - 1))
                yield build_premise(
                    call_tactic(exp_below_chord, u / z, below), chord, 0, "the chord above exp"
                )
    if len(exponents := _list_exponents(nodes)) <= 2:
        for u, sign, shift in product(exponents, (1, -1), (1, -1)):
            yield from _build_tangents(solver, sign * u + shift, 1)
        yield from list_basic_instances(solver, [sp.E] * bool(exponents))
    for node in nodes:
        if isinstance(node, Largest | sp.Abs):
            yield from _bound_above(solver, node, [other for other in nodes if isinstance(other, Largest)])
        if isinstance(node, sp.Abs):
            yield from _apply_triangle_inequality(solver, node)
    roots = list(dict.fromkeys(sp.sqrt(node.base) for node in nodes if is_square_root(node)))
    for root in roots:
        yield from _split_root(solver, root)
    for small, large in permutations([root for root in roots[:4] if not root.is_number], 2):
        if step := solver.prove_quickly(at_most(small**2, large**2)):
            yield build_premise(call_rule("square_root", small, large, step), at_most(small, large))
    yield from _apply_cauchy_schwarz(solver, [node for node in nodes if isinstance(node, Total)][:6])


def _bound_exponential(solver: Solver, u: sp.Expr, others: list[sp.Expr]) -> Iterator[Premise]:
    ceilings = (c for c in others if abs(solver.proof.get_evident_sign(c)) == 2 and not free_indices(c))
    for ceiling in (sp.S.Zero, sp.S.One, *ceilings):
        if below := solver.prove_quickly(at_most(u, ceiling)):
            step = call_tactic(exp_below_parabola, below)
            relation = at_most(sp.exp(u), 1 + u + get_parabola_coefficient(ceiling) * u**2)
            yield build_premise(step, relation, 0, "Taylor's parabola above exp")
            if ceiling == 1:
                rounding = multiply_step(u**2, call_rule("evident", at_most(sp.E - 2, sp.Rational(3, 4))))
                relation = at_most(sp.exp(u), 1 + u + 3 * u**2 / 4)
                yield build_premise(
                    call_rule("derive", relation, step, rounding), relation, 0, "Taylor's parabola above exp"
                )
            if ceiling == 0:
                break


def _bound_above(solver: Solver, node: Largest | sp.Abs, maxima: list[Largest]) -> Iterator[Premise]:
    """Try the other maxima as bounds, and the sides of the hypotheses about the same quantities."""
    quantities = node.atoms(Quantity)
    sides = [side for relation in solver.relations if relation.has(*quantities) for side in relation.args]
    sides += [-side for side in sides if isinstance(node, Largest)]
    spans = [
        side.rhs - other.lhs for side, other in permutations(solver.relations, 2) if side.lhs == other.rhs
    ]
    bounds = dict.fromkeys([*maxima[:3], *sides, *spans[:2]])
    for bound in [b for b in bounds if b != node and b != 0 and free_indices(b) <= free_indices(node)][:8]:
        if step := solver.prove_quickly(relation := at_most(node, bound), depth=1):
            yield build_premise(step, relation)


def _apply_triangle_inequality(solver: Solver, node: sp.Abs) -> Iterator[Premise]:
    def distribute_magnitude(expr: sp.Expr) -> sp.Expr:
        if sign := solver.proof.get_evident_sign(expr):
            return expr if sign > 0 else -expr
        if isinstance(expr, Total):
            return Total(distribute_magnitude(expr.body), expr.index)
        return sp.Mul(*map(distribute_magnitude, expr.args)) if expr.is_Mul else magnitude(expr)

    bound = sp.Add(*map(distribute_magnitude, sp.Add.make_args(node.args[0])))
    if bound != node and (step := solver.prove_quickly(relation := at_most(node, bound), depth=1)):
        yield build_premise(step, relation, 0.5, "the triangle inequality")


def _split_root(solver: Solver, root: sp.Expr) -> Iterator[Premise]:
    """√(u + v) <= √u + √v."""
    summands = sp.Add.make_args(normalize(root**2))
    if 1 < len(summands) <= 3 and all(solver.proof.get_evident_sign(term) > 0 for term in summands):
        bound = sp.Add(*map(sp.sqrt, summands))
        if step := solver.prove_quickly(at_most(root**2, bound**2)):
            yield build_premise(call_rule("square_root", root, bound, step), at_most(root, bound), 0.5)
            yield from list_basic_instances(solver, [node for node in list_nodes([bound]) if node.is_Pow])


def _apply_cauchy_schwarz(solver: Solver, sums: list[Total]) -> Iterator[Premise]:
    """For each two sums, or a sum and a size, whose summands are m f² and m g²."""
    get_sign = solver.proof.get_evident_sign
    squares = [(each.body, each.index) for each in sums if get_sign(each.body) > 0]
    squares += [(sp.S.One, index) for index in dict.fromkeys(each.index for each in sums)]
    for (first, index), (second, other) in combinations(squares, 2):
        if index != other:
            continue
        (weight, f), (other_weight, g) = (_split_square(body) for body in (first, second))
        pairs = [(f, g), (-f, g), *[(magnitude(f), magnitude(g))] * any(each.has(sp.Abs) for each in sums)]
        if weight != other_weight:
            pairs = [(_take_root(weight) * f, _take_root(other_weight) * g) for f, g in pairs]
            weight = sp.S.One
        if not solver.is_defined(sp.Tuple(*pairs[0])) or get_sign(weight) <= 0:
            continue
        norms = [sp.sqrt(total(weight * h**2, index)) for h in pairs[0]]
        for position, (f, g) in enumerate(pairs):
            cross = total(weight * f * g, index)
            step = call_rule("cauchy_schwarz", weight, f, g, index)
            yield build_premise(step, at_most(cross, sp.Mul(*norms)), 0.5, CAUCHY_SCHWARZ)
            if position != 1:
                step = call_tactic(squared_cauchy_schwarz, weight, f, g, index)
                yield build_premise(step, at_most(cross**2, sp.Mul(*norms) ** 2), 0, CAUCHY_SCHWARZ)
        for norm in norms:
            yield from _split_product(solver, norm) if norm.is_Pow else ()


def _split_square(body: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """(m, f) with `body` = m f²."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(body)]
    root = sp.Mul(*(base ** (exponent // 2) for base, exponent in powers if exponent.is_Integer))
    return body / root**2, root


def _take_root(product: sp.Expr) -> sp.Expr:
    return sp.Mul(
        *(base ** (exponent / 2) for base, exponent in (f.as_base_exp() for f in sp.Mul.make_args(product)))
    )
