"""Reads the results that a report is to show."""

import os
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from lemmacheck.impl.metacritic.results import Evaluation, Training, Transfer
from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.engine.storage import read_json
from lemmacheck.reports.contents import Report, ReportPart
from lemmacheck.reports.entries import Entry
from lemmacheck.reports.proofs import Proofs

StoredRecord = Result | Proofs | Evaluation | Training | Transfer | Report
ReportInput = str | os.PathLike[str] | StoredRecord
MAX_INPUTS = 10_000
_MODELS: dict[str, type[StoredRecord]] = {
    **dict.fromkeys(["check", "replay", "audit", "property"], Result),
    "prove": Proofs,
    "metacritic": Evaluation,
    "metacritic-training": Training,
    "metacritic-transfer": Transfer,
    "report": Report,
}


class _Kind(BaseModel):
    kind: str


def read_inputs(inputs: Sequence[ReportInput]) -> list[ReportPart]:
    """Return one part for each of `inputs`: a record, or the path of its JSON file."""
    if len(inputs) > MAX_INPUTS:
        raise SetupError(f"A report takes at most {MAX_INPUTS:,} results, not {len(inputs):,}.")
    return [
        _convert_to_part(_read_record(Path(each)) if isinstance(each, str | os.PathLike) else each)
        for each in inputs
    ]


def _read_record(path: Path) -> StoredRecord:
    if path.name.partition(":")[0].endswith(".py"):
        raise SetupError(
            f"{path} is Python source, and a report runs none of your code. Give it the --json of "
            "`lemmacheck prove` or `lemmacheck check`, such as `lemmacheck prove FILE.py --json proofs.json`."
        )
    kind = read_json(path, _Kind, "result").kind
    if kind == "counterexample":
        raise SetupError(
            f"{path} is a counterexample, not a result. Make one from it with "
            "`lemmacheck replay COUNTEREXAMPLE.json FILE.py:NAME --json RESULT.json`."
        )
    if kind not in _MODELS:
        raise SetupError(
            f"{path} is not a lemmacheck result: its kind is {kind[:40]!r}. Write one with --json."
        )
    return read_json(path, _MODELS[kind], "result")


def _convert_to_part(record: StoredRecord) -> ReportPart:
    match record:
        case Report():
            return record
        case Result():
            return ReportPart(entries=[Entry(result=record)])
        case Proofs():
            return ReportPart(proofs=record)
        case Evaluation():
            return ReportPart(evaluations=[record])
        case Training():
            return ReportPart(trainings=[record])
        case Transfer():
            return ReportPart(transfers=[record])
    raise SetupError(
        f"A report takes results or the paths of their JSON files, not a {type(record).__name__}."
    )
