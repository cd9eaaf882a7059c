"""The folds' own values, of which a cross-validated metric is the mean."""

from collections.abc import Iterator

import numpy as np

from fourfold.advice.headline import best_first
from fourfold.advice.phrases import noun
from fourfold.analyses.report import metric_tables
from fourfold.metrics.names import find_metric
from fourfold.render.document import Styled, Table, TableCell, Words
from fourfold.render.plain import Plain, finite
from fourfold.results import numbers
from fourfold.results.report import Report
from fourfold.wording import Message

_MOST_COLUMNS, _MOST_COLUMNS_IN_FULL = 4, 8
_MOST_IN_BRIEF, _MOST_UNFOLDED = 30, 10


def fold_table(report: Report, full: bool) -> Iterator[Table]:
    """The leading metrics, of the best models if there are many. A terminal gives only the range of many folds."""
    if (folds := report.data.folds) is None:
        return
    chosen = [
        (name, model) for name in metric_tables.leading(report) for model in best_first(report) if name in model.metrics
    ]
    most, models = _MOST_COLUMNS_IN_FULL if full else _MOST_COLUMNS, len(report.models)
    chosen = chosen[: most // models * models or most]
    header: list[Words] = [Message("designs.folds.fold"), Message("text.segment-size")]
    for name, model in chosen:
        of_model = Message("designs.folds.column", model=model.name, metric=noun(name))
        header.append(of_model if models > 1 else metric_tables.label_of(report, name))
    values = np.array([model.by_fold[name] for name, model in chosen]).T
    with np.errstate(invalid="ignore"):
        spread = {"lowest": values.min(axis=0), "highest": values.max(axis=0), "sd": values.std(axis=0, ddof=1)}
    rows: list[list[TableCell]] = [
        [Styled(Message(f"designs.folds.{name}"), "bold"), "", *map(numbers.number, row)]
        for name, row in spread.items()
    ]
    notes, unfolded = [Message("designs.folds.own-values")], None
    reported = dict.fromkeys(name for model in report.models for name in model.metrics)
    if pooled := [noun(name) for name in reported if find_metric(name).pools_folds]:
        notes.append(Message("designs.folds.together", metrics=pooled))
    if full or len(folds.names) <= _MOST_IN_BRIEF:
        rows += [
            [name, f"{numbers.count(positives)}/{numbers.count(positives + negatives)}", *map(numbers.number, row)]
            for name, (positives, negatives), row in zip(folds.names, folds.classes, values.tolist(), strict=True)
        ]
        unfolded = range(len(spread)) if len(folds.names) > _MOST_UNFOLDED else None
    else:
        notes.append(Message("designs.folds.see-page"))
    yield Table(Message("designs.folds.by-fold"), header, rows, "<" + ">" * (len(header) - 1), notes, unfolded=unfolded)


def fold_dicts(report: Report) -> Plain:
    if (folds := report.data.folds) is None:
        return {}
    found = [
        {
            "fold": name,
            "n": positives + negatives,
            "positives": positives,
            "models": {it.name: {key: finite(each[at]) for key, each in it.by_fold.items()} for it in report.models},
        }
        for at, (name, (positives, negatives)) in enumerate(zip(folds.names, folds.classes, strict=True))
    ]
    return {"folds": found}
