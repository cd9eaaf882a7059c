"""The tables of a report: its 2×2 tables, its metrics and their folds, and the differences between models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from fourfold.advice.guide import best_first
from fourfold.advice.phrases import cited, noun, some_of, worded
from fourfold.advice.summary import rests_on_few_errors
from fourfold.core.estimate import Estimate
from fourfold.inference.intervals import best_of
from fourfold.metrics.names import find_metric, in_order
from fourfold.render import phrasing
from fourfold.render.document import Column, Matrix, Style, Styled, Table, TableCell, Value, unfolded_rows
from fourfold.results import numbers
from fourfold.results.report import Difference, Model, Report
from fourfold.wording import Message, joined

T = TypeVar("T")
_SIDE_BY_SIDE, SIDE_BY_SIDE_IN_FULL = 2, 4
"""So many estimates fit beside each other with their intervals, in a terminal and on a page."""
_FOLD_COLUMNS = 8
_VERDICTS: dict[str, Style | None] = {"worse": "bad", "better": "good", "cannot-tell": None, "same": None}


def level(report: Report) -> float | None:
    return None if report.method.interval == "none" else report.method.level


def label_of(report: Report, metric: str) -> Message:
    return phrasing.label(metric, report.models[0].parameters)


def value_of(model: Model, metric: str, reference: float | None = None) -> TableCell:
    if metric not in model.evidence:
        return ""
    return Value(metric, model.evidence[metric], counts=model.rows, reference=reference)


def side_by_side(items: Sequence[T]) -> list[Sequence[T]]:
    """The items in runs that each fit across a page."""
    return [items[start : start + SIDE_BY_SIDE_IN_FULL] for start in range(0, len(items), SIDE_BY_SIDE_IN_FULL)]


def _brackets(report: Report) -> list[Message]:
    return [] if level(report) is None else [Message("page.brackets", level=numbers.level(report.method.level))]


# The 2×2 tables


def matrices(report: Report) -> Iterator[Matrix | Table]:
    """A table for each model, or for many models a row each."""
    data, found = report.data, [(model, model.confusion) for model in report.models if model.confusion is not None]
    if len(found) <= _SIDE_BY_SIDE:
        yield from (Matrix(_matrix_title(report, model), table, data, model.labels) for model, table in found)
        return
    columns = [Column(Message("text.model"), [model.name for model, _ in found])]
    for cell in phrasing.CELL_ORDER:
        columns.append(Column(cell.upper(), [numbers.count(getattr(table, cell)) for _, table in found], ">"))
    columns.append(Column(Message("text.threshold-column"), [_threshold(model) for model, _ in found]))
    positive, negative = phrasing.class_names(data.classes)
    legend = Message("text.cell-legend", positive=positive, negative=negative)
    yield Table(Message("text.matrices"), columns, [legend, *phrasing.notes_on_cells(data)])


def _matrix_title(report: Report, model: Model) -> Message:
    if report.data.truth is None:
        return Message("text.matrix")
    if model.threshold is None:
        return Message("text.matrix-of", model=model.name)
    side = "limit" if model.scale.flags_only_limit(model.threshold) else "below" if model.scale.lower else "at"
    name = phrasing.score_name(model.name, model.scale)
    return Message(f"text.matrix-{side}", model=name, threshold=_threshold(model))


def _threshold(model: Model) -> Message | str:
    """Unrounded, since a rounded threshold would give another table."""
    text = "" if model.threshold is None else model.scale.text(model.threshold)
    return Message("text.by-default", threshold=text) if model.default_threshold else text


# The metrics


def key_names(report: Report) -> list[str]:
    """The headline, the metrics that the user named, and any other that the opening sentences cite."""
    said, named = list(cited(report.verdict)), [name for name in report.asked if name in report.metric_names]
    known = in_order(name for model in report.models for name in model.evidence)
    also = [name for name in known if any(name == key or noun(name) == value for key, value in said)]
    headline = report.headline[:SIDE_BY_SIDE_IN_FULL] if len(report.models) > _SIDE_BY_SIDE else report.headline
    return list(dict.fromkeys([*headline, *named, *also]))


def _labels(report: Report, names: Iterable[str], style: Style | None = None) -> Column:
    return Column(Message("text.metric"), [Styled(label_of(report, name), style) for name in names])


def _families(names: Iterable[str]) -> list[Message]:
    return [Message(f"text.families.{find_metric(name).family}") for name in names]


def _trivial(report: Report, metric: str) -> TableCell:
    """The score of a model that ignores its input, if the metric has one."""
    scores = (model.trivial(metric, report.data.prevalence) for model in report.models)
    return next((Value(metric, Estimate(score)) for score in scores if score is not None), "")


def _with_trivial(table: Table, scores: Sequence[TableCell]) -> Table:
    column, legend = Column(Message("text.trivial"), scores, ">"), Message("text.trivial-legend")
    return replace(table, columns=[*table.columns, column], notes=[*table.notes, legend]) if any(scores) else table


def key_metrics(report: Report, names: Sequence[str], full: bool) -> Iterator[Table]:
    """A few models stand side by side, which on a page is in tiles. More get a row each."""
    if len(report.models) > _SIDE_BY_SIDE:
        yield from (_rows_of_models(report, part) for part in side_by_side(names))
        return
    title, columns = Message("text.key-metrics"), [_labels(report, names, "bold")]
    columns += (Column(_header(report, it), [value_of(it, name) for name in names]) for it in report.models)
    if full:
        yield Table(title, columns, [*_brackets(report), *_thresholds(report, names)], "tiles")
        return
    if len(report.models) > 1 and level(report):
        # The models' names head the columns, so the title says what the brackets hold.
        title = Message("text.key-metrics-with", level=numbers.level(report.method.level))
    yield _with_trivial(Table(title, columns, _thresholds(report, names)), [_trivial(report, name) for name in names])


def _thresholds(report: Report, names: Sequence[str]) -> list[Message]:
    """Those behind these metrics. The opening sentences give a lone model's, and each label may have its own."""
    if len(report.models) == 1 or report.data.labels or not any(find_metric(it).needs_threshold for it in names):
        return []
    models: dict[Message | str, list[str]] = {}
    for model in (it for it in report.models if it.threshold is not None):
        models.setdefault(_threshold(model), []).append(model.name)
    said = [Message("text.threshold-of", threshold=it, models=some_of(own)) for it, own in models.items()]
    return [Message("text.thresholds", thresholds=joined(some_of(said), "text.left-out.then"))] if said else []


def _header(report: Report, model: Model) -> Message | str:
    """A lone model's column is headed by what it holds."""
    return model.name if len(report.models) > 1 else phrasing.value_header(level(report))


def _rows_of_models(report: Report, names: Sequence[str]) -> Table:
    """The best first. Below them come the interval that the opening sentence gives the best, and the trivial scores."""
    models, leading, notes = best_first(report), report.headline[0], _thresholds(report, names)
    rows: list[list[TableCell]] = [[model.name, *(value_of(model, name) for name in names)] for model in models]
    if leading in names and any(key == "best" for key, _ in cited(report.verdict)) and level(report):
        rivals = sum(leading in model.metrics for model in models)
        if (picked := best_of(rivals, models[0].statistics[leading], report.method)).low is not None:
            label = Message("text.as-the-best", model=models[0].name)
            rows.append([label, Value(leading, picked), *[""] * (len(names) - 1)])
    if any(scores := [_trivial(report, name) for name in names]):
        rows.append([Message("text.trivial"), *scores])
    if leading in names:
        notes += [Message("page.best-first", metric=noun(leading))] * (find_metric(leading).better != "neither")
        notes += [Message("text.trivial-legend")] * any(scores)
    headers = [Message("text.model"), *(label_of(report, name) for name in names)]
    columns = [Column(header, cells) for header, cells in zip(headers, zip(*rows, strict=True), strict=True)]
    title = Message(
        "text.key-metrics-with" if level(report) else "text.key-metrics", level=numbers.level(report.method.level)
    )
    unfolded = unfolded_rows([(1 if at < len(models) else 0, at) for at in range(len(rows))])
    return Table(title, columns, notes, unfolded=unfolded and sorted(unfolded))


def nearest_thresholds(report: Report) -> Iterator[Table]:
    """For each operating point, the observed score that comes nearest to it, and the rates that it gives."""
    models = [model for model in report.models if model.points]
    for model in models:
        points = {name.partition("@")[2]: point for name, point in model.points.items()}
        columns = [
            Column(Message("points.table.point"), list(points)),
            Column(Message("text.threshold-column"), [model.scale.text(it.threshold) for it in points.values()], ">"),
        ]
        for rate in ("recall", "fpr", "precision"):
            reached = [worded(numbers.number(it.rate(rate)), rate) for it in points.values()]
            columns.append(Column(Message(f"points.table.{rate}"), reached, ">"))
        code = "points.table.title-of" if len(report.models) > 1 or model.scale.converted else "points.table.title"
        notes = phrasing.score_legend(model.name, model.scale) + [Message("points.table.note")] * (model is models[-1])
        yield Table(Message(code, model=phrasing.score_name(model.name, model.scale)), columns, notes)


def fold_table(report: Report) -> Iterator[Table]:
    """Each fold's leading metrics, for the best models."""
    if (folds := report.data.folds) is None:
        return
    chosen = [(name, model) for name in report.headline for model in best_first(report) if name in model.metrics]
    models = len(report.models)
    spread = [Styled(Message(f"designs.folds.{name}"), "bold") for name in ("lowest", "highest", "sd")]
    sizes = [f"{numbers.count(classes[0])}/{numbers.count(sum(classes))}" for classes in folds.classes]
    columns = [
        Column(Message("designs.folds.fold"), [*spread, *folds.names]),
        Column(Message("text.segment-size"), [""] * len(spread) + sizes, ">"),
    ]
    for name, model in chosen[: _FOLD_COLUMNS // models * models or _FOLD_COLUMNS]:
        own, of_model = model.by_fold[name], Message("designs.folds.column", model=model.name, metric=noun(name))
        with np.errstate(invalid="ignore"):
            cells = [numbers.number(float(it)) for it in (np.min(own), np.max(own), np.std(own, ddof=1), *own)]
        columns.append(Column(of_model if models > 1 else label_of(report, name), cells, ">"))
    notes = [Message("designs.folds.own-values")]
    if pooled := [noun(name) for name in report.metric_names if find_metric(name).pools_folds]:
        notes.append(Message("designs.folds.together", metrics=pooled))
    yield Table(Message("designs.folds.by-fold"), columns, notes)


def every_metric(report: Report, models: Sequence[Model]) -> Iterator[Table]:
    """Every metric by family, with its meaning, for a few models at a time."""
    for later, part in enumerate(side_by_side(models)):
        names, labels = in_order(name for model in part for name in model.metrics), []
        for name in names:
            meaning = None if later else find_metric(name).about("meaning")
            labels.append(Styled(label_of(report, name), "bold" if name in report.headline else None, meaning))
        columns = [Column(Message("text.metric"), labels)]
        for model in part:
            own = Message("page.own-threshold", threshold=model.scale.text(model.threshold))
            header = Styled(_header(report, model), aside=None if model.threshold is None else own)
            columns.append(Column(header, [value_of(model, name) for name in names]))
        notes = _brackets(report) if len(models) > 1 else []
        table = Table(Message("page.every-metric-at-all"), columns, notes, groups=_families(names))
        yield _with_trivial(table, [_trivial(report, name) for name in names])


# The differences


def difference_columns(report: Report, found: Sequence[Difference]) -> list[Column]:
    estimates = [Value(each.metric, each.estimate, difference=True, reference=0) for each in found]
    values = Column(phrasing.value_header(level(report), difference=True), estimates)
    if level(report) is None:  # Nothing was tested, so there is no verdict.
        return [values]
    verdicts = [Styled(_verdict(report, each), _VERDICTS[each.verdict]) for each in found]
    p_values = [numbers.p_value(each.p_adjusted) for each in found]
    return [Column(Message("text.verdict"), verdicts), values, Column(Message("text.p"), p_values, ">")]


def _verdict(report: Report, found: Difference) -> Message:
    """A paper words "cannot tell" as "no significant difference", which only a test that did not reject shows."""
    withheld = found.p_value is None or rests_on_few_errors(found, report.method.level)
    return Message(f"text.verdicts.{'withheld' if withheld and found.verdict == 'cannot-tell' else found.verdict}")


def against(found: Difference) -> Message:
    return Message("text.against", model=found.model, baseline=found.baseline)


def differences(report: Report, names: Sequence[str], full: bool) -> tuple[list[Table], list[Table]]:
    """The key comparisons and the others. Beyond a pair, only the leading and the named metrics are key."""
    pairs = len({each.model for each in report.comparisons})
    compared = list(dict.fromkeys(each.metric for each in report.comparisons))
    key = [name for name in names if name in compared] or compared
    if pairs > 1:
        key = [name for name in key if name == key[0] or name in report.asked]
    others = [name for name in compared if name not in key]
    return _difference_tables(report, key, pairs, full), _difference_tables(report, others, pairs, full)


def _difference_tables(report: Report, metrics: Sequence[str], pairs: int, full: bool) -> list[Table]:
    """One table for a pair, and otherwise one for each metric. The last carries the legend."""
    shown = [each for metric in metrics for each in report.comparisons if each.metric == metric]
    if pairs > 1 or not shown:
        tables = [_metric_table(report, metric, shown) for metric in metrics]
    else:
        columns = [_labels(report, metrics), *difference_columns(report, shown)]
        tables = [Table(against(shown[0]), columns)]
    notes = [Message("page.differences")] * full + [Message("page.untested")] * (full and level(report) is None)
    if any(each.verdict == "cannot-tell" and each.p_value is not None for each in shown):
        notes.append(Message("text.cannot-tell-legend"))
    notes += [Message("text.few-errors")] * any(rests_on_few_errors(each, report.method.level) for each in shown)
    if pairs > 1 and any(each.p_adjusted is not None for each in shown):
        notes.append(Message("text.holm"))
    if tables:
        tables[-1].notes = [*tables[-1].notes, *notes]
    return tables


def _metric_table(report: Report, metric: str, shown: Sequence[Difference]) -> Table:
    """Each model's difference in one metric, the best model first."""
    by_model = {each.model: each for each in shown if each.metric == metric}
    found = [by_model[model.name] for model in best_first(report) if model.name in by_model]
    title = Message("text.against", model=label_of(report, metric), baseline=shown[0].baseline)
    columns = [Column(Message("text.model"), [each.model for each in found]), *difference_columns(report, found)]
    return Table(title, columns, look="forest", unfolded=unfolded_rows(range(len(found))))
