"""How much of a hidden task parameter a linear map can read from z."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from lemmacheck.impl.metacritic.goals import decide_lower_bound
from lemmacheck.impl.metacritic.results import Goal, Probe

GOOD_R2 = 0.9
RESAMPLES = 2000


def predict_held_out(z: Tensor, truth: Tensor, fitted: int) -> Tensor:
    """Least squares on the first `fitted` tasks, applied to the others."""
    inputs = pad(z.double(), (0, 1), value=1.0)
    return inputs[fitted:] @ (inputs[:fitted].pinverse() @ truth[:fitted].double())


def compute_r2(predicted: Tensor, truth: Tensor) -> Tensor:
    return 1 - (predicted - truth).square().mean(dim=-1) / truth.var(dim=-1, correction=0).clamp(min=1e-12)


def fit_probe(parameter: str, truth: Tensor, z: Tensor, untrained_z: Tensor, fitted: int) -> Probe:
    """Both z have the shape (tasks, traces, embedding)."""
    held_out = truth[fitted:]
    predicted = predict_held_out(z.mean(dim=1), truth, fitted)
    resampled = torch.randint(len(held_out), (RESAMPLES, len(held_out)))
    bootstrap = compute_r2(predicted[resampled], held_out[resampled])

    def score_embedding(z: Tensor) -> float:
        return compute_r2(predict_held_out(z, truth, fitted), held_out).item()

    return Probe(
        parameter=parameter,
        truth=held_out.tolist(),
        predicted=predicted.tolist(),
        z=z[fitted:].mean(dim=1).double().round(decimals=4).tolist(),
        r2=compute_r2(predicted, held_out).item(),
        interval=(bootstrap.quantile(0.025).item(), bootstrap.quantile(0.975).item()),
        single_trace_r2=score_embedding(z[:, 0]),
        untrained_r2=score_embedding(untrained_z.mean(dim=1)),
        untrained_single_trace_r2=score_embedding(untrained_z[:, 0]),
    )


def check_probe_goal(probe: Probe) -> Goal:
    low, high = probe.interval
    return Goal(
        id="probe",
        verdict=decide_lower_bound(probe.interval, GOOD_R2, len(probe.truth)),
        detail=f"R² of {probe.parameter} from z {probe.r2:.3f} ({low:.3f} to {high:.3f}); "
        f"the goal is at least {GOOD_R2}; an untrained encoder gives {probe.untrained_r2:.3f}",
    )
