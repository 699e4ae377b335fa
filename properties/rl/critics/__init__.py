"""The checks of a critic: leaks, floors, its own TD loss, and transfer to shifted tasks."""
