"""Adapters for two learners of river. docs/check-your-learner.md says what checking them finds."""

from river import bandit, base, ensemble, optim


class Exp3:
    """river states its probabilities only as it draws, so `strategy` draws and `act` tells the result."""

    def __init__(self, actions, explore, seed):
        self.policy, self.arms = bandit.Exp3(gamma=explore, seed=seed), list(range(actions))

    def strategy(self):
        self.drawn = self.policy.pull(self.arms)
        return list(self.policy._probabilities.values())

    def act(self):
        return self.drawn

    def update(self, action, payoff):
        self.policy.update(action, payoff)


class Expert(base.Regressor):
    """Predicts its own payoff. Against a target of 1, its absolute loss is 1 less that payoff."""

    def __init__(self, action):
        self.action = action

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.action]


class EWARegressor:
    def __init__(self, actions, step):
        experts = [Expert(action) for action in range(actions)]
        self.model = ensemble.EWARegressor(experts, loss=optim.losses.Absolute(), learning_rate=step)

    def strategy(self):
        return self.model.weights

    def update(self, payoffs):
        self.model.learn_one(dict(enumerate(payoffs.tolist())), 1.0)
