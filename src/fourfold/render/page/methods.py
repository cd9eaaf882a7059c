"""The methods paragraph: only what was really done, in the words of a paper."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

from fourfold.advice.phrases import noun
from fourfold.core.estimate import Estimate
from fourfold.render.classes import class_labels
from fourfold.results import numbers
from fourfold.results.report import Report
from fourfold.wording import Message

_MOST_LISTED = 6


def methods_paragraph(report: Report) -> Message:
    parts = (_rows(report), _predictions(report), _metrics(report), _intervals(report), _tests(report))
    segments = [_say("segments", columns=list(report.segments))] if report.segments else []
    sentences = itertools.chain(*parts, segments, [_say("software", version=version("fourfold"))])
    return _joined("sentences", sentences)


def _say(code: str, /, **values: Any) -> Message:
    return Message(f"page.methods.{code}", **values)


def _joined(code: str, parts: Iterable[Message]) -> Message:
    return functools.reduce(lambda first, second: _say(code, first=first, second=second), parts)


def _series(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else _say("and", first=items[:-1], last=items[-1])


def _rows(report: Report) -> Iterator[Message]:
    data = report.data
    yield _say("rows", n=data.n, positives=data.positives, share=numbers.percent(data.positives / data.n))
    if data.truth is not None:
        yield _say("positive-class", truth=data.truth, label=class_labels(data)[0])
    if data.dropped:
        yield _say("dropped", dropped=data.dropped)
    if data.weighted:
        yield _say("weighted", share=numbers.percent(data.prevalence))
    if data.clusters is not None:
        yield _say("clustered" if report.method.interval != "none" else "clusters", clusters=data.clusters)


def _predictions(report: Report) -> Iterator[Message]:
    alike: dict[tuple[str, float], list[str]] = {}
    for model in report.models:
        if model.threshold is not None and model.confusion is not None:
            alike.setdefault((model.kind, model.threshold), []).append(model.name)
    if len(alike) > _MOST_LISTED:
        yield _say("threshold.each")
        return
    for (kind, threshold), names in alike.items():
        yield _say(f"threshold.{kind}", models=_series(names), threshold=threshold)


def _metrics(report: Report) -> Iterator[Message]:
    shown = {name: model.parameters for model in report.models for name in model.metrics}
    for name in ("roc_auc", "average_precision", "log_loss"):
        if name in shown:
            yield _say(f"defined.{name}")
    if "fbeta" in shown:
        yield _say("defined.fbeta", beta=shown["fbeta"].beta)
    if adjusted := shown.get("precision_at_prevalence") or shown.get("npv_at_prevalence"):
        yield _say("defined.at-prevalence", prevalence=adjusted.prevalence)
    counted = [model for model in report.models if {"aic", "bic"} & set(model.metrics)]
    if counted:
        counts = [_say("parameters", k=model.parameters.k, model=model.name) for model in counted]
        yield _say("defined.criteria", counts=_series(counts))


def _intervals(report: Report) -> Iterator[Message]:
    method = report.method
    used = _by_method((name, estimate) for model in report.models for name, estimate in model.metrics.items())
    if not used:
        yield _say("no-intervals")
        return
    yield _say("intervals", level=numbers.level(method.level), methods=used)
    if method.interval == "bootstrap":
        unit = "rows" if report.data.clusters is None else "clusters"
        yield _say(f"bootstrap.{unit}", resamples=method.resamples, seed=method.seed)


def _tests(report: Report) -> Iterator[Message]:
    if not report.comparisons:
        return
    yield _say("paired", baseline=report.comparisons[0].baseline)
    tested = [one for one in report.comparisons if one.p_value is not None]
    if used := _by_method((one.metric, one.estimate) for one in tested):
        yield _say("tests", methods=used)
        if len({one.model for one in tested}) > 1:
            yield _say("holm")
        yield _say("significance", alpha=1 - report.method.level)


def _by_method(estimates: Iterable[tuple[str, Estimate]]) -> Message | None:
    """Each method with the metrics that it served. The longest list comes last, as "the rest"."""
    served: dict[str, dict[str, None]] = {}
    for name, estimate in estimates:
        if estimate.method is not None:
            served.setdefault(estimate.method, {})[name] = None
    if not served:
        return None
    lists = {method: _series([noun(name) for name in names]) for method, names in served.items()}
    usual = max(served, key=lambda method: len(served[method]))
    if len(served[usual]) > _MOST_LISTED:
        if len(served) == 1:
            return _say("throughout", method=Message(f"methods.{usual}"))
        del lists[usual]
        lists[usual] = _say("rest")
    return _joined("then", (_say("served", method=Message(f"methods.{key}"), metrics=it) for key, it in lists.items()))
