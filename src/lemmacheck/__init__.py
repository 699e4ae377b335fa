"""Prove the lemmas behind a learning algorithm, then hunt for inputs on which its code breaks them."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# A clone without symbolic links has text files here, in place of the four top-level directories.
if not os.path.isdir(os.path.join(__path__[0], "theory")):
    __path__.append(os.path.dirname(os.path.dirname(__path__[0])))

if TYPE_CHECKING:
    from lemmacheck.api import assert_holds as assert_holds
    from lemmacheck.api import audit as audit
    from lemmacheck.api import check as check
    from lemmacheck.api import replay as replay
    from lemmacheck.properties.engine.claim import Case as Case
    from lemmacheck.properties.engine.claim import Claim as Claim
    from lemmacheck.properties.engine.comparison import Comparison as Comparison
    from lemmacheck.properties.engine.comparison import Failure as Failure
    from lemmacheck.properties.engine.errors import SetupError as SetupError
    from lemmacheck.properties.engine.parameters import Parameter as Parameter
    from lemmacheck.properties.online.builder import make_learner as make_learner
    from lemmacheck.properties.online.simulation import play as play
    from lemmacheck.proving import assert_proved as assert_proved
    from lemmacheck.proving import prove as prove
    from lemmacheck.reporting.explaining import explain as explain
    from lemmacheck.reporting.publishing import report as report
    from lemmacheck.reports.display import Result as Result

# Names load on first use, so that `--help` and the pytest plugin start at once.
_HOMES = {
    "assert_holds": "api",
    "audit": "api",
    "check": "api",
    "replay": "api",
    "prove": "proving",
    "assert_proved": "proving",
    "explain": "reporting.explaining",
    "report": "reporting.publishing",
    "play": "properties.online.simulation",
    "make_learner": "properties.online.builder",
    "Result": "reports.display",
    "Claim": "properties.engine.claim",
    "Case": "properties.engine.claim",
    "Comparison": "properties.engine.comparison",
    "Failure": "properties.engine.comparison",
    "Parameter": "properties.engine.parameters",
    "SetupError": "properties.engine.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lemmacheck' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lemmacheck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
