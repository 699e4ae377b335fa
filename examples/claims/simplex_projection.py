"""A claim about a plain function: it is the Euclidean projection onto the probability simplex."""

import numpy as np
from hypothesis import strategies as st

from lemmacheck import Case, Claim, Comparison, Parameter


class Point(Case):
    vector: list[float]


def generate_points(size):
    return st.builds(Point, vector=st.lists(st.floats(-10, 10, width=32), min_size=size, max_size=size))


def compare_projection(subject, case):
    vector = np.array(case.vector)
    x = np.asarray(subject(vector=vector.copy()), dtype=float)
    # In float32, a threshold from a running sum of n entries is off by at most n + 2 units of its scale.
    size, scale = len(vector), 1 + np.abs(vector).max()
    error = (size + 2) * scale * 2.0**-23
    yield Comparison("nonnegative", 0, x, error)
    yield Comparison("sums-to-one", x.sum(), 1, size * error, equal=True, label="the sum")
    # x is the nearest point if and only if no vertex e has <vector - x, e - x> > 0.
    residual = vector - x
    yield Comparison("nearest", residual.max(), residual @ x, 2 * (size + 1) * scale * error)


CLAIM = Claim(
    "simplex-projection",
    summary="I return the nearest probability vector.",
    checks={
        "nonnegative": "No entry is negative.",
        "sums-to-one": "The entries sum to 1.",
        "nearest": "No other probability vector is nearer.",
    },
    parameters=[Parameter("size", 1, 12, integer=True, minimum=1)],
    case_type=Point,
    cases=generate_points,
    compare=compare_projection,
)


def project_by_sorting(vector):
    thresholds = (np.cumsum(np.sort(vector)[::-1]) - 1) / np.arange(1, len(vector) + 1)
    return np.maximum(vector - thresholds.max(), 0)


def clip_and_normalise(vector):
    """Faulty: the result is on the simplex, but is not the nearest point."""
    clipped = np.maximum(vector, 1e-9)
    return clipped / clipped.sum()
