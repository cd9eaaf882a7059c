"""Measure the rows in the way that their design asks for."""

from collections.abc import Sequence
from typing import Any

from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.engines.memory import each_group
from fourfold.inference.folds import measure_folds
from fourfold.inference.method import Method
from fourfold.inference.passes import identical_models, measure_groups
from fourfold.inference.spanning import Spanning
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.inference.verification import measure_labelled
from fourfold.wording import Option


def measure(
    dataset: Dataset,
    specs: Sequence[ModelSpec],
    design: Design,
    method: Method,
    *,
    baseline: int | None = None,
    sweeps: bool = False,
    conservative: bool = False,
    spanning: Spanning | None = None,
) -> SufficientStatistics:
    """The statistics of every model's metrics, with what `method` needs for their intervals.

    `conservative` prepares for that policy too, whatever the method. `spanning` is for a segment that may share
    clusters with others.
    """
    if design.weighted:
        for metric in (metric for spec in specs for metric in spec.metrics):
            metric.check_with_weights()
    if not (design.folds or design.partial_truth):
        return measure_groups(dataset, specs, design, method, baseline, sweeps, conservative, spanning).of_group(0)
    if method.interval in ("bootstrap", "exact"):
        option = Option("fold" if design.folds else "partial_truth", ...)
        raise refusal("designs.refused.interval", interval=Option("interval", method.interval), option=option)
    if design.folds:
        found = measure_folds(dataset, specs, design, method, baseline, sweeps, spanning)
    else:
        found = measure_labelled(dataset, specs, design, method, baseline, sweeps)
    for key, identical in identical_models(found, dataset, specs).items():
        found.statistics[key].identical = identical[0]
    return found


def measure_batch(
    dataset: Dataset, specs: Sequence[ModelSpec], design: Design, method: Method, **options: Any
) -> list[SufficientStatistics]:
    """As `measure`, in all the groups of a batch at once. With folds or a partial truth, each has its own result."""
    if design.folds or design.partial_truth:
        return [measure(group, specs, design, method, **options) for group in each_group(dataset)]
    return [measure_groups(dataset, specs, design, method, **options)]
