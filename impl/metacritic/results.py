"""What training and evaluation found, as data. These models are stored formats, and need no torch."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveInt

SHIPPED = Path(__file__).with_name("shipped")
"""Holds FAMILY.METHOD.safetensors, and FAMILY.json: the full `Evaluation` of those checkpoints."""

Trained = Literal["meta-critic", "blind-critic", "pretrained", "maml"]
"""The methods that have a checkpoint."""
METHODS = {
    "meta-critic": "A fresh actor, taught by the frozen Meta-Critic",
    "guarded-critic": "Hedge over the Meta-Critic's prediction and two Gaussian processes",
    "meta-critic-labelled": "The Meta-Critic's actor, on the labelled inputs alone",
    "blind-critic": "A fresh actor, taught by a frozen critic that sees no trace",
    "scratch": "A fresh actor, trained on the new task's data alone",
    "pretrained": "One actor trained on all tasks, then fine-tuned",
    "maml": "MAML's starting actor, then fine-tuned",
    "gaussian-process": "A Gaussian process on the new task's data alone",
    "bayes": "The Bayes rule, which knows the family's prior",
}
Verdict = Literal["holds", "refuted", "inconclusive"]
Interval = tuple[float, float]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Recipe(Record):
    """How a method is meta-trained."""

    model_config = ConfigDict(extra="forbid")

    steps: int
    rate: float
    """Adam's highest rate. It falls to zero along a cosine."""
    tasks: int = 64
    """M, the tasks in a batch."""
    cohort: PositiveInt = 25
    """The steps that one set of tasks and their actors stay for. A checkpoint can be saved between sets."""
    actor_rate: float = 0.01
    """The rate of each task's own actor: Adam's beside a critic, or that of MAML's inner steps."""
    inner_steps: int = 0
    """MAML's. With none it is one actor trained on all tasks."""


class Training(Record):
    """The making of one checkpoint."""

    format: Literal[1] = 1
    kind: Literal["metacritic-training"] = "metacritic-training"
    family: str
    method: Trained
    command: str
    seed: int
    recipe: Recipe
    device: str = "cpu"
    step: int = 0
    """The steps taken so far."""
    seconds: float = 0.0
    """CPU time, over all threads."""
    losses: list[tuple[int, float]] = []
    """(step, mean loss of the cohort that ended there). For a critic it is the squared TD loss."""
    versions: dict[str, str] = {}


class Score(Record):
    method: str
    budget: int
    mean: float
    interval: Interval
    """95%, over tasks."""


class Goal(Record):
    """It holds or is refuted only if its whole 95% interval says so."""

    id: str
    verdict: Verdict
    detail: str


class Curves(Record):
    """One few-shot fit."""

    budget: int
    points: list[tuple[float, float]]
    x: list[float]
    truth: list[float]
    methods: dict[str, list[float]]


class Probe(Record):
    """A linear map from a task's mean z to its first parameter, fitted on other tasks."""

    parameter: str
    truth: list[float]
    predicted: list[float]
    z: list[list[float]]
    r2: float
    interval: Interval
    single_trace_r2: float
    """The same from the z of one trace."""
    untrained_r2: float
    untrained_single_trace_r2: float
    """The controls: both again with an encoder at random weights."""


class Evaluation(Record):
    format: Literal[1] = 1
    kind: Literal["metacritic"] = "metacritic"
    family: str
    command: str
    verdict: Verdict
    tightness: None = None
    rounds: int
    """The shots, pulls or games given to new actors, over all tasks and methods."""
    steps: list[Goal]
    scores: list[Score]
    """Ours has the method `meta-critic`. Over its budgets, a method's scores are its learning curve."""
    measure: str
    unit: str
    """What a score measures, and what a budget counts."""
    higher_is_better: bool
    tasks: int
    seed: int
    fits: list[Curves] = []
    probe: Probe | None = None
    trainings: list[Training] = []
    notes: list[str] = []
    seconds: float = 0.0
    """CPU time."""

    def score(self, method: str, budget: int) -> Score:
        return {(score.method, score.budget): score for score in self.scores}[method, budget]


class Shift(Record):
    """A change of a regression family. Offsets and noise are in standard deviations of the unshifted data."""

    input_offset: float = 0.0
    input_octaves: float = 0.0
    """The inputs' distance from their mean is multiplied by 2 to this power."""
    label_offset: float = 0.0
    label_octaves: float = 0.0
    label_noise: float = 0.0

    @property
    def size(self) -> float:
        return float(sum(abs(value) for _, value in self))

    def __str__(self) -> str:
        parts = [
            f"{name} {text}"
            for name, offset, octaves in (
                ("inputs", self.input_offset, self.input_octaves),
                ("labels", self.label_offset, self.label_octaves),
            )
            for value, text in ((octaves, f"× {2**octaves:.3g}"), (offset, f"{offset:+g} sd"))
            if value
        ]
        if self.label_noise:
            parts.append(f"label noise of {self.label_noise:g} sd")
        return ", ".join(parts) or "no shift"


class ShiftScore(Record):
    method: str
    size: float
    """The size of the shift, in the direction of `Transfer.direction`."""
    mean: float
    interval: Interval


class Transfer(Record):
    """The search for the smallest shift at which `method` is worse than the Gaussian process."""

    format: Literal[1] = 1
    kind: Literal["metacritic-transfer"] = "metacritic-transfer"
    family: str
    method: str
    command: str
    verdict: Verdict
    tightness: None = None
    rounds: int
    """The tasks that `method` was scored on, over all shifts."""
    steps: list[Goal]
    shots: int
    seed: int
    shift: Shift | None
    """The confirmed shift, if there is one."""
    direction: Shift
    """That shift or else the most harmful one tried. `scores` is for its multiples."""
    scores: list[ShiftScore]
    """Mean squared errors."""
    example: Curves | None = None
    """One task at `direction`, if inputs and labels are single numbers."""
    notes: list[str] = []
    seconds: float = 0.0


def shipped_transfers() -> list[Transfer]:
    """The stored transfer searches of the shipped checkpoints."""
    return [
        Transfer.model_validate_json(path.read_bytes()) for path in sorted(SHIPPED.glob("transfer/*.json"))
    ]


def shipped_evaluations() -> list[Evaluation]:
    """The stored scores of the shipped checkpoints: regression first, then bandits, then cartpole."""
    records = [Evaluation.model_validate_json(path.read_bytes()) for path in SHIPPED.glob("*.json")]
    return sorted(records, key=lambda record: (("shots", "pulls", "games").index(record.unit), record.family))
