"""No random proof proves something false, and the same proofs expose a kernel with a planted fault."""

import pytest

from lemmacheck.theory.checker import proof as rules
from lemmacheck.theory.checker.knowledge import Knowledge, ProofError
from lemmacheck.theory.checker.proof import RULES, Proof
from tests.theory.random_proofs import evaluate_random_proof

SEEDS = range(15)


def test_random_proofs_prove_only_what_is_true():
    results = [evaluate_random_proof(seed) for seed in SEEDS]
    assert all(validation.instance_count for _, validation in results)
    assert {rule for proof, _ in results for rule in proof.rules} == RULES.keys() - {"fundamental-theorem"}


def test_the_certificates_that_the_search_finds_are_true():
    results = [evaluate_random_proof(seed, 4, multiplier_count=4, search_count=1) for seed in range(100, 103)]
    assert all(validation.instance_count for _, validation in results)
    assert any(proof.searches for proof, _ in results)


@pytest.mark.parametrize(
    ("owner", "check"),
    [
        (Proof, "_require_known"),
        (Proof, "_require_evident"),
        (Knowledge, "_require_operands"),
        (rules, "_require_free"),
    ],
)
def test_a_kernel_without_one_check_is_exposed(monkeypatch, owner, check):
    monkeypatch.setattr(owner, check, lambda *arguments: None)
    with pytest.raises(ProofError, match="The checker accepted"):
        list(map(evaluate_random_proof, SEEDS))
