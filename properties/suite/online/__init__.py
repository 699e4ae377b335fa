"""Cases and tolerances for the properties of online learners."""
