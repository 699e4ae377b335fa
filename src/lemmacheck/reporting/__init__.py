"""Runs the proofs and searches behind `report`, `explain` and the pytest plugin. `reports` renders them."""
