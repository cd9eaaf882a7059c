import numpy as np
import pytest
from support.blocks import blocks_of

from fourfold.data.rows import Rows, joined
from fourfold.engines.disk.spill import SpillStore, sorted_ranges

RANDOM = np.random.default_rng(0)
SCORES = {
    "distinct": RANDOM.normal(size=3000),
    "one tie": np.zeros(3000),
    "a tie among others": np.where(RANDOM.random(3000) < 0.7, 0.5, RANDOM.random(3000)),
    "sorted already": np.arange(3000),
}


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("name", SCORES)
def test_ranges_hold_every_row_in_order_and_stay_short_whatever_the_ties(name, whole, tmp_path):
    score = SCORES[name]
    rows = Rows(np.arange(3000) % 3 == 0, (-score, score), weight=np.arange(3000.0))
    store = SpillStore(tmp_path / "blocks", (rows[start : start + 100] for start in range(0, 3000, 100)))
    with blocks_of(100):
        keep = (lambda rows: rows) if whole else (lambda rows: rows.only(1))
        ranges = list(sorted_ranges(store, 3000, keep, int(whole), 200, tmp_path / "ranges"))
    found = joined(ranges)
    places = found.weight.astype(int)
    assert len(ranges) == 15 and max(map(len, ranges)) < 300
    assert sorted(places) == list(range(3000)) and (found.positive == rows.positive[places]).all()
    assert list(found.predictions[-1]) == list(score[places]) == sorted(score, reverse=True)
    assert len(found.predictions) == 1 + whole and list((tmp_path / "ranges").iterdir()) == []
