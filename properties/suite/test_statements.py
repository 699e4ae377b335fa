"""Checks `impl` against every statement, and each property against its faulty subjects."""

import pytest

from lemmacheck.properties.property import properties

PROPERTIES = properties()
FAULTY = [(name, subject) for name, each in PROPERTIES.items() for subject in each.faulty]
FALSE = [(name, each.subject) for name, each in PROPERTIES.items() if name.startswith("false-")]


@pytest.mark.parametrize("statement_id", [name for name in PROPERTIES if not name.startswith("false-")])
def test_our_code_holds(statement_id):
    result = PROPERTIES[statement_id].search()
    assert result.verdict == "holds", (result.steps[0].detail, result.counterexample)


@pytest.mark.parametrize(("statement_id", "subject"), FAULTY + FALSE)
def test_a_faulty_subject_or_false_statement_is_refuted(statement_id, subject):
    step = PROPERTIES[statement_id].search(subject).step(statement_id)
    assert step.verdict == "refuted"
    assert step.left is not None, step.detail
