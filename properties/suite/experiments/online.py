"""Four runs of the learners in `impl`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from lemmacheck.impl.continuous import flow
from lemmacheck.impl.exp3 import Exp3
from lemmacheck.impl.games import duality_gap, self_play
from lemmacheck.impl.hedge import Hedge, softmax
from lemmacheck.impl.streams import Array
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.learners.phases import Constant, Noise
from lemmacheck.properties.learners.program import Program
from lemmacheck.properties.suite.experiments.results import build_chart, build_experiment_result
from lemmacheck.properties.suite.online.bandits import BanditCase
from lemmacheck.properties.suite.online.expectations import PILOT_COUNT, compare_sampled
from lemmacheck.properties.suite.online.full import tune_parameters
from lemmacheck.properties.suite.online.games import ROCK_PAPER_SCISSORS, SelfPlayCase
from lemmacheck.properties.suite.online.noisy import NoisyCase
from lemmacheck.properties.suite.online.paths import SOLVER_TOLERANCE, PayoffPath, Piece
from lemmacheck.properties.suite.online.rounding import bound_regret_error
from lemmacheck.properties.suite.online.signals import BiasSchedule, build_skewed_noise
from lemmacheck.properties.suite.statements.continuous_time import compare_continuous_regret
from lemmacheck.properties.suite.statements.self_play import compare_duality_gap
from lemmacheck.theory.compiled import load_compiled

RUN_COUNT, POINT_COUNT = 512, 200


def noise_and_bias(seed: int) -> Result:
    """The three terms of `regret-general`, beside the pseudo-regret that they bound."""
    phases = Constant(length=600, action=0), Constant(length=1400, action=1, low=0.2)
    noise, bias = build_skewed_noise(-0.3, 9, "random"), BiasSchedule(0.5, 0.5, "likeliest")
    case = NoisyCase(Program(actions=3, phases=phases), 0.02, noise=noise, bias=bias, seed=seed)
    runs, rounds = (
        case.sample_runs(Hedge, PILOT_COUNT + RUN_COUNT, np.random.default_rng(seed)),
        _space_points(2000),
    )
    # A later round has no bias and no signal yet.
    is_past = np.arange(2000) < rounds[:, None]
    so_far = {"bias_bounds": is_past * bias.bounds(2000), "moment_bounds": is_past * case.moment_bounds}
    terms = load_compiled("regret-general").right_terms(**case.bound_inputs | so_far)
    named = {f"{name} term": term for name, term in terms.items()}
    pseudo_regret = _compute_regret(runs.payoffs, runs.strategies[PILOT_COUNT:].mean(axis=0), rounds)
    curves = {"pseudo-regret": pseudo_regret, "bound": sum(terms.values()), **named}
    charts = [
        build_chart("Pseudo-regret under noise and bias", "round", "regret", rounds, curves),
        build_chart("The three terms of the bound", "round", "regret", rounds, named, style="stacked"),
    ]
    comparison = compare_sampled(
        {name: np.asarray(np.ravel(term)[-1]) for name, term in terms.items()}, case, iter([runs])
    )
    return build_experiment_result(
        "regret-general", Hedge, case, {"regret-general": [comparison]}, seed, charts=charts
    )


def three_regrets(seed: int) -> Result:
    """EXP3 while the better of two coins changes. Only the pseudo-regret has to stay under the bound."""
    phases = (Noise(length=n, seed=n, mean=0.2, action=a, gap=0.5) for a, n in enumerate([200, 1800]))
    case = BanditCase(Program(actions=2, phases=tuple(phases)), tune_parameters("regret-exp3", 2, 2000), seed)
    runs, rounds = (
        case.sample_runs(Exp3, PILOT_COUNT + RUN_COUNT, np.random.default_rng(seed)),
        _space_points(2000),
    )
    bound, tested = load_compiled("regret-exp3"), runs.drop_pilot_runs()
    comparison = compare_sampled(bound.right_terms(**case.bound_inputs), case, iter([runs]))
    assert tested.drawn is not None
    regrets = tested.action_regrets.max(axis=1)
    index, ranks = regrets.argsort()[RUN_COUNT * 19 // 20], _space_points(RUN_COUNT)
    curves = {
        "pseudo-regret": _compute_regret(tested.payoffs, tested.strategies.mean(axis=0), rounds),
        "regret of the run at the 95th percentile": _compute_regret(
            tested.payoffs, tested.strategies[index], rounds
        ),
        "realised regret of that run": _compute_regret(
            tested.payoffs, np.eye(2)[tested.drawn[index]], rounds
        ),
        "bound": bound.right(**{**case.bound_inputs, "horizon": rounds}),
    }
    single = {"regret": np.sort(regrets)[ranks - 1], "bound on the pseudo-regret": comparison.right}
    charts = [
        build_chart("Three regrets of EXP3", "round", "regret", rounds, curves),
        build_chart(
            "Single runs of EXP3, from best to worst", "share of runs", "regret", ranks / RUN_COUNT, single
        ),
    ]
    above = {"share of runs above the bound": float(np.mean(regrets > np.asarray(comparison.right)))}
    comparisons = {"regret-exp3": [replace(comparison, measures=(comparison.measures or {}) | above)]}
    return build_experiment_result("regret-exp3", Exp3, case, comparisons, seed, charts=charts)


def duality_gaps(seed: int) -> Result:
    """Rock–paper–scissors with seeded stakes. The strategies cycle, and their averages converge."""
    stakes, full = np.random.default_rng(seed).integers(3, 11, size=(3, 3)) / 10, load_compiled("regret-full")
    rounds = np.union1d(_space_points(200)[9::10], _space_points(3000))
    step = round(full.best(actions=3, horizon=3000)["step"], 3)
    case = SelfPlayCase(ROCK_PAPER_SCISSORS * stakes, 3000, (step, step))
    match = self_play(case.game, Hedge(3, step), Hedge(3, step), case.round_count)
    strategies = match.row_strategies, match.column_strategies
    gaps = duality_gap(case.game, *(each.cumsum(axis=0)[rounds - 1] / rounds[:, None] for each in strategies))
    latest = duality_gap(case.game, *(each[rounds - 1] for each in strategies))
    bound = 2 * full.right(actions=3, horizon=rounds, step=step) / rounds
    curves = {"average strategies": gaps, "latest strategies": latest, "bound": bound}
    # The first rounds' bound would dominate the axis.
    charts = [build_chart("The duality gap of self-play", "round", "duality gap", rounds, curves, bound < 1)]
    measures = {"duality gap": gaps[-1], "gap of the latest strategies": latest[-1], "bound": bound[-1]}
    tolerance = case.tolerance + 2 * bound_regret_error(rounds, 3, step, 1) / rounds
    within = Comparison("the duality gap", gaps, bound, tolerance, ratio=True, measures=measures)
    comparisons = {"self-play": [*compare_duality_gap(lambda *_: match, case), within]}
    return build_experiment_result("self-play", self_play, case, comparisons, seed, charts=charts)


def continuous_time(seed: int) -> Result:
    """Seeded waves, then an adversary that reacts to the learner, then one action that always pays."""
    wave, zero = np.random.default_rng(seed).integers(-10, 11, size=4) / 10, np.zeros(4)
    path = PayoffPath(
        (Piece(20, zero, wave), Piece(10, zero, wave, reaction=2), Piece(15, np.eye(4)[3], zero))
    )
    # The solver's own steps are too long for a chart.
    solved = flow(
        4, [(duration / 80, rate) for duration, rate in path.pieces for _ in range(80)], SOLVER_TOLERANCE
    )
    curves = {"regret": solved.regret, "bound": load_compiled("regret-continuous", "bound").right(actions=4)}
    shares = {f"action {action}": share for action, share in enumerate(softmax(solved.scores).T)}
    charts = [
        build_chart("Regret in continuous time", "time", "regret", solved.times, curves),
        build_chart(
            "The strategy in continuous time", "time", "probability", solved.times, shares, style="stacked"
        ),
    ]
    comparisons = {"regret-continuous": compare_continuous_regret(lambda *_: solved, path)}
    return build_experiment_result("regret-continuous", flow, path, comparisons, seed, charts=charts)


def _space_points(count: int) -> Any:
    return np.unique(np.linspace(1, count, POINT_COUNT).round().astype(int))


def _compute_regret(payoffs: Array, strategies: Array, rounds: Any) -> Array:
    """With payoffs fixed in advance, the regret of the mean strategies is the pseudo-regret."""
    regret, _ = load_compiled("regret-sharp").running()(payoffs=payoffs, strategies=strategies, step=1)
    return np.asarray(regret[rounds - 1])


EXPERIMENTS: dict[str, Callable[[int], Result]] = {
    "noise-and-bias": noise_and_bias,
    "three-regrets": three_regrets,
    "duality-gap": duality_gaps,
    "continuous-time": continuous_time,
}
