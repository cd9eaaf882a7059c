"""What a page needs to answer "what if?": the 2×2 tables at some thresholds, and the formulas of the metrics."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fourfold.advice.phrases import is_percentage
from fourfold.advice.sizes import FEW_ROWS, scarce_classes
from fourfold.core.confusion import confusion_of
from fourfold.metrics.names import find_metric
from fourfold.metrics.stops import beyond, spread_like
from fourfold.metrics.sweep import RISKS
from fourfold.metrics.threshold import Cells
from fourfold.render.document import Explorer
from fourfold.render.phrasing import cell_counts
from fourfold.results import numbers
from fourfold.results.report import Data, Model, Segment
from fourfold.wording import Locale

FEWEST_CASES = 5
"""So many cases at least lie between two stops of a segment. Finer steps would list its rows."""
_USUAL = ("recall", "specificity", "precision", "npv", "accuracy", "balanced_accuracy", "f1", "mcc")
_STOPS_IN_ALL, _FEWEST_STOPS, _MOST_SEGMENTS_IN_ALL = 4000, 20, 2000

_Stop = tuple[Any, float, float]
"""A threshold on the inner axis, and the positives and negatives that it flags."""


class Tables(NamedTuple):
    """One model's 2×2 table in some rows at each stop, from the one that flags most. A model of labels has one stop."""

    thresholds: list[str]
    """With every digit, since a rounded threshold would give other counts."""
    tp: list[float]
    fp: list[float]
    positives: float
    negatives: float
    own: int | None
    """The place of the report's threshold."""


class Panel(NamedTuple):
    model: Model
    metrics: list[str]
    opening: dict[str, str]
    """By `threshold`, cell or metric, what shows before the script runs."""
    data: dict[str, Any]
    """All that the script needs."""
    has_slider: bool


def panels(explorer: Explorer, locale: Locale) -> Iterator[Panel]:
    """With very many segments, only the first models have them."""
    most = max(_STOPS_IN_ALL // max(sum(model.sweep is not None for model in explorer.models), 1), _FEWEST_STOPS)
    segments = [segment for column in explorer.segments.values() for segment in column.values()]
    for place, model in enumerate(explorer.models):
        has_room = not place or (place + 1) * len(segments) <= _MOST_SEGMENTS_IN_ALL
        yield _panel(model, segments if has_room else [], most, locale)


def _panel(model: Model, segments: Sequence[Segment], most: int, locale: Locale) -> Panel:
    # It shows the few metrics that were asked for, or else the usual ones and those that an option added.
    own = [name for name in model.metrics if (it := find_metric(name)).needs_threshold and it.reads == "table"]
    metrics = own if 0 < len(own) <= len(_USUAL) else [*_USUAL, *(name for name in own if find_metric(name).option)]
    formulas = {name: find_metric(name).given(model.parameters).of_table for name in (*metrics, *_USUAL, "fpr")}
    percentages = [name for name in metrics if locale.terms == "clinical" and is_percentage(name)]
    # Where every score is a stop, the table is known at any threshold.
    complete = model.sweep is not None and model.curves.complete and len(model.sweep.threshold) <= most
    whole = _tables(model, _stops_of_all_rows(model, most, complete))
    assert whole is not None
    start = int(np.abs(np.add(whole.tp, whole.fp) - whole.positives).argmin()) if whole.own is None else whole.own
    tp, fp = whole.tp[start], whole.fp[start]
    table = model.confusion or confusion_of(np.clip([tp, fp, whole.positives - tp, whole.negatives - fp], 0, None))
    cells = Cells(*(float(getattr(table, cell)) for cell in Cells._fields)).rescaled()
    opening = {name: numbers.number(float(formulas[name](cells))) for name in metrics}
    opening |= {name: numbers.proportion(opening[name]).text(locale) for name in percentages}
    in_segments = [next((it for it in each.models if it.name == model.name), None) for each in segments]
    traced = _TracedCells(*map(_Traced, Cells._fields))
    data = {
        "whole": whole,
        "segments": [it and _tables(it, _stops_of_segment(it)) for it in in_segments],
        "small": [at for at, own in enumerate(in_segments) if own and _is_small(segments[at].data, own)],
        "start": start,
        "complete": complete,
        "formulas": {name: formula(traced).tree for name, formula in formulas.items()},
        "percentages": percentages,
        "costPrevalence": model.parameters.get("prevalence"),
        "kind": "percent" if "percent" in model.scale.notation.traits else model.kind,
        "type": model.sweep and model.sweep.threshold.dtype.name,
        "lower": model.scale.lower,
        "grades": [model.scale.text(model.scale.position(rank)) for rank in range(len(model.scale.grades))],
    }
    opening |= cell_counts(table) | {"threshold": whole.thresholds[start]}
    return Panel(model, metrics, opening, data, len(whole.thresholds) > 1)


def _is_small(data: Data, model: Model) -> bool:
    """Each of several labels has its own positives, which only its table tells."""
    if not data.labels or model.rows is None:
        return bool(scarce_classes(data))
    return min(model.rows.tp + model.rows.fn, model.rows.fp + model.rows.tn) < FEW_ROWS


def _stops_of_all_rows(model: Model, most: int, complete: bool) -> Iterator[_Stop]:
    if (sweep := model.sweep) is None or model.stops is None:
        return
    known = dict(zip(model.stops.threshold, model.stops.flagged[:2].T.tolist(), strict=True))
    known |= zip(sweep.threshold, np.transpose([sweep.tp, sweep.fp]).tolist(), strict=True)
    wanted = [*spread_like(sweep, most), *sweep.threshold[: None if complete else 1]]
    if model.kind == "prob" and len(sweep.threshold) <= most:
        wanted += [it for it in RISKS.astype(sweep.threshold.dtype) if sweep.threshold[-1] < it < sweep.threshold[0]]
    if not (model.scale.grades or model.scale.limits):
        wanted += list(beyond(sweep))
    yield from ((threshold, *known[threshold]) for threshold in dict.fromkeys(wanted))


def _stops_of_segment(model: Model) -> Iterator[_Stop]:
    """The stop that flags every row, and then in turn each that is far enough from those before it."""
    if model.stops is None:
        return
    taken = {0, *([] if model.rows is None else [model.rows.tp + model.rows.fp])}
    for place, (tp, fp, cases) in enumerate(model.stops.flagged.T.tolist()):
        if not place or taken.isdisjoint(range(round(cases) - FEWEST_CASES + 1, round(cases) + FEWEST_CASES)):
            taken.add(round(cases))
            yield model.stops.threshold[place], tp, fp


def _tables(model: Model, others: Iterator[_Stop]) -> Tables | None:
    """These stops and the report's own. None if the model has no table in these rows."""
    stops, own = sorted(others), None
    totals = stops[0][1:] if stops else None
    if (table := model.confusion) is not None:
        stops = [stop for stop in stops if stop[0] != model.threshold]
        own, totals = sum(bool(stop[0] < model.threshold) for stop in stops), (table.tp + table.fn, table.fp + table.tn)
        stops.insert(own, (model.threshold, table.tp, table.fp))
    if totals is None:
        return None
    thresholds, tp, fp = zip(*stops, strict=True)
    return Tables(list(map(model.scale.text, thresholds)), _short(tp), _short(fp), totals[0], totals[1], own)


def _short(sums: Sequence[float]) -> list[float]:
    return [int(each) if each % 1 == 0 and each < 1e15 else each for each in sums]


class _Traced(NDArrayOperatorsMixin):
    """A stand-in for a number that records the arithmetic done with it, as in ["add", "tp", "fp"].

    The script works out these trees, so that a metric's formula is written only once.
    """

    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "_Traced":
        return _Traced([ufunc.__name__, *(getattr(each, "tree", each) for each in operands)])


class _TracedCells(Cells):
    def rescaled(self) -> Cells:
        """The script rescales every table before it uses a formula."""
        return self
