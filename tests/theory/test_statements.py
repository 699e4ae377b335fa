"""Every true statement is proved, holds on random instances, and loses its proof when it is changed."""

import re
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
from latex2mathml.converter import convert

from lemmacheck.theory import lemmas
from lemmacheck.theory.catalogue import statement, statement_ids
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import RULES, Proof
from lemmacheck.theory.language import Quantity, Terms, at_most, free_indices
from lemmacheck.theory.numeric.validation import validate_proof
from lemmacheck.theory.prover import Prover
from lemmacheck.theory.statement import Part
from tests.theory.instances import has_instance, make_instance

TRUE = [id for id in statement_ids() if statement(id).true]
PARTS = [(id, part) for id in TRUE for part in statement(id).parts]
PROVER = Prover()
every_part = pytest.mark.parametrize(("id", "part"), PARTS)
every_part_with_instances = pytest.mark.parametrize(
    ("id", "part"), [each for each in PARTS if has_instance(*each)]
)

# The one hypothesis that belongs to a statement's setting though its proof can do without it.
UNUSED_HYPOTHESES = {("regret-order", ""): {"strategies_known"}}


def run_proof(id, part, claim):
    """Run the proof of a built-in part on `claim`, with no numeric check. Raises `ProofError` if it fails."""
    proof = Proof(claim, lambda lemma, name: statement(lemma)[name])
    proof.check_conclusion(statement(id).arguments[part](proof))
    return proof


def is_accepted(id, part, conclusion, hypotheses):
    try:
        run_proof(id, part, Part(conclusion, **hypotheses))
    except ProofError:
        return False
    return True


@pytest.mark.parametrize("id", TRUE)
def test_is_proved(id):
    outcome = PROVER.prove_id(id)
    assert (outcome.status, outcome.reason) == ("proved", "")
    assert {line.part for line in outcome.lines} == set(statement(id).parts)
    assert all(PROVER.prove_id(lemma).rules.keys() <= outcome.rules.keys() for lemma in outcome.depends)


def test_every_rule_is_needed():
    assert {rule for id in TRUE for rule in PROVER.prove_id(id).rules} == RULES.keys()


@every_part
def test_every_accepted_fact_is_true_on_generated_instances(id, part):
    claim = statement(id)[part]
    assert validate_proof(claim, run_proof(id, part, claim)).instance_count


@every_part_with_instances
def test_holds_on_realistic_instances_where_a_flipped_sign_does_not(id, part):
    claim = statement(id)[part]
    instances = [make_instance(id, part, seed) for seed in range(3)]
    for instance in instances:
        assert [name for name, relation in claim.hypotheses.items() if not instance.satisfies(relation)] == []
        assert instance.satisfies(claim.conclusion)
    left, right = claim.conclusion.args
    flipped = claim.conclusion.func(-left if not claim.is_equality else left, -right, evaluate=False)
    assert not all(make_instance(id, part, seed).satisfies(flipped) for seed in range(10))


@every_part_with_instances
def test_each_changed_constant_is_rejected(id, part):
    claim = statement(id)[part]
    left, right = claim.conclusion.args
    for term in right.summands.values() if isinstance(right, Terms) else sp.Add.make_args(right):
        sign = 1 if make_instance(id, part, seed=0).satisfies(at_most(0, term)) else -1
        changed = claim.conclusion.func(left, right - sign * (term or 1) / sp.Integer(1000), evaluate=False)
        assert not is_accepted(id, part, changed, claim.hypotheses)


@every_part
def test_each_loosened_hypothesis_is_rejected(id, part):
    claim = statement(id)[part]
    unused = set()
    for name, relation in claim.hypotheses.items():
        indices = tuple(free_indices(relation))
        unknown = Quantity("unknown", r"\xi", *(index.domain for index in indices))[indices]
        loosened = relation.func(relation.lhs, relation.rhs + unknown, evaluate=False)
        if is_accepted(id, part, claim.conclusion, claim.hypotheses | {name: loosened}):
            unused.add(name)
    assert unused == UNUSED_HYPOTHESES.get((id, part), set())


@pytest.mark.parametrize(
    ("false", "true"),
    [
        ("false-bias-once", "regret-general"),
        ("false-every-run", "regret-exp3"),
        ("false-semi-gradient", "td-online"),
    ],
)
def test_a_false_claim_cannot_borrow_its_true_neighbours_proof(false, true):
    assert not is_accepted(true, "", statement(false).conclusion, statement(false).hypotheses)


def test_false_claims_break_at_their_witnesses():
    payoffs = np.array([[0.5, 0]] + [[0, 1], [1, 0]] * 50)[:100]
    leaders = np.eye(2)[(payoffs.cumsum(axis=0) - payoffs).argmax(axis=1)]
    left, right = statement("false-follow-leader").sides(payoffs=payoffs, strategies=leaders)
    assert left >= 49 > right == pytest.approx(200**0.5)

    assert statement("false-bounded-estimate").sides(payoffs=[1, 1], strategy=[0.01, 0.99]) == pytest.approx(
        (100 + 1 / 0.99, 4)
    )
    coin = {"chances": [[0.5, 0.5]], "rewards": [[0, 1]], "successors": np.zeros((1, 2, 1))}
    assert statement("false-zero-loss").sides(**coin, values=[0.5], weights=[1], discount=0.9) == (0.25, 0)

    bias = {"bias_bounds": 0.25, "moment_bounds": 0.25, "step": 0.02, "horizon": 20_000, "actions": 2}
    assert statement("false-bias-once").right(**bias) == pytest.approx(5047, abs=0.5)

    stream = {"features": 1, "next_features": 2, "terminated": 0, "rewards": 0, "tasks": 1, "discount": 0.9}
    theta = 1.08 ** np.arange(30)[:, None]
    left, right = statement("false-semi-gradient").sides(
        **stream, parameters=theta, reference=[0], rate=0.1, radius=0.8
    )
    assert left > right == pytest.approx(10)


@pytest.mark.parametrize("id", statement_ids())
def test_is_typeset(id):
    formulas = [line.latex for line in PROVER.prove_id(id).lines]
    for part in statement(id).parts.values():
        formulas += [part.latex, *part.hypotheses_latex.values(), *part.definitions_latex.values()]
        assert part.latex in statement(id)._repr_latex_()
    assert [formula for formula in formulas if "\\" in convert(formula) or "#" in formula] == []


def test_proofs_use_only_the_checkers_public_methods():
    for path in Path(lemmas.__file__).parents[1].rglob("*.py"):
        if path.parent.name in ("lemmas", "settings") or path.name == "tactics.py":
            assert not re.search(r"\._\w|Fact\(", path.read_text(encoding="utf-8")), path
