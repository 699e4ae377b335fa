import pytest

CLAIM = """
import os, sys, time
from hypothesis import strategies as st
from lemmacheck import Case, Claim, Comparison, Parameter

class Number(Case):
    x: int

def compare(subject, case):
    yield Comparison("doubles", subject(x=case.x), 2 * case.x, 0, equal=True)

cases = st.builds(Number, x=st.integers(0, 1000))
CLAIM = Claim("double", case_type=Number, cases=cases, compare=compare, case_count=60)

def double(x):
    return 2 * x
"""


@pytest.fixture
def write_subject(working_directory):
    """Writes mine.py: a claim, and `subject`, which runs `statements` from x = 100 up."""

    def write_file(statements="pass", prelude=""):
        body = "".join(f"        {line}\n" for line in statements.splitlines())
        source = f"{CLAIM}\n{prelude}\ndef subject(x):\n    if x >= 100:\n{body}    return 2 * x\n"
        (working_directory / "mine.py").write_text(source)

    return write_file
