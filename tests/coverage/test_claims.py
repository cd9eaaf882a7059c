"""A small run of benchmarks/coverage.py, on cells where simpler methods fail by a wide margin."""

import pytest
from simulation.claims import findings

METRICS = ("recall", "f1", "mcc", "roc_auc", "average_precision", "log_loss")


@pytest.mark.parametrize("cell", ["plain-100-ties", "auc-0.995", "case-control-1%"])
def test_the_claims_hold(cell):
    found = findings(cell, 200, claims=("report", "gate"), metrics=METRICS)
    assert len(found) == 12
    assert [each for each in found if each.misses(standard_errors=3)] == []
