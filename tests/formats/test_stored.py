"""Files of every released format still open whole. Never regenerate them: add a directory per version."""

import json
from pathlib import Path

import pytest

import lemmacheck
from examples.gallery import catalogue
from lemmacheck.properties.engine import counterexamples
from lemmacheck.reports.inputs import read_inputs

FILES = sorted(Path(__file__).parent.glob("*/*.json"))
CASES = [path for path in FILES if json.loads(path.read_text())["kind"] == "counterexample"]


def contains(opened, stored):
    """A later version may add fields, but loses none."""
    if isinstance(stored, dict):
        return all(key in opened and contains(opened[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(opened) == len(stored) and all(map(contains, opened, stored, strict=False))
    return opened == stored


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_counterexample_replays(path):
    case = counterexamples.load_counterexample(path)
    if case.claim in ("td-loss", "td-return", "meta-critic"):
        pytest.importorskip("torch")
    prefixes = ["td"] if case.claim.startswith(("td", "meta")) else ["full", "bandit"]
    (entry,) = (each for prefix in prefixes for each in catalogue.entries(prefix) if str(each) == path.stem)
    result = lemmacheck.replay(path, entry.subject)
    assert {result.step(row).verdict for witness in case.witnesses for row in witness.steps} == {"refuted"}


@pytest.mark.parametrize("path", [path for path in FILES if path not in CASES], ids=lambda path: path.stem)
def test_a_result_opens_whole(path):
    (found,) = read_inputs([path])
    parts = [
        found,
        found.proofs,
        *(entry.result for entry in found.entries),
        *found.evaluations,
        *found.trainings,
    ]
    stored = json.loads(path.read_text())
    assert any(contains(json.loads(part.model_dump_json()), stored) for part in parts if part is not None)
