"""Builds an experiment's result, by evaluating its comparisons as one explicit case of a claim."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.results import Chart, Result
from lemmacheck.properties.property import run_claim


def build_chart(
    title: str,
    x_label: str,
    y_label: str,
    x: ArrayLike,
    curves: Mapping[str, ArrayLike],
    index: Any = ...,
    **style: Any,
) -> Chart:
    """Return a chart of the entries `index` of `x` (N,) and of `curves`, which broadcast to (N,)."""
    series = {name: np.broadcast_to(curve, np.shape(x))[index].tolist() for name, curve in curves.items()}
    return Chart(
        title=title, x_label=x_label, y_label=y_label, x=np.asarray(x)[index].tolist(), series=series, **style
    )


def build_experiment_result(
    claim_id: str,
    subject: Callable[..., Any],
    case: object,
    comparisons: Mapping[str, Iterable[Comparison]],
    seed: int,
    **fields: Any,
) -> Result:
    """Return the result of `comparisons`, by statement id. `fields` replace those of the result."""
    listed = {check: list(each) for check, each in comparisons.items()}
    result = run_claim(claim_id, list(listed), subject, lambda *_: listed, seed, explicit_cases=[case])
    return result.model_copy(update=fields)
