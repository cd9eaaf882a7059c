"""Measure the rows in the way that their design asks for."""

from collections.abc import Sequence
from typing import Any

from fourfold.core.errors import refusal
from fourfold.data.dataset import Dataset
from fourfold.engines.memory import each_group
from fourfold.inference.folds import measure_folds
from fourfold.inference.method import Method
from fourfold.inference.passes import Task
from fourfold.inference.statistic import Design
from fourfold.inference.study import ModelSpec, SufficientStatistics
from fourfold.inference.verification import measure_labelled
from fourfold.wording import Option


def measure(
    dataset: Dataset, specs: Sequence[ModelSpec], design: Design, method: Method, **options: Any
) -> SufficientStatistics:
    """The statistics of every model's metrics, with what `method` needs for their intervals.

    The options are the further fields of `Task`.
    """
    return measure_batch(dataset, specs, design, method, **options)[0].of_group(0)


def measure_batch(
    dataset: Dataset, specs: Sequence[ModelSpec], design: Design, method: Method, **options: Any
) -> list[SufficientStatistics]:
    """As `measure`, in all the groups of a batch at once. With folds or a partial truth, each has its own result."""
    if design.weighted:
        for metric in (metric for spec in specs for metric in spec.metrics):
            metric.check_with_weights()
    task = Task(specs, design, method, **options)
    if not (design.folds or design.partial_truth):
        return [task.run(dataset)]
    if method.interval in ("bootstrap", "exact"):
        option = Option("fold" if design.folds else "partial_truth", ...)
        raise refusal("designs.refused.interval", interval=Option("interval", method.interval), option=option)
    found = []
    for group in each_group(dataset):
        found.append(measure_folds(task, group) if design.folds else measure_labelled(task, group))
        task.mark_identical(group, found[-1])
    return found
