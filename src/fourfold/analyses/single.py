"""One number from two arrays, without an interval: what the plain functions and the scorers compute."""

import math
from typing import Any

import numpy as np

from fourfold.core.errors import refusal
from fourfold.core.threads import BLOCK_ROWS, blocks, in_parallel
from fourfold.data.roles import Field, Kind, Request
from fourfold.data.rows import Rows
from fourfold.engines.memory import InMemory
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
    as_given = pos_label is sample_weight is threshold is pred_pos_label is None
    if as_given and (rows := _clean_rows(kind, y_true, y_other)) is not None:
        return Predictions(InMemory(rows))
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
    elif metric.pairwise and pos_label is None and (rows := _clean_rows("score", y_true, y_other, BLOCK_ROWS)):
        return Measurement(np.array([share_in_order(y_other, rows.positive)]), np.empty(1, object))
    kind: Kind = "pred" if metric.needs_threshold else "prob" if metric.family == "probability" else "score"
    return measure_metrics(predictions_of(kind, y_true, y_other, pos_label, sample_weight, *cut), [metric])[metric.name]


def _clean_rows(kind: Kind, truth: Any, other: Any, most: float = math.inf) -> Rows | None:
    """The rows of two arrays that no input rule would change or refuse, if there are at most so many."""
    if not (type(truth) is type(other) is np.ndarray and truth.ndim == 1 and truth.shape == other.shape):
        return None
    of_its_kind = other.dtype.kind in ("biuf" if kind == "pred" else "f") and other.dtype.isnative
    if len(truth) > most or truth.dtype.kind not in "biuf" or not of_its_kind:
        return None
    labels = [(each, np.empty(len(each), np.bool_)) for each in ((truth, other) if kind == "pred" else (truth,))]

    def is_clean(part: slice) -> Any:
        """Labels are zeros and ones, which are marked on the way. Probabilities are within range, and scores finite."""
        for given, ones in labels:
            if np.count_nonzero(np.equal(given[part], 1, out=ones[part])) != np.count_nonzero(given[part]):
                return False
        if kind == "prob":
            return other[part].min() >= 0 and other[part].max() <= 1
        return kind == "pred" or np.isfinite(other[part]).all()

    clean = all(in_parallel(is_clean, blocks(len(truth))))
    if clean and all(0 < np.count_nonzero(ones) < len(ones) for _, ones in labels):
        return Rows(labels[0][1], (labels[-1][1] if kind == "pred" else other,))
    return None
