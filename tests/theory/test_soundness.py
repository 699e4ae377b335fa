"""False statements, and statements that read as false, are not proved."""

import pickle

import pytest
import sympy as sp

from lemmacheck.theory.calculus import partial
from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import (
    Area,
    Domain,
    Expect,
    Quantity,
    at_most,
    equal,
    largest,
    named,
    scalar,
    terms,
    total,
)
from lemmacheck.theory.prover import Prover
from lemmacheck.theory.settings import potential
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, a, b, t
from lemmacheck.theory.statement import Part, Statement

u, z = scalar("u", "u"), scalar("z", "z")
v, x = Quantity("v", "v", ACTIONS), Quantity("x", "x", ACTIONS)
X = Quantity("X", "X", ROUNDS, random=True)
ESTIMATE = named("estimate", r"\hat v_{#1}", v[a] / x[a], a)
LOGARITHM, ROOT = named("logarithm", "L", sp.log(u)), named("root", "R", sp.sqrt(u))
NEGATIVE_EXPONENTIAL = sp.Lt(sp.exp(LOGARITHM), 0, evaluate=False)


def make_statement(conclusion, **hypotheses):
    return Statement("trial", title="", setting="", source="", conclusion=conclusion, hypotheses=hypotheses)


def run_proof(argument, conclusion, **hypotheses):
    claim = make_statement(conclusion, **hypotheses)
    claim.proof()(argument)
    return Prover().prove_statement(claim)


def conclude_directly(p):
    return p.conclude("", *[p.given("h")] * (p.goal.func is not sp.Eq))


@pytest.mark.parametrize("round_index", [t, t + 1, t - 1, 2 * t])
@pytest.mark.parametrize("binder", [total, largest])
def test_take_out_does_not_capture_a_bound_index(binder, round_index):
    whole = binder(X[t], t)
    outcome = run_proof(
        lambda p: p.conclude("", p.take_out(whole, 1, round_index)),
        equal(Expect(whole, round_index), whole),
        h=equal(Expect(X[t], round_index), X[t]),
    )
    assert "every round" in outcome.reason


@pytest.mark.parametrize(
    ("conclusion", "too_weak", "sufficient"),
    [
        (equal(total(x[a] * ESTIMATE, a), total(v[a], a)), x[a] >= 0, x[a] > 0),
        (equal(sp.exp(LOGARITHM), u), u < 0, u > 0),
        (equal(ROOT**2, u), u < 0, u >= 0),
        (equal(terms(first=1 / u, second=-1 / u), 0), u >= 0, u > 0),
        (equal(partial(sp.log(u), u), 1 / u), u < 0, u > 0),
        (equal(partial(sp.exp(LOGARITHM), u), 1), u < 0, u > 0),
        (equal(partial(z + ROOT, z), 1), u < 0, u >= 0),
    ],
)
def test_an_abbreviation_hides_no_undefined_operation(conclusion, too_weak, sufficient):
    assert "needs" in run_proof(conclude_directly, conclusion, h=too_weak).reason
    assert run_proof(conclude_directly, conclusion, h=sufficient).status == "proved"


def test_an_undefined_goal_is_not_matched_by_what_it_unfolds_to():
    outcome = run_proof(lambda p: p.derive(u < 0, p.given("h")), NEGATIVE_EXPONENTIAL, h=u < 0)
    assert "u > 0" in outcome.reason


def test_an_undefined_hypothesis_gives_no_sign():
    assert "u > 0" in run_proof(conclude_directly, u < 0, h=NEGATIVE_EXPONENTIAL).reason


def test_values_are_substituted_into_a_lemma_once():
    values = {potential.y[a]: potential.y[a] + v[a], potential.w[a]: -v[a]}
    fact = Proof(Part(u <= z), lambda id, part: statement(id)[part]).use("one-step", values)
    assert fact.left == potential.log_sum_exp(potential.y[a])


def test_the_end_of_an_integral_is_not_differentiated_as_a_constant():
    (time,) = Domain("time", end=z).indices("time")
    with pytest.raises(ValueError, match="range of an index"):
        partial(Area(u, time), z)


@pytest.mark.parametrize(
    "tamper",
    [
        lambda p, claim: setattr(p, "goal", at_most(0, u**2)),
        lambda p, claim: setattr(claim[""], "conclusion", at_most(0, u**2)),
        lambda p, claim: setattr(claim, "parts", {"": Part(at_most(0, u**2))}),
        lambda p, claim: claim[""].hypotheses.update(h=u**2 <= u),
        lambda p, claim: claim.parts.clear(),
        lambda p, claim: p.lemmas.clear(),
        lambda p, claim: p.rules.clear(),
        lambda p, claim: p.lines.clear(),
        lambda p, claim: setattr(Quantity("Y", "Y"), "random", True),
        lambda p, claim: setattr(Domain("items"), "last", 0),
        lambda p, claim: setattr(Domain("items").indices("i")[0], "domain", ROUNDS),
    ],
)
def test_a_proof_cannot_change_public_state(tamper):
    claim = make_statement(u**2 <= u)

    @claim.proof()
    def prove(p):
        with pytest.raises(AttributeError):
            tamper(p, claim)
        return p.nonnegative(u**2)

    assert "not the statement" in Prover().prove_statement(claim).reason


def test_an_expectation_of_constants_is_rejected():
    outcome = run_proof(lambda p: p.conclude(""), equal(Expect(u**2), Expect(u) ** 2))
    assert "random=True" in outcome.reason


def test_contradictory_hypotheses_prove_nothing():
    outcome = run_proof(lambda p: p.conclude("", p.given("h").at(b, a)), at_most(1, 0), h=v[a] + 1 <= v[b])
    assert outcome.status == "failed"
    assert "contradict each other: v[a] + 1 <= v[b] for all a, b" in outcome.reason


def test_a_statement_prints_its_quantifiers_and_constants():
    part = Part(equal(Expect(u * X[t]), u * Expect(X[t])), h=v[a] <= v[b] + total(x[a], a))
    assert part.text == "E(u*X[t]) == u*E(X[t]) for all t (u, v, x constant)"
    assert part.latex.endswith(r"\quad \forall t \quad (u, v, x \ \text{constant})")
    assert part.hypotheses_text == {"h": "v[a] <= v[b] + sum(x[a], a) for all a, b"}
    assert part.hypotheses_latex["h"].endswith(r"\forall a, b")
    assert Part(total(v[a], a) <= u).text == "sum(v[a], a) <= u"


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (named("loss", "L", u), named("loss", "L", u + 1)),
        (named("loss", "L", u), named("other", "L", u + 1)),
        (named("u", "L", u - 1), u),
        (LOGARITHM, LOGARITHM.xreplace({u: z})),
        (u, scalar("u", r"\mu")),
        (u, Quantity("u", "u", random=True)[()]),
        (ACTIONS.last, scalar("actions", "A")),
        (v[a], X[ROUNDS.indices("a")[0]]),
    ],
)
def test_one_name_has_one_meaning(left, right):
    with pytest.raises(ValueError, match="name"):
        make_statement(left < right)


def test_one_abbreviation_may_be_written_twice_and_used_at_other_indices():
    same = named("estimate", r"\hat v_{#1}", v[b] / x[b], b)
    assert set(Part(ESTIMATE[1] + ESTIMATE <= same).inputs) == {"v", "x"}


def test_a_conclusion_survives_pickling():
    conclusion = statement("regret-exp3").conclusion
    assert pickle.loads(pickle.dumps(conclusion.rhs + conclusion.lhs)) == conclusion.rhs + conclusion.lhs


def test_the_title_of_td_floor_names_its_setting():
    assert "one-step" in statement("td-floor").title
