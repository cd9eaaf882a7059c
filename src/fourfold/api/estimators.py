"""From scikit-learn's classifiers to a report, fitted already or cross-validated."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fourfold.analyses.declarations import Column, options_of
from fourfold.analyses.inputs import DEFAULT_THRESHOLD, declare
from fourfold.analyses.models import as_named
from fourfold.analyses.report.api import evaluate
from fourfold.analyses.report.result import Evaluation
from fourfold.api.scorer import classes_of, output_of
from fourfold.core.arrays import Array, Index
from fourfold.core.errors import refusal
from fourfold.data.labels import members
from fourfold.data.roles import COST_ROLES, KINDS, Kind
from fourfold.results.numbers import percent
from fourfold.results.report import Finding
from fourfold.wording import Message, Option

_KINDS: dict[str, Kind] = {"predict_proba": "prob", "decision_function": "score", "predict": "pred"}
_READING_A_MODEL = ("lower", "order", "prob_of", "pred_pos_label", "pred_neg_label", "model_column")
_DECIDED_HERE = ("truth", "join", *KINDS, *_READING_A_MODEL)


class _Predicted(NamedTuple):
    """What one fitted classifier makes of some rows."""

    kind: Kind
    values: Array
    flags: Array
    """Whether its own `predict` gives the positive class."""


def from_estimator(estimator: Any, X: Any, y: Any, *, cv: Any = None, groups: Any = None, **options: Any) -> Evaluation:
    """The report of `evaluate` on a scikit-learn classifier, or on several with their paired comparisons.

    It takes `predict_proba`, or else `decision_function` with the threshold 0, or else `predict`.

    Args:
        estimator: A classifier or pipeline, or a mapping from names to several. It is never changed.
        X, y: The features, as the estimator takes them, and the true labels.
        cv: As in `cross_validate`: a number of folds, a splitter or its splits. Clones are fitted on each split, and
            the intervals allow for that. Without it, the estimators must have been fitted, and on other rows.
        groups: Each row's group, or that column of `X`. Groups are the clusters, and go to the splitter. A number of
            folds keeps them whole.
        options: Those of `evaluate`. A column is an array, or a name in `X`. Weights apply to judging, not to fitting.

    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> found = from_estimator({"stump": DecisionTreeClassifier(max_depth=1), "bayes": GaussianNB()}, X, y, cv=5)
    >>> round(found.metric("roc_auc", "bayes").value, 2)
    0.99
    """
    estimators = dict(estimator) if isinstance(estimator, Mapping) else {"model": estimator}
    options = {name: value for name, value in options.items() if value is not None}
    options |= {} if groups is None or "cluster" in options else {"cluster": groups}
    _check(estimators, y, options, cv is not None)
    # A frame is read only if an option may name its columns. As in scikit-learn, X and y pair up by position.
    data: Any = X if hasattr(X, "columns") and any(name == "where" or _is_column(name) for name in options) else None
    indexed = hasattr(y, "set_axis") and hasattr(data, "set_axis") and len(y) == len(data)
    options["truth"] = y.set_axis(data.index) if indexed else y
    positives = _positive_labels(data, options)
    if cv is None:
        return _report(data, {name: _predict(each, X, positives) for name, each in estimators.items()}, options)
    splits = _splits(cv, X, y, X[groups] if isinstance(groups, str) else groups)
    found = {name: _cross_validate(each, X, y, splits, positives) for name, each in estimators.items()}
    tests = [test for _, test in splits]
    rows = np.concatenate(tests)
    options = {name: _take(value, rows) if _is_column(name) else value for name, value in options.items()}
    options |= {"fold": _folds(tests), "id": rows} if len(tests) > 1 else {}
    return _report(None if data is None else _take(data, rows), found, options)


def _is_column(option: str) -> bool:
    return option in COST_ROLES or isinstance(options_of(evaluate)[option], Column)


def _check(estimators: Mapping[str, Any], y: Any, options: Mapping[str, Any], has_cv: bool) -> None:
    for name in options:
        if name not in options_of(evaluate):
            raise TypeError(f"from_estimator() got an unexpected keyword argument {name!r}")
        if name in _DECIDED_HERE or (has_cv and name in ("fold", "id", "partial_truth")):
            raise refusal("objects.estimator-option", option=Option(name, ...))
    for each in estimators.values() or [estimators]:
        if not hasattr(each, "fit" if has_cv else "predict"):
            raise refusal("objects.estimator-unfitted", estimator=type(each).__name__)
    if np.ndim(y) != 1:
        raise refusal("objects.estimator-truth")


def _positive_labels(data: Any, given: Mapping[str, Any]) -> tuple[Hashable, ...]:
    """The rows are read with a stand-in for the models, so that a bad option comes to light before the long fitting."""
    options = {name: option.value(given.get(name)) for name, option in options_of(evaluate).items()}
    as_named(options["metrics"])
    with declare(data, options | {"prob": np.full(len(given["truth"]), 0.5), "threshold": None}).open() as cohort:
        return members(cohort.loaded.schema.classes[0].positive)


def _splits(cv: Any, X: Any, y: Any, groups: Any) -> list[tuple[Index, Index]]:
    """They are drawn once, so that a random splitter gives every estimator the same rows."""
    from sklearn.model_selection import StratifiedGroupKFold, check_cv

    # For a number scikit-learn ignores the groups, which would test each model on groups that it was trained on.
    by_group = groups is not None and isinstance(cv, int | np.integer)
    splitter = StratifiedGroupKFold(cv) if by_group else check_cv(cv, y, classifier=True)
    numbers = np.arange(len(y))
    return [(numbers[train], numbers[test]) for train, test in splitter.split(X, y, groups)]


def _cross_validate(estimator: Any, X: Any, y: Any, splits: Any, positives: Sequence[Hashable]) -> _Predicted:
    """scikit-learn clones, slices and fits. It hands each fold to a scorer, which here keeps the predictions."""
    from sklearn.model_selection import cross_validate

    parts: list[_Predicted] = []

    def keep(fitted: Any, test: Any, _: Any) -> float:
        parts.append(_predict(fitted, test, positives))
        return 0.0

    cross_validate(estimator, X, y, cv=splits, scoring=keep, error_score="raise", n_jobs=1)
    kinds, values, flags = zip(*parts, strict=True)
    if len(set(kinds)) > 1:
        raise refusal("objects.estimator-kinds", estimator=type(estimator).__name__)
    return _Predicted(kinds[0], np.concatenate(values), np.concatenate(flags))


def _predict(estimator: Any, X: Any, positives: Sequence[Hashable]) -> _Predicted:
    if not (classes := classes_of(estimator)) or not hasattr(estimator, "predict"):
        raise refusal("objects.estimator-unfitted", estimator=type(estimator).__name__)
    if not set(positives) & set(classes):
        raise refusal("objects.estimator-classes", classes=list(map(repr, classes)), positive=repr(positives[0]))
    # Among several classes a margin ranks no class against the rest.
    method = next(it for it in _KINDS if hasattr(estimator, it) and (it != "decision_function" or len(classes) == 2))
    flags = output_of(estimator, "predict", X, positives)
    values = flags if method == "predict" else output_of(estimator, method, X, positives)
    return _Predicted(_KINDS[method], values, flags)


def _take(value: Any, rows: Index) -> Any:
    """These rows of an option's arrays. Names and numbers stay as they are."""
    from sklearn.utils import _safe_indexing  # It is documented, in spite of its name.

    if isinstance(value, Mapping):
        return {name: _take(each, rows) for name, each in value.items()}
    is_names = isinstance(value, list | tuple) and len(value) <= rows.max() and all(isinstance(it, str) for it in value)
    return value if is_names or np.isscalar(value) else _safe_indexing(value, rows)


def _folds(tests: Sequence[Index]) -> dict[str, Array]:
    """The columns that number the folds. They make repeats if all the rows are tested in turn, several times over."""
    rows, fold = np.concatenate(tests), np.arange(len(tests)).repeat(list(map(len, tests)))
    repeats, rest = divmod(len(rows), len(np.unique(rows)))
    if repeats == 1 or rest or not np.diff(np.sort(rows.reshape(repeats, -1))).all():
        return {"fold": fold + 1}
    repeat, by_repeat = np.arange(len(rows)) * repeats // len(rows), fold.reshape(repeats, -1)
    return {"repeat": repeat + 1, "fold": fold - by_repeat[repeat, 0] + 1}


def _report(data: Any, found: Mapping[str, _Predicted], options: dict[str, Any]) -> Evaluation:
    """With a note on each model whose own `predict` is not what the report's 2×2 table shows."""
    models: Any = {kind: {name: it.values for name, it in found.items() if it.kind == kind} or None for kind in KINDS}
    given, notes = options.get("threshold", {}), []
    if isinstance(given, Mapping):
        options["threshold"] = dict.fromkeys(models["score"] or (), 0) | dict(given) or None
        for name, (kind, values, flags) in found.items():
            cut = 0 if kind == "score" else DEFAULT_THRESHOLD
            if name not in given and (rows := np.count_nonzero(flags != (values >= cut))):
                said = Message("objects.predict-differs", threshold=cut, share=percent(rows / len(flags)))
                notes.append(Finding("predict-differs", "info", said, str(name)))
    if models["pred"]:
        options["pred_pos_label"] = True
    result = evaluate(data, **options, **models)
    return replace(result, findings=(*result.findings, *notes))
