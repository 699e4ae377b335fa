"""Numeric evaluation catches what a faulty kernel accepts, and tells a false step from an unproved one."""

import pytest
import sympy as sp

from lemmacheck.theory.checker import proof as rules
from lemmacheck.theory.checker.kernel import Kernel
from lemmacheck.theory.checker.knowledge import Knowledge, ProofError
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.goal import parse_goal
from lemmacheck.theory.language import Expect, Quantity, at_most, equal, named, scalar, total
from lemmacheck.theory.numeric.validation import explain_failure, validate_proof
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, a, t
from lemmacheck.theory.statement import Part
from lemmacheck.theory.tactics import s

u = scalar("u", "u")
v, x = Quantity("v", "v", ACTIONS), Quantity("x", "x", ACTIONS)
X = Quantity("X", "X", ROUNDS, random=True)


def validate_argument(part, argument):
    argument(proof := Proof(part, lookup=None))
    return validate_proof(part, proof)


def test_a_rule_that_captures_an_index_is_caught(monkeypatch):
    monkeypatch.setattr(Proof, "_require_known", lambda *arguments: None)
    part = Part(at_most(0, u**2), known=equal(Expect(X[t], t + 1), X[t]))
    with pytest.raises(ProofError, match="by the rule conditioning, but it is false at horizon = 2"):
        validate_argument(part, lambda p: p.take_out(total(X[t], t), 1, t + 1))


def test_a_faulty_rule_over_a_real_index_is_caught(monkeypatch):
    monkeypatch.setattr(rules, "_require_free", lambda *arguments: None)
    with pytest.raises(ProofError, match="taylor-lagrange"):
        validate_argument(
            Part(at_most(0, u**2)), lambda p: p.taylor(s**3, s, p.evident(at_most(6 * s, 6 * s)))
        )


def test_a_hidden_division_by_zero_is_caught(monkeypatch):
    monkeypatch.setattr(Knowledge, "_require_operands", lambda *arguments: None)
    estimate = named("estimate", "e_{#1}", v[a] / x[a], a)
    part = Part(equal(total(x[a] * estimate, a), total(v[a], a)), h=x[a] >= 0)
    with pytest.raises(ProofError, match="is undefined at"):
        validate_argument(part, lambda p: p.conclude(""))


@pytest.mark.parametrize(
    "given",
    [
        ["v[a] + 1 <= v[b]"],
        ["x < 0", "x > 0"],
        ["x**2 + y**2 < 0"],
        ["exp(x) <= 0"],
        ["exp(x) < x"],
        ["x*y < 0", "x > 0", "y > 0"],
        ["x == 1", "x + y == 3", "y == 1"],
        ["x[a] <= 0", "sum(x[a], a) == 1"],
        ["x[t + 1] >= x[t] + 1", "sum(x[t + 1] - x[t], t) <= 0"],
        ["v[a] < sum(v[b], b)/sum(1, b)"],
    ],
)
def test_contradictory_hypotheses_are_rejected(given):
    with pytest.raises(ProofError, match="contradict each other"):
        validate_argument(parse_goal("0 <= z**2", given)[""], lambda p: p.conclude(""))


@pytest.mark.parametrize(
    ("given", "has_instance"),
    [
        (["sum(1, a) >= 50"], True),
        (["x[a] <= 1/5", "sum(x[a], a) == 1"], True),
        (["x <= y", "y <= x", "x*y >= 1"], True),
        (["x**5 + x == 1"], True),
        (["sum(1, a) == 5"], True),
        (["sum(1, a) == 100000"], False),
    ],
)
def test_consistent_hypotheses_are_accepted(given, has_instance):
    validation = validate_argument(parse_goal("0 <= z**2", given)[""], lambda p: p.conclude(""))
    assert (validation.instance_count > 0, not validation.remark) == (has_instance, has_instance)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (lambda p: Kernel.derive(p, u**2 <= u), "is false at u = 2, where it reads 4 <= 2"),
        (lambda p: p.nonnegative(sp.log(u) ** 2), "is false at u = 0"),
        (lambda p: Kernel.derive(p, 1 + u <= sp.exp(u)), "may be only unproved"),
    ],
)
def test_a_failed_step_is_false_or_only_unproved(step, expected):
    part = Part(at_most(0, u), h=u >= 0)
    with pytest.raises(ProofError) as error:
        step(Proof(part, lookup=None))
    assert expected in explain_failure(part, error.value)
