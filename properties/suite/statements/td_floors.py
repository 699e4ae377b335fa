"""No causal critic's exact loss is below a floor. The best last layer uses whatever leaks into z."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from torch import Tensor

from lemmacheck.impl.metacritic.critic import Design, MetaCritic
from lemmacheck.impl.metacritic.traces import Trace, build_trace
from lemmacheck.properties.engine.comparison import Comparison
from lemmacheck.properties.property import Property
from lemmacheck.properties.rl.exact.floors import Bandit, Case, cases
from lemmacheck.theory.compiled import load_compiled


def compare_floor(build_trace: Callable[..., Trace], case: Case) -> Iterator[Comparison]:
    """The floor of legitimate traces, against the code's loss on the traces that it builds."""
    bandit = Bandit(case, build_trace)
    least, loss = load_compiled("td-floor").sides(
        floor=bandit.histories.compute_floors().mean(), loss=bandit.compute_loss()
    )
    yield Comparison("the floor", least, loss, bandit.compute_tolerance())


def compare_blind_floor(kind: type[MetaCritic], case: Case) -> Iterator[Comparison]:
    """A blind critic's loss is at least the blind floor, and at its best is the floor plus the gain."""
    bandit = Bandit(case, kind=kind)
    law = bandit.histories.get_law(case.steps - 1)
    least, loss = load_compiled("td-blind-floor", "floor").sides(loss=bandit.compute_loss(), **law)
    yield Comparison("the blind floor", least, loss, bandit.compute_tolerance())
    if case.fitted and bandit.critic.design.head == "discrete":
        best, parts = load_compiled("td-blind-floor", "gap").sides(blind_floor=loss, **law)
        yield Comparison("the best blind loss", best, parts, bandit.compute_tolerance(), equal=True)


def includes_its_step(state: Tensor, action: Tensor, reward: Tensor, t: Tensor, k: int) -> Trace:
    """Ends the trace with step t, so the critic sees the reward that it predicts."""
    return build_trace(state, action, reward, t + 1, k)


class KeepsItsEncoder(MetaCritic):
    """An ablation that removes nothing: it still reads the trace."""

    def __init__(self, design: Design) -> None:
        super().__init__(replace(design, blind=False))


PROPERTIES = [
    Property("td-floor", build_trace, cases(), compare_floor, (includes_its_step,), case_count=25),
    Property(
        "td-blind-floor",
        MetaCritic,
        cases(blind=True),
        compare_blind_floor,
        (KeepsItsEncoder,),
        case_count=60,
    ),
]
