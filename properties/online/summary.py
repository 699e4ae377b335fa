"""A run thinned to a few rounds: enough to compare adversaries and to draw charts, at any horizon."""

import numpy as np

from lemmacheck.properties.learners.phases import Array

POINT_COUNT = 120


class TrajectorySummary:
    """Named series, each with a row for each of `rounds`. A merged summary holds means over runs."""

    def __init__(self, round_count: int) -> None:
        count = min(POINT_COUNT, round_count)
        self.rounds = -(-np.arange(1, count + 1) * round_count // count)
        self.series: dict[str, Array] = {}
        self.run_count = 1

    def __getitem__(self, name: str) -> Array:
        return self.series[name]

    def record_chunk(self, start: int, series: dict[str, Array]) -> None:
        """Keep the marked rounds of `series`, whose rows are the rounds after `start`."""
        length = len(next(iter(series.values())))
        marked = slice(*self.rounds.searchsorted([start + 1, start + length + 1]))
        indices = self.rounds[marked] - start - 1
        for name, values in series.items():
            if name not in self.series:
                self.series[name] = np.zeros((len(self.rounds), *values.shape[1:]))
            self.series[name][marked] = values[indices]

    def merge_run(self, other: TrajectorySummary) -> None:
        """Include one more run of the same length in the means."""
        self.run_count += 1
        for name, mean in self.series.items():
            mean += (other[name] - mean) / self.run_count
