"""Each rule accepts a right use and refuses the wrong ones beside it."""

import pytest
import sympy as sp

from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Domain,
    Expect,
    Largest,
    Quantity,
    Rate,
    Same,
    at_most,
    equal,
    scalar,
    total,
)
from lemmacheck.theory.settings.common import ACTIONS, A, T, a, b, c, t
from lemmacheck.theory.settings.learning import B, assume_known, drawn, noise, x
from lemmacheck.theory.settings.potential import high, low, w, y
from lemmacheck.theory.statement import Part
from lemmacheck.theory.tactics import s

u, z = scalar("u", "u"), scalar("z", "z")
P = Quantity("P", "P", ACTIONS, ACTIONS)
TIME = Domain("time", end=z)
(tau,) = TIME.indices("tau")
position, speed = Quantity("position", "p", TIME), Quantity("speed", "v", TIME)
MOVING = {"z": z >= 0, "h": equal(Rate(position[tau], tau), speed[tau])}
CONTRACTING = {
    "h": y[a] <= u + z * total(P[a, b] * y[b], b),
    "bound": u >= 0,
    "low": z >= 0,
    "high": z < 1,
    "entries": P[a, b] >= 0,
    "rows": total(P[a, b], b) <= 1,
}


def start_proof(**hypotheses):
    return Proof(Part(u <= z, **hypotheses), lambda id, part: statement(id)[part])


def apply_contraction(p, bound=u, over=(a, b)):
    return p.contraction(p.given("h"), gap=y[a], bound=bound, discount=z, kernel=P[a, b], over=over)


def make_case(name, step, message, **hypotheses):
    return pytest.param(step, message, hypotheses, id=name)


ACCEPTED_STEPS = [
    make_case("weight", lambda p: p.given("h") * z, u * z <= z, h=u <= 1, z=z >= 0),
    make_case("instance", lambda p: p.given("h").at(t, T), B[T] <= 1, h=B[t] <= 1),
    make_case("taylor", lambda p: p.taylor(u * s**2, s, p.given("h")), u <= z / 2, h=2 * u <= z),
    make_case("log", lambda p: p.monotone(sp.log, p.given("h")), sp.log(A) <= sp.log(z), h=z >= A, z=z > 0),
    make_case("root", lambda p: p.square_root(u, z, p.given("h")), u <= z, h=u**2 <= z**2, z=z >= 0),
    make_case("maximum", lambda p: p.maximise(p.given("h"), a), Largest(y[a], a) <= u, h=y[a] <= u),
    make_case("telescope", lambda p: p.telescope(B[t], t), equal(total(B[t + 1] - B[t], t), B[T + 1] - B[1])),
    make_case("contraction", apply_contraction, y[a] <= u / (1 - z), **CONTRACTING),
    make_case(
        "take out",
        lambda p: p.take_out(x[t, a], noise[t, a], t),
        equal(Expect(x[t, a] * noise[t, a], t), x[t, a] * Expect(noise[t, a], t)),
        h=assume_known(x[t, a]),
    ),
]

REJECTED_STEPS = [
    make_case("weight of unknown sign", lambda p: p.given("h") * z, "not established", h=u <= 1),
    make_case("negative weight", lambda p: -1 * p.given("h"), "not established", h=u <= 1),
    make_case(
        "division by what may be 0", lambda p: p.given("h") * (1 / z), "!= 0", h=equal(z * u, z), z=z >= 0
    ),
    make_case("hypothesis that divides by 0", lambda p: p.given("h"), "!= 0", h=u / z <= 1),
    make_case("root of unknown sign", lambda p: p.nonnegative(sp.sqrt(u)), ">= 0"),
    make_case("logarithm of 0", lambda p: p.evident(equal(sp.log(u), sp.log(u))), "> 0", h=u >= 0),
    make_case("float", lambda p: p.nonnegative(0.1 * u**2), "exact"),
    make_case("symbol with its own sign", lambda p: p.nonnegative(sp.Symbol("q", positive=True)), "exact"),
    make_case("cube", lambda p: p.nonnegative(u**3), "not established"),
    make_case("sign of another entry", lambda p: p.nonnegative(B[t + 1]), "not established", h=B[t] >= 0),
    make_case("sign of the first entry", lambda p: p.nonnegative(B[t]), "not established", h=B[1] >= 0),
    make_case("sign of the diagonal", lambda p: p.nonnegative(P[a, b]), "not established", h=P[a, a] >= 0),
    make_case("strict from weak", lambda p: p.derive(u < z, p.given("h")), "does not follow", h=u <= z),
    make_case(
        "strict times 0", lambda p: p.derive(u * z > 0, p.given("h") * z), "not follow", h=u > 0, z=z >= 0
    ),
    make_case(
        "equation from inequality", lambda p: p.derive(equal(u, z), p.given("h")), "equations", h=u <= z
    ),
    make_case("equation from sign", lambda p: p.derive(equal(0, u**2)), "does not follow"),
    make_case("reversed inequality", lambda p: p.derive(z <= u, p.given("h")), "does not follow", h=u <= z),
    make_case("one way twice", lambda p: p.both_ways(p.given("h"), p.given("h")), "reverse", h=u <= z),
    make_case("forged fact", lambda p: p.conclude("", Fact(p, u <= z)), "not a fact"),
    make_case(
        "another proof's fact", lambda p: p.conclude("", start_proof(h=u <= z).given("h")), "not a fact"
    ),
    make_case("another conclusion", lambda p: p.check_conclusion(p.nonnegative(u**2)), "not the statement"),
    make_case("index past the end", lambda p: p.given("h").at(t, T + 1), "not known to lie", h=B[t] <= 1),
    make_case("index of another domain", lambda p: p.given("h").at(t, a), "not known to lie", h=B[t] <= 1),
    make_case("random index", lambda p: p.nonnegative(y[drawn[t]] ** 2), "random index"),
    make_case("delta past the end", lambda p: p.nonnegative(total(Same(t, T + 1), t)), "finite domain"),
    make_case("delta across domains", lambda p: p.nonnegative(total(Same(a, t), a)), "finite domain"),
    make_case("substituting a bound", lambda p: p.substitute(u, p.given("h")), "does not define", h=u <= z),
    make_case(
        "substituting in a rate",
        lambda p: p.substitute(MOVING["h"].lhs, p.given("e")),
        "rates",
        z=z >= 0,
        e=equal(position[tau], speed[tau]),
    ),
    make_case("lemma's hypothesis", lambda p: p.use("curvature-range"), "below_high", h=low <= w[a]),
    make_case(
        "lemma's hypothesis on the diagonal only",
        lambda p: p.use("curvature-range", {w[b]: P[a, b], low: 0, high: 1}),
        "below_high",
        low=P[a, b] >= 0,
        h=P[a, a] <= 1,
    ),
    make_case("lemma's size", lambda p: p.use("potential-ends", {A: 1}, part="start"), "not a real quantity"),
    make_case("lemma's one entry", lambda p: p.use("curvature", {w[1]: 0}), "plain index"),
    make_case(
        "lemma's constant made random", lambda p: p.use("regret-general", {B[t]: x[t, 1]}), "is random"
    ),
    make_case("lemma at an undefined value", lambda p: p.use("curvature", {w[a]: 1 / y[a]}), "!= 0"),
    make_case(
        "taylor, wrong curvature", lambda p: p.taylor(u * s**2, s, p.given("h")), "rule needs", h=u <= z
    ),
    make_case(
        "taylor, moving bound", lambda p: p.taylor(s**3, s, p.evident(at_most(6 * s, 6 * s))), "depend"
    ),
    make_case("taylor, kink", lambda p: p.taylor(sp.Abs(2 * s - 1), s, p.nonnegative(0)), "smooth"),
    make_case("taylor, pole", lambda p: p.taylor(1 / (2 * s - 1), s, p.nonnegative(0)), "!= 0"),
    make_case("taylor, whole numbers", lambda p: p.taylor(t, t, p.nonnegative(0)), r"\[0, 1\]"),
    make_case(
        "square is not monotone", lambda p: p.monotone(lambda e: e**2, p.given("h")), "increasing", h=u <= z
    ),
    make_case("log of unknown sign", lambda p: p.monotone(sp.log, p.given("h")), "not established", h=u <= A),
    make_case("root, unknown sign", lambda p: p.square_root(u, z, p.given("h")), "0 <= z", h=u**2 <= z**2),
    make_case("root, wrong premise", lambda p: p.square_root(u, A, p.given("h")), "rule needs", h=u**2 <= A),
    make_case("maximum, free index", lambda p: p.maximise(p.given("h"), a), "depend", h=y[a] <= w[a]),
    make_case("telescope past the end", lambda p: p.telescope(1 / B[t], t), "!= 0", h=B[t] > 0),
    make_case("empty interval", lambda p: p.given("h"), "z >= 0", h=MOVING["h"]),
    make_case("integral, no rate", lambda p: p.integrate(position[tau], p.given("z")), "no rate", **MOVING),
    make_case("integral, other motion", lambda p: p.integrate(speed[tau], p.given("h")), "smooth", **MOVING),
    make_case(
        "integral, bare time", lambda p: p.integrate(tau * position[tau], p.given("h")), "smooth", **MOVING
    ),
    make_case(
        "take out the unknown",
        lambda p: p.take_out(noise[t, a], 1, t),
        "not established",
        h=assume_known(x[t, a]),
    ),
    make_case(
        "take out the future",
        lambda p: p.take_out(x[t + 1, a], 1, t),
        "not established",
        h=assume_known(x[t, a]),
    ),
    make_case(
        "take out all rounds", lambda p: p.take_out(total(x[t, a], t), 1, t), "every", h=assume_known(x[t, a])
    ),
    make_case("tower, random round", lambda p: p.tower(x[t, a], drawn[t]), "fixed round"),
    make_case("cauchy-schwarz, signed", lambda p: p.cauchy_schwarz(y[a], w[a], w[a], a), "not established"),
    make_case(
        "contraction, moving bound", lambda p: apply_contraction(p, bound=w[a]), "depend", **CONTRACTING
    ),
    make_case(
        "contraction, other bound", lambda p: apply_contraction(p, bound=u / 2), "rule needs", **CONTRACTING
    ),
    make_case(
        "contraction, one index", lambda p: apply_contraction(p, over=(a, a)), "two indices", **CONTRACTING
    ),
    *(
        make_case(
            f"contraction without {name}",
            apply_contraction,
            "not established",
            **CONTRACTING | {name: at_most(0, 0)},
        )
        for name in sorted(CONTRACTING.keys() - {"h"})
    ),
]


@pytest.mark.parametrize(("step", "expected", "hypotheses"), ACCEPTED_STEPS)
def test_accepts(step, expected, hypotheses):
    assert step(start_proof(**hypotheses)).relation == expected


@pytest.mark.parametrize(("step", "message", "hypotheses"), REJECTED_STEPS)
def test_refuses(step, message, hypotheses):
    with pytest.raises(ProofError, match=message):
        step(start_proof(**hypotheses))


def test_a_refused_step_teaches_the_proof_nothing():
    p = start_proof()
    for _ in range(2):
        with pytest.raises(ProofError):
            p.derive(u >= 0)


def test_substitution_leaves_rounds_that_the_equation_does_not_cover():
    p = start_proof(h=equal(B[t], u))
    assert p.substitute(B[t] + B[t + 1] + B[T + 1], p.given("h")).right == u + B[t + 1] + B[T + 1]


def test_a_lemmas_bound_index_does_not_capture_a_value():
    p = start_proof()
    # With all scores equal to y_c, the strategy is uniform. Capturing c would leave a softmax.
    fact = p.use("gradient", {y[a]: y[c]})
    assert p.evident(equal(fact.right, 1 / A)).is_equality
