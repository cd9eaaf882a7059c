"""Sorted partitions stay short whatever the scores are, and a store gives its space back."""

import itertools

import numpy as np
import pytest
from support.blocks import blocks_of

from fourfold.data.rows import Rows, joined
from fourfold.engines.disk import Disk
from fourfold.engines.partitioned import Partitioned

ROWS, PARTITIONS = 20_000, 10
RANDOM = np.random.default_rng(0)
SCORES = {
    "distinct": RANDOM.random(ROWS),
    "sorted": np.arange(ROWS),
    "constant": np.zeros(ROWS),
    "one heavy tie": np.where(RANDOM.random(ROWS) < 0.9, 0.5, RANDOM.random(ROWS)),
    "three values": RANDOM.choice([-np.inf, 0.0, np.inf], ROWS),
}


@pytest.mark.parametrize("length", [100, 7000])
@pytest.mark.parametrize("case", SCORES)
def test_partitions_hold_every_row_in_order_and_are_of_about_equal_length(case, length, tmp_path):
    score, names = SCORES[case], itertools.count()
    rows = Rows(np.arange(ROWS) % 3 == 0, (-score, score), weight=np.arange(float(ROWS)))
    disk = Disk(lambda: tmp_path / str(next(names)), 10**6, 2, room=-1)
    disk.partition_rows, disk.block_rows = ROWS // PARTITIONS, ROWS
    with blocks_of(1000):
        dataset = Partitioned(disk, disk.store(rows[at : at + length] for at in range(0, ROWS, length)), ROWS)
        partitions = dataset.rank(1).scan(lambda _, partition: partition)
    found = joined(partitions)
    places = found.weight.astype(int)
    assert len(partitions) == PARTITIONS and max(map(len, partitions)) < 1.4 * ROWS / PARTITIONS
    assert sorted(places) == list(range(ROWS)) and (found.positive == rows.positive[places]).all()
    assert list(found.predictions[0]) == list(score[places]) == sorted(score, reverse=True)
    del dataset
    assert list(tmp_path.iterdir()) == []
