"""The tables of a report: its 2×2 tables, its metrics and their folds, and the differences between models."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from fourfold.advice.guide import best_first
from fourfold.advice.phrases import noun, worded
from fourfold.advice.summary import rests_on_few_errors
from fourfold.core.estimate import Estimate
from fourfold.metrics.names import find_metric, in_order
from fourfold.render import phrasing
from fourfold.render.document import Element, Matrix, Style, Styled, Table, TableCell, Value, Words
from fourfold.results import numbers
from fourfold.results.report import Difference, Model, Report
from fourfold.wording import Message

T = TypeVar("T")
_SIDE_BY_SIDE, SIDE_BY_SIDE_IN_FULL = 2, 4
"""So many estimates fit beside each other with their intervals, in a terminal and on a page."""
_MOST_UNFOLDED, UNFOLDED = 20, 10
_FOLD_COLUMNS, _FOLD_COLUMNS_IN_FULL = 4, 8
_MOST_FOLDS_IN_BRIEF = 30
_MOST_LISTED = 5
_VERDICTS: dict[str, Style | None] = {"worse": "bad", "better": "good", "cannot-tell": None, "same": None}


def level(report: Report) -> float | None:
    return None if report.method.interval == "none" else report.method.level


def label_of(report: Report, metric: str) -> Message:
    return phrasing.label(metric, report.models[0].parameters)


def value_of(model: Model, metric: str, bare: bool = False, reference: float | None = None) -> TableCell:
    if metric not in model.metrics:
        return ""
    return Value(metric, model.metrics[metric], counts=model.rows, bare=bare, reference=reference)


def side_by_side(items: Sequence[T]) -> list[Sequence[T]]:
    """The items in runs that each fit across a page."""
    return [items[start : start + SIDE_BY_SIDE_IN_FULL] for start in range(0, len(items), SIDE_BY_SIDE_IN_FULL)]


def unfolded_rows(ranks: Sequence[Any]) -> list[int] | None:
    """Of more than 20 rows, the ten that rank first are shown, and the others are folded."""
    return sorted(range(len(ranks)), key=ranks.__getitem__)[:UNFOLDED] if len(ranks) > _MOST_UNFOLDED else None


def _brackets(report: Report) -> list[Words]:
    return [] if level(report) is None else [Message("page.brackets", level=numbers.level(report.method.level))]


# The 2×2 tables


def matrices(report: Report) -> Iterator[Element]:
    """A table for each model, or for many models a row each."""
    data, found = report.data, [(model, model.confusion) for model in report.models if model.confusion is not None]
    if len(found) <= _SIDE_BY_SIDE:
        yield from (Matrix(_matrix_title(report, model), table, data, model.labels) for model, table in found)
        return
    rows = [
        [model.name, *(numbers.count(getattr(table, cell)) for cell in phrasing.CELL_ORDER), _threshold(model)]
        for model, table in found
    ]
    cells = map(str.upper, phrasing.CELL_ORDER)
    header: list[Words] = [Message("text.model"), *cells, Message("text.threshold-column")]
    positive, negative = phrasing.class_names(data.classes)
    notes = [Message("text.cell-legend", positive=positive, negative=negative)]
    yield Table(Message("text.matrices"), header, rows, "<>>>>", notes + phrasing.notes_on_cells(data))


def _matrix_title(report: Report, model: Model) -> Message:
    if report.data.truth is None:
        return Message("text.matrix")
    if model.threshold is None:
        return Message("text.matrix-of", model=model.name)
    side = "limit" if model.scale.flags_only_limit(model.threshold) else "below" if model.scale.lower else "at"
    name = phrasing.score_name(model.name, model.scale)
    return Message(f"text.matrix-{side}", model=name, threshold=_threshold(model))


def _threshold(model: Model) -> Words:
    """Unrounded, since a rounded threshold would give another table."""
    text = "" if model.threshold is None else model.scale.text(model.threshold)
    return Message("text.by-default", threshold=text) if model.default_threshold else text


# The metrics


def _trivial(report: Report, metric: str) -> list[Value]:
    """The score of a model that ignores its input, if the metric has one."""
    scores = (model.trivial(metric, report.data.prevalence) for model in report.models)
    return next(([Value(metric, Estimate(score))] for score in scores if score is not None), [])


def _with_trivial(table: Table) -> Table:
    """The table with a header and a legend for the column of trivial scores, if any row has one."""
    if all(len(row) <= len(table.header) for row in table.rows):
        return table
    return table._replace(
        header=[*table.header, Message("text.trivial")],
        align="<" * len(table.header) + ">",
        notes=[*table.notes, Message("text.trivial-legend")],
    )


def _model_header(report: Report, models: Sequence[Model]) -> list[Words]:
    names: list[Words] = [model.name for model in models]
    return [Message("text.metric"), *(names if len(report.models) > 1 else [phrasing.value_header(level(report))])]


def key_metrics(report: Report) -> Table:
    """The few that matter, beside a trivial model's score."""
    models, title, rows = report.models, Message("text.key-metrics"), list[list[TableCell]]()
    header = _model_header(report, models)
    for name in report.headline:
        label = Styled(label_of(report, name), "bold")
        if len(models) <= _SIDE_BY_SIDE:
            rows.append([label, *(value_of(model, name) for model in models), *_trivial(report, name)])
        else:
            rows.append([label, "", *_trivial(report, name)])
            rows += [["  " + model.name, value_of(model, name)] for model in models if name in model.metrics]
    if len(models) > _SIDE_BY_SIDE:
        header[1:] = [phrasing.value_header(level(report))]
    elif len(models) > 1 and level(report):
        # The models' names head the columns, so the title says what the brackets hold.
        title = Message("text.key-metrics-with", level=numbers.level(report.method.level))
    return _with_trivial(Table(title, header, rows))


def other_metrics(report: Report) -> Iterator[Table]:
    """The other metrics by family. Many models get their values alone."""
    models, key, bare = report.models, report.headline, len(report.models) > _SIDE_BY_SIDE
    rows: list[list[TableCell]] = []
    for _, family in groupby((name for name in report.metric_names if name not in key), _family):
        rows += [[label_of(report, name), *(value_of(model, name, bare) for model in models)] for name in family]
        rows.append([])
    if rows:
        notes = [Message("text.values-only")] if bare and level(report) else []
        align = "<" + ">" * len(models) * bare
        yield Table(Message("text.other-metrics"), _model_header(report, models), rows[:-1], align, notes)


def nearest_thresholds(report: Report) -> Iterator[Table]:
    """For each operating point, the observed score that comes nearest to it, and the rates that it gives."""
    rates, models = ("recall", "fpr", "precision"), [model for model in report.models if model.points]
    header = [Message("points.table.point"), Message("text.threshold-column")]
    header += [Message(f"points.table.{rate}") for rate in rates]
    for model in models:
        points = {name.partition("@")[2]: point for name, point in model.points.items()}
        rows: list[list[TableCell]] = []
        for where, point in points.items():
            reached = [worded(numbers.number(point.rate(rate)), rate) for rate in rates]
            rows.append([where, model.scale.text(point.threshold), *reached])
        code = "points.table.title-of" if len(report.models) > 1 or model.scale.converted else "points.table.title"
        title = Message(code, model=phrasing.score_name(model.name, model.scale))
        notes = phrasing.score_legend(model.name, model.scale) + [Message("points.table.note")] * (model is models[-1])
        yield Table(title, header, rows, "<>>>>", notes)


def fold_table(report: Report, full: bool) -> Iterator[Table]:
    """Each fold's leading metrics, for the best models. Of many folds, a terminal gives only the range."""
    if (folds := report.data.folds) is None:
        return
    chosen = [(name, model) for name in report.headline for model in best_first(report) if name in model.metrics]
    most, models = _FOLD_COLUMNS_IN_FULL if full else _FOLD_COLUMNS, len(report.models)
    chosen = chosen[: most // models * models or most]
    header: list[Words] = [Message("designs.folds.fold"), Message("text.segment-size")]
    for name, model in chosen:
        of_model = Message("designs.folds.column", model=model.name, metric=noun(name))
        header.append(of_model if models > 1 else label_of(report, name))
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
    if full or len(folds.names) <= _MOST_FOLDS_IN_BRIEF:
        rows += [
            [name, f"{numbers.count(positives)}/{numbers.count(positives + negatives)}", *map(numbers.number, row)]
            for name, (positives, negatives), row in zip(folds.names, folds.classes, values.tolist(), strict=True)
        ]
        unfolded = range(len(spread)) if len(folds.names) > UNFOLDED else None
    else:
        notes.append(Message("designs.folds.see-page"))
    yield Table(Message("designs.folds.by-fold"), header, rows, "<" + ">" * (len(header) - 1), notes, unfolded=unfolded)


def _family(metric: str) -> str:
    return find_metric(metric).family


def overview(report: Report, models: Sequence[Model]) -> Iterator[Table]:
    """The key metrics at the top of a page: a tile for each, or for many models a row each."""
    names, title = report.headline, Message("text.key-metrics")
    if len(models) <= SIDE_BY_SIDE_IN_FULL:
        rows = [[label_of(report, name), *(value_of(model, name) for model in models)] for name in names]
        yield Table(title, _model_header(report, models), rows, notes=_brackets(report), look="tiles")
        return
    names = names[:SIDE_BY_SIDE_IN_FULL]
    header = [Message("text.model"), *(label_of(report, name) for name in names)]
    rows = [[model.name, *(value_of(model, name) for name in names)] for model in models]
    ordered = find_metric(names[0]).better != "neither"
    notes = _brackets(report) + [Message("page.best-first", metric=noun(names[0]))] * ordered
    yield Table(title, header, rows, notes=notes, unfolded=unfolded_rows(range(len(rows))))


def every_metric(report: Report, models: Sequence[Model]) -> Iterator[Table]:
    """Every metric by family, with its meaning, for a few models at a time."""
    for later, part in enumerate(side_by_side(models)):
        rows: list[list[TableCell]] = []
        for family, names in groupby(in_order(name for model in part for name in model.metrics), _family):
            rows.append([Message(f"text.families.{family}")])
            for name in names:
                meaning = None if later else find_metric(name).about("meaning")
                label = Styled(label_of(report, name), "bold" if name in report.headline else None, meaning)
                rows.append([label, *(value_of(model, name) for model in part), *_trivial(report, name)])
        header: list[Words | Styled] = [Message("text.metric")]
        for model in part:
            own = Message("page.own-threshold", threshold=model.scale.text(model.threshold))
            header.append(Styled(model.name, aside=None if model.threshold is None else own))
        title = Message("page.every-metric-of", models=[model.name for model in part])
        yield _with_trivial(Table(title, header, rows, notes=_brackets(report)))


# The differences


def leading_differences(report: Report) -> Sequence[Difference]:
    found = [each for name in report.headline for each in report.comparisons if each.metric == name]
    return found or report.comparisons


def difference_table(
    report: Report, title: Words, corner: Words, lines: Sequence[tuple[TableCell, Difference]]
) -> Table:
    header = [corner, Message("text.verdict"), phrasing.value_header(level(report), difference=True), "p"]
    rows: list[list[TableCell]] = [
        [
            name,
            Styled(Message(f"text.verdicts.{each.verdict}"), _VERDICTS[each.verdict]),
            Value(each.metric, each.estimate, difference=True, reference=0),
            numbers.p_value(each.p_adjusted),
        ]
        for name, each in lines
    ]
    if level(report) is None:  # Nothing was tested, so there is no verdict.
        return Table(title, header[::2], [row[::2] for row in rows])
    return Table(title, header, rows, "<<<>")


def differences(report: Report, shown: Sequence[Difference], full: bool) -> Iterator[Element]:
    """Each model against the baseline, in words and numbers."""
    pairs: dict[str, list[Difference]] = {}
    for each in shown:
        pairs.setdefault(each.model, []).append(each)
    notes = [Message("page.differences")] * full + [Message("page.untested")] * (full and level(report) is None)
    if any(each.verdict == "cannot-tell" and each.p_value is not None for each in shown):
        notes.append(Message("text.cannot-tell-legend"))
    notes += [Message("text.few-errors")] * any(rests_on_few_errors(each, report.method.level) for each in shown)
    if len(pairs) > 1 and any(each.p_adjusted is not None for each in shown):
        notes.append(Message("text.holm"))
    found = [_pair_table(report, group, in_words=full and level(report) is not None) for group in pairs.values()]
    if full and len(pairs) > _SIDE_BY_SIDE:
        found = [_metric_table(report, metric, shown) for metric in dict.fromkeys(each.metric for each in shown)]
    elif not full and len(pairs) > 1:
        rows = [row for table in found for row in ([table.title], *table.rows)]
        found = [found[0]._replace(title=Message("text.comparisons"), rows=rows)]
    yield from found[:-1]
    yield from (last._replace(notes=[*last.notes, *notes]) for last in found[-1:])


def _pair_table(report: Report, group: Sequence[Difference], in_words: bool) -> Table:
    """One model's differences in each metric."""
    lines = [(label_of(report, each.metric), each) for each in group]
    title = Message("text.against", model=group[0].model, baseline=group[0].baseline)
    table = difference_table(report, title, Message("text.metric"), lines)
    return table._replace(notes=list(_in_words(group))) if in_words else table


def _metric_table(report: Report, metric: str, shown: Sequence[Difference]) -> Table:
    """Each model's difference in one metric, the best model first."""
    found = {each.model: each for each in shown if each.metric == metric}
    lines = [(model.name, found[model.name]) for model in best_first(report) if model.name in found]
    title = Message("text.against", model=label_of(report, metric), baseline=shown[0].baseline)
    table = difference_table(report, title, Message("text.model"), lines)
    return table._replace(look="forest", unfolded=unfolded_rows(range(len(lines))))


def _in_words(group: Sequence[Difference]) -> Iterator[Message]:
    """A sentence for each verdict, naming the metrics unless they are many and all that remain."""
    pair, left = {"model": group[0].model, "baseline": group[0].baseline}, len(group)
    for verdict in ("better", "worse", "same", "cannot-tell"):
        metrics = [noun(each.metric) for each in group if each.verdict == verdict]
        counted = Message("page.compared.all" if left == len(group) else "page.compared.others", count=left)
        if metrics:
            named = counted if len(metrics) == left > _MOST_LISTED else metrics
            yield Message(f"page.compared.{verdict}", metrics=named, **pair)
        left -= len(metrics)
