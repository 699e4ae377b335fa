"""The trusted rules. Each is general mathematics: it checks its premises and computes its conclusion."""

import sympy as sp
from sympy.core.relational import Relational

from lemmacheck.theory.calculus import differentiate_along
from lemmacheck.theory.checker.algebra import is_random, is_zero
from lemmacheck.theory.checker.kernel import Fact, Kernel
from lemmacheck.theory.checker.knowledge import ProofError, compute_slack
from lemmacheck.theory.language import (
    Area,
    Binder,
    Entry,
    Expect,
    Index,
    Largest,
    Rate,
    Total,
    at_most,
    equal,
    free_indices,
    replace_indices,
    total,
)
from lemmacheck.theory.statement import orient_relation
lazy from lemmacheck.theory.search.multipliers import weigh_facts
lazy from lemmacheck.theory.search.solver import Solver
lazy from lemmacheck.theory.search.steps import Step

RULES = {
    "algebra": "Real arithmetic: identities after sums are pulled apart, equals for equals, and signs.",
    "differentiation": "SymPy's derivatives, taken term by term under a finite sum.",
    "taylor-lagrange": "If f'' ≤ C on [0, 1], then f(1) ≤ f(0) + f'(0) + C/2.",
    "monotone": "exp and log are increasing.",
    "square-root": "If u² ≤ v² and v ≥ 0, then u ≤ v.",
    "maximum": "A finite maximum is at least each member, and at most any bound on them all.",
    "telescoping": "The sum of f(t + 1) − f(t) over t = 1, ..., T is f(T + 1) − f(1).",
    "fundamental-theorem": "The integral of f' over [0, T] is f(T) − f(0).",
    "expectation": "Expectations, taken to exist, are linear and keep order.",
    "conditioning": "The tower rule; and what is known before a draw leaves the expectation over it.",
    "cauchy-schwarz": "For weights m ≥ 0, Σ m f g ≤ √(Σ m f²) √(Σ m g²).",
    "contraction": "If D ≤ R + βPD with R ≥ 0, 0 ≤ β < 1 and P substochastic, then D ≤ R/(1 − β).",
}


class Proof(Kernel):
    _searches: tuple[tuple[Solver, Step], ...] = ()

    @property
    def searches(self) -> tuple[tuple[Solver, Step], ...]:
        """What each call of `search` found, for printing."""
        return self._searches

    def derive(self, relation: Relational, *certificate: Fact) -> Fact:
        """`Kernel.derive`. If the facts do not add up as written, their multipliers are searched for."""
        try:
            return super().derive(relation, *certificate)
        except ProofError:
            self._require_own(*certificate)
            for side in relation.args:
                self._unfold_defined(side)
            if (weighted := weigh_facts(self, orient_relation(relation), certificate)) is None:
                raise
        return super().derive(relation, *weighted)

    def search(self, relation: Relational, *facts: Fact) -> Fact:
        """Derive `relation` from the hypotheses and `facts` by whatever certificate the search finds."""
        self._require_own(*facts)
        solver = Solver(self, relation := orient_relation(relation), facts)
        if (step := solver.find_proof()) is None:
            raise ProofError(f"{relation} is not proved. {solver.failure}", relation)
        self._searches += ((solver, step),)
        return solver.results[step]

    def find_undefined(self, expr: sp.Basic) -> ProofError | None:
        """Why an expression, or a side of a relation, is not known to be defined. None if it is."""
        try:
            for side in expr.args if isinstance(expr, Relational | sp.Tuple) else [expr]:
                self._unfold_defined(side)
        except ProofError as error:
            return error
        return None

    def get_evident_sign(self, expr: sp.Expr) -> int:
        """For a defined `expr`: 2 if evidently positive, 1 if nonnegative, their negatives, or 0."""
        for sign in (1, -1):
            if self._knowledge.is_above_zero(sign * expr, False):
                return sign * (1 + self._knowledge.is_above_zero(sign * expr, True))
        return 0

    def _require_premise(self, fact: Fact, left: sp.Expr, right: sp.Expr) -> None:
        self._require_own(fact)
        needed, known = self._unfold_defined(right) - self._unfold_defined(left), compute_slack(fact.relation)
        if not (is_zero(needed - known) or (fact.is_equality and is_zero(needed + known))):
            raise ProofError(
                f"The rule needs {left} <= {right}, and was given {fact.relation}.", at_most(left, right)
            )

    def taylor(self, f: sp.Expr, s: Index, curvature: Fact) -> Fact:
        """From `f'' <= C` for every s in [0, 1]: f(1) <= f(0) + f'(0) + C/2."""
        f = self._unfold_defined(f)
        if s.domain.finite or s.domain.last != 1:
            raise ProofError(f"{s} must range over [0, 1].")
        _require_smooth(f, s)
        _require_free(curvature.right, s)
        point = sp.Dummy(real=True)
        slope = replace_indices(f, {s: point}).diff(point)
        self._require_premise(curvature, slope.diff(point).xreplace({point: s}), curvature.right)
        tangent = replace_indices(f, {s: 0}) + slope.xreplace({point: sp.S.Zero})
        fact = self._accept_fact(
            "taylor-lagrange", at_most(replace_indices(f, {s: 1}), tangent + curvature.right / 2)
        )
        return self._accept_fact("differentiation", fact.relation)

    def monotone(self, function: sp.FunctionClass, fact: Fact) -> Fact:
        """Apply `sympy.exp` or `sympy.log` to both sides."""
        self._require_own(fact)
        if function not in (sp.exp, sp.log):
            raise ProofError(f"{function} is not known to be increasing.")
        if function is sp.log:
            self._require_evident(sp.Lt(0, fact.left, evaluate=False))
        return fact._map_sides(function, "monotone")

    def square_root(self, u: sp.Expr, v: sp.Expr, squares: Fact) -> Fact:
        """From u² <= v², where v is evidently nonnegative: u <= v."""
        u, v = self._unfold_defined(u), self._unfold_defined(v)
        self._require_premise(squares, u**2, v**2)
        self._require_evident(at_most(0, v))
        return self._accept_fact("square-root", at_most(u, v))

    def below_maximum(self, body: sp.Expr, index: Index) -> Fact:
        """`body` is at most its maximum over `index`."""
        return self._accept_fact("maximum", at_most(body, Largest(body, index)))

    def maximise(self, fact: Fact, index: Index) -> Fact:
        """From a bound that does not depend on `index`, the same bound on the maximum over it."""
        self._require_own(fact)
        _require_free(fact.right, index)
        return self._accept_fact("maximum", at_most(Largest(fact.left, index), fact.right))

    def telescope(self, f: sp.Expr, t: Index) -> Fact:
        """Σ_t (f(t + 1) − f(t)) = f(T + 1) − f(1)."""
        f = self._unfold_defined(f)
        following, end, start = (
            self._unfold_defined(replace_indices(f, {t: at})) for at in (t + 1, t.domain.last + 1, 1)
        )
        return self._accept_fact("telescoping", equal(Total(following - f, t), end - start))

    def integrate(self, f: sp.Expr, motion: Fact) -> Fact:
        """From `Rate(y, τ) = v`, where f depends on τ through y alone: ∫ df/dτ = f(end) − f(0)."""
        self._require_own(motion)
        if not (motion.is_equality and isinstance(motion.left, Rate)):
            raise ProofError(f"{motion.relation} gives no rate of change.")
        y, time = motion.left.args
        if set(y.indices) != free_indices(motion.relation) or len(set(y.indices)) < len(y.indices):
            raise ProofError(f"{motion.relation} must give the rate of every entry.")
        f = self._unfold_defined(f)
        _require_smooth(f, time, through=y)

        def compute_rate(entry: Entry) -> sp.Expr:
            moves = time in entry.indices
            return (
                replace_indices(motion.right, dict(zip(y.indices, entry.indices, strict=True)))
                if moves
                else sp.S.Zero
            )

        change = replace_indices(f, {time: time.domain.last}) - replace_indices(f, {time: 0})
        fact = self._accept_fact(
            "fundamental-theorem", equal(Area(differentiate_along(f, y.quantity, compute_rate), time), change)
        )
        return self._accept_fact("differentiation", fact.relation)

    def tower(self, expr: sp.Expr, t: Index) -> Fact:
        """E[E_t[expr]] = E[expr]."""
        return self._accept_fact("conditioning", equal(Expect(Expect(expr, t)), Expect(expr)))

    def take_out(self, known: sp.Expr, rest: sp.Expr, t: Index) -> Fact:
        """E_t[known · rest] = known · E_t[rest]. Each random entry e of `known` needs E_t[e] = e."""
        known, rest = self._unfold_defined(known), self._unfold_defined(rest)
        self._require_known(known, t := self._unfold_defined(t))
        return self._accept_fact("conditioning", equal(Expect(known * rest, t), known * Expect(rest, t)))

    def _require_known(self, expr: sp.Expr, t: Index) -> None:
        if not is_random(expr) or (isinstance(expr, Expect) and expr.args[1] == t):
            return
        if isinstance(expr, Entry | Expect | Rate):
            self._require_evident(equal(Expect(expr, t), expr))
        elif isinstance(expr, Binder) and expr.index in free_indices(t):
            raise ProofError(f"{expr} looks at every round, so it is not known in round {t}.")
        else:
            for arg in expr.args:
                self._require_known(arg, t)

    def cauchy_schwarz(self, weight: sp.Expr, f: sp.Expr, g: sp.Expr, *indices: Index) -> Fact:
        """Σ weight · f g <= √(Σ weight · f²) √(Σ weight · g²) over `indices`, for a nonnegative weight."""
        weight, f, g = map(self._unfold_defined, (weight, f, g))
        self._require_evident(at_most(0, weight))
        norms = sp.sqrt(total(weight * f**2, *indices)) * sp.sqrt(total(weight * g**2, *indices))
        return self._accept_fact("cauchy-schwarz", at_most(total(weight * f * g, *indices), norms))

    def contraction(
        self,
        fact: Fact,
        *,
        gap: sp.Expr,
        bound: sp.Expr,
        discount: sp.Expr,
        kernel: sp.Expr,
        over: tuple[Index, Index],
    ) -> Fact:
        """From gap(i) <= bound + discount Σ_j kernel(i, j) gap(j), for `over` = (i, j)."""
        gap, bound, discount, kernel = map(self._unfold_defined, (gap, bound, discount, kernel))
        i, j = over
        if i == j or i.domain != j.domain:
            raise ProofError(f"{i} and {j} must be two indices of one domain.")
        _require_free(gap, j)
        _require_free(sp.Tuple(bound, discount), i, j)
        self._require_premise(fact, gap, bound + discount * Total(kernel * replace_indices(gap, {i: j}), j))
        for nonnegative in (bound, discount, kernel, 1 - Total(kernel, j)):
            self._require_evident(at_most(0, nonnegative))
        self._require_evident(sp.Lt(discount, 1, evaluate=False))
        return self._accept_fact("contraction", at_most(gap, bound / (1 - discount)))


def _require_free(expr: sp.Basic, *indices: Index) -> None:
    for index in indices:
        if index in free_indices(expr):
            raise ProofError(f"{expr} must not depend on {index}.")


def _require_smooth(expr: sp.Expr, variable: Index, through: Entry | None = None) -> None:
    """`expr` is a smooth function of the variable or, given `through`, of entries like that one."""
    if not expr.has(variable) or (through is None and expr == variable):
        return
    if through is not None and isinstance(expr, Entry) and expr.quantity == through.quantity:
        pairs = zip(expr.indices, through.indices, strict=True)
        if all(
            isinstance(i, Index) and i.domain == k.domain and (i == variable) == (k == variable)
            for i, k in pairs
        ):
            return
    if not (
        isinstance(expr, sp.Add | sp.Mul | sp.exp | sp.log | Total) or (expr.is_Pow and expr.exp.is_Integer)
    ):
        raise ProofError(f"{expr} is not known to be smooth in {variable}.")
    for arg in expr.args:
        _require_smooth(arg, variable, through)
