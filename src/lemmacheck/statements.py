"""The names that a statement file needs: the language, `Statement`, the proof's types and the tactics."""

from lemmacheck.theory.api import *  # noqa: F403
from lemmacheck.theory.api import __all__ as __all__
