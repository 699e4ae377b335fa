"""What lessons are made from, beside statements and claims: notes, code excerpts and a worked example."""
