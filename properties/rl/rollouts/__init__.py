"""Checks a collector with its buffer, on a scripted environment."""
