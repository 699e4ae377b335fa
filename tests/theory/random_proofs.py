"""Build a seeded random proof from the public tactics, and evaluate all that it proves."""

import random
from contextlib import suppress

import sympy as sp

from lemmacheck.theory import tactics
from lemmacheck.theory.calculus import partial
from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.checker.kernel import Kernel
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Expect,
    Maximum,
    Quantity,
    Same,
    at_most,
    equal,
    free_indices,
    largest,
    less_than,
    list_subexpressions,
    named,
    replace_indices,
    scalar,
    total,
)
from lemmacheck.theory.numeric.validation import evaluate_relations
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, A, T, a, b, c, t
from lemmacheck.theory.settings.potential import w, y
from lemmacheck.theory.statement import Part
from lemmacheck.theory.tactics import s

u, z = scalar("u", "u"), scalar("z", "z")
g, P = Quantity("g", "g", ROUNDS), Quantity("P", "P", ACTIONS, ACTIONS)
X = Quantity("X", "X", ROUNDS, random=True)
(other_round,) = ROUNDS.indices("r")
MAX_NODE_COUNT = 45
LEAVES = [u, u, z, w[a], w[b], y[a], y[c], P[a, b], P[b, a], g[t], g[t + 1], g[1], X[t], X[t], X[t + 1]]
LEAVES += [X[other_round], Same(a, b), A, t, sp.S.One, sp.Integer(-2)]
# Any subset of these has an instance.
HYPOTHESES = [
    u > 0,
    u < 1,
    z >= 0,
    z < 1,
    w[a] >= 0,
    equal(total(w[a], a), 1),
    y[a] <= u + z * total(P[a, b] * y[b], b),
    P[a, b] >= 0,
    total(P[a, b], b) <= 1,
    g[t] > 0,
    equal(g[t + 1], g[t] + z),
    X[t] <= g[t],
    equal(Expect(X[t], t + 1), X[t]),
]


class RandomProof:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        hypotheses = {f"h{n}": each for n, each in enumerate(HYPOTHESES) if self.rng.random() < 0.8}
        self.part = Part(at_most(0, u**2), **hypotheses)
        self.p = Proof(self.part, lambda id, part: statement(id)[part])
        self.facts = [self.p.nonnegative(u**2), *map(self.p.given, hypotheses)]
        self.claims = {}
        """Each relation that was derived, as it was written."""

    def draw_index(self):
        return self.rng.choice([a, b, c, t, other_round])

    def draw_round(self):
        return self.rng.choice([t, t + 1, t + 1, other_round])

    def draw_fact(self):
        return self.rng.choice(self.facts)

    def draw_expression(self, depth=2):
        if not depth or self.rng.random() < 0.3:
            return self.rng.choice(LEAVES)
        first, second = self.draw_expression(depth - 1), self.draw_expression(depth - 1)
        index = self.rng.choice([*sorted(free_indices(first), key=str), self.draw_index()])
        return self.rng.choice(
            [
                lambda: first + second,
                lambda: first - second,
                lambda: first * second,
                lambda: first / second,
                lambda: first**2,
                lambda: total(first, index),
                lambda: total(first * second, index),
                lambda: largest(first, index),
                lambda: Expect(first),
                lambda: Expect(first, self.draw_round()),
                lambda: sp.Abs(first, evaluate=False),
                lambda: Maximum(first, second),
                lambda: self.rng.choice([sp.exp, sp.log, sp.sqrt])(first),
            ]
        )()

    def draw_hidden_identity(self):
        """An identity that holds only where an abbreviation in it is defined."""
        operand = self.draw_expression(1)

        def abbreviate(body):
            return named("hidden", "H", body, *sorted(free_indices(body), key=str))

        return self.rng.choice(
            [
                lambda: equal(operand * abbreviate(1 / operand), 1),
                lambda: equal(sp.exp(abbreviate(sp.log(operand))), operand),
                lambda: equal(abbreviate(sp.sqrt(operand)) ** 2, operand),
                lambda: equal(partial(z + sp.log(operand.subs(z, u)), z), 1),
            ]
        )()

    def perturb_relation(self, fact):
        """A relation near `fact`, which is often false."""
        left, right = fact.relation.args
        renaming = {self.draw_index(): self.draw_index()}
        return self.rng.choice(
            [
                lambda: less_than(left, right),
                lambda: equal(left, right),
                lambda: at_most(right, left),
                lambda: at_most(2 * left, right),
                lambda: at_most(left**2, right**2),
                lambda: at_most(left * (weight := self.draw_expression(1)), right * weight),
                lambda: at_most(left, right + self.draw_expression(1)),
                lambda: at_most(left, self.draw_fact().right),
                lambda: at_most(replace_indices(left, renaming), right),
                lambda: at_most(0, self.draw_expression()),
            ]
        )()

    def derive_relation(self, derive, relation, *facts):
        fact = derive(relation, *facts)
        self.claims[relation] = "algebra"
        return fact

    def derive_near(self, derive):
        fact = self.draw_fact()
        others = self.rng.choices(self.facts, k=self.rng.randrange(3))
        return self.derive_relation(derive, self.perturb_relation(fact), fact, *others)

    def apply_taylor(self):
        f = self.rng.choice([s**2, s**3, sp.exp(s * u), sp.log(1 + s * z)]) * self.draw_expression(1)
        point = sp.Dummy(real=True)
        curvature = replace_indices(f, {s: point}).diff(point, 2).xreplace({point: s})
        return self.p.taylor(f, s, self.p.evident(at_most(curvature, self.rng.choice([0, curvature]))))

    def list_exact_tactics(self):
        p, fact, expression, index = self.p, self.draw_fact, self.draw_expression, self.draw_index

        def derive_exactly(relation, *facts):
            return Kernel.derive(p, relation, *facts)

        return [
            lambda: fact() + fact(),
            lambda: fact() * fact(),
            lambda: fact() * expression(1),
            lambda: fact().summed(index()),
            lambda: fact().mean(*self.rng.choice([(), (self.draw_round(),)])),
            lambda: fact().at(index(), self.rng.choice([index(), 1, T, A, t + 1])),
            lambda: p.nonnegative(expression()),
            lambda: self.derive_near(derive_exactly),
            lambda: self.derive_near(derive_exactly),
            lambda: self.derive_relation(derive_exactly, self.draw_hidden_identity()),
            lambda: p.both_ways(fact(), fact()),
            lambda: p.substitute(expression() + g[t + 1], fact()),
            lambda: p.monotone(self.rng.choice([sp.exp, sp.log]), fact()),
            lambda: tactics.below_magnitude(p, expression()),
            lambda: p.square_root(e := expression(1), e, p.evident(equal(e**2, e**2))),
            lambda: p.below_maximum(expression(), index()),
            lambda: p.maximise(fact(), index()),
            lambda: p.telescope(expression(), self.rng.choice([t, a])),
            lambda: p.tower(expression(), self.draw_round()),
            lambda: p.take_out(expression(), expression(1), self.draw_round()),
            lambda: p.take_out(total(X[t] * expression(0), t), 1, self.draw_round()),
            lambda: p.cauchy_schwarz(expression(0), expression(1), expression(1), index()),
            lambda: p.contraction(p.given("h6"), gap=y[a], bound=u, discount=z, kernel=P[a, b], over=(a, b)),
            self.apply_taylor,
            lambda: tactics.jensen(p, w[a], expression(1), a),
            lambda: tactics.term_below_total(p, expression(1), index()),
            lambda: p.use("potential-convex", {y[a]: expression(1), w[a]: expression(1)}),
            lambda: p.use("potential-convex", {y[a]: y[a] + (e := expression(0)), w[a]: -e}),
        ]

    def apply_tactic(self, tactic):
        # SymPy raises the others on some of what is drawn, such as the derivative of a maximum.
        with suppress(ProofError, TypeError, ValueError):
            if len(list_subexpressions((fact := tactic()).relation)) <= MAX_NODE_COUNT:
                self.facts.append(fact)


def evaluate_random_proof(seed, step_count=30, multiplier_count=0, search_count=0):
    """The proof and its `Validation`. Raises `ProofError` if it proves something false or undefined."""
    proof = RandomProof(seed)
    for tactic in proof.rng.choices(proof.list_exact_tactics(), k=step_count):
        proof.apply_tactic(tactic)
    for derive in [proof.p.derive] * multiplier_count + [proof.p.search] * search_count:
        proof.apply_tactic(lambda derive=derive: proof.derive_near(derive))
    rules = {fact.relation: rule for fact, rule in proof.p.facts.items()} | proof.claims
    return proof.p, evaluate_relations(proof.part, rules, seed, range(3))
