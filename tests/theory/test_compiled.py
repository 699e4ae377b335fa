import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from lemmacheck.theory.catalogue import statement, statement_ids
from lemmacheck.theory.compiled import CachedPart
from lemmacheck.theory.language import Area, Expect, Quantity, at_most, free_indices, largest, total
from lemmacheck.theory.settings.common import ACTIONS, ROUNDS, T, a, t
from lemmacheck.theory.statement import Part
from tests.theory.instances import draw_distributions, draw_rollout, has_instance, make_instance

COMPUTABLE = [
    (id, name)
    for id in statement_ids()
    for name, part in statement(id).parts.items()
    if statement(id).true and has_instance(id, name) and not part.conclusion.has(Expect, Area)
]
rng = np.random.default_rng(0)


@pytest.mark.parametrize(("id", "part"), COMPUTABLE)
def test_a_batch_agrees_with_the_interpreter(id, part):
    claim, instances = statement(id)[part], [make_instance(id, part, seed) for seed in range(3)]
    values = {name: np.array([each.values[name] for each in instances]) for name in claim.inputs}
    for name in values:
        if claim.keywords[name][:1] == ("horizon",):
            values[name] = values[name][:, : instances[0].values["horizon"]]
    left, right = claim.sides(**values)
    assert left.ndim == 1 + len(free_indices(claim.conclusion))
    for row, each in enumerate(instances):
        for side, computed in zip(claim.conclusion.args, (left, right), strict=True):
            expected = each.compute_slacks(claim.conclusion.func(0, side, evaluate=False))
            assert np.allclose(np.sort(computed[row], axis=None), np.sort(expected))


def test_hessian_entries_are_in_place():
    x = softmax(y := rng.normal(size=4))
    for side in statement("hessian").sides(scores=y):
        assert np.allclose(side, np.diag(x) - np.outer(x, x))


def test_potential_and_strategy_are_stable():
    y = np.array([[1e6, 1e6 + 1, -1e6], [-1e4, -1e4, -2e4]])
    one_step = statement("one-step")
    assert one_step.value("potential", scores=y) == pytest.approx(logsumexp(y, axis=1), rel=1e-15)
    assert one_step.value("strategy", scores=y) == pytest.approx(softmax(y, axis=1), rel=1e-15)
    assert np.allclose(*statement("hessian").sides(scores=y))


def test_abbreviations_replace_their_definitions():
    x, w = draw_distributions(rng, 5, 3), rng.normal(size=(5, 3))
    left, right = statement("one-step").sides(next_potential=7, potential=0, strategy=x, increment=w, norm=2)
    assert left.tolist() == [7] * 5
    assert right == pytest.approx((x * w).sum(axis=1) + 2)
    assert statement("td-error")["stationary"].right(loss=0.09, discount=0.9) == pytest.approx(3)


def test_rock_paper_scissors_estimate():
    estimates = statement("estimator")["unbiased"].value(
        "estimates", payoffs=[-0.5, 0.5, 0], strategy=[1 / 2, 1 / 3, 1 / 6]
    )
    assert estimates[1] == pytest.approx([0, 1.5, 0])


def test_a_side_needs_only_its_own_inputs():
    horizon = np.arange(1, 1001)
    sharp = statement("regret-sharp")
    assert sharp.right(actions=10, horizon=horizon, step=0.1) == pytest.approx(10 * np.log(10) + horizon / 80)
    terms = statement("regret-general").right_terms(actions=2, step=0.5, bias_bounds=[1, 2], moment_bounds=2)
    assert terms == pytest.approx({"start": 2 * np.log(2), "bias": 6, "variance": 2})


@pytest.mark.parametrize(
    ("id", "signal"), [("pathwise", "signals"), ("regret-sharp", "payoffs"), ("regret-full", "payoffs")]
)
@pytest.mark.parametrize("actions", [2, 20])
def test_running_gives_every_prefix(id, signal, actions):
    v, x, step = rng.random((2, 600, actions)), draw_distributions(rng, 2, 600, actions), np.array([0.1, 0.7])
    run = statement(id).running()
    chunks = [
        run(**{signal: v[:, i:j]}, strategies=x[:, i:j], step=step) for i, j in [(0, 1), (1, 1), (1, 600)]
    ]
    left, right = np.concatenate(chunks, axis=-1)
    assert left == pytest.approx((v - (v * x).sum(axis=2, keepdims=True)).cumsum(axis=1).max(axis=2))
    for end in (1, 2, 600):
        whole = statement(id).sides(**{signal: v[:, :end]}, strategies=x[:, :end], step=step)
        assert np.allclose(whole, (left[:, end - 1], right[:, end - 1]))


def test_running_over_terms_that_were_measured():
    run = statement("td-online").running()
    fixed = {"squared_distance": 1, "rate": 0.5, "radius": 1}
    run(losses=[1, 2], reference_losses=[1, 1], **fixed)
    assert np.allclose(run(losses=[3], reference_losses=[0.5], **fixed), [[6], [7]])


def test_running_refuses_what_a_chunk_cannot_show():
    with pytest.raises(TypeError, match="one fixed round"):
        statement("td-online").running()(
            losses=[1], reference_losses=[1], parameters=[[1]], reference=[0], rate=1, radius=0
        )
    with pytest.raises(TypeError, match="sum over the rounds"):
        statement("regret-sharp").running()(regret=1, payoffs=[[0, 1]], step=1)


def test_unroll_is_the_lambda_return():
    instances = [draw_rollout(np.random.default_rng(seed)).values for seed in range(20)]
    names = ("rewards", "next_values", "terminated", "last", "discount", "lam")
    returns = statement("td-return").unroll("returns", **{n: [each[n] for each in instances] for n in names})
    assert np.allclose(returns, [each["returns"][:-1] for each in instances])


@pytest.mark.parametrize(
    ("id", "least"),
    [
        ("regret-full", np.sqrt(2000 * np.log(10))),
        ("regret-sharp", np.sqrt(500 * np.log(10))),
        ("regret-exp3", np.sqrt(20_000 * np.log(10))),
        ("regret-exp3-explore", 2 * np.sqrt((np.e - 1) * 10_000 * np.log(10))),
        ("regret-bandit", 3 * np.cbrt(1e8 * np.log(10) / 2)),
    ],
)
def test_best_is_the_minimum(id, least):
    claim, sizes = statement(id), {"actions": 10, "horizon": 1000}
    names = [parameter.quantity.name for parameter in claim.tuned]
    found = minimize(
        lambda logs: claim.right(**sizes, **dict(zip(names, np.exp(logs), strict=True))), [-2] * len(names)
    )
    assert claim.right(**sizes, **claim.best(**sizes)) == pytest.approx(least) == found.fun


def test_tuned_exploration_is_clipped():
    assert statement("regret-exp3-explore").best(actions=10, horizon=2) == {"explore": 1, "step": 0.1}
    best = statement("regret-bandit").best(actions=10, horizon=2)
    assert best == pytest.approx({"explore": 1, "step": np.sqrt(np.log(10)) / 10})


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (
            {"payoffs": [[0, 1]], "step": 1},
            TypeError,
            r"Missing input: strategies.*payoffs\[horizon, actions\]",
        ),
        ({"payof": [[0, 1]]}, TypeError, "Unknown input: payof"),
        ({"regret": 1, "step": 1, "horizon": 3}, TypeError, "Missing input: actions"),
        ({"payoffs": [0, 1], "strategies": [[0, 1]], "step": 1}, ValueError, "last axes"),
        ({"payoffs": [[0, 1]] * 2, "strategies": [[0, 1]], "step": 1}, ValueError, "along horizon"),
        ({"payoffs": [[0, 1]], "strategies": [[0, 1]], "step": 1, "actions": 3}, ValueError, "given as 3"),
    ],
)
def test_bad_inputs_are_named(values, error, message):
    with pytest.raises(error, match=message):
        statement("regret-sharp").sides(**values)


def test_a_row_with_parts_asks_for_one():
    with pytest.raises(AttributeError, match="stationary"):
        statement("td-error").sides()


def test_a_statement_imports_no_other():
    code = (
        "import sys; from lemmacheck.theory.catalogue import statement; statement('regret-sharp');"
        "print([name.split('.')[-1] for name in sys.modules if '.lemmas.' in name or 'prover' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['s1_13_regret_sharp']\n"


MATRIX = Quantity("matrix", "P", ACTIONS, ACTIONS)
GAINS = Quantity("gains", "g", ROUNDS)


@pytest.mark.parametrize(
    ("expr", "values", "expected"),
    [
        (total(1 / t, t), {"horizon": 3}, 1 + 1 / 2 + 1 / 3),
        (total(MATRIX[a, a], a), {"matrix": [[1, 2], [4, 8]]}, 9),
        (GAINS[T] - GAINS[1], {"gains": [1, 2, 7]}, 6),
        (GAINS[T + 1], {"gains": [1, 2, 7], "horizon": 2}, 7),
        (total(GAINS[t + 1] * t, t), {"gains": [1, 2, 7], "horizon": 2}, 16),
    ],
)
def test_indices_count_from_one(expr, values, expected):
    assert Part(at_most(expr, total(GAINS[t], t))).left(**values) == pytest.approx(expected)


@pytest.mark.parametrize(
    "expr", [largest(GAINS[t], t), total(GAINS[t] / t, t), total(GAINS[t] / T, t), GAINS[T]]
)
def test_running_agrees_with_each_prefix(expr):
    part, gains = Part(at_most(expr, 0)), rng.normal(size=9)
    process_chunk = part.running()
    actual = np.concatenate([process_chunk(gains=chunk)[0] for chunk in np.split(gains, 3)])
    assert actual == pytest.approx([float(part.left(gains=gains[:end])) for end in range(1, 10)])


def test_running_rejects_a_term_that_depends_on_later_rounds():
    with pytest.raises(TypeError, match="other rounds"):
        Part(total((GAINS[t] - total(GAINS[t], t)) ** 2, t) <= 1).running()(gains=[1, 2])


CACHED_CALLS = """
import sys
from lemmacheck.theory.compiled import load_compiled
part = load_compiled("regret-sharp")
best = part.best(actions=2, horizon=2)
print(part.running()(payoffs=[[0, 1], [1, 1]], strategies=0.5, **best), part.title, part.keywords)
print("sympy" in sys.modules)
"""


def test_a_warm_cache_gives_the_same_result_without_sympy(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cold, warm = (subprocess.check_output([sys.executable, "-c", CACHED_CALLS], text=True) for _ in range(2))
    assert cold.endswith("True\n")
    assert warm == cold.replace("True\n", "False\n")


def test_a_damaged_unwritable_or_relative_cache_changes_nothing(tmp_path, monkeypatch):
    def compute_bound(cache_directory):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache_directory))
        return CachedPart("regret-sharp", "").right(actions=2, horizon=8, step=1)

    monkeypatch.chdir(tmp_path)
    expected = pytest.approx(np.log(2) + 1)
    assert compute_bound(tmp_path) == expected
    (entry,) = tmp_path.rglob("*.json")
    assert "0.125" in entry.read_text()
    entry.write_text(entry.read_text().replace("0.125", "0.5"))
    assert compute_bound(tmp_path) == expected
    assert compute_bound(entry) == expected
    assert compute_bound("relative") == expected
    assert not (tmp_path / "relative").exists()
