"""The claim that a function is the categorical projection of distributional RL."""

from copy import replace
from functools import partial

import numpy as np

from lemmacheck.properties.engine.errors import SetupError
from lemmacheck.properties.rl.api import (
    DISCOUNT,
    UNIT_ROUNDOFF,
    Array,
    Batch,
    Input,
    Role,
    Scalar,
    Target,
    make_target_claim,
)
from lemmacheck.theory.compiled import load_compiled


def _get_spacing(batch: Batch) -> float:
    if batch.v_max <= batch.v_min:
        raise SetupError("v_max must exceed v_min. Pin both with --set, or neither.")
    return float((batch.v_max - batch.v_min) / (batch.atom_count - 1))


def _get_support(batch: Batch) -> Array:
    return np.asarray(batch.v_min + _get_spacing(batch) * np.arange(batch.atom_count))


def compute_categorical_target(batch: Batch) -> Array:
    """The (1,N,Z) distributions that the statement `categorical-target` defines."""
    return load_compiled("categorical-target", "mean").value(
        "target",
        rewards=batch.reward,
        terminated=batch.terminated,
        discount=batch.discount,
        next_probabilities=batch.next_probabilities,
        support=_get_support(batch),
        spacing=_get_spacing(batch),
    )


def _compute_tolerance(batch: Batch) -> float:
    """An atom's position, in spacings, has 8 roundings, and 2Z more if the spacing is a rounded difference.

    Its terms are at most 3 max|z| unless it is clipped. Summing the shares of the mass adds 2Z roundings.
    """
    size = 3 * max(abs(batch.v_min), abs(batch.v_max)) / _get_spacing(batch)
    return float((8 + 2 * batch.atom_count) * UNIT_ROUNDOFF * (size + 1))


def _align_support(batch: Batch) -> Batch:
    """Make every atom exact in float32, so that a moved atom can fall exactly on another."""
    v_min, gap_count = round(4 * batch.v_min) / 4, batch.atom_count - 1
    spacing = 2.0 ** round(np.log2(max(batch.v_max - v_min, 1) / gap_count))
    return replace(batch, v_min=v_min, v_max=v_min + spacing * gap_count)


def _project_wrongly(batch: Batch, mistake: str) -> Array:
    """The usual projection by floor and ceil, with one `mistake`."""
    last = batch.atom_count - 1
    atoms = batch.reward[..., None] + batch.discount * ~batch.terminated[..., None] * _get_support(batch)
    unclipped = (atoms[0] - batch.v_min) / _get_spacing(batch) * (1 + (mistake == "spacing") / last)
    positions = (unclipped.round() if mistake == "nearest" else unclipped).clip(0, last)
    lower, upper = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    mass = batch.next_probabilities[0] * ((positions == unclipped) | (mistake != "unclipped"))
    shares = [
        upper - positions + (lower == upper) * {"lost": 0, "doubled": 2}.get(mistake, 1),
        positions - lower,
    ]
    projected, rows = np.zeros(mass.shape), np.arange(len(mass))[:, None]
    for columns, share in zip((lower, upper), shares[::-1] if mistake == "swapped" else shares, strict=True):
        if mistake == "overwritten":
            projected[rows, columns] += mass * share
        else:
            np.add.at(projected, (rows, columns), mass * share)
    return projected[None]


_CAUSES = {
    "lost": "mass is lost where a moved atom falls exactly on an atom: floor = ceil, so both shares are 0",
    "doubled": "mass is counted twice where a moved atom falls exactly on an atom",
    "unclipped": "mass beyond the ends of the support is dropped. Clip the atoms",
    "nearest": "each atom's mass goes to its nearest atom. Split it between both neighbours",
    "swapped": "the shares of the two neighbours are swapped. The nearer atom takes more",
    "spacing": "the spacing is (v_max − v_min)/Z. Divide by Z − 1",
    "overwritten": "an indexed += keeps one share for each repeated index. Use index_add or add.at",
}


TARGET = Target(
    name="the projected distribution",
    reference=compute_categorical_target,
    is_sequential=False,
    values=(),
    inputs=[
        Input(
            "next_probabilities",
            ["next_probs", "next_dist", "next_distribution", "next_pmfs", "probs", "probabilities"],
            kind="probabilities",
            is_vector=True,
        )
    ],
    scalars=[
        DISCOUNT,
        Scalar("v_min", -200, 10, -2.0, ["vmin", "Vmin", "V_min"], domain=(-1e4, 1e4)),
        Scalar("v_max", -10, 200, 6.0, ["vmax", "Vmax", "V_max"], domain=(-1e4, 1e4)),
    ],
    width=Scalar("atom_count", 2, 51, 5, ["n_atoms", "num_atoms", "atom_size"], domain=(2, 1001)),
    roles=[
        Role("support", ["atoms", "z"], ["v_min", "v_max"], _get_support),
        Role("spacing", ["delta_z"], [], _get_spacing),
    ],
    tolerance=_compute_tolerance,
    normalize=_align_support,
    mistakes=lambda: [(cause, partial(_project_wrongly, mistake=name)) for name, cause in _CAUSES.items()],
)
CLAIM = make_target_claim(
    "categorical-target",
    TARGET,
    summary="I project the moved atoms of a return's distribution onto its support.",
)
