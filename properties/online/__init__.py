"""Checks of online learners: adversaries, the game loop, monitors and the search."""
