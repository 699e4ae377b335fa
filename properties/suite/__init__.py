"""The property suite: our own implementations, held to each statement. Run it with `pytest properties`."""
