"""Variances, intervals, tests and the bootstrap."""
