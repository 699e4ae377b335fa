"""A claim about an RL target that is not built in: Expected SARSA's."""

from lemmacheck.rl import Input, Scalar, Target, make_target_claim


def compute_reference(batch):
    expected_q = (batch.next_policy * batch.next_q).sum(axis=-1)
    return batch.reward + batch.discount * ~batch.terminated * expected_q


CLAIM = make_target_claim(
    "expected-sarsa",
    Target(
        name="the Expected SARSA target",
        reference=compute_reference,
        is_sequential=False,
        values=(),
        inputs=[
            Input("next_q", is_vector=True),
            Input("next_policy", ["next_probs"], kind="probabilities", is_vector=True),
        ],
        width=Scalar("actions", 2, 8, typical=3),
    ),
)


def average_under_policy(rewards, next_q, next_probs, dones, gamma=0.99):
    return rewards + gamma * (1 - dones) * (next_probs * next_q).sum(axis=1)


def average_uniformly(rewards, next_q, next_probs, dones, gamma=0.99):
    """Faulty: it ignores the policy."""
    return rewards + gamma * (1 - dones) * next_q.mean(axis=1)
