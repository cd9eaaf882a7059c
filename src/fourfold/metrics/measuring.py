"""The one path to a metric's value. Plain functions, reports and the bootstrap all go this way."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.arrays import Array, summed
from fourfold.metrics.calibration import CalibrationLine, measure_lines, span_of
from fourfold.metrics.cost import Cost
from fourfold.metrics.metric import Measurement, Metric
from fourfold.metrics.partitions import Partition, on_its_rows
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.probability import OfMeans, ProbabilityMetric, certain_and_wrong, measure_means, term_sums
from fourfold.metrics.ranking import RankingMetric
from fourfold.metrics.stops import join_stops, stops_part
from fourfold.metrics.sweep import join_sweep, sweep_part
from fourfold.metrics.tables import TableMetric, measure_tables


def measure_metrics(
    model: Predictions,
    metrics: Sequence[Metric],
    *,
    marks: Sequence[float] | None = None,
    probabilities: bool = False,
    stops: Array | None = None,
) -> dict[str, Measurement]:
    """Each metric by its name. All the metrics that read the rows in the same order share one pass.

    With `marks`, the pass over the ranked rows of a single group also makes the model's `sweep`, and its `stops`
    at round numbers. With `stops`, it makes those in each group, if some metric ranks the rows anyway.
    """
    of_tables = [it for it in metrics if isinstance(it, TableMetric)]
    of_means = [it for it in metrics if isinstance(it, OfMeans)]
    costs = [it for it in metrics if isinstance(it, Cost)]
    lines = [it for it in metrics if isinstance(it, CalibrationLine)]
    on_partitions: dict[str, Callable[[Partition], Any]] = {
        it.name: partial(it.share, row_weights=model.row_weights) for it in metrics if isinstance(it, RankingMetric)
    }
    if marks is not None or (stops is not None and on_partitions):
        on_partitions["stops"] = partial(stops_part, thresholds=stops)
    if marks is None and lines and on_partitions and len(model.ranked.prefixes) > 1:
        marks, probabilities = (), True  # A sweep costs less than the passes that it saves the fits.
    if marks is not None:
        on_partitions["sweep"] = partial(sweep_part, marks=marks, probabilities=probabilities)
    on_blocks: dict[str, Any] = {it.name: it.share for it in metrics if isinstance(it, ProbabilityMetric)}
    if terms := list({term: 0 for it in of_means for term in it.terms}):
        on_blocks["terms"] = partial(term_sums, terms, model.row_weights is not None)
    if lines:
        on_blocks["span"] = span_of
    if on_blocks:
        on_blocks["certain"] = certain_and_wrong
    shares: dict[str, Any] = {}
    if on_partitions:
        model.use_sorted_rows()
        if model.is_sorted:
            on_partitions |= {name: on_its_rows(partial(work, model=0)) for name, work in on_blocks.items()}
        shares |= _scan(model.ranked.scan, on_partitions | {"distinct": Partition.distinct_scores})
        model.distinct_scores = summed(shares["distinct"])
        model.sweep = None if marks is None else join_sweep(shares["sweep"])
        model.stops = join_stops(shares["stops"], stops) if "stops" in shares else None
    if on_blocks:
        shares |= {} if "certain" in shares else _scan(model.dataset.scan, on_blocks, model=model.number)
        model.certain_and_wrong = summed(shares["certain"])
    with np.errstate(all="ignore"):  # A group may lack a class, and then gets a reason.
        singly = [it for it in metrics if it.name in shares]
        found = [it.measure(shares[it.name], model) for it in singly]
        found += measure_tables(of_tables, model) if of_tables else []
        found += measure_means(of_means, terms, summed(shares["terms"]), model) if of_means else []
        found += measure_lines(lines, shares["span"], model) if lines else []
        found += [it.measure_rows(model) for it in costs]
    return {it.name: each for it, each in zip((*singly, *of_tables, *of_means, *lines, *costs), found, strict=True)}


def _scan(scan: Callable[..., list[Any]], works: Mapping[str, Callable[..., Any]], **given: Any) -> dict[str, Any]:
    """For each of these works, what it gives for every partition or block, in a single pass."""
    return dict(zip(works, zip(*scan(partial(_each, [*works.values()], given)), strict=True), strict=True))


def _each(works: list[Callable[..., Any]], given: dict[str, Any], rows: Any) -> list[Any]:
    return [work(rows, **given) for work in works]
