"""The tables of a report's manuscript, laid out as medical journals print them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold.advice.naming import Naming
from fourfold.advice.phrases import noun
from fourfold.advice.summary import rests_on_few_errors
from fourfold.analyses.report.metric_tables import difference_columns, label_of, level, side_by_side, value_of
from fourfold.core.estimate import Estimate
from fourfold.inference.intervals import estimate
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import find_metric
from fourfold.metrics.tables import blind_table
from fourfold.render import phrasing
from fourfold.render.document import Column, Table, TableCell, Value, Words
from fourfold.results import numbers
from fourfold.results.report import Difference, Model, Report, Segment
from fourfold.wording import Message

_ABBREVIATED = ("precision", "roc_auc", "observed_expected")
_ROUND_RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9)
_USUAL_RISKS = 3
"""Where the user named no threshold probability, net benefit is given at so many round ones near the prevalence."""


def named(report: Report, model: Model, with_rule: bool = True) -> Words:
    """A model's name, and which of its values count as positive."""
    if report.data.truth is None:
        return Message("manuscript.index-test")
    if model.threshold is None or not with_rule:
        return model.name
    name = phrasing.score_name(model.name, model.scale)
    rule = model.scale.rule(model.threshold).replace(f"{model.scale.operator} ", model.scale.operator, 1)
    return Message("manuscript.with-rule", model=name, rule=rule if model.scale.grades else rule.removesuffix(".0"))


def _notes(report: Report, names: Sequence[str]) -> list[Words]:
    """What the parentheses hold, and then the abbreviations."""
    notes: list[Words] = [Message(f"manuscript.short.{name}") for name in _ABBREVIATED if name in names]
    if "observed_expected" in names and "prevalence" in report.models[0].parameters:
        notes.insert(0, Message("manuscript.in-sample"))
    if (confidence := level(report)) is None:
        return notes
    is_counted = any(find_metric(name).proportion for name in names) and not phrasing.notes_on_cells(report.data)
    return [Message(f"manuscript.parentheses{'-counts' * is_counted}", level=numbers.level(confidence)), *notes]


def two_by_two(report: Report, of_risks: bool) -> Iterator[Table]:
    """STARD's cross tabulation: the results down the side, and the reference standard across the top."""
    if not (found := [(model, model.confusion) for model in report.models if model.confusion is not None]):
        return
    cells = [row for _, it in found for row in ((it.tp, it.fp), (it.fn, it.tn), (it.tp + it.fn, it.fp + it.tn))]
    rows = [Message("manuscript.positive"), Message("manuscript.negative"), Message("text.total")] * len(found)
    columns = [Column(Message("manuscript.classified" if of_risks else "manuscript.result"), rows)]
    for at, (side, label) in enumerate(zip(("positive", "negative"), phrasing.class_labels(report.data), strict=True)):
        header = Message(f"figures.{side}")
        header = header if label is None else Message("figures.class", side=header, label=label)
        columns.append(Column(header, [numbers.count(row[at]) for row in cells], ">"))
    columns.append(Column(Message("text.total"), [numbers.count(sum(row)) for row in cells], ">"))
    names = [named(report, model) for model, _ in found]
    subject = names[0] if len(found) == 1 else Message("manuscript.each")
    heading = Message("manuscript.against-outcome" if of_risks else "manuscript.against-reference", model=subject)
    groups = [name for name in names for _ in range(3)] if len(found) > 1 else ()
    yield Table(heading, columns, phrasing.notes_on_cells(report.data), groups=groups)


def performance(report: Report, names: Sequence[str], corrected: Mapping[str, Estimate] | None) -> Iterator[Table]:
    """The `corrected` values of a lone test stand beside its apparent ones."""
    for models in side_by_side([model for model in report.models if model.metrics.keys() & names]):
        rows = [name for name in names if any(name in model.metrics for model in models)]
        columns = [Column(Message("text.metric"), [label_of(report, name) for name in rows])]
        lone = Message("manuscript.chosen.apparent") if corrected else phrasing.value_header(level(report))
        for model in models:
            header = named(report, model) if len(report.models) > 1 else lone
            columns.append(Column(header, [value_of(model, name) for name in rows]))
        notes = _notes(report, rows)
        if corrected:
            cells = [Value(name, corrected[name]) if name in corrected else "" for name in rows]
            columns.append(Column(Message("manuscript.chosen.corrected"), cells))
            notes.insert(0, Message("manuscript.chosen.note"))
        subject = named(report, models[0]) if len(report.models) == 1 else Message("manuscript.each")
        yield Table(Message("manuscript.performance", model=subject), columns, notes)


def net_benefit(report: Report) -> Iterator[Table]:
    """At the thresholds and risks that the user named, beside treating everyone. Treating no one has a benefit of 0."""
    models = [it for it in report.models if it.kind == "prob" and it.sweep is not None]
    risks = {it.threshold for it in models if it.threshold is not None and 0 < it.threshold < 1}
    risks |= {find_metric(name).at_value or 0.0 for name in report.asked if name.startswith("net_benefit@")}
    if not models or not 0 < (share := models[0].curves.prevalence) < 1:
        return
    curves = {it.name: it.curves.decision_curve() for it in models}
    known = {
        name: dict(zip(it["risk"].tolist(), it["net_benefit"].tolist(), strict=True)) for name, it in curves.items()
    }
    usual = [risk for risk in _ROUND_RISKS if all(risk in each for each in known.values())]
    shown = sorted(risks or sorted(usual, key=lambda risk: abs(math.log(risk / share)))[:_USUAL_RISKS])
    metrics = [CATALOGUE["net_benefit"].at(risk) for risk in shown]
    everyone = [Value(it.name, Estimate(it.of_table(blind_table(1.0, share)))) for it in metrics]
    for run in side_by_side(models):
        columns = [Column(Message("figures.threshold-probability"), list(map(numbers.level, shown)))]
        for model in run:
            cells = [_net_benefit(report, model, risk, known[model.name]) for risk in shown]
            columns.append(Column(Message("manuscript.benefit-of", model=model.name), cells))
        columns.append(Column(Message("figures.flag-all"), everyone))
        has_bounds = any(isinstance(it, Value) and it.estimate.low is not None for each in columns for it in each.cells)
        notes = [*_notes(report, ()) * has_bounds, Message("manuscript.benefit-note", share=numbers.percent(share))]
        yield Table(Message("figures.net-benefit"), columns, notes)


def _net_benefit(report: Report, model: Model, risk: float, curve: dict[float, float]) -> TableCell:
    """It has an interval if it was asked for, or if the model's own table is the one at this risk."""
    metric, own = CATALOGUE["net_benefit"].at(risk).given(model.parameters), model.statistics.get("recall")
    if metric.name in model.metrics:
        return value_of(model, metric.name)
    if risk != model.threshold:
        return Value(metric.name, Estimate(curve[risk])) if risk in curve else ""
    value = metric.of_table(model.curves.own_table)[0]
    if own is None or own.design.folds or own.design.partial_truth:
        return Value(metric.name, Estimate(value))
    return Value(metric.name, estimate(replace(own, metric=metric, value=value, draws=None), report.method))


def differences(report: Report, names: Sequence[str]) -> Iterator[Table]:
    found = {(each.model, each.metric): each for each in report.comparisons}
    wanted = [(model.name, name) for model in report.models for name in names]
    if shown := [found[key] for key in wanted if key in found]:
        labels = Column(Message("text.metric"), [label_of(report, each.metric) for each in shown])
        yield _difference_table(report, Message("manuscript.differences"), labels, shown, "text.holm")


def _difference_table(
    report: Report, heading: Message, labels: Column, shown: Sequence[Difference], holm: str
) -> Table:
    """A journal puts the conclusion last."""
    first, *others = difference_columns(report, shown)
    notes = [Message("manuscript.points")] * any(find_metric(each.metric).proportion for each in shown)
    notes += [Message(holm)] * any(each.p_adjusted != each.p_value for each in shown)
    notes += [Message("text.few-errors")] * any(rests_on_few_errors(each, report.method.level) for each in shown)
    pairs = [Message("manuscript.minus", model=each.model, baseline=each.baseline) for each in shown]
    return Table(heading, [labels, *others, first], notes, groups=pairs)


def subgroups(report: Report, names: Sequence[str]) -> Iterator[Table]:
    """For each `by`, these metrics with a test of their being equal, and the first one's differences between models."""
    for by, segments in report.segments.items():
        naming, gaps = Naming(report.data, by), {(it.model, it.metric): it.p_value for it in report.gaps if it.by == by}
        rows: list[tuple[Model, Words, str, list[TableCell]]] = []
        for model in report.models:
            for name, segment in segments.items():
                cells = [value_of(segment.model(model.name), it) if it in model.metrics else "" for it in names]
                rows.append((model, naming.segment(name), _size(segment), cells))
            if set(p_values := [gaps.get((model.name, name)) for name in names]) != {None}:
                rows.append((model, Message("manuscript.p-equal"), "", list(map(numbers.p_value, p_values))))
        columns = [Column(naming.column, [row[1] for row in rows])]
        columns.append(Column(Message("text.segment-size"), [row[2] for row in rows], ">"))
        columns += [Column(label_of(report, name), [row[3][at] for row in rows]) for at, name in enumerate(names)]
        groups = [named(report, row[0]) for row in rows] if len(report.models) > 1 else ()
        notes = _notes(report, names) + [Message("manuscript.untested")] * any(numbers.DASH in row[3] for row in rows)
        yield Table(Message("manuscript.by", column=naming.column), columns, notes, groups=groups)
        if compared := [each for each in segments.comparisons if each.metric == names[0]]:
            labels = Column(naming.column, list(map(naming.segment, segments)) * len(compared))
            shown = [each.at(at) for each in compared for at in range(len(segments))]
            heading = Message("manuscript.differences-in", metric=noun(names[0]), column=naming.column)
            yield _difference_table(report, heading, labels, shown, "text.holm-segments")


def _size(segment: Segment) -> str:
    return f"{segment.data.positives:,}/{segment.data.positives + segment.data.negatives:,}"
