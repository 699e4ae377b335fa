"""The built-in claims. Each is the `CLAIM` of one module, whose name with hyphens is its id."""

import importlib
import pkgutil
from typing import Any

from lemmacheck.properties.engine.claim import Claim
from lemmacheck.properties.engine.errors import SetupError, build_name_error, require_torch
from lemmacheck.properties.engine.loading import load_object


def list_claim_ids() -> list[str]:
    """Return the ids of the built-in claims, without importing any."""
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def find_claim(given: str | Claim[Any]) -> Claim[Any]:
    """Return a claim from its built-in id, from `FILE.py:NAME` or `package.module:NAME`, or from itself."""
    if isinstance(given, str) and ":" not in given and not given.endswith(".py"):
        return _import_built_in(given)
    claim = load_object(given, "claim") if isinstance(given, str) else given
    if not isinstance(claim, Claim):
        name = given if isinstance(given, str) else "The claim"
        raise SetupError(f"{name} is a {type(claim).__name__} object, not a lemmacheck.Claim.")
    if claim.id in list_claim_ids() and claim is not _import_built_in(claim.id):
        raise SetupError(f"The id {claim.id!r} belongs to a built-in claim. Give your claim another id.")
    return claim


def _import_built_in(claim_id: str) -> Claim[Any]:
    if claim_id not in list_claim_ids():
        raise build_name_error("claim", claim_id, list_claim_ids())
    try:
        claim: Claim[Any] = importlib.import_module(f"{__name__}.{claim_id.replace('-', '_')}").CLAIM
    except ModuleNotFoundError as error:
        require_torch(f"The claim {claim_id!r}", str(error.name).partition(".")[0])
        raise
    return claim
