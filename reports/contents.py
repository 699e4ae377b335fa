"""Everything that a report shows, as data. `Report` is the format of `results.json`."""

# ruff: noqa: RUF012 (pydantic copies each default)

from collections.abc import Iterable, Mapping, Sequence, Sized
from copy import replace
from itertools import chain, count
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from lemmacheck.impl.metacritic.results import Evaluation, Training, Transfer
from lemmacheck.properties.engine.listeners import Role
from lemmacheck.properties.engine.recorder import get_versions
from lemmacheck.properties.engine.results import Record, Verdict, get_worst_verdict
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.proofs import Proofs, ProofStep
from lemmacheck.theory.prover import BEST_FIRST


class Recording(Record):
    """A short run for the stepper. Every list has one item for each round."""

    model_config = ConfigDict(allow_inf_nan=False)

    title: str
    story: str
    payoffs: list[list[float]]
    strategies: list[list[float]]
    drawn: list[int] | None = None
    sides: dict[str, list[tuple[float, float]]]
    """The left and the right side of each statement."""
    tolerance: float

    @model_validator(mode="after")
    def _require_equal_lengths(self) -> Self:
        lists: list[Sized] = [self.payoffs, self.strategies, self.drawn or self.payoffs, *self.sides.values()]
        if not self.payoffs or not self.sides or len(set(map(len, lists))) > 1:
            raise ValueError("a recording needs one item for each round in every list")
        return self


class ReportPart(Record):
    """What one task or one input file adds to a report."""

    proofs: Proofs | None = None
    entries: list[Entry] = []
    evaluations: list[Evaluation] = []
    trainings: list[Training] = []
    transfers: list[Transfer] = []
    shipped: list[Evaluation] = []
    shipped_transfers: list[Transfer] = []
    """Records that came with the package. They were not run again, so they do not count in the verdict."""
    recordings: list[Recording] = []
    left_out: list[str] = []
    unfinished: bool = False


class ReportStep(Record):
    id: str
    subject: str
    verdict: Verdict
    """For an entry, `Entry.verdict`: a faulty subject holds when it is refuted."""


class Report(ReportPart):
    format: Literal[1] = 1
    kind: Literal["report"] = "report"
    verdict: Verdict
    tightness: float | None
    rounds: int
    steps: list[ReportStep]
    versions: dict[str, str] = {}

    @classmethod
    def merge_parts(cls, parts: Sequence[ReportPart]) -> Self:
        """Return the report of `parts`. A record that occurs twice is kept once."""
        proofs = _merge_proofs([part.proofs for part in parts if part.proofs])
        entries = list({_compute_key(entry): entry for part in parts for entry in part.entries}.values())
        evaluations = _drop_duplicates(record for part in parts for record in part.evaluations)
        transfers = _drop_duplicates(record for part in parts for record in part.transfers)
        measurements: list[Evaluation | Transfer] = [*evaluations, *transfers]
        outcomes = [("proofs", "theory", proofs.verdict)] if proofs else []
        outcomes += [(entry.result.claim, entry.result.subject, entry.verdict) for entry in entries]
        outcomes += [(record.kind, record.family, record.verdict) for record in measurements]
        steps = [ReportStep(id=id, subject=subject, verdict=verdict) for id, subject, verdict in outcomes]
        unfinished = any(part.unfinished for part in parts)
        verdicts = [step.verdict for step in steps]
        if unfinished:
            verdicts.append("inconclusive")
        tightest = find_tightest(entries)
        # torch may have been imported by a worker process only.
        torch_versions = {entry.result.versions.get("torch", "") for entry in entries} - {""}
        return cls(
            verdict=get_worst_verdict(verdicts),
            tightness=tightest.result.tightness if tightest else None,
            rounds=sum(each.result.rounds for each in entries) + sum(each.rounds for each in measurements),
            steps=steps,
            proofs=proofs,
            entries=entries,
            evaluations=evaluations,
            trainings=_drop_duplicates(record for part in parts for record in part.trainings),
            transfers=transfers,
            shipped_transfers=_drop_duplicates(record for part in parts for record in part.shipped_transfers),
            shipped=_drop_duplicates(record for part in parts for record in part.shipped),
            recordings=_drop_duplicates(record for part in parts for record in part.recordings),
            left_out=list(dict.fromkeys(note for part in parts for note in part.left_out)),
            unfinished=unfinished,
            versions=get_versions() | ({"torch": min(torch_versions)} if torch_versions else {}),
        )

    def select_entries(self, *roles: Role) -> list[Entry]:
        """Return the entries whose role is one of `roles`."""
        return [entry for entry in self.entries if entry.role in roles]


def find_tightest(entries: Sequence[Entry]) -> Entry | None:
    """Return the check with the largest tightness or, with no check, the property of regret that has it."""
    measured = [
        entry
        for entry in entries
        if not entry.expects_refutation
        and entry.result.tightness is not None
        and (entry.role == "check" or "regret" in entry.result.measures)
    ]
    return max(measured, key=lambda entry: (entry.role == "check", entry.result.tightness), default=None)


def _compute_key(entry: Entry) -> str:
    return entry.model_dump_json(exclude={"result": {"seconds", "versions"}})


def _drop_duplicates[Model: BaseModel](records: Iterable[Model]) -> list[Model]:
    return list({record.model_dump_json(): record for record in records}.values())


def _merge_proofs(runs: list[Proofs]) -> Proofs | None:
    """Where two runs disagree about a statement, the worse status is kept."""
    if not runs:
        return None
    steps: dict[str, ProofStep] = {}
    for step in (step for proofs in runs for step in _rename_conflicts(proofs.steps, steps)):
        if step.id not in steps or BEST_FIRST.index(step.status) > BEST_FIRST.index(steps[step.id].status):
            steps[step.id] = step
    return Proofs(
        verdict=get_worst_verdict(proofs.verdict for proofs in runs),
        steps=list(steps.values()),
        rules={name: description for proofs in runs for name, description in proofs.rules.items()},
    )


def _rename_conflicts(steps: list[ProofStep], earlier: Mapping[str, ProofStep]) -> list[ProofStep]:
    """A user's statement gets a numeric suffix if an `earlier`, different statement has its id."""
    new_ids, own_ids = {}, {step.id for step in steps}
    for step in (step for step in steps if not step.is_builtin):
        suffixed = (id for number in count(2) if (id := f"{step.id}-{number}") not in own_ids)
        new_ids[step.id] = next(
            id for id in chain([step.id], suffixed) if id not in earlier or earlier[id].parts == step.parts
        )

    def rename_all(ids: Iterable[str]) -> list[str]:
        return [new_ids.get(id, id) for id in ids]

    return [
        step.model_copy(
            update={
                "id": new_ids.get(step.id, step.id),
                "depends": rename_all(step.depends),
                "lines": [replace(line, lemmas=tuple(rename_all(line.lemmas))) for line in step.lines],
            }
        )
        for step in steps
    ]
