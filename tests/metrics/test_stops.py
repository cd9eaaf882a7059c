"""The tables that a page offers, against counting the rows."""

import numpy as np
import pytest
from support.blocks import blocks_of
from support.evaluations import sample

import fourfold as ff

TRUTH, PROB, NOISY = sample(1500)
WARD = np.minimum(np.arange(1500) % 9, 5)
COUNT = 1 + np.arange(1500) % 4


@pytest.mark.parametrize("block", [200, 10_000])
@pytest.mark.parametrize(
    ("score", "design"),
    [
        (PROB, {}),
        (PROB.round(1).astype(np.float32), {"sample_weight": 1000 * NOISY, "count": COUNT}),
        ((900 * PROB - 300).astype(np.int16), {"count": COUNT}),
        (np.where(PROB > 0.9, np.inf, PROB), {"fold": np.arange(1500) % 2}),
    ],
    ids=["plain", "weights", "integers", "folds"],
)
def test_the_stops_count_the_rows_of_the_whole_and_of_each_segment(score, design, block):
    with blocks_of(block):
        report = ff.evaluate(truth=TRUTH, score=score, by={"ward": WARD}, interval="none", **design)._outcome
    count = design.get("count", 1)
    weight = design.get("sample_weight", 1) * count
    parts = [(report, WARD >= 0), *((it, int(name) == WARD) for name, it in report.segments["ward"].items())]
    for part, chosen in parts:
        stops = part.models[0].stops
        flagged = (score >= stops.threshold[:, None]) & chosen
        expected = [(flagged * each).sum(axis=1) for each in (TRUTH * weight, ~TRUTH * weight, count)]
        assert len(stops.threshold) > 10 and stops.flagged == pytest.approx(np.array(expected), rel=1e-12)


def test_many_segments_get_few_thresholds_and_the_roundest():
    truth, prob, _ = sample(20_000)
    report = ff.evaluate(truth=truth, prob=prob, by={"shop": np.arange(20_000) % 1000}, metrics="roc_auc")._outcome
    lowest, *others = report.segments["shop"]["7"].models[0].stops.threshold
    assert lowest == prob.min() and 15 < len(others) < 20
    assert others[0] == 0.5 and all(float(f"{each:.2g}") == each for each in others)
