"""Spark's partitions stay short whatever the scores are. This needs no Spark."""

import numpy as np
import pytest

from fourfold.engines.splitters import SAMPLES_PER_PARTITION, choose_splitters, sample

ROWS, PIECES = 20_000, 10
RANDOM = np.random.default_rng(0)
SCORES = {
    "distinct": RANDOM.random(ROWS),
    "sorted": np.arange(ROWS),
    "constant": np.zeros(ROWS),
    "one heavy tie": np.where(RANDOM.random(ROWS) < 0.9, 0.5, RANDOM.random(ROWS)),
    "three values": RANDOM.choice([-np.inf, 0.0, np.inf], ROWS),
}


@pytest.mark.parametrize("blocks", [3, 5000])
@pytest.mark.parametrize("case", SCORES)
def test_partitions_are_in_order_and_of_about_equal_length(case, blocks):
    parts = [np.sort(part)[::-1] for part in np.array_split(SCORES[case], blocks)]
    samples = [sample(part, SAMPLES_PER_PARTITION * PIECES / ROWS, (at, 0)) for at, part in enumerate(parts)]
    splitters = choose_splitters(np.concatenate(samples), PIECES)
    slices = [np.split(part, splitters.bounds(part, (at, 0))[1:-1]) for at, part in enumerate(parts)]
    partitions = [np.sort(np.concatenate(partition))[::-1] for partition in zip(*slices, strict=True)]
    assert np.array_equal(np.concatenate(partitions), np.sort(SCORES[case])[::-1])
    assert max(map(len, partitions)) < 1.4 * ROWS / PIECES
