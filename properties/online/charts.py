"""The worst case of a search, as figures and charts in its result."""

import numpy as np

from lemmacheck.properties.engine.results import Chart
from lemmacheck.properties.engine.search import Search
from lemmacheck.properties.learners.phases import Array
from lemmacheck.properties.online.case import LearnerCase
from lemmacheck.properties.online.summary import TrajectorySummary
from lemmacheck.properties.online.theorem import Theorem

HEATMAP_ROW_COUNT = 16
_RUN_SERIES = ("strategies", "payoffs", "regrets", "bounds", "earned", "best")
"""Any other series of a summary is the slack of one step of the proof."""


def record_worst_case(
    search: Search[LearnerCase], case: LearnerCase, summary: TrajectorySummary, measures: dict[str, float]
) -> None:
    """Record the case behind the tightness. For a bound in expectation, `summary` is a mean over seeds."""
    recorder = search.recorder
    recorder.worst, recorder.measures = search.build_witness(case), measures
    recorder.charts = build_charts(search.subject.theorem, summary)


def build_charts(theorem: Theorem, summary: TrajectorySummary) -> list[Chart]:
    """The regret against its bound, the slack of each step, and heatmaps of payoffs and strategies."""

    def build_chart(title: str, y_label: str, series: dict[str, Array], style: str = "lines") -> Chart:
        is_finite = np.isfinite(np.stack([*series.values()])).all(axis=0)
        # Six digits are more than a picture shows, and keep the result file small.
        short = {
            label: [float(f"{value:.6g}") for value in values[is_finite]] for label, values in series.items()
        }
        fields = {"title": title, "x_label": "round", "y_label": y_label, "series": short, "style": style}
        return Chart.model_validate({"x": summary.rounds[is_finite].tolist(), **fields})

    charts = []
    if theorem.bound is not None:
        name = "pseudo-regret" if theorem.setting.in_expectation else "regret"
        regrets, bounds = np.broadcast_arrays(summary["regrets"], summary["bounds"])
        indices = np.arange(len(regrets)), (regrets / np.maximum(bounds, 1e-300)).argmax(axis=1)
        regret, bound = regrets[indices], bounds[indices]
        charts.append(
            build_chart(f"{name.capitalize()} against its bound", name, {name: regret, "bound": bound})
        )
        slack = {id: values for id, values in summary.series.items() if id not in _RUN_SERIES}
        if slack and not theorem.distributions:
            slack = {
                name: regret,
                **slack,
                f"the last step to {theorem.check}": bound - regret - sum(slack.values()),
            }
            charts.append(build_chart("Where the slack goes", name, slack, "stacked"))
    actions = summary["payoffs"].shape[1]
    blocks = np.array_split(np.arange(actions), min(actions, HEATMAP_ROW_COUNT))
    rows = {f"{block[0]}" if len(block) == 1 else f"{block[0]}–{block[-1]}": block for block in blocks}
    payoffs = np.diff(summary["payoffs"], axis=0, prepend=0) / np.diff(summary.rounds, prepend=0)[:, None]
    quantity = "probability" if theorem.setting.domain == "simplex" else "coordinate"
    for title, values in ("payoff", payoffs), (quantity, summary["strategies"]):
        series = {label: values[:, block].mean(axis=1) for label, block in rows.items()}
        charts.append(build_chart(f"Mean {title} of each action", "action", series, "heatmap"))
    return charts
