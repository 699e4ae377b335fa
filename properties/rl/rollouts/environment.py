"""A Gymnasium environment that follows a script, and logs what it really did."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from lemmacheck.properties.rl.batches import Batch

OBSERVATION_SIZE = 4
Observation = NDArray[np.float32]


@dataclass
class Transition:
    """Observations are indices into `ScriptedEnvironment.observations`."""

    observation: int
    next_observation: int
    reward: float
    terminated: bool
    truncated: bool


class ScriptedEnvironment(gymnasium.Env[Observation, Any]):
    """Environment `index` repeats the rewards and flags of row `index` of `script`, modulo its row count.

    Actions have no effect. Observations are random, so that each identifies its environment and step.
    """

    def __init__(self, script: Batch, index: int) -> None:
        self.observation_space = gymnasium.spaces.Box(-1, 1, (OBSERVATION_SIZE,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(2)
        columns = (
            each[index % script.shape[0]].tolist()
            for each in (script.reward, script.terminated, script.truncated)
        )
        self._script = list(zip(*columns, strict=True))
        self._rng = np.random.default_rng(index)
        self._needs_reset = True
        self.observations: list[Observation] = []
        self.transitions: list[Transition] = []

    def _draw_observation(self) -> Observation:
        self.observations.append(2 * self._rng.random(OBSERVATION_SIZE, np.float32) - 1)
        return self.observations[-1].copy()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        # A reset within an episode is the collector's own time limit.
        if not self._needs_reset and self.transitions and not self.transitions[-1].terminated:
            self.transitions[-1].truncated = True
        self._needs_reset = False
        return self._draw_observation(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._needs_reset:
            raise gymnasium.error.ResetNeeded("step() was called without a reset() after the episode's end")
        reward, terminated, truncated = self._script[len(self.transitions) % len(self._script)]
        count, self._needs_reset = len(self.observations), terminated or truncated
        self.transitions.append(Transition(count - 1, count, reward, terminated, truncated))
        return self._draw_observation(), reward, terminated, truncated, {}
