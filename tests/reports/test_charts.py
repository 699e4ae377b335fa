import re

import numpy as np
import pytest

from lemmacheck.impl.metacritic.results import shipped_evaluations
from lemmacheck.properties.engine.results import Chart
from lemmacheck.reports import graph
from lemmacheck.reports.charts import SCALE, Axis, plot_chart
from lemmacheck.reports.metacritic_charts import plot_evaluation
from tests.reports.samples import get_all_lessons


def plot_series(x, style="lines", marked_round=None, **series):
    return plot_chart(
        Chart(title="", x_label="round", y_label="", x=x, series=series, style=style), marked_round
    )


def parse_points(path):
    return np.array(re.findall(r"-?\d+", path), dtype=float).reshape(-1, 2)


def convert_to_values(ticks, coordinates):
    """Read coordinates off an axis by its tick labels, as a reader would."""
    positions, labels = zip(*ticks, strict=True)
    values = [float(label.replace(",", "").replace("−", "-")) for label in labels]
    return np.polyval(np.polyfit(positions, values, 1), 100 * coordinates / SCALE)


def test_a_line_reads_back_as_its_data():
    x, y = np.arange(100, 3100, 100), np.linspace(-3, 8, 30) ** 2 - 20
    plot = plot_series(x.tolist(), regret=y.tolist())
    points = parse_points(plot.layers[0].paths["stroke"])
    assert convert_to_values(plot.x_ticks, points[:, 0]) == pytest.approx(x, abs=3)
    assert convert_to_values(plot.y_ticks, points[:, 1]) == pytest.approx(y, abs=0.1)


def test_areas_stack_on_both_sides_of_the_axis():
    plot = plot_series([1, 2], "stacked", a=[1, 1], b=[-2, -2], c=[3, 3])
    edges = [
        convert_to_values(plot.y_ticks, parse_points(each.paths["fill"])[1:3, 1]) for each in plot.layers
    ]
    assert np.array(edges) == pytest.approx(np.array([[0, 1], [0, -2], [1, 4]]), abs=0.01)


def test_a_heatmap_cell_covers_the_rounds_up_to_its_own():
    plot = plot_series([1, 2, 4], "heatmap", a=[1, 0, 0], b=[0, 0, 0.5])
    cells = {layer.opacity: layer.paths["cells"] for layer in plot.layers if layer.paths}
    assert cells == {1.0: "M0 0.5h250", 0.5: "M500 1.5h500"}


def test_a_curve_does_not_hide_an_equal_one():
    x = list(range(20))
    plot = plot_series(x, a=x, b=x, c=x[::-1])
    assert [layer.css_class.split()[1] for layer in plot.layers] == ["line", "overlay", "line"]


def test_equal_scores_are_drawn_side_by_side():
    record = shipped_evaluations()[0]
    scores = [score.model_copy(update={"mean": 1.0}) for score in record.scores]
    dots = [
        layer.paths["dots"]
        for layer in plot_evaluation(record.model_copy(update={"scores": scores}))[0].layers
    ]
    assert len(set(dots)) == len(dots) > 1


def test_the_worst_round_is_marked_only_inside_the_chart():
    x = list(range(0, 2001, 100))
    assert plot_series(x, marked_round=1000, a=x).marker == (50, "worst at round 1,000")
    assert plot_series(x, marked_round=2000, a=x).marker is None


def test_a_logarithmic_axis_has_round_ticks():
    assert Axis(-2, 2, is_log=True).compute_ticks() == [
        (0, "0.01"),
        (25, "0.1"),
        (50, "1"),
        (75, "10"),
        (100, "100"),
    ]


@pytest.mark.parametrize("style", ["lines", "stacked", "heatmap"])
def test_a_chart_accepts_any_stored_values(style):
    for values in (
        [0, np.nan, np.inf, 1e308],
        [0.5],
        [0, 0],
        [1e-320, 2e-320],
        [1e149, -1e149],
        [1, 1 + 1e-15],
    ):
        plot = plot_series(list(range(len(values))), style, a=values)
        assert plot.layers
        assert not re.search(
            "nan|inf", str((plot.x_ticks, plot.y_ticks, [each.paths for each in plot.layers]))
        )
    assert len(str(plot_series(list(range(20_000)), style, a=[0, 1, 1, 0] * 5000))) < 15_000
    for x, values in (([1, 2], [1]), ([], []), ([1], [np.nan]), ([np.nan], [1])):
        assert plot_series(x, style, a=values).layers == []


def test_the_graph_has_every_edge_and_no_overlap():
    dependencies = {lesson.id: lesson.proof.depends for lesson in get_all_lessons() if lesson.proof}
    layout = graph.compute_layout(dependencies)
    assert {edge[:2] for edge in layout.edges} == {
        (lemma, id) for id in dependencies for lemma in dependencies[id]
    }
    assert all(layout.nodes[lemma][0] < layout.nodes[id][0] for lemma, id, _ in layout.edges)
    for id, (x, y) in layout.nodes.items():
        overlapping = [
            other for other, at in layout.nodes.items() if at[0] == x and abs(at[1] - y) < graph.NODE_HEIGHT
        ]
        assert overlapping == [id]
    assert len(graph.compute_layout({"a": ["b"], "b": ["a"]}).nodes) == 2
