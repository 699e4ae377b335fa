"""Adversary programs: what a learner is played against, and what its saved cases store."""
