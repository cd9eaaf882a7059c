"""One number from two arrays, without an interval: what the plain functions and the scorers compute."""

from typing import Any

import numpy as np

from fourfold.core.arrays import Mask
from fourfold.core.errors import refusal
from fourfold.core.threads import BLOCK_ROWS
from fourfold.data.roles import Field, Kind, Request
from fourfold.io.arrays import open_arrays
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.metric import Measurement, Metric
from fourfold.metrics.pairs import share_in_order
from fourfold.metrics.predictions import Predictions


def predictions_of(
    kind: Kind,
    y_true: Any,
    y_other: Any,
    pos_label: Any,
    sample_weight: Any,
    threshold: Any = None,
    pred_pos_label: Any = None,
) -> Predictions:
    """The checked rows of one model. With a threshold, what would be labels are scores."""
    if threshold is not None:
        kind = "score"
        if pred_pos_label is not None:
            raise refusal("options.pred-positive-without-pred")
    fields, given = [Field("y_true", "truth"), Field(f"y_{kind}", kind)], [y_true, y_other]
    if sample_weight is not None:
        fields.append(Field("sample_weight", "sample_weight"))
        given.append(sample_weight)
    loaded = open_arrays(Request(tuple(fields), pos_label, pred_pos_label), given).loaded()
    if threshold is not None:
        threshold = loaded.schema.scale(0).inner(threshold)
    return Predictions(loaded.dataset, 0, threshold, weight_unit=loaded.schema.weight_unit)


def measured(metric: Metric, y_true: Any, y_other: Any, pos_label: Any, sample_weight: Any, *cut: Any) -> Measurement:
    """One metric of these rows. `cut` holds the threshold and the label that means flagged, if it takes them."""
    if sample_weight is not None:
        metric.check_with_weights()
    elif metric.pairwise and pos_label is None and (positive := _positives_if_clean(y_true, y_other)) is not None:
        return Measurement(np.array([share_in_order(y_other, positive)]), np.empty(1, object))
    kind: Kind = "pred" if metric.needs_threshold else "prob" if metric.family == "probability" else "score"
    return measure_metrics(predictions_of(kind, y_true, y_other, pos_label, sample_weight, *cut), [metric])[metric.name]


def _positives_if_clean(truth: Any, score: Any) -> Mask | None:
    """The positive rows of one block of zeros and ones with finite floats. No input rule changes or refuses those."""
    if not (type(truth) is type(score) is np.ndarray and truth.ndim == 1 and truth.shape == score.shape):
        return None
    if truth.dtype.kind not in "biuf" or score.dtype.kind != "f" or len(truth) > BLOCK_ROWS:
        return None
    positive: Mask = truth == 1
    both_classes = 0 < np.count_nonzero(positive) == np.count_nonzero(truth) < len(truth)
    return positive if both_classes and np.count_nonzero(np.isfinite(score)) == len(score) else None
