"""The result of `lemmacheck prove`: its JSON format and its text."""

from collections.abc import Iterator, Sequence
from typing import Literal

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from lemmacheck.properties.engine.results import Record, Verdict, get_worst_verdict
from lemmacheck.reports.display import as_text
from lemmacheck.reports.terminal import COLOURS, printable
from lemmacheck.theory.catalogue import statement_ids
from lemmacheck.theory.checker.proof import RULES
from lemmacheck.theory.prover import Outcome, ProofLine, Status
lazy from lemmacheck.reports.templating import render_fragment

VERDICTS: dict[Status, Verdict] = {
    "proved": "holds",
    "assumed": "inconclusive",
    "failed": "inconclusive",
    "refuted": "refuted",
}


class PartRecord(Record):
    """One part of a statement as LaTeX and, in `text`, as plain text."""

    name: str
    conclusion: str
    hypotheses: dict[str, str]
    definitions: dict[str, str]
    text: str


class ProofStep(Record):
    """One statement. It holds all that a lesson shows, so a stored result never has to import a file."""

    id: str
    title: str
    status: Status
    reason: str = ""
    """Why the status is not `proved`."""
    rules: list[str]
    """The trusted rules, those of its lemmas included."""
    depends: list[str]
    """The lemmas that its own proof uses."""
    is_builtin: bool = True
    setting: str = ""
    source: str = ""
    parts: list[PartRecord] = []  # noqa: RUF012
    lines: list[ProofLine] = []  # noqa: RUF012
    counterexample: str = ""
    found_proof: str = ""
    """Python source of what the search found."""
    remark: str = ""

    @property
    def verdict(self) -> Verdict:
        """The built-in claims that are marked false are refuted by the experiments of their lessons."""
        return "refuted" if self.is_builtin and self.id.startswith("false-") else VERDICTS[self.status]


class Proofs(Record):
    format: Literal[1] = 1
    kind: Literal["prove"] = "prove"
    verdict: Verdict
    tightness: None = None
    rounds: Literal[0] = 0
    steps: list[ProofStep]
    rules: dict[str, str]
    """What each trusted rule of the steps says."""

    def step(self, id: str) -> ProofStep:
        """Return the step of the statement `id`."""
        return {step.id: step for step in self.steps}[id]

    def __rich__(self) -> Group:
        table = _build_table("statement", "status", "uses", "trusted rules")
        numbers = {name: str(number) for number, name in enumerate({**RULES, **self.rules}, 1)}
        for step in self.steps:
            table.add_row(
                Text(printable(step.id)),
                Text(
                    "not proved" if step.status == "assumed" and not step.is_builtin else step.status,
                    COLOURS[step.verdict],
                ),
                Text(printable(", ".join(step.depends))),
                " ".join(map(numbers.__getitem__, step.rules)),
            )
        legend = _build_table("trusted rule", "what it says")
        for name, description in self.rules.items():
            legend.add_row(f"{numbers[name]:>2} {name}", Text(description))
        proved_count = sum(step.status == "proved" for step in self.steps)
        headline = Text.assemble(
            (self.verdict, COLOURS[self.verdict]),
            f"  {proved_count} of {len(self.steps)} proved, for symbolic sizes",
        )
        details = ["\n".join(map(printable, _describe_step(step))) for step in self.steps]
        blocks: list[RenderableType] = [
            table,
            *(Text(text) for text in details if text),
            *[legend] * bool(self.rules),
        ]
        return Group(headline, *(Padding(block, (1, 0, 0, 2), expand=False) for block in blocks))

    def format_found_proofs(self) -> str:
        """Return the source that the search found. It is no part of `__rich__`, which wraps long lines."""
        return "".join(
            f"\n# The search found this for {printable(step.id)}:\n{step.found_proof}"
            for step in self.steps
            if step.found_proof
        )

    def __str__(self) -> str:
        return f"{as_text(self)}\n{self.format_found_proofs()}".rstrip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return render_fragment("proofs", self)


def _describe_step(step: ProofStep) -> Iterator[str]:
    """A user's statement as it was read, and why a statement is not proved."""
    for part in () if step.is_builtin else step.parts:
        yield f"{step.id}{f', part {part.name}' if part.name else ''}: {part.text}"
    if step.reason:
        yield f"{step.id}: {step.reason}" if step.is_builtin else step.reason
    if step.remark and not step.is_builtin:
        yield step.remark


def _build_table(*headers: str) -> Table:
    table = Table(*headers, box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for column in table.columns:
        column.overflow = "fold"
    return table


def build_proof_step(outcome: Outcome) -> ProofStep:
    """Return the stored record of one statement's outcome."""
    statement = outcome.statement
    parts = [
        PartRecord(
            name=name,
            conclusion=part.latex,
            hypotheses=part.hypotheses_latex,
            definitions=part.definitions_latex,
            text=", given ".join(filter(None, [part.text, "; ".join(part.hypotheses_text.values())])),
        )
        for name, part in statement.parts.items()
    ]
    return ProofStep(
        id=outcome.id,
        title=statement.title,
        status=outcome.status,
        reason=outcome.reason,
        rules=list(outcome.rules),
        depends=list(outcome.depends),
        is_builtin=outcome.id in statement_ids(),
        setting=statement.setting,
        source=statement.source,
        parts=parts,
        lines=list(outcome.lines),
        counterexample=outcome.counterexample,
        found_proof=outcome.found_proof,
        remark=outcome.remark,
    )


def summarize_outcomes(outcomes: Sequence[Outcome]) -> Proofs:
    """Return the result that has a step for each of `outcomes`, and the worst of their verdicts."""
    return summarize_steps([build_proof_step(outcome) for outcome in outcomes])


def summarize_steps(steps: list[ProofStep]) -> Proofs:
    """Return the result that has `steps`, their trusted rules, and the worst of their verdicts."""
    return Proofs(
        verdict=get_worst_verdict(step.verdict for step in steps),
        steps=steps,
        rules={name: text for name, text in RULES.items() if any(name in step.rules for step in steps)},
    )
