"""Any metric as a scorer for scikit-learn's cross-validation and searches."""

import functools
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.api import functions
from fourfold.core.arrays import Array
from fourfold.core.errors import UndefinedMetricWarning, refusal
from fourfold.data.classes import sides_of, truth_classes
from fourfold.data.labels import count_values
from fourfold.data.roles import Field
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import find_metric
from fourfold.wording import Option

_OPTIONS = ("threshold", "beta", "prevalence", "cost_fp", "cost_fn", "k", "max_fpr", "standardize", "clip")


def scorer(name: str, *, pos_label: Hashable = None, **options: Any) -> "Scorer":
    """A value for `scoring=` in `cross_val_score`, `GridSearchCV` and the like. Greater is always better.

    A metric where lower is better, such as log loss, is negated. One with an ideal value, such as the calibration
    slope, gives minus its distance from that value.

    Threshold metrics use `predict`; with `threshold=`, `predict_proba` or else `decision_function`. Ranking metrics
    use `decision_function` or else `predict_proba`, and metrics of probabilities use `predict_proba`.

    Args:
        name: A metric, by any of its names.
        pos_label: The positive class. It is inferred only for booleans, {0, 1} and {-1, 1}.
        options: Those of `fourfold.metric` that the metric takes, such as `threshold`, `beta`, `cost_fp` and `cost_fn`.

    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> X, y = [[1], [2], [3], [4], [6], [7], [8], [9]], ["well"] * 4 + ["sick"] * 4
    >>> cross_val_score(LogisticRegression(), X, y, cv=2, scoring=scorer("roc_auc", pos_label="sick")).tolist()
    [1.0, 1.0]
    """
    metric = find_metric(name)
    given = {option: value for option, value in options.items() if value is not None}
    if unknown := [Option(*item) for item in given.items() if item[0] not in _OPTIONS]:
        raise refusal("objects.unused-option", name=metric.name, given=unknown[0])
    if metric.better == "neither" and metric.ideal is None:
        raise refusal("objects.scorer-direction", name=metric.name)
    made = Scorer(metric.name, pos_label, given)
    # scikit-learn turns a scorer's errors into NaN, so a bad option must come to light here.
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        functions.metric(metric.name, [1, 0, 1, 0], [1, 0, 0, 1], **given)
    return made


@dataclass(frozen=True, repr=False, eq=False)
class Scorer:
    """What `scorer` returns."""

    _name: str
    _pos_label: Hashable
    _options: dict[str, Any]

    def __call__(self, estimator: Any, X: Any, y_true: Any, sample_weight: Any = None) -> float:
        metric = find_metric(self._name)
        methods = self._methods(metric)
        method = next((method for method in methods if hasattr(estimator, method)), None)
        if method is None or not (classes := classes_of(estimator)):
            needed = " / ".join(methods)
            raise refusal("objects.scorer-method", name=metric.name, methods=needed, estimator=type(estimator).__name__)
        positive = self._positive(classes, y_true)
        output = output_of(estimator, method, X, [positive])
        # Both sides become booleans, so that neither can be mistaken for the labels 0 and 1 or False and True.
        truth = np.asarray(y_true) == positive
        value = functions.metric(self._name, truth, output, sample_weight=sample_weight, **self._options)
        if metric.ideal is not None:
            return -abs(value - metric.ideal)
        return -value if metric.better == "lower" else value

    def __repr__(self) -> str:
        options = {"pos_label": self._pos_label, **self._options}
        shown = "".join(f", {name}={value!r}" for name, value in options.items() if value is not None)
        return f"fourfold.scorer({self._name!r}{shown})"

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved search holds its scorer, so the pickle is the public call and nothing private."""
        return functools.partial(scorer, self._name, pos_label=self._pos_label, **self._options), ()

    def get_metadata_routing(self) -> Any:
        """Where scikit-learn routes metadata, weights that are passed reach the score too."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn asks this of every scorer in a dict of them."""
        return True

    def _methods(self, metric: Metric) -> tuple[str, ...]:
        if metric.family == "threshold":
            return ("predict_proba", "decision_function") if "threshold" in self._options else ("predict",)
        return ("decision_function", "predict_proba") if metric.family == "ranking" else ("predict_proba",)

    def _positive(self, classes: list[Hashable], y_true: Any) -> Hashable:
        """Judged with the model's classes too, because a fold may hold only one."""
        counts = dict.fromkeys(classes, 0) | Counter(np.asarray(y_true).ravel().tolist())
        if len(counts) > 2:
            raise refusal("objects.scorer-classes", name=self._name, classes=len(counts))
        sides = sides_of("", self._pos_label, None, False)
        return truth_classes(Field("y_true", "truth"), count_values(counts, False), sides).positive


scorer.__module__ = "fourfold"


def classes_of(estimator: Any) -> list[Hashable]:
    """Those of a fitted classifier. Anything else has none."""
    found: list[Hashable] = np.asarray(getattr(estimator, "classes_", ())).tolist()
    return found


def output_of(estimator: Any, method: str, X: Any, positives: Sequence[Hashable]) -> Array:
    """What one of a classifier's methods gives, as the evidence for the positive class."""
    output: Array = np.asarray(getattr(estimator, method)(X))
    is_positive = [label in positives for label in classes_of(estimator)]
    if method == "predict":
        return np.isin(output, np.asarray(estimator.classes_)[is_positive])
    if output.ndim == 2 and output.shape[1] == len(is_positive):
        # A sum of probabilities may pass 1 by rounding.
        return np.asarray(output[:, is_positive].sum(axis=1).clip(max=1 if method == "predict_proba" else np.inf))
    return output if is_positive[-1] else -output
