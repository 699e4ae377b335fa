"""A small primal-dual interior-point solver, which only suggests squares to the linear programme."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

ITERATION_COUNT = 40
TRACE_BOUND = 100
"""The mean diagonal entry of a solution is at most this, with the target scaled to norm 1."""
RANK_TOLERANCE = 1e-9


def find_gram_matrices(groups: list[Array], free: Array, target: Array) -> list[tuple[Array, Array]] | None:
    """Find positive semidefinite matrices X of maximal rank with Σ ⟨A, X⟩ + free · y = target.

    Each of `groups` has the shape (rows, matrices, size, size), and `free` the shape (rows, columns). The
    result has each group's primal and dual matrices, or is None if there is no solution.
    """
    shapes = [group.shape[1:] for group in groups]
    matrix = np.concatenate([group.reshape(len(target), -1) for group in groups], axis=1)
    if free.size:
        basis = _find_range(free)
        matrix, target = matrix - basis @ (basis.T @ matrix), target - basis @ (basis.T @ target)
    basis = _find_range(matrix)
    if np.linalg.norm(target - basis @ (basis.T @ target)) > 1e-7 or np.linalg.norm(target) < 1e-9:
        return None
    matrix, target = basis.T @ matrix, basis.T @ target / np.linalg.norm(target)

    # Two more variables make the identity feasible: an artificial one to minimise, and the trace's slack.
    identity = np.concatenate([np.broadcast_to(np.eye(shape[1]), shape).ravel() for shape in shapes])
    matrix = np.block(
        [[matrix, (target - matrix @ identity)[:, None], np.zeros((len(target), 1))], [identity, 1, 1]]
    )
    bound = TRACE_BOUND * identity.sum()
    primal = np.append(identity, [1, bound - identity.sum() - 1])
    dual = np.append(identity, [2, 1])
    solver = InteriorPointSolver(matrix, np.append(target, bound), [*shapes, (2, 1, 1)], primal, dual)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        for _ in range(ITERATION_COUNT):
            gap = solver.primal @ solver.dual
            if gap < 1e-12 or solver.primal[-2] > 2 * gap + 1e-7:
                break
            solver.take_step()
    if not solver.primal[-2] < 1e-6:
        return None
    return list(zip(solver.split_vector(solver.primal), solver.split_vector(solver.dual), strict=True))[:-1]


def _find_range(matrix: Array) -> Array:
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    return np.asarray(vectors[:, values > RANK_TOLERANCE * max(values[-1], 1)])


class InteriorPointSolver:
    """Mehrotra's predictor-corrector method with the HKM direction, from a strictly feasible point."""

    def __init__(
        self, matrix: Array, target: Array, shapes: list[tuple[int, ...]], primal: Array, dual: Array
    ) -> None:
        self.matrix, self.target, self.shapes, self.primal, self.dual = matrix, target, shapes, primal, dual
        self.offsets = np.cumsum([np.prod(shape) for shape in shapes])[:-1]
        self.order = sum(count * size for count, size, _ in shapes)

    def split_vector(self, vector: Array) -> list[Array]:
        parts = np.split(vector, self.offsets, axis=-1)
        return [
            part.reshape(*vector.shape[:-1], *shape) for part, shape in zip(parts, self.shapes, strict=True)
        ]

    def _multiply_blocks(self, left: Array, middle: Array, right: list[Array]) -> Array:
        """The symmetric part of left · middle · right, for each leading row of `middle`."""
        blocks = zip(self.split_vector(left), self.split_vector(middle), right, strict=True)
        products = [x * y * z if x.shape[-1] == 1 else x @ y @ z for x, y, z in blocks]
        return np.concatenate([(p + p.mT).reshape(*middle.shape[:-1], -1) / 2 for p in products], axis=-1)

    def _find_step_length(self, point: Array, direction: Array) -> float:
        lowest = -1e-9
        for block, change in zip(self.split_vector(point), self.split_vector(direction), strict=True):
            inverse = np.linalg.inv(np.linalg.cholesky(block))
            lowest = min(lowest, np.linalg.eigvalsh(inverse @ change @ inverse.mT).min())
        return min(1, -0.95 / lowest)

    def take_step(self) -> None:
        inverses = [np.linalg.inv(block) for block in self.split_vector(self.dual)]
        schur = self.matrix @ self._multiply_blocks(self.primal, self.matrix, inverses).T
        gap = self.primal @ self.dual

        def find_direction(centre: Array) -> tuple[Array, Array]:
            dual = -np.linalg.solve(schur, self.target - self.matrix @ centre) @ self.matrix
            return centre - self.primal - self._multiply_blocks(self.primal, dual, inverses), dual

        primal, dual = find_direction(np.zeros_like(self.primal))
        predicted_gap = (self.primal + self._find_step_length(self.primal, primal) * primal) @ (
            self.dual + self._find_step_length(self.dual, dual) * dual
        )
        centring = max((predicted_gap / gap) ** 2, 0.05) * gap / self.order
        centre = centring * np.concatenate([inverse.ravel() for inverse in inverses])
        primal, dual = find_direction(centre - self._multiply_blocks(primal, dual, inverses))
        self.primal, self.dual = (
            self.primal + self._find_step_length(self.primal, primal) * primal,
            self.dual + self._find_step_length(self.dual, dual) * dual,
        )
