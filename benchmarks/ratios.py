"""How often the gate wrongly passes or fails `ratio(METRIC)>=0.8` where the ratio is just 0.8, and how wide it is.

    python benchmarks/ratios.py [--studies 1000]

One segment is highest and one lowest. The others lie midway, which is hardest for the lower bound, or are shared
between the two ends, which is hardest for the upper. Widths are medians, over that of the central 95% of the
estimates. The exit status is 1 if either error is made in more than 4% of the studies.
"""

import argparse
import itertools
import sys

import numpy as np
from scipy import special
from simulation.claims import seeded
from simulation.tables import print_table

from fourfold.data.rows import ColumnKey, Rows
from fourfold.engines.memory import InMemory
from fourfold.inference.gaps import gaps_between
from fourfold.inference.measure import measure_batch
from fourfold.inference.method import Method
from fourfold.inference.moments import Key
from fourfold.inference.spanning import Spanning, split
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec
from fourfold.metrics.names import find_metric

RATIO, MOST_ERRORS = 0.8, 0.04
GATE = Method("conservative")
CELLS = [
    *itertools.product(["flag_rate"], [0.05, 0.5], [2, 5, 12], [300, 3000], ["midway"]),
    *itertools.product(["flag_rate"], [0.3], [6], [1000], ["at the ends", "unequal sizes", "shared clusters"]),
    ("roc_auc", 0.9, 4, 300, "midway"),
    ("cost", 0.1, 4, 1000, "midway"),
]
"""The metric, its highest value, the segments, the rows of each, and how the segments lie."""


def study(random, metric, highest, segments, rows, layout):
    """The ratio and its bounds. Half of the rows are positive, and a cost's amounts are lognormal with a mean of 1."""
    values = highest * np.array([1, RATIO, *[(1 + RATIO) / 2] * (segments - 2)])
    values = np.resize(values[:2], segments) if layout == "at the ends" else values
    sizes = rows // np.resize([1, 10, 3], segments) if layout == "unequal sizes" else np.full(segments, rows)
    segment = np.arange(segments).repeat(sizes)
    positive, noise, cluster = random.random(len(segment)) < 0.5, random.normal(size=len(segment)), None
    if layout == "shared clusters":
        cluster = np.arange(len(segment)) % (rows // 10)
        noise = 0.6 * random.normal(size=rows // 10)[cluster] + 0.8 * noise
    limit, roles = special.ndtri(values)[segment], {"by": (segment,)}
    prediction = noise + positive * limit * np.sqrt(2) if metric == "roc_auc" else noise < limit
    if metric == "cost":
        prediction, roles["cost_fn"] = prediction != positive, (random.lognormal(-0.5, 1, len(segment)),)
    spec = ModelSpec("", "score" if metric == "roc_auc" else "pred", None, (), {"cost_fp": 1, "cost_fn": "amount"})
    key, design = Key(metric, 0), Design(clustered=cluster is not None)
    spanning = Spanning((key,)) if design.clustered else None
    found = split(
        InMemory(Rows(positive, (prediction,), cluster=cluster, roles=roles)),
        ColumnKey("by"),
        segments,
        lambda batch: measure_batch(batch, [spec.wanting([find_metric(metric)])], design, GATE, spanning=spanning),
        spanning,
    )
    ratio = gaps_between(found.batches, [key], GATE, found.covariances, ratio=True)[key].estimate
    return ratio.value, ratio.low, ratio.high


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--studies", type=int, default=1000)
    studies, found = parser.parse_args().studies, {}
    for cell in CELLS:
        random = seeded(repr(cell), 0)
        value, low, high = np.transpose([study(random, *cell) for _ in range(studies)])
        width = np.median(high - low) / np.ptp(np.quantile(value, [0.025, 0.975]))
        found[cell] = np.mean(low >= RATIO), np.mean(high < RATIO), width
    header = ["Metric", "Highest", "Segments", "Rows of each", "Others", "False pass", "False fail", "Width"]
    print_table(header, [[*cell, *(f"{it:.3f}" for it in numbers)] for cell, numbers in found.items()])
    return int(max(max(numbers[:2]) for numbers in found.values()) > MOST_ERRORS)


if __name__ == "__main__":
    sys.exit(main())
