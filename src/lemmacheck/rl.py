"""The names for stating your own RL target. docs/check-td-code.md shows how they combine."""

from lemmacheck.properties.rl.api import *  # noqa: F403
from lemmacheck.properties.rl.api import __all__ as __all__
