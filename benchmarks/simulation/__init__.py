"""A simulation with known truth, for the claims on intervals, tests and the gate."""
