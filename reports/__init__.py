"""Renders results and lessons. Nothing here runs a search or a subject."""
