"""Exercise 5. Trained on this loss, a critic comes to fear the clock. It needs the torch extra.

    lemmacheck check examples/exercises/e5_out_of_time.py:loss --claim td-loss

There are two faults, and each has its own row. What is the next value worth when time has merely run out?
"""

from torch import Tensor


def loss(
    q: Tensor, next_q: Tensor, reward: Tensor, terminated: Tensor, truncated: Tensor, discount: float
) -> Tensor:
    done = terminated | truncated
    target = reward + discount * (~done * next_q)
    return (q - target).square().mean()
