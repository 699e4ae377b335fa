"""A user's claim about a learner, written with `lemmacheck.online` alone."""

import ast
from pathlib import Path

import numpy as np
import pytest

import lemmacheck
import lemmacheck.online
from examples.claims import anytime_hedge
from examples.gallery import adaptive_correct, full_correct, full_faulty
from lemmacheck.online import STEP, ExponentialWeights, Theorem, learner_claim
from lemmacheck.properties import claims
from lemmacheck.theory.catalogue import statement
from lemmacheck.theory.statement import Statement


def test_the_example_holds_and_refutes():
    claim = anytime_hedge.CLAIM
    assert lemmacheck.check(anytime_hedge.Anytime, claim, effort="quick").verdict == "holds"
    result = lemmacheck.check(anytime_hedge.FloorsItsStep, claim, effort="quick", fail_fast=True)
    assert result.counterexample.witnesses[0].case["horizon"] < 400
    assert lemmacheck.replay(result.counterexample, anytime_hedge.FloorsItsStep, claim).verdict == "refuted"


def test_signals_see_the_whole_run():
    def compute_signals(run):
        return run.payoffs + np.diff(run.payoffs, axis=0, prepend=0)

    rule = ExponentialWeights("optimistic Hedge", signals=compute_signals)
    claim = learner_claim("own-optimistic", Theorem(parameters=[STEP], rule=rule))
    result = lemmacheck.check(
        adaptive_correct.Optimistic, claim, effort="quick", actions=128, horizon="1:1200"
    )
    assert result.verdict == "holds"
    assert result.coverage["horizon"][1] == 1200


@pytest.mark.parametrize("bound", [statement("regret-sharp"), statement("pathwise")], ids=["sizes", "arrays"])
def test_a_statement_is_a_bound(bound):
    claim = learner_claim("own-bound", Theorem(bound=bound))
    assert lemmacheck.check(full_correct.Plain, claim, effort="quick").verdict == "holds"
    assert lemmacheck.check(full_faulty.WrongSign, claim, effort="quick", fail_fast=True).verdict == "refuted"


def test_an_unproved_statement_is_named():
    sharp = statement("regret-sharp")[""]
    conclusion = sharp.conclusion.lhs <= sharp.conclusion.rhs / 2
    halved = Statement(
        "halved", title="", setting="", source="", hypotheses=sharp.hypotheses, conclusion=conclusion
    )
    claim = learner_claim("own-bound", Theorem(bound=halved))
    result = lemmacheck.check(full_correct.Plain, claim, effort="quick", fail_fast=True)
    assert result.verdict == "refuted"
    assert any("not proved" in note for note in result.notes)


def test_built_in_claims_import_only_public_names():
    modules = set()
    for path in Path(claims.__file__).parent.glob("*.py"):
        imports = [node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        for node in [node for node in imports if node.module.startswith("lemmacheck.properties.online")]:
            modules.add(node.module)
            assert {alias.name for alias in node.names} <= set(lemmacheck.online.__all__)
    assert modules == {"lemmacheck.properties.online.api"}
