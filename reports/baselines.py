"""Compares the Meta-Critic with every baseline of an evaluation, in words."""

from itertools import groupby
from typing import Literal

from lemmacheck.impl.metacritic.results import Evaluation, Score

type Ranking = Literal["better", "no clear difference", "worse"]


def compare_baselines(record: Evaluation) -> dict[str, list[tuple[Ranking, str]]]:
    """Return, for each other method of `record`, how `meta-critic` ranks against it over ranges of budgets.

    It is better or worse only where the two 95% intervals are disjoint.
    """
    own_scores = {score.budget: score for score in record.scores if score.method == "meta-critic"}
    comparisons: dict[str, list[tuple[Ranking, str]]] = {}
    for method in dict.fromkeys(score.method for score in record.scores if score.method != "meta-critic"):
        rankings = {
            score.budget: _rank_scores(own_scores[score.budget], score, record.higher_is_better)
            for score in record.scores
            if score.method == method and score.budget in own_scores
        }
        for ranking, run in groupby(sorted(rankings), rankings.__getitem__):
            budgets = list(run)
            span = f"{budgets[0]} to {budgets[-1]}" if len(budgets) > 1 else f"{budgets[0]}"
            comparisons.setdefault(method, []).append((ranking, f"{span} {record.unit}"))
    return comparisons


def _rank_scores(own: Score, other: Score, higher_is_better: bool) -> Ranking:
    if own.interval[0] > other.interval[1] or own.interval[1] < other.interval[0]:
        return "better" if (own.mean > other.mean) == higher_is_better else "worse"
    return "no clear difference"
