"""Finds the task family and the checkpoints that a command names."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from lemmacheck.impl.metacritic.bandits import Bandits
from lemmacheck.impl.metacritic.checkpoints import Checkpoint, load_checkpoint, shipped_path
from lemmacheck.impl.metacritic.errors import MetaCriticError
from lemmacheck.impl.metacritic.families import FAMILIES
from lemmacheck.impl.metacritic.family import Family, use_random_stream
from lemmacheck.impl.metacritic.results import Trained
from lemmacheck.properties.engine.crashes import CRASHES, describe_crash
from lemmacheck.properties.engine.errors import SetupError, build_name_error
from lemmacheck.properties.engine.loading import load_object

TRAINED: tuple[Trained, ...] = get_args(Trained)
FAMILY_TASK_COUNT = 16_384
type CheckpointPaths = str | Path | Iterable[str | Path] | None


@contextmanager
def open_family(given: object, device: str = "cpu") -> Iterator[Family]:
    """Yield a validated family, and turn the errors of its code and of `impl` into `SetupError`.

    Args:
        given: A built-in name, a family, or the address of a family or of a function that returns one.
        device: The torch device to validate it on.
    """
    is_built_in = isinstance(given, str) and ":" not in given
    try:
        if is_built_in and given not in FAMILIES:
            raise build_name_error("family", str(given), FAMILIES)
        family = FAMILIES[str(given)] if is_built_in else given
        if isinstance(family, str):
            loaded = load_object(family, "family")
            family = loaded() if callable(loaded) else loaded
        if not isinstance(family, Family):
            raise SetupError(f"A family is a Regression, Bandits or Control, not {type(family).__name__}.")
        if not is_built_in:
            with use_random_stream(0, device=device):
                family.validate()
        yield family
    except MetaCriticError as error:
        raise SetupError(str(error)) from None
    except SetupError:
        raise
    except CRASHES as error:
        if is_built_in:
            raise
        raise SetupError(f"The family could not be run. {describe_crash(error)}") from error


def list_paths(given: CheckpointPaths) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given or ()))


def load_checkpoints(family: Family, paths: Iterable[Path]) -> tuple[dict[str, Checkpoint], list[str]]:
    """Return a checkpoint for each method that has one, and the methods that use the shipped file."""
    loaded: dict[str, Checkpoint] = {}
    for path in paths:
        checkpoint = load_checkpoint(path, family)
        if loaded.setdefault(checkpoint.training.method, checkpoint) is not checkpoint:
            raise SetupError(f"{path} is a second checkpoint of {checkpoint.training.method}. Give one.")
    shipped = [method for method in TRAINED if FAMILIES.get(family.name) is family and method not in loaded]
    return loaded | {each: load_checkpoint(shipped_path(family, each), family) for each in shipped}, list(
        shipped
    )


def sample_bandit_means(given: object) -> NDArray[np.float64]:
    """Return `FAMILY_TASK_COUNT` tasks of a bandit family, as (K, 1, arms). Every call draws the same."""
    with open_family(given) as family, use_random_stream(0):
        if not isinstance(family, Bandits):
            raise SetupError(
                f"The floors are exact on bandits only, and {family.name} is a {type(family).__name__} "
                "family. Give a Bandits family, such as bandit-2."
            )
        return family.sample(FAMILY_TASK_COUNT).double().numpy()[:, None]
