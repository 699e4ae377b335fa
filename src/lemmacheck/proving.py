"""`lemmacheck.prove`: load statements, prove them, and build the result."""

import copy
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.listeners import announce
from lemmacheck.properties.engine.loading import get_file, load_module, load_object
from lemmacheck.reports.proofs import Proofs, summarize_outcomes
from lemmacheck.theory.catalogue import CatalogueError, Registry, list_statements, statement, statement_ids
from lemmacheck.theory.prover import Prover
from lemmacheck.theory.statement import Statement
lazy from lemmacheck.theory.goal import GoalError, describe_ambiguous_names, parse_goal

type Target = str | os.PathLike[str] | Statement


def _load_target(target: Target) -> tuple[list[Statement], Mapping[str, Any] | None]:
    """The statements that `target` names, and the variables of their file if it names one."""
    if isinstance(target, Statement):
        return [target], None
    if not isinstance(target, str | os.PathLike):
        raise SetupError(f"Cannot prove {target!r}. Give a statement's id, FILE.py[:NAME] or a Statement.")
    text = os.fspath(target)
    if text.endswith(".py") or (":" not in text and ("/" in text or os.sep in text)):
        namespace = vars(load_module(Path(text)))
        known = statement_ids()
        found = [
            each
            for each in list_statements(namespace)
            if each.id not in known or each is not statement(each.id)
        ]
        if not found:
            raise SetupError(
                f"{text} defines no statement. Assign one to a variable: STATEMENT = Statement(...)."
            )
        return found, namespace
    if ":" in text:
        if not isinstance(loaded := load_object(text, "statement"), Statement):
            raise SetupError(f"{text} is a {type(loaded).__name__}, not a Statement.")
        return [loaded], vars(load_module(get_file(text) or text.rpartition(":")[0]))
    if text not in statement_ids():
        raise build_name_error("statement", text, statement_ids())
    return [statement(text)], None


def load_statements(target: Target) -> list[Statement]:
    """The statements that an id, `FILE.py`, `FILE.py:NAME` or `module:NAME` names. No proof is run."""
    try:
        return _load_target(target)[0]
    except CatalogueError as error:
        raise SetupError(str(error)) from None


def prove(*targets: Target, goal: str | None = None, given: str | Sequence[str] = ()) -> Proofs:
    """Check statements and the lemmas under them. One without a proof gets a search for one.

    Args:
        targets: Built-in ids, `FILE.py` for all of a file's statements, `FILE.py:NAME`, `module:NAME` or
            `Statement` objects. With no target and no goal, every true built-in statement.
        goal: A relation as text, such as `"sum(x[a]*w[a], a) <= h"`.
        given: The hypotheses of `goal`, as text.

    Returns:
        The verdict and a step for each statement, lemmas before their users. Bad input raises `SetupError`.
    """
    if given and goal is None:
        raise SetupError("--given needs --goal.")
    registry = Registry()
    try:
        loaded = [_load_target(target) for target in targets]
        if goal is not None:
            loaded.append(([_parse_goal(goal, [given] if isinstance(given, str) else list(given))], None))
        loaded = loaded or [([each for each in map(statement, statement_ids()) if each.true], None)]
        for statements, namespace in loaded:
            for each in statements:
                registry.register_statement(each, namespace)
        prover = Prover(registry, is_searching=True)
        for each in (each for statements, _ in loaded for each in statements):
            prover.prove_id(each.id)
    except CatalogueError as error:
        raise SetupError(str(error)) from None
    if goal is not None and (outcome := prover.outcomes["goal"]).status != "proved":
        prover.outcomes["goal"] = copy.replace(outcome, remark=describe_ambiguous_names(outcome.statement))
    ids = dict.fromkeys([*statement_ids(), *prover.outcomes])
    proofs = summarize_outcomes([prover.outcomes[id] for id in ids if id in prover.outcomes])
    announce(proofs, "check")
    return proofs


def _parse_goal(goal: str, given: list[str]) -> Statement:
    if not all(isinstance(text, str) for text in (goal, *given)):
        raise SetupError("goal and each of given must be a string. For SymPy relations, pass a Statement.")
    try:
        return parse_goal(goal, given)
    except GoalError as error:
        raise SetupError(str(error)) from None


def assert_proved(*targets: Target, goal: str | None = None, given: str | Sequence[str] = ()) -> Proofs:
    """`prove` as a test, with the same arguments: it raises `AssertionError` unless every step is proved."""
    __tracebackhide__ = True
    proofs = prove(*targets, goal=goal, given=given)
    if proofs.verdict != "holds":
        raise AssertionError(str(proofs))
    return proofs
