"""Two runs of the real Meta-Critic for the report: its loss between its bounds, and the bridge to regret."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lemmacheck.impl.metacritic import td
from lemmacheck.impl.metacritic.actors import HedgeActors
from lemmacheck.impl.metacritic.critic import MetaCritic
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.engine.results import Result
from lemmacheck.properties.engine.seeding import preserve_global_generators
from lemmacheck.properties.rl.batches import Array
from lemmacheck.properties.rl.exact import bridge, floors
from lemmacheck.properties.rl.exact.networks import Network, create_adam, to_tensor
from lemmacheck.properties.rl.tasks import TaskFamily
from lemmacheck.properties.suite.experiments.results import build_chart, build_experiment_result
from lemmacheck.theory.compiled import load_compiled

MEANS = np.array([[0.9, 0.2], [0.15, 0.8], [0.6, 0.1], [0.3, 0.95]])
FAMILY = replace(
    TaskFamily.bandits(MEANS[:, None]), description=f"Bernoulli bandits with means {MEANS.tolist()}"
)
UPDATE_COUNT, MEASUREMENT_INTERVAL, HISTORY_COUNT = 300, 5, 256
ROUND_COUNT, SAMPLE_COUNT = 500, 1024


def training_between_bounds(seed: int) -> Result:
    """Trains on sampled histories of four pulls, and measures the exact loss over all of them."""
    rng = np.random.default_rng(seed)
    case = floors.Case(FAMILY, Network(seed=seed), steps=4)
    with preserve_global_generators():
        bandit, blind = (
            floors.Bandit(case),
            floors.Bandit(replace(case, network=Network(blind=True), fitted=True)),
        )
    histories, optimiser, measured = bandit.histories, create_adam(bandit.critic), []
    for update in range(UPDATE_COUNT + 1):
        if update % MEASUREMENT_INTERVAL == 0:
            measured.append(
                (update, bandit.compute_loss(), bandit.compute_error(), bandit.compute_tolerance())
            )
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - update / UPDATE_COUNT)
        drawn = rng.multinomial(HISTORY_COUNT, histories.probabilities)[:, None].repeat(case.steps, axis=1)
        td.train_step(
            bandit.critic,
            optimiser,
            bandit.batch,
            0.0,
            gradient="semi",
            weight=to_tensor(drawn / drawn.sum()),
        )
    updates, losses, errors, tolerance = np.array(measured).T
    floor, blind_floor = histories.compute_floors().mean(), histories.blind_floor()
    roots, ceilings = load_compiled("td-ceiling").sides(
        loss=losses, true_loss=floor, error=errors, discount=0.0
    )
    floor_sides: tuple[Array, Array] = load_compiled("td-floor").sides(floor=floor, loss=losses)
    blind_sides = load_compiled("td-blind-floor", "floor").sides(
        blind_floor=blind_floor, loss=blind.compute_loss()
    )
    comparisons = {
        "td-floor": [Comparison("the floor", *floor_sides, tolerance)],
        "td-blind-floor": [Comparison("the blind floor", *blind_sides, blind.compute_tolerance())],
        "td-ceiling": [Comparison("the root of the loss", roots, ceilings, tolerance / roots, ratio=True)],
    }
    gain = bandit.compute_gain()
    curves = {
        "loss": losses,
        "td-ceiling, squared": ceilings**2,
        "td-blind-floor": blind_floor,
        "td-floor": floor,
    }
    title = "The exact TD loss in training, with its ceiling, its floor and a blind critic's floor"
    # The first steps' ceiling would dominate the axis.
    charts = [
        build_chart(title, "training step", "expected squared TD error", updates, curves, slice(2, None))
    ]
    measures = {"loss": losses[-1], "td-floor": floor, "td-blind-floor": blind_floor, "closed": gain}
    notes = [
        f"Each of {UPDATE_COUNT} steps trained on {HISTORY_COUNT} sampled histories of {case.steps} pulls. "
        f"The exact loss closed {gain:.1%} of the distance from td-blind-floor to td-floor.",
        "td-ceiling and the tightness compare square roots of losses. All other figures are plain losses.",
    ]
    fields = {"rounds": UPDATE_COUNT, "measures": measures, "charts": charts, "notes": notes}
    return build_experiment_result("td-training", MetaCritic, FAMILY, comparisons, seed, **fields)


def loss_to_regret(seed: int) -> Result:
    """The critic trains on sampled rewards while Hedge actors follow it. Its loss bounds their regret."""
    statement = load_compiled("critic-regret", "regret")
    step = load_compiled("regret-full").best(actions=FAMILY.actions, horizon=ROUND_COUNT)["step"]
    family = TaskFamily.bandits(MEANS[:2, None])
    with preserve_global_generators():
        run = bridge.Bridge(bridge.Case(family, Network(seed=seed), "training", ROUND_COUNT, step))
    record = run.play_rounds(HedgeActors, SAMPLE_COUNT)
    errors, error_bounds = run.bound_errors(record)
    tables = run.by_state(record)
    regrets, bounds = (
        side[:, 0] for side in statement.running()(**tables, errors=error_bounds[:, None], step=step)
    )
    tolerance = 4 * ROUND_COUNT * record.rounding_error
    comparisons = {
        "critic-regret": [
            Comparison("the critic's error", errors, error_bounds, record.rounding_error),
            Comparison("regret", regrets, bounds, tolerance),
            Comparison("regret", regrets[:, -1], bounds[:, -1], tolerance, ratio=True),
        ]
    }
    task = int((regrets[:, -1] / bounds[:, -1]).argmax())
    terms = statement.right_terms(**tables, errors=error_bounds[:, None], step=step)
    floor = load_compiled("td-floor").value("floor", **run.one_step_tasks())[task, 0]
    rounds = np.arange(1, ROUND_COUNT + 1)
    worst = np.ptp(family.mean_rewards[task]) * rounds
    curves = {
        ("The critic's exact TD loss", "loss"): {"loss": record.losses[task], "true values": floor},
        ("The error that this loss allows", "largest error of Q"): {
            "error": errors[task],
            "bound": error_bounds[task],
        },
        ("The Hedge actor's regret, and the bound that the loss implies", "regret"): {
            "regret": regrets[task],
            "bound": bounds[task],
            "always the worst arm": worst,
        },
    }
    charts = [
        build_chart(title, "round", y_label, rounds, series, slice(4, None, 5))
        for (title, y_label), series in curves.items()
    ]
    measures = {"regret": regrets[task, -1], "bound": bounds[task, -1]}
    measures |= {
        name: float(np.broadcast_to(term, regrets[:, :1].shape)[task, 0]) for name, term in terms.items()
    }
    notes = [
        f"In each round the critic took one step on {SAMPLE_COUNT:,} sampled pulls of each task. The "
        f"bound uses its exact loss, not its error: regret {regrets[task, -1]:.1f} against "
        f"{bounds[task, -1]:.1f}, where the worst arm loses {worst[-1]:.0f}."
    ]
    case = f"a Bernoulli bandit with means {family.mean_rewards[task, 0].tolist()}, step {step:.3g}"
    fields = {"rounds": ROUND_COUNT, "measures": measures, "charts": charts, "notes": notes}
    return build_experiment_result("td-bridge", HedgeActors, case, comparisons, seed, **fields)


EXPERIMENTS: dict[str, Callable[[int], Result]] = {
    "td-training": training_between_bounds,
    "td-bridge": loss_to_regret,
}
