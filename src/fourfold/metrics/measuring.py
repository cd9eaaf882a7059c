"""The one path to a metric's value. Plain functions, reports and the bootstrap all go this way."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fourfold.core.arrays import summed
from fourfold.data.rows import Rows
from fourfold.metrics.metric import Measurement, Metric
from fourfold.metrics.partitions import Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import OfMeans, ProbabilityMetric, certain_and_wrong, flipped_sums
from fourfold.metrics.ranking import RankingMetric
from fourfold.metrics.sweep import join_sweep, sweep_part

T = TypeVar("T")


def measure_metrics(
    model: Predictions, metrics: Sequence[Metric], *, marks: Sequence[float] | None = None, probabilities: bool = False
) -> dict[str, Measurement]:
    """Each metric by its name. All the metrics that read the rows in the same order share one pass.

    With `marks`, the pass over the ranked rows of a single group also makes the model's `sweep`.
    """
    prepared = model.row_weights is not None
    on_partitions: dict[str, Callable[[Partition], Any]] = {
        metric.name: partial(metric.share, row_weights=model.row_weights)
        for metric in metrics
        if isinstance(metric, RankingMetric)
    }
    on_blocks: dict[str, Callable[[Rows], Any]] = {
        metric.name: partial(metric.share, model=model.number)
        for metric in metrics
        if isinstance(metric, ProbabilityMetric)
    }
    shares: dict[str, list[Any]] = {}
    if marks is not None:
        on_partitions["the sweep"] = partial(sweep_part, marks=marks, probabilities=probabilities)
    if on_partitions:
        on_partitions["distinct scores"] = Partition.distinct_scores
        shares |= _by_name(model.ranked.scan(partial(_each, on_partitions)))
        model.distinct_scores = summed(shares["distinct scores"])
        model.sweep = None if marks is None else join_sweep(shares["the sweep"])
    if on_blocks:
        terms = list({term: 0 for each in metrics if prepared and isinstance(each, OfMeans) for term in each.terms})
        on_blocks["certain and wrong"] = partial(certain_and_wrong, model=model.number)
        if terms:
            on_blocks["flipped"] = partial(flipped_sums, model=model.number, terms=terms)
        shares |= _by_name(model.dataset.scan(partial(_each, on_blocks)))
        model.certain_and_wrong = summed(shares["certain and wrong"])
        model.flipped = dict(zip(terms, summed(shares["flipped"]), strict=True)) if terms else {}
    with np.errstate(all="ignore"):  # A group may lack a class, and then gets a reason.
        return {metric.name: metric.measure(shares.get(metric.name, []), model) for metric in metrics}


def _each(works: Mapping[str, Callable[[T], Any]], rows: T) -> dict[str, Any]:
    return {name: work(rows) for name, work in works.items()}


def _by_name(parts: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {name: [part[name] for part in parts] for name in parts[0]}
