"""The names for stating a claim about a learner. docs/add-a-learner-claim.md shows how they combine."""

from lemmacheck.properties.online.api import *  # noqa: F403
from lemmacheck.properties.online.api import __all__ as __all__
