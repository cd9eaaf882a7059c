"""A report as a manuscript: what STARD asks of a diagnostic test, or TRIPOD+AI of a prediction model, and no more."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fourfold.advice.phrases import estimated, is_percentage, noun
from fourfold.advice.relevance import beside_the_point
from fourfold.analyses.methods import series
from fourfold.analyses.report import manuscript_tables as tables
from fourfold.analyses.report.document import report_methods
from fourfold.analyses.report.metric_tables import nearest_thresholds
from fourfold.analyses.report.zones import zone_results, zone_tables
from fourfold.core.estimate import Estimate
from fourfold.metrics.names import find_metric
from fourfold.render import charts
from fourfold.render.document import Chart, Document, Element, Series, fold
from fourfold.results import numbers
from fourfold.results.report import Finding, Model, Report
from fourfold.wording import Message

_OF_A_TABLE = ("recall", "specificity", "precision", "npv", "precision_at_prevalence", "npv_at_prevalence")
_OF_A_TEST = (*_OF_A_TABLE, "lr_plus", "lr_minus", "roc_auc")
_OF_A_MODEL = ("roc_auc", "observed_expected", "calibration_intercept", "calibration_slope")
_LEADING = {False: ("recall", "specificity", "roc_auc"), True: ("roc_auc", "observed_expected", "calibration_slope")}
"""Those of the opening sentences and the subgroups, for a test and for a prediction model."""
_MOST_NAMED = 4
_FOREST_LINES, _MOST_FORESTS = 30, 4


def manuscript(report: Report, of_risks: bool, corrected: Mapping[str, Estimate] | None = None) -> Document:
    """`of_risks` is for a prediction model, and `corrected` for a test whose cut-off was chosen on these rows.

    The metrics that the user asked for join those of the guideline.
    """
    report = _at_chosen_thresholds(report)
    wanted = [*_OF_A_MODEL * of_risks, *_OF_A_TEST, *["prevalence"] * (report.data.labelled is not None)]
    wanted += [*([report.advice.metric] if report.advice else []), *report.asked, "fbeta", "cost", "aic", "bic"]
    names = [name for name in dict.fromkeys(wanted) if name in report.metric_names]
    leading = [name for name in _LEADING[of_risks] if name in names] or names[:1]
    others = [name for name in report.metric_names if name not in names]
    figures = list(_figures(report, of_risks, leading))
    kinds = {"confusion", *(chart.kind for chart in figures)}
    blocks: list[Element] = [
        flow_chart(report, of_risks),
        *tables.two_by_two(report, of_risks),
        *tables.performance(report, [name for name in names if not name.startswith("net_benefit")], corrected),
        *nearest_thresholds(report),
        *(tables.net_benefit(report) if of_risks else ()),
        *zone_tables(report),
        *tables.differences(report, names),
        *tables.subgroups(report, leading),
        *figures,
    ]
    more: list[Element] = [*tables.performance(report, others, corrected), *tables.differences(report, others)]
    more += [chart for chart in charts.every_chart(report) if chart.kind not in kinds]
    tested = any(each.p_value is not None for each in report.gaps if each.metric in leading)
    methods = [*report_methods(replace(report, gaps=())), *[Message("manuscript.heterogeneity")] * tested]
    summary = [*_estimates(report, leading), *contrasts(report, leading), *zone_results(report)]
    blocks += fold(Message("text.other-metrics"), more)
    return Document(
        _title(report, of_risks), summary, blocks, methods, folded_findings=_beside_the_point(report, names)
    )


def flow_chart(report: Report, of_risks: bool) -> Chart:
    """A lone test's results divide its participants. That needs whole cases with a known truth."""
    model, data = report.models[0], report.data
    divides = len(report.models) == 1 and model.rows and not (of_risks or data.folds or data.labelled is not None)
    return Chart("flow", data, [Series(model, model.name, 0)] if divides else [])


def _at_chosen_thresholds(report: Report) -> Report:
    """A paper has no table at a threshold that nobody chose, unless its metrics were asked for or it made strata."""
    if any(find_metric(name).needs_threshold for name in report.asked) or report.data.labelled is not None:
        return report
    models = {it.name: _without_table(it) if it.default_threshold else it for it in report.models}
    kept = (it for it in report.comparisons if all(it.metric in models[by].metrics for by in (it.model, it.baseline)))
    return replace(report, models=tuple(models.values()), comparisons=tuple(kept))


def _without_table(model: Model) -> Model:
    metrics = {name: each for name, each in model.metrics.items() if not find_metric(name).needs_threshold}
    return replace(model, threshold=None, confusion=None, rows=None, metrics=metrics, evidence=metrics)


def _beside_the_point(report: Report, names: Sequence[str]) -> list[Finding]:
    """The findings about a metric, or about a table at the default threshold, that the paper does not have."""
    metrics, lacking = list(map(find_metric, names)), [it.name for it in report.models if it.confusion is None]
    return [
        finding
        for finding in report.findings
        if beside_the_point(finding, metrics) or (finding.code == "flags-everything" and finding.model in lacking)
    ]


def _title(report: Report, of_risks: bool) -> Message:
    names: Message | str = series([model.name for model in report.models])
    if report.data.truth is None or len(report.models) > _MOST_NAMED:
        names = Message("manuscript.several" if report.data.truth else "manuscript.index-test", n=len(report.models))
    return Message("manuscript.title.model" if of_risks else "manuscript.title.test", models=names)


def values_in_words(estimates: Mapping[str, Estimate], names: Sequence[str], level: float) -> Message | str:
    """As in "sensitivity was 63.4% (95% CI 48.1% to 76.4%) and specificity was …"."""
    values = {name: estimated(estimates[name], level, metric=name) for name in names if name in estimates}
    return series([Message("manuscript.was", metric=noun(name), value=value) for name, value in values.items()])


def _estimates(report: Report, names: Sequence[str]) -> Iterator[Message]:
    for model in report.models[:_MOST_NAMED]:
        if model.metrics.keys() & names:
            subject = tables.named(report, model, with_rule="roc_auc" not in names[:1])
            values = values_in_words(model.metrics, names, report.method.level)
            yield Message("manuscript.estimates", model=subject, estimates=values)


def contrasts(report: Report, names: Sequence[str]) -> Iterator[Message]:
    """The differences between two models. Those of more are left to their table."""
    for each in report.comparisons if len(report.models) == 2 else ():
        if each.metric in names and each.p_adjusted is not None:
            by = estimated(each.estimate, report.method.level, signed=True)
            if is_percentage(each.metric) and each.estimate.low is not None:
                points = {end: numbers.hundredfold(by.values[end]) for end in ("value", "low", "high")}
                by = Message("manuscript.in-points", **by.values | points)
            p = numbers.p_value(each.p_adjusted)
            said = {"metric": noun(each.metric), "model": each.model, "baseline": each.baseline, "by": by}
            yield Message("manuscript.contrast", p=p if "<" in p else f"={p}", **said)


def _figures(report: Report, of_risks: bool, leading: Sequence[str]) -> Iterator[Chart]:
    yield from charts.possible(report, ["roc", *["reliability", "decision-curve"] * of_risks])
    for model in [model for model in report.models if of_risks and model.kind == "prob"][:_MOST_NAMED]:
        yield from charts.possible(report, ["scores"], model.name)
    # A sensitivity means little without its specificity.
    drawn = ("recall", "specificity") if {"recall", "specificity"} <= set(leading) else leading[:1]
    for by in report.segments:
        for metric in drawn:
            parts = charts.in_parts(charts.by_segment(report, metric=metric, by=by), _FOREST_LINES)
            yield from parts if len(parts) <= _MOST_FORESTS else ()
