"""Exercise 3. This is Hedge, and its step shrinks with the horizon, yet it misses the best bound.

    lemmacheck check examples/exercises/e3_wrong_step.py:Learner --claim regret --bound "sqrt(T*log(A)/2)"

Which bound is this step the best for? Compare `lemmacheck explain regret-full` and `regret-sharp`.
"""

import math

from lemmacheck.impl.hedge import Hedge


class Learner(Hedge):
    def __init__(self, actions: int, horizon: int) -> None:
        super().__init__(actions, step=math.sqrt(2 * math.log(actions) / horizon))
