"""Checks a run that was recorded elsewhere."""
