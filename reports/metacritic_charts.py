"""Plots of the Meta-Critic's records: scores, few-shot fits, training losses, the probe of z and transfer."""

from collections.abc import Sequence

import numpy as np

from lemmacheck.impl.metacritic.results import (
    METHODS,
    Curves,
    Evaluation,
    Probe,
    Score,
    ShiftScore,
    Training,
    Transfer,
)
from lemmacheck.reports.charts import Plot, Series, build_plot, mask_nonfinite

MAX_FITS = 4


def plot_evaluation(record: Evaluation) -> list[Plot]:
    """Return the plots of `record`: its scores, and its trainings, fits and probe if it has them."""
    plots = [_plot_scores(record)]
    if critics := [each for each in record.trainings if each.method.endswith("critic") and each.losses]:
        plots.append(plot_trainings(critics, "squared TD loss"))
    for number, fit in enumerate(record.fits[:MAX_FITS], 1):
        plots.append(_plot_fit(f"Task {number}, fitted from {fit.budget} {record.unit}", fit))
    if (probe := record.probe) is not None:
        is_pole = record.family == "cartpole" and "pole" not in probe.parameter
        plots += _plot_probe(probe, f"pole {probe.parameter}" if is_pole else probe.parameter)
    return plots


def plot_transfer(record: Transfer) -> list[Plot]:
    """Return the plot of each method's error against the size of the shift, and that of one shifted task."""
    series = _list_score_series([(score.size, score) for score in record.scores])
    label = f"{'confirmed' if record.shift else 'most harmful'}: {record.direction}"
    title, marker = "Error against shift, with its 95% interval", (record.direction.size, label)
    plots = [build_plot(title, "size of the shift", "mean squared error", series, log_y=True, marker=marker)]
    if record.example is not None:
        plots.append(_plot_fit(f"One task at that shift, from {record.shots} shots", record.example))
    return plots


def plot_trainings(trainings: Sequence[Training], y_label: str = "loss") -> Plot:
    """Return the plot of the loss of each of `trainings` against its step."""
    series = []
    for training in trainings:
        steps, losses = mask_nonfinite(training.losses).reshape(-1, 2).T
        series.append(Series(training.method, steps, losses, colour=_get_colour(training.method)))
    return build_plot("Meta-training", "step", y_label, series, log_y=True)


def _get_colour(method: str) -> int:
    return list(METHODS).index(method) if method in METHODS else len(METHODS)


def _plot_scores(record: Evaluation) -> Plot:
    series = _list_score_series([(score.budget, score) for score in record.scores])
    title = "Each method, with its 95% interval"
    return build_plot(title, record.unit, record.measure, series, log_y=not record.higher_is_better)


def _list_score_series(scores: Sequence[tuple[float, Score | ShiftScore]]) -> list[Series]:
    """Return one series for each method among `scores`, which are paired with their x values."""
    series = []
    for method in dict.fromkeys(score.method for _, score in scores):
        rows = sorted((x, score.mean, *score.interval) for x, score in scores if score.method == method)
        x, means, lower, upper = mask_nonfinite(rows).T
        series.append(Series(method, x, means, colour=_get_colour(method), interval=(lower, upper)))
    return series


def _plot_fit(title: str, fit: Curves) -> Plot:
    x, truth = mask_nonfinite(fit.x), mask_nonfinite(fit.truth)
    series = [
        Series(
            method,
            x,
            mask_nonfinite(y),
            "line" if method in ("meta-critic", "guarded-critic") else "faint",
            _get_colour(method),
        )
        for method, y in fit.methods.items()
    ]
    point_x, point_y = mask_nonfinite(fit.points).reshape(-1, 2).T
    series += [Series("truth", x, truth, "limit"), Series("labelled points", point_x, point_y, "points")]
    # A baseline that diverges must not flatten the other curves.
    y_extent = np.concatenate([1.7 * truth - 0.7 * truth.mean(), point_y]) if len(truth) else None
    return build_plot(title, "x", "y", series, y_extent=y_extent)


def _plot_probe(probe: Probe, name: str) -> list[Plot]:
    truth = mask_nonfinite(probe.truth)
    if not len(truth) or len(probe.z) != len(truth) or len(set(map(len, probe.z))) > 1 or not probe.z[0]:
        return []
    z = np.nan_to_num(mask_nonfinite(probe.z))
    z -= z.mean(axis=0)
    component = z @ np.linalg.svd(z, full_matrices=False)[2][0]
    # The sign of a principal axis is arbitrary.
    component *= -1 if component @ truth < 0 else 1
    ends = np.array([truth.min(), truth.max()])
    embeddings = [Series("an unseen task", truth, component, "points", 0)]
    predictions = [
        Series("an unseen task", truth, mask_nonfinite(probe.predicted), "points", 0),
        Series("exact", ends, ends, "limit"),
    ]
    return [
        build_plot(f"z against {name}", name, "mean z, along its first principal axis", embeddings),
        build_plot(f"{name.capitalize()}, read from z", name, "linear prediction", predictions),
    ]
