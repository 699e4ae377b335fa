"""Run proofs, and let statuses flow along their dependencies.

outcome = Prover().prove_id("regret-sharp")  # the prover's `outcomes` then has every lemma under it too
outcome.status, outcome.rules, outcome.depends, outcome.lines
"""

import traceback
from dataclasses import dataclass, field
from typing import Literal

from lemmacheck.theory.catalogue import CatalogueError, Registry, is_shipped
from lemmacheck.theory.checker.knowledge import ProofError
from lemmacheck.theory.checker.proof import RULES, Proof
from lemmacheck.theory.statement import Argument, Part, Statement
from lemmacheck.theory.typeset import render_latex
lazy from lemmacheck.theory.numeric.search import QUICK_BUDGET, find_counterexample
lazy from lemmacheck.theory.numeric.validation import explain_failure, validate_proof
lazy from lemmacheck.theory.search.printing import format_proof, format_search
lazy from lemmacheck.theory.search.replay import list_lines, minimize_lines, replay_lines
lazy from lemmacheck.theory.search.solver import Solver

Status = Literal["proved", "assumed", "failed", "refuted"]
BEST_FIRST: tuple[Status, ...] = ("proved", "assumed", "failed", "refuted")
TUNING_SENTENCE = "At best, for at least 2 actions: SymPy solves for where the bound's derivative is 0."


@dataclass(frozen=True)
class ProofLine:
    part: str
    sentence: str
    latex: str
    rules: tuple[str, ...] = ()
    lemmas: tuple[str, ...] = ()
    """The rules and lemmas that this line is the first in its part to need."""


@dataclass(frozen=True)
class Outcome:
    statement: Statement
    status: Status
    reason: str = ""
    """Why the status is not `proved`."""
    rules: dict[str, str] = field(default_factory=dict)
    """The trusted rules, those of its lemmas included, each with a one-line description."""
    depends: tuple[str, ...] = ()
    """The lemmas that its own proof uses."""
    lines: tuple[ProofLine, ...] = ()
    counterexample: str = ""
    found_proof: str = ""
    """Python source of what the search found."""
    remark: str = ""

    @property
    def id(self) -> str:
        return self.statement.id


@dataclass
class PartOutcome:
    status: Status
    reason: str = ""
    proof: Proof | None = None
    counterexample: str = ""
    found_proof: str = ""
    remark: str = ""


class Prover:
    """Proves each statement once.

    Args:
        registry: Gives the statement of an id. By default it has the built-in ones.
        is_searching: Whether to look for a missing proof, for a counterexample, and for why a step fails.
    """

    def __init__(self, registry: Registry | None = None, *, is_searching: bool = False) -> None:
        self.registry, self.is_searching = registry or Registry(), is_searching
        self.outcomes: dict[str, Outcome] = {}
        """Each lemma comes before its users."""
        self._open_ids: list[str] = []

    def prove_id(self, id: str) -> Outcome:
        if id not in self.outcomes:
            self.outcomes[id] = self.prove_statement(self.registry.find_statement(id))
        return self.outcomes[id]

    def prove_statement(self, statement: Statement) -> Outcome:
        """Prove any statement, in the registry or not."""
        if not statement.true and statement.id not in self.registry.statements:
            return Outcome(statement, "failed", "It is a tempting claim that is false, so it has no proof.")
        self._open_ids.append(statement.id)
        try:
            parts = {name: self._prove_part(statement, name) for name in statement.parts}
        finally:
            self._open_ids.pop()
        proofs = {name: part.proof for name, part in parts.items() if part.proof}
        lemmas = [self.outcomes[id] for id in dict.fromkeys(id for p in proofs.values() for id in p.lemmas)]
        findings = [
            (part.status, f"Part {name}: " * bool(name) + part.reason) for name, part in parts.items()
        ]
        for lemma in lemmas:
            inherited: Status = "failed" if lemma.status == "refuted" else lemma.status
            findings.append((inherited, f"It uses {lemma.id}, which is {lemma.status}."))
        status, reason = max(findings, key=lambda finding: BEST_FIRST.index(finding[0]))
        lines = [
            ProofLine(name, line.sentence, render_latex(line.relation), line.rules, line.lemmas)
            for name, proof in proofs.items()
            for line in proof.lines
        ]
        if statement.tuned and status == "proved":
            try:
                lines.append(ProofLine("", TUNING_SENTENCE, statement.tuning.latex, ("differentiation",)))
            except Exception as error:
                raise CatalogueError(f"Cannot tune {statement.id}: {error}") from error
        used = set[str]().union(*(p.rules for p in proofs.values()), *(o.rules for o in lemmas))
        used.update(rule for line in lines for rule in line.rules)
        return Outcome(
            statement,
            status,
            reason if status != "proved" else "",
            rules={name: description for name, description in RULES.items() if name in used},
            depends=tuple(lemma.id for lemma in lemmas),
            lines=tuple(lines),
            counterexample=next((part.counterexample for part in parts.values() if part.counterexample), ""),
            found_proof="\n\n".join(part.found_proof for part in parts.values() if part.found_proof),
            remark=" ".join(dict.fromkeys(part.remark for part in parts.values() if part.remark)),
        )

    def _prove_part(self, statement: Statement, name: str) -> PartOutcome:
        part, argument = statement[name], statement.arguments.get(name)
        outcome, counterexample = PartOutcome("assumed", "No proof is given."), None
        if argument:
            outcome = self._check_argument(part, argument, is_validated=not is_shipped(statement))
        elif self.is_searching and not (counterexample := find_counterexample(part, budget=QUICK_BUDGET)):
            outcome = self._search_proof(statement, name)
        if self.is_searching and outcome.status != "proved":
            counterexample = counterexample or find_counterexample(part)
        if counterexample is None:
            return outcome
        reason = f"It is false at {counterexample.point}, where it reads {counterexample.comparison}."
        reason = reason if counterexample.point else f"It reads {counterexample.comparison}, which is false."
        if outcome.status == "failed":
            is_same_point = f"false at {counterexample.point}," in outcome.reason
            reason = (
                f"{outcome.reason} So is the statement." if is_same_point else f"{reason} {outcome.reason}"
            )
        return PartOutcome("refuted", reason, outcome.proof, str(counterexample))

    def _check_argument(self, part: Part, argument: Argument, *, is_validated: bool = True) -> PartOutcome:
        """With `is_validated`, each accepted fact is also evaluated on instances of the hypotheses."""
        proof = None
        try:
            proof = Proof(part, self._find_lemma)
            proof.check_conclusion(argument(proof))
            remark = validate_proof(part, proof).remark if is_validated else ""
        except CatalogueError:
            raise
        except ProofError as error:
            diagnosis = explain_failure(part, error) if self.is_searching else ""
            return PartOutcome(
                "failed", f"{_locate_error(error, argument)}{error} {diagnosis}".strip(), proof
            )
        except (Exception, SystemExit) as error:
            return PartOutcome(
                "failed", f"{_locate_error(error, argument)}The proof raised {error!r}.", proof
            )
        namespace = getattr(argument, "__globals__", {})
        sources = [
            format_search(
                list_lines(solver, step, solver.sign_steps), solver.context, solver.facts, namespace
            )
            for solver, step in proof.searches
        ]
        return PartOutcome("proved", proof=proof, found_proof="\n\n".join(sources), remark=remark)

    def _search_proof(self, statement: Statement, name: str) -> PartOutcome:
        part = statement[name]
        try:
            solver = Solver(Proof(part, self._find_lemma), part.conclusion)
        except ProofError as error:
            return PartOutcome("failed", str(error))
        if (conclusion := solver.find_proof()) is None:
            return PartOutcome("assumed", f"{solver.failure} No counterexample was found.")
        lines = minimize_lines(solver, conclusion, lambda: Proof(part, self._find_lemma))
        outcome = self._check_argument(part, lambda proof: replay_lines(proof, lines))
        if outcome.status == "proved":
            namespace = self.registry.namespaces.get(statement.id)
            outcome.found_proof = format_proof(statement, name, lines, solver.context, namespace)
        return outcome

    def _find_lemma(self, lemma: str | Statement, part: str) -> Part:
        if isinstance(lemma, Statement):
            self.registry.register_statement(lemma)
        id = lemma if isinstance(lemma, str) else lemma.id
        if id in self._open_ids:
            raise ProofError(f"The proof is circular: {' uses '.join([*self._open_ids, id])}.")
        try:
            found = self.registry.find_statement(id)[part]
        except KeyError as error:
            raise ProofError(error.args[0]) from None
        self.prove_id(id)
        return found


def _locate_error(error: BaseException, argument: Argument) -> str:
    """The last line of the proof's own file in the traceback, as the prefix of a message."""
    filename = getattr(argument, "__code__", _locate_error.__code__).co_filename
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename
    ]
    return f"Line {lines[-1]}: " if lines and filename != __file__ else ""
