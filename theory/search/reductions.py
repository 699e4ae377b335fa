"""Backward steps: each turns a goal into subgoals, and says how their facts certify it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.checker.algebra import normalize
from lemmacheck.theory.checker.knowledge import compute_slack
from lemmacheck.theory.inequalities import (
    get_pade_bound,
    interpolate_ends,
    log_below_pade,
    maximise_scaled,
    maximise_strictly,
    split_magnitude,
)
from lemmacheck.theory.language import (
    Entry,
    Index,
    Largest,
    Quantity,
    Total,
    at_most,
    free_indices,
    largest,
    less_than,
    replace_entries,
    replace_indices,
)
from lemmacheck.theory.search.instances import build_telescope, list_nodes
from lemmacheck.theory.search.polynomials import (
    Atom,
    Monomial,
    Number,
    Polynomial,
    add_scaled,
    build_monomial,
    find_denominator,
    iterate_atoms,
    multiply_monomials,
    scale_polynomial,
    split_square_factor,
    to_expression,
    to_polynomial,
)
from lemmacheck.theory.search.steps import Step, call_method, call_rule, call_tactic, multiply_step
from lemmacheck.theory.settings.real_steps import take_logarithms
from lemmacheck.theory.tactics import exp_above_tangent, s, term_below_total

if TYPE_CHECKING:
    from lemmacheck.theory.search.solver import Solver

MEMBER_SENTENCE = "This holds for every member of the maximum."
(POSITION,) = s.domain.indices("position")
"""Along a segment. The tactics use `s` for a segment of their own."""


@dataclass(frozen=True)
class Reduction:
    sentence: str
    subgoals: list[Relational]
    build_certificate: Callable[..., list[Step]]
    """From one step for each subgoal."""
    is_equivalence: bool = False
    """The goal implies the subgoals, so no other reduction needs to be tried."""
    is_final: bool = False
    """The subgoals are not reduced further."""


def list_reductions(solver: Solver, goal: Relational, has_lossy: bool) -> Iterator[Reduction]:
    """`goal` is an inequality. Unless `has_lossy`, most reductions that are no equivalence are left out."""
    slack = to_polynomial(compute_slack(goal))
    kind = type(goal)
    yield from _remove_factors(solver, slack, kind, is_final=True)
    yield from _multiply_by_hypothesis(solver, slack, kind)
    if kind is sp.Lt:
        yield from _split_magnitude(solver, slack, kind)
        yield from _bound_maximum_strictly(solver, slack)
        yield from _split_interval(solver, slack, kind) if has_lossy else ()
        return
    if has_lossy and any(_is_recursion(relation) for relation in solver.relations):
        yield from _contract_maximum(solver, goal)
    if has_lossy and goal.has(Largest, sp.Abs):
        yield from _remove_factors(solver, slack, kind, is_final=False)
    for reduce_goal in (_split_magnitude, _bound_maximum):
        yield from reduce_goal(solver, slack)
    if not has_lossy:
        return
    yield from _square_sides(solver, goal, slack)
    for reduce_goal in (_bound_terms, _induct_on_size, _bound_logarithms):
        yield from reduce_goal(solver, slack)
    yield from _take_logarithms(solver, slack)
    yield from _expand_taylor(solver, compute_slack(goal))
    yield from _exponentiate_sides(solver, slack)
    if goal.has(sp.exp, sp.log, Total) and not goal.has(Largest, sp.Abs):
        yield from _remove_factors(solver, slack, kind, is_final=False)
    yield from _split_interval(solver, slack, kind)


def _is_recursion(relation: Relational) -> bool:
    """Whether a quantity occurs both at a free index and under a sum or maximum, as in a Bellman equation."""
    inner = {quantity for node in relation.atoms(Total, Largest) for quantity in node.atoms(Quantity)}
    outer = sp.Tuple(*relation.args).xreplace({node: sp.Dummy() for node in relation.atoms(Total, Largest)})
    return any(entry.indices and entry.quantity in inner for entry in outer.atoms(Entry))


def _split_by_sign(slack: Polynomial) -> tuple[sp.Expr, sp.Expr]:
    """(left, right) with right − left = `slack`, and only positive coefficients."""
    left = {monomial: -value for monomial, value in slack.items() if value < 0}
    return to_expression(left), to_expression({m: value for m, value in slack.items() if value > 0})


def _isolate_atoms(slack: Polynomial, kind: type) -> Iterator[tuple[sp.Expr, sp.Expr, sp.Expr]]:
    """(u, c, rest) with `slack` = rest − c u, for each atom u of this kind that occurs to one power."""
    for atom in iterate_atoms(slack):
        exponents = {dict(monomial).get(atom, 0) for monomial in slack} - {0}
        if issubclass(atom.kind, kind) and len(exponents) == 1:
            power = ((atom, exponents.pop()),)
            terms = {
                multiply_monomials(m, power, -1): -value for m, value in slack.items() if atom in dict(m)
            }
            rest = {monomial: value for monomial, value in slack.items() if atom not in dict(monomial)}
            yield to_expression({power: 1}), to_expression(terms), to_expression(rest)


def _remove_factors(
    solver: Solver, slack: Polynomial, kind: type[Relational], is_final: bool
) -> Iterator[Reduction]:
    """Clear the denominators of known sign, and cancel squares and the common factors of known sign."""
    magnitude = 2 if kind is sp.Lt else 1
    lowest = ((atom, min(dict(m).get(atom, 0) for m in slack)) for atom in iterate_atoms(slack))
    signed = (
        f for f in lowest if f[0].kind is not sp.exp and abs(solver.context.get_sign((f,))) >= magnitude
    )
    common = build_monomial(f for f in signed if not f[0].base.is_Rational)
    sign = 1 if solver.context.get_sign(common) > 0 else -1
    rest = add_scaled({}, scale_polynomial(slack, multiply_monomials((), common, -1)), sign)
    root, rest = split_square_factor(rest) if kind is sp.Le else (to_polynomial(sp.S.One), rest)
    if len(slack) > 1 and rest != slack:
        weight = to_expression({common: sign}) * to_expression(root) ** 2
        subgoal = kind(*_split_by_sign(rest), evaluate=False)
        yield Reduction(
            "Multiply by a nonnegative factor.",
            [subgoal],
            lambda f: [multiply_step(weight, f)],
            is_final=is_final,
        )


def _multiply_by_hypothesis(solver: Solver, slack: Polynomial, kind: type[Relational]) -> Iterator[Reduction]:
    for factor in _list_margins(solver) if not find_denominator(slack) else ():
        subgoal = kind(0, factor * to_expression(slack), evaluate=False)
        yield Reduction(
            "Divide by a positive factor.",
            [subgoal],
            lambda f, u=factor: [multiply_step(1 / u, f)],
            is_final=True,
        )


def _list_margins(solver: Solver) -> list[sp.Expr]:
    """The slack, such as 1 − γ, of each strict hypothesis with two terms and no index."""
    strict = (premise for premise in solver.hypotheses if premise.kind is sp.Lt and not premise.indices)
    return [to_expression(premise.slack) for premise in strict if len(premise.slack) == 2]


def _contract_maximum(solver: Solver, goal: Relational) -> Iterator[Reduction]:
    """u <= B at every index follows from u <= (1 − γ) B + γ max u, for γ < 1."""
    body, bound = goal.args
    while isinstance(body, Largest):
        body = body.body
    indices = sorted(free_indices(body) - free_indices(bound), key=str)
    if not indices or not all(index.domain.finite for index in indices):
        return
    maximum = largest(body, *indices)
    for margin in _list_margins(solver):

        def build_certificate(step: Step, margin: sp.Expr = margin) -> list[Step]:
            members = []
            for position in reversed(range(len(indices))):
                step = call_rule("maximise", step, indices[position])
                members.append(
                    call_rule("below_maximum", largest(body, *indices[position + 1 :]), indices[position])
                )
            return [multiply_step(1 / margin, step), *(members if body == goal.lhs else ())]

        if body == goal.lhs or normalize(maximum) == normalize(goal.lhs):
            subgoal = at_most(body, margin * bound + (1 - margin) * maximum)
            yield Reduction("Take the maximum, and solve for it.", [subgoal], build_certificate)


def _split_magnitude(
    solver: Solver, slack: Polynomial, kind: type[Relational] = sp.Le
) -> Iterator[Reduction]:
    """The two cases of an absolute value, and so of a maximum or a minimum of two values."""
    cases = [
        (solver.find_sign(c), u, c, rest) for u, c, rest in _isolate_atoms(slack, sp.Abs) if not u.is_Pow
    ]
    for sign, u, c, rest in sorted((case for case in cases if case[0] >= 0), key=lambda case: -case[0]):
        yield Reduction(
            "This holds for both signs of the absolute value.",
            [kind(side * c * u.args[0], rest, evaluate=False) for side in (1, -1)],
            lambda above, below, c=c, u=u: [call_tactic(split_magnitude, c, u.args[0], above, below)],
            is_equivalence=sign > 0,
        )


def _bound_maximum(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    for power, c, rest in _isolate_atoms(slack, Largest):
        maximum, exponent = power.as_base_exp()
        if exponent in (1, 2) and (sign := solver.find_sign(c)) > 0:
            index = solver.context.choose_index(maximum.index.domain, free_indices(sp.Tuple(power, c, rest)))
            body = replace_indices(maximum.body, {maximum.index: index})
            if exponent == 1:
                yield _build_maximum_reduction(body, index, c, rest, sign == 2)
            elif sign == 2 and solver.find_sign(maximum) > 0 and solver.find_sign(rest / c) > 0:
                root = sp.sqrt(rest / c)
                weight = c * (maximum + root)
                yield Reduction(
                    "Square.", [at_most(maximum, root)], lambda f, w=weight: [multiply_step(w, f)]
                )


def _bound_maximum_strictly(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    for u, c, rest in _isolate_atoms(slack, Largest):
        if isinstance(u, Largest) and solver.find_sign(c) == 2:
            index = solver.context.choose_index(u.index.domain, free_indices(sp.Tuple(u, c, rest)))
            yield Reduction(
                MEMBER_SENTENCE,
                [less_than(replace_indices(u.body, {u.index: index}), rest / c)],
                lambda f, c=c, i=index: [multiply_step(c, call_tactic(maximise_strictly, f, i))],
                is_equivalence=True,
            )


def _build_maximum_reduction(
    body: sp.Expr, index: Index, c: sp.Expr, rest: sp.Expr, is_positive: bool
) -> Reduction:
    def build_certificate(member: Step) -> list[Step]:
        if is_positive:
            return [multiply_step(c, call_rule("maximise", member, index))]
        return [call_tactic(maximise_scaled, c, body, index, member)]

    subgoal = at_most(body, rest / c) if is_positive else at_most(c * body, rest)
    return Reduction(MEMBER_SENTENCE, [subgoal], build_certificate, True)


def _square_sides(solver: Solver, goal: Relational, slack: Polynomial) -> Iterator[Reduction]:
    def list_roots(monomial: Monomial) -> list[Atom]:
        return [
            atom for atom, e in monomial if e.denominator == 2 or (e == 1 and isinstance(atom.base, sp.Abs))
        ]

    roots = [monomial for monomial in slack if list_roots(monomial)]
    has_squares = any(exponent > 1 for each in solver.hypotheses for exponent in _list_exponents(each.slack))
    splits = [_split_by_sign(slack), goal.args] if roots else [goal.args] * has_squares
    negative = {monomial: -slack[monomial] for monomial in roots if slack[monomial] < 0}
    for terms in (negative, *({monomial: value} for monomial, value in list(negative.items())[:2])):
        splits.append((to_expression(terms), to_expression(add_scaled(dict(slack), terms, 1))))
    positive = {monomial: slack[monomial] for monomial in roots if slack[monomial] > 0}
    splits.append((to_expression(add_scaled(dict(positive), slack, -1)), to_expression(positive)))
    for left, right in dict.fromkeys(splits):
        if left != 0 and right != 0 and len(to_polynomial(left)) + len(to_polynomial(right)) <= 12:
            yield Reduction(
                "Take the square root.",
                [at_most(0, right), at_most(left**2, right**2)],
                lambda sign, squares, u=left, v=right: [
                    call_rule("square_root", u, v, squares).add_prerequisites(sign)
                ],
            )


def _list_exponents(polynomial: Iterable[Monomial]) -> Iterator[Number]:
    for monomial in polynomial:
        for atom, exponent in monomial:
            yield from (exponent, *_list_exponents([atom.summand] * bool(atom.bound)))


def _bound_terms(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    """Prove one inequality for each term of a sum. A term outside the sum is spread over it."""
    reserved = free_indices(to_expression(slack))
    decompositions = {monomial: solver.context.list_decompositions(monomial, reserved) for monomial in slack}
    sums = (operators for each in decompositions.values() for _, operators in each if len(operators) == 1)
    for (index,) in dict.fromkeys(operators for operators in sums if isinstance(operators[0], Index)):
        summand: Polynomial = {}
        rest: Polynomial = {}
        for monomial, value in slack.items():
            inner = next(
                (inner for inner, operators in decompositions[monomial] if operators == (index,)), None
            )
            add_scaled(rest if inner is None else summand, {monomial if inner is None else inner: value}, 1)
        if index not in free_indices(body := to_expression(summand)):
            continue
        weights: list[tuple[sp.Expr, list[Step]]] = []
        for premise in solver.hypotheses if rest else ():
            for node in (atom.base for atom in iterate_atoms(premise.slack) if len(premise.slack) == 2):
                if isinstance(node, Total) and node.index.domain == index.domain and () in premise.slack:
                    weights.append((replace_indices(node.body, {node.index: index}), [premise.step]))
        for weight, steps in (*weights[:2], (1 / index.domain.last, [])):
            subgoal = at_most(*_split_by_sign(to_polynomial(body + weight * to_expression(rest))))
            yield Reduction(
                "Sum the terms.",
                [subgoal],
                lambda f, i=index, more=steps: [call_method(f, "summed", i), *more],
            )


def _exponentiate_sides(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    for u, c, rest in _isolate_atoms(slack, sp.log):
        if isinstance(u, sp.log) and not c.has(sp.log) and abs(sign := solver.find_sign(c)) == 2:
            left, right = (u, rest / c) if sign > 0 else (rest / c, u)
            if any(power.has(sp.log) for power in normalize(sp.exp(rest / c)).atoms(sp.exp)):
                continue
            yield Reduction(
                "Take logarithms.",
                [at_most(sp.exp(left), sp.exp(right))],
                lambda f, w=c * sign / 2, x=left, y=right: [
                    multiply_step(w, call_tactic(take_logarithms, x, y, f))
                ],
            )


def _take_logarithms(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    groups: dict[Monomial, Polynomial] = {}
    for monomial, value in slack.items():
        power = tuple(factor for factor in monomial if factor[0].kind is sp.exp)
        groups.setdefault(power, {})[multiply_monomials(monomial, power, -1)] = -value
    for power, coefficient in groups.items():
        exponent, c = (
            sp.Add(*(sp.Rational(e) * atom.base.args[0] for atom, e in power)),
            to_expression(coefficient),
        )
        rest = to_expression(add_scaled(dict(slack), scale_polynomial(coefficient, power), 1))
        if exponent.has(sp.log(c)):
            # The normal form has turned y**(1 - p) into y * y**-p.
            exponent, c = exponent + sp.log(c), sp.S.One
        if (
            power
            and rest != 0
            and abs(sign := solver.find_sign(c)) == 2
            and solver.establish_sign(less_than(0, rest / c), depth=1)
        ):
            sides = (exponent, sp.log(rest / c))
            yield Reduction(
                "Exponentiate.",
                [at_most(*(sides if sign > 0 else reversed(sides)))],
                lambda f, w=c * sign / 2: [multiply_step(w, call_rule("monotone", sp.exp, f))],
            )


def _split_interval(solver: Solver, slack: Polynomial, kind: type[Relational]) -> Iterator[Reduction]:
    """A slack that is affine in some z in [0, 1] is least at an end."""
    for z, c, rest in (*_isolate_atoms(slack, Entry), *_isolate_atoms(slack, Index)):
        if z.is_Pow or c.is_number or c.has(z) or rest.has(z) or solver.proof.get_evident_sign(z) <= 0:
            continue
        if (below := solver.prove_quickly(at_most(z, 1))) is None:
            continue

        def build_certificate(start: Step, end: Step, z: sp.Expr = z, below: Step = below) -> list[Step]:
            if kind is sp.Lt:
                return [call_tactic(interpolate_ends, start, end, call_rule("nonnegative", z), below)]
            return [multiply_step(below, start), multiply_step(z, end)]

        subgoals = [kind(0, rest, evaluate=False), kind(0, rest - c, evaluate=False)]
        yield Reduction("The slack is affine, so it is least at an end.", subgoals, build_certificate)


def _bound_logarithms(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    """Replace every logarithm by a rational bound, above or below as its coefficient's sign requires."""
    terms = [(u, c) for u, c, _ in _isolate_atoms(slack, sp.log) if isinstance(u, sp.log) and not u.is_number]
    rest = to_expression(to_polynomial(to_expression(slack) + sp.Add(*(c * u for u, c in terms))))
    if not terms or rest.has(sp.exp) or any(c.has(sp.log) for _, c in terms):
        return
    # Relative to one of the logarithms, the tangents give Jensen's inequality.
    weight = sp.Add(*(c for _, c in terms))
    shifted = [[(origin, weight), *((u - origin, c) for u, c in terms if u != origin)] for origin, _ in terms]
    for group, is_pade in (
        (terms, False),
        *((each, False) for each in shifted[:3] if terms[1:]),
        (terms, True),
    ):
        if all(solver.find_sign(c) for _, c in group):
            yield _build_logarithm_reduction(
                [(u, c) if solver.find_sign(c) > 0 else (-u, -c) for u, c in group], rest, is_pade
            )


def _build_logarithm_reduction(
    terms: list[tuple[sp.Expr, sp.Expr]], rest: sp.Expr, is_pade: bool
) -> Reduction:
    """For the goal Σ c u <= `rest`, with each c of `terms` nonnegative."""
    tactic = log_below_pade if is_pade else exp_above_tangent
    steps = [multiply_step(c, call_tactic(tactic, u)) for u, c in terms if c != 0]
    bound = sp.Add(*(c * (sp.together(get_pade_bound(u)) if is_pade else sp.exp(u) - 1) for u, c in terms))
    sentence = f"Bound each logarithm by its {'Padé approximant' if is_pade else 'tangent'}."
    return Reduction(sentence, [at_most(bound, rest)], lambda f: [f, *steps])


def _induct_on_size(solver: Solver, slack: Polynomial) -> Iterator[Reduction]:
    """Σ_t f(t) <= F(T) follows from f(1) <= F(1) and f(t + 1) <= F(t + 1) − F(t)."""
    for u, c, rest in _isolate_atoms(slack, Total):
        if not isinstance(u, Total) or any(entry.indices for entry in sp.Tuple(u, c, rest).atoms(Entry)):
            continue
        size = u.index.domain.last
        if rest.has(size) and not sp.Tuple(u.body, c).has(size) and not rest.has(Index):
            t = solver.context.choose_index(u.index.domain, ())
            term, bound = c * replace_indices(u.body, {u.index: t}), rest.xreplace({size: t})
            increment = replace_indices(bound - term, {t: t + 1}) - bound
            last = call_method(call_tactic(term_below_total, increment, t), "at", t, size)
            telescope = build_telescope(bound - term, t).step
            yield Reduction(
                "Use induction on the number of terms.",
                [at_most(0, replace_indices(bound - term, {t: 1})), at_most(0, increment)],
                lambda base, step, last=last, telescope=telescope: [
                    base,
                    last.add_prerequisites(step),
                    telescope,
                ],
            )


def _expand_taylor(solver: Solver, slack: sp.Expr) -> Iterator[Reduction]:
    """Move one quantity along a segment on which the slack is convex, from where it is least."""
    if slack.has(POSITION):
        return
    nodes, point = list_nodes([slack]), sp.Dummy(real=True)
    curved = [node for node in nodes if isinstance(node, sp.exp | sp.log)]
    entries = [node for node in list_nodes(curved) if type(node) is Entry]
    kinks = [
        node
        for node in nodes
        if isinstance(node, sp.Abs | Largest) or (node.is_Pow and not node.exp.is_Integer)
    ]
    for quantity in list(dict.fromkeys(entry.quantity for entry in entries))[:3]:
        if any(node.has(quantity) for node in kinks):
            continue
        others = [e for e in entries if not (e.indices or quantity.axes) and e.quantity != quantity]
        for origin in (sp.S.Zero, sp.S.One, *others[:2]):

            def move_entry(entry: Entry, origin: sp.Expr = origin, quantity: object = quantity) -> sp.Expr:
                return origin + point * (entry - origin) if entry.quantity == quantity else entry

            along = replace_entries(slack, move_entry, frozenset())
            slope = along.diff(point)
            tangent = (along + slope).xreplace({point: sp.S.Zero})
            if not tangent.has(sp.zoo, sp.nan, sp.I) and len(tangent.atoms(sp.exp, sp.log)) <= len(curved):
                f, curvature = (
                    -along.xreplace({point: POSITION}),
                    -slope.diff(point).xreplace({point: POSITION}),
                )
                yield Reduction(
                    "The slack is convex along the segment, so Taylor–Lagrange applies.",
                    [at_most(0, tangent), at_most(curvature, 0)],
                    lambda start, concave, f=f: [start, call_rule("taylor", f, POSITION, concave)],
                )
