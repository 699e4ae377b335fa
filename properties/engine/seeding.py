"""The global random generators that subjects draw from. Nothing here imports torch."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def seed_globals(seed: int) -> None:
    """Seed `random`, NumPy's global generator and, if it is loaded, torch's."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if (torch := sys.modules.get("torch")) is not None:
        # torch.manual_seed also queues work for every accelerator, at fifty times the cost.
        (torch.manual_seed if torch.cuda.is_initialized() else torch.default_generator.manual_seed)(seed)


def get_global_generators() -> dict[str, object]:
    """Return the CPU generators that `seed_globals` seeds, by library."""
    generators = {"random": getattr(random.seed, "__self__", None), "numpy": np.random.mtrand._rand}
    return generators | ({"torch": torch.default_generator} if (torch := sys.modules.get("torch")) else {})


@contextmanager
def preserve_global_generators() -> Iterator[None]:
    """Restore every generator that `seed_globals` seeds, on exit."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if (torch := sys.modules.get("torch")) is not None:
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            if torch.cuda.is_initialized():
                stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        yield
