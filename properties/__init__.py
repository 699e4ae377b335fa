"""Adversaries, task families, claims and the search for counterexamples."""
