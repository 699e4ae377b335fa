"""Our own Meta-Critic on small tasks, where every expectation is a finite sum."""
