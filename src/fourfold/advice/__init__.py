"""The metric guide, the findings and the sentences that open a report."""

from typing import Literal

Goal = Literal[
    "ranking", "both-classes", "positives", "few-false-alarms", "few-misses", "probabilities", "variable-selection"
]
"""It stands apart from the guide, so that the command's help can list the goals without loading NumPy."""
