"""The lengths of rollout that `--horizon` allows."""

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.engine.options import Options

MAX_STEPS = 100_000


def get_horizon_range(options: Options, default_max: int) -> tuple[int, int]:
    """The inclusive range that `--horizon` pins, or 1 to `default_max`."""
    low, high = map(int, options.get_limits("horizon", 1, default_max))
    if high > MAX_STEPS:
        raise SetupError(f"--horizon is {high:,}, but the limit for RL code is {MAX_STEPS:,}.")
    return low, high


def get_probe_length(options: Options, preferred: int = 3) -> int:
    """A short length that the subject must accept, for learning how to call it."""
    low, high = get_horizon_range(options, preferred)
    return min(max(low, preferred), high)
