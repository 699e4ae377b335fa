"""The duality gap of self-play is the mean regret."""

from lemmacheck.theory.checker.kernel import Fact
from lemmacheck.theory.checker.proof import Proof
from lemmacheck.theory.language import Domain, Quantity, equal, largest, named, total
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, T, a, t
from lemmacheck.theory.statement import Statement
from lemmacheck.theory.tactics import affine_maximum

COLUMNS = Domain("columns", "K")
(k,) = COLUMNS.indices("k")
game = Quantity("game", "G", ACTIONS, COLUMNS)
x = Quantity("row_strategies", "x", ROUNDS, ACTIONS)
z = Quantity("column_strategies", "z", ROUNDS, COLUMNS)

v = named("row_payoffs", "v_{#1,#2}", total(game[a, k] * z[t, k], k), t, a)
u = named("column_payoffs", "u_{#1,#2}", -total(game[a, k] * x[t, a], a), t, k)
row_regret = named("row_regret", r"\mathrm{Reg}_1", largest(total(v - total(v * x[t, a], a), t), a))
column_regret = named("column_regret", r"\mathrm{Reg}_2", largest(total(u - total(u * z[t, k], k), t), k))
x_mean = named("row_average", r"\bar x_{#1}", total(x[t, a], t) / T, a)
z_mean = named("column_average", r"\bar z_{#1}", total(z[t, k], t) / T, k)
row_best = largest(total(game[a, k] * z_mean, k), a)
column_best = largest(-total(game[a, k] * x_mean, a), k)
gap = named("gap", r"\mathrm{gap}(\bar x, \bar z)", row_best + column_best)

STATEMENT = Statement(
    "self-play",
    title="The duality gap of self-play is the mean regret",
    setting="""In a zero-sum game the row player earns G and the column player −G. Each round, each is paid
    its expected payoff against the other's mixed strategy.""",
    conclusion=equal(gap, (row_regret + column_regret) / T),
    source="The standard reduction of zero-sum games to regret.",
)


@STATEMENT.proof()
def prove_statement(p: Proof) -> Fact:
    value = total(total(v * x[t, a], a), t)
    row = p.show(
        "The row player's regret is T times its best reply's payoff, less what it won.",
        equal(row_regret, T * row_best - value),
        affine_maximum(p, row_best.body, a, T, -value),
    )
    column = p.show(
        "So is the column player's, which won the opposite.",
        equal(column_regret, T * column_best + value),
        affine_maximum(p, column_best.body, k, T, value),
    )
    return p.conclude("Add the two, and the winnings cancel.", row, column)
