"""The public names for stating a claim about a learner, which `lemmacheck.online` exports."""

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options
from lemmacheck.properties.online.claim import learner_claim
from lemmacheck.properties.online.potential import ExponentialWeights
from lemmacheck.properties.online.reference import ReferenceRule
from lemmacheck.properties.online.rounding import UNIT
from lemmacheck.properties.online.setting import Setting
from lemmacheck.properties.online.theorem import EXPLORE, SHARE, STEP, Sides, Theorem
from lemmacheck.properties.online.trajectory import Run
from lemmacheck.properties.online.update_rule import Prediction, UpdateRule
from lemmacheck.theory.compiled import load_compiled
from lemmacheck.theory.runtime import Array

__all__ = [
    "EXPLORE",
    "SHARE",
    "STEP",
    "UNIT",
    "Array",
    "ExponentialWeights",
    "Options",
    "Prediction",
    "ReferenceRule",
    "Run",
    "Setting",
    "SetupError",
    "Sides",
    "Theorem",
    "UpdateRule",
    "learner_claim",
    "load_compiled",
]
