"""Evaluate, compare, choose a threshold, gate: the only place that joins the layers."""
