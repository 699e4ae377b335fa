"""Checks of temporal-difference code: losses, λ-returns and critics."""
