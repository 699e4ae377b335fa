"""The claim that a critic predicts from its step and its own trace alone, and obeys the TD bounds."""

from lemmacheck.properties.rl.critics.claim import make_critic_claim

CLAIM = make_critic_claim(
    "meta-critic",
    summary="My predictions depend on their step's state and action and on earlier steps of their row alone.",
    checks={
        "critic-output": "On every valid batch the critic returns finite predictions of shape (B,T).",
        "critic-earlier-calls": "A batch gets the same predictions every time, whatever was called before.",
        "critic-own-reward": "No prediction depends on the reward that it predicts.",
        "critic-future": "No prediction depends on later steps, or on how many there are.",
        "critic-other-tasks": "No prediction depends on other rows, on their number, or on its row's index.",
        "td-floor": "On one-step tasks, the exact loss is at least the reward's variance given the trace.",
        "td-blind-floor": "At the first step, which has no trace, it is at least the variance without one.",
        "critic-gain": "The critic closes --min-gain of the distance from td-blind-floor to td-floor.",
        "critic-loss": "compute_loss is the mean squared TD error of the critic's own predictions.",
        "td-error": "The critic's distance from the true values is at most √loss / (1 − β).",
        "td-ceiling": "√loss is at most that of the true values, plus (1 + β) times that distance.",
    },
)
