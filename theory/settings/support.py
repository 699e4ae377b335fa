"""An evenly spaced support of Z atoms, and the linear split of a point between its two neighbours."""

import sympy as sp

from lemmacheck.theory.language import Domain, Maximum, Quantity, equal, scalar
from lemmacheck.theory.tactics import magnitude

ATOMS = Domain("atoms", "Z")
Z = ATOMS.last
i, j = ATOMS.indices("i", "j")
z = Quantity("support", "z", ATOMS)
spacing = scalar("spacing", r"\Delta")
point = scalar("point", "u")

EVENLY_SPACED = {"spacing_positive": spacing > 0, "evenly_spaced": equal(z[i + 1], z[i] + spacing)}


def split_linearly(position: sp.Expr) -> sp.Expr:
    """Return atom i's share of a unit mass at `position`: 1 at the atom, and 0 from one spacing away."""
    return Maximum(spacing - magnitude(position - z[i]), 0) / spacing
