"""The document of a pooled analysis: the answer, the pooled values, and a forest plot of each."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fourfold.advice.naming import Naming
from fourfold.advice.phrases import estimated, noun, worded
from fourfold.advice.summary import against_baseline, caveat, of_pair
from fourfold.analyses.methods import series
from fourfold.analyses.report import metric_tables
from fourfold.analyses.report.document import thresholds
from fourfold.analyses.report.manuscript import contrasts, values_in_words
from fourfold.core.estimate import Estimate, spread
from fourfold.inference.bivariate import Bivariate
from fourfold.inference.moments import Key
from fourfold.metrics.names import find_metric
from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Chart, Column, Document, Element, Section, Series, Styled, Table, TableCell, Value
from fourfold.results import numbers
from fourfold.results.report import Finding, Model, Report
from fourfold.wording import Message, joined

_RATES = ["recall", "specificity"]
_MOST_IN_WORDS = 2


class Outcome(NamedTuple):
    kind: str
    """What the groups are: "centres", "studies" or "readers"."""
    by: str
    groups: int
    taken: Mapping[Key, int]
    """How many of them took part in each pooled value."""
    report: Report
    """Its models and comparisons hold the pooled estimates."""
    fits: Mapping[str, Bivariate | None]
    """By model, the joint fit of recall and specificity."""

    def say(self, code: str, /, **values: object) -> Message:
        """A sentence that may name one `group`, all the `groups`, and the confidence `level`."""
        group, groups = Message(f"pool.{self.kind}.one"), Message(f"pool.{self.kind}.all", count=self.groups)
        return Message(f"pool.{code}", group=group, groups=groups, level=numbers.level(self.level), **values)

    def about(self, model: Model, words: Message) -> Message:
        """The words, after the model's name if there are several."""
        return Message("text.about", models=model.name, finding=words) if self.report.models[1:] else words

    @property
    def level(self) -> float:
        return self.report.method.level

    @property
    def naming(self) -> Naming:
        return Naming(self.report.data, self.by)

    @property
    def leading(self) -> list[str]:
        """The metric that gives the answer. Recall and specificity mean little apart, so they lead together."""
        report = self.report
        valued = {name for it in report.models for name, own in it.metrics.items() if not math.isnan(own.value)}
        names = [name for name in (*report.asked, "roc_auc", *report.metric_names) if name in valued]
        return _RATES if names[0] in _RATES and valued >= {*_RATES} else names[:1]

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.leading, *self.report.asked, *self.report.metric_names]))


def pooled_document(outcome: Outcome, findings: Sequence[Finding], full: bool) -> Document:
    """Text draws a forest plot within its table. A page and Word have the figure, and one table of the groups."""
    report, key, others = outcome.report, list[Element](), list[Element]()
    for chart in charts(outcome):
        name = chart.metrics[0]
        is_key = name in (*outcome.leading, *report.asked) or not (report.models[1:] or find_metric(name).option)
        (key if is_key else others).extend([chart, chart.numbers] if chart.kind == "forest" and not full else [chart])
    sections = [Section(Message("pool.plots"), [*key, *doc.fold(Message("pool.other-forests"), others)])]
    if full:
        sections.append(Section(outcome.say("each"), list(_group_tables(outcome))))
    names = [model.name for model in report.models]
    title = (
        outcome.say("title.studies") if outcome.kind == "studies" else outcome.say("title.models", models=series(names))
    )
    differences, more = metric_tables.differences(report, outcome.metrics, full=False)
    blocks: list[Element] = [_overview(outcome), *differences, *more, *sections]
    return Document(title, summary(outcome, findings), blocks, list(_methods(outcome)))


# The answer


def summary(outcome: Outcome, findings: Sequence[Finding]) -> list[Message]:
    report, leading, sentences = outcome.report, outcome.leading, list[Message]()
    for name in leading:
        tested = [each for each in report.comparisons if each.metric == name and not math.isnan(each.estimate.value)]
        if len(tested) == 1:
            verdict, ends = of_pair(tested[0], outcome.level), _range(name, tested[0].estimate, signed=True)
            sentences.append(joined([verdict, outcome.say("new-difference", range=ends)]) if ends else verdict)
        elif tested:
            sentences.append(against_baseline(tested))
    models = [model for model in report.models if leading[0] in model.metrics]
    if (better := find_metric(leading[0]).better) != "neither":
        models.sort(key=lambda model: model.metrics[leading[0]].value * (-1 if better == "higher" else 1))
    for model in models[:_MOST_IN_WORDS]:
        own = list(_in_words(outcome, model))
        sentences += [outcome.about(model, joined(own))] if report.models[1:] else own
    return [*sentences, *caveat(findings)]


def _in_words(outcome: Outcome, model: Model) -> Iterator[Message]:
    own = {name: model.metrics[name] for name in outcome.leading if name in model.metrics}
    values = [
        Message("verdict.measured", metric=noun(name), value=estimated(estimate, outcome.level, metric=name))
        for name, estimate in own.items()
    ]
    yield outcome.say("typical", values=series(values))
    if ranges := _ranges(own):
        yield outcome.say(f"{outcome.kind}.new", ranges=series(ranges))


def results_for_a_paper(outcome: Outcome, findings: Sequence[Finding]) -> Iterator[Message]:
    """Every pooled value, the differences, and the groups that were left out."""
    report = outcome.report
    for model in [model for model in report.models if model.metrics][:_MOST_IN_WORDS]:
        name = Message("manuscript.index-test") if outcome.kind == "studies" else model.name
        yield outcome.say(
            "results.typical", model=name, values=values_in_words(model.metrics, outcome.metrics, outcome.level)
        )
        if ranges := _ranges({it: model.metrics[it] for it in outcome.leading if it in model.metrics}):
            yield outcome.say("results.new", ranges=series(ranges))
    yield from contrasts(report, outcome.metrics)
    yield from (finding._words for finding in findings if finding.code == "groups-left-out")


def _ranges(estimates: Mapping[str, Estimate]) -> list[Message]:
    ranges = {name: _range(name, estimate) for name, estimate in estimates.items()}
    return [Message("pool.ranges", metric=noun(name), range=ends) for name, ends in ranges.items() if ends]


def _predicted(estimate: Estimate) -> Estimate | None:
    """The prediction interval, as an estimate of its own."""
    _, low, high = spread(estimate).values()
    return None if low is None else Estimate(estimate.value, low, high)


def _range(metric: str, estimate: Estimate, signed: bool = False) -> Message | None:
    if (predicted := _predicted(estimate)) is None:
        return None
    low, high = (worded(end, metric) for end in numbers.bounds(predicted, signed))
    return Message("text.from-to", low=low, high=high)


# The tables


def _overview(outcome: Outcome) -> Table:
    report = outcome.report
    rows = [(model, name) for model in report.models for name in outcome.metrics if name in model.metrics]
    values = [Value(name, model.metrics[name]) for model, name in rows]
    taus = [spread(each.estimate)["tau"] for each in values]
    columns = [
        Column(Message("text.metric"), [phrasing.label(name, model.parameters) for model, name in rows]),
        Column(phrasing.value_header(outcome.level), values),
        predictions := Column(outcome.say("new"), [_range(name, it.metrics[name]) or "" for it, name in rows]),
        Column("τ", ["" if tau is None else numbers.number(round(tau, 3)) for tau in taus], ">"),
    ]
    number = {model.name: at for at, model in enumerate(report.models)}
    if min(taken := [outcome.taken[Key(name, number[model.name])] for model, name in rows]) < outcome.groups:
        columns.append(Column(Message(f"pool.{outcome.kind}.count"), [f"{each:,}" for each in taken], ">"))
    notes = [outcome.say("new-legend")] * any(predictions.cells) + [Message(f"pool.{outcome.kind}.tau")]
    groups = [model.name for model, _ in rows] if report.models[1:] else []
    return Table(outcome.say("pooled-over"), columns, notes, groups=groups)


def _names_and_sizes(outcome: Outcome, *more: TableCell) -> list[Column]:
    """The first two columns of a table of the groups, with `more` rows below them."""
    segments = outcome.report.segments[outcome.by]
    sizes = [f"{numbers.count(data.positives)}/{numbers.count(data.n)}" for data in segments.data]
    names = Column(outcome.naming.column, [*map(outcome.naming.segment, segments), *more])
    return [names, Column(Message("text.segment-size"), sizes + [""] * len(more), ">")]


def _own_values(outcome: Outcome, model: Model, metric: str) -> list[Value]:
    own = (segment.model(model.name) for segment in outcome.report.segments[outcome.by].values())
    return [Value(metric, each.metrics[metric], counts=each.rows) for each in own]


def _group_tables(outcome: Outcome) -> Iterator[Table]:
    for model in outcome.report.models:
        for names in metric_tables.side_by_side([name for name in outcome.metrics if name in model.metrics]):
            columns = _names_and_sizes(outcome)
            columns += [Column(phrasing.label(it, model.parameters), _own_values(outcome, model, it)) for it in names]
            yield Table(outcome.about(model, Message("text.by", column=outcome.naming.column)), columns)


def _forest(outcome: Outcome, title: Message, values: Sequence[Value], pooled: Value) -> Table:
    """The groups, their pooled value and its prediction, against a line at the ideal or else the pooled value."""
    ideal = 0 if pooled.difference else find_metric(pooled.metric).ideal
    below: dict[Styled, Value] = {Styled(Message("pool.pooled"), "bold"): pooled._replace(mark="pooled")}
    if predicted := _predicted(pooled.estimate):
        below[Styled(outcome.say("new"), "bold")] = pooled._replace(estimate=predicted, mark="range")
    reference = pooled.estimate.value if ideal is None else ideal
    cells = [each._replace(reference=reference) for each in (*values, *below.values())]
    header = phrasing.value_header(outcome.level, pooled.difference)
    table = Table(title, [*_names_and_sizes(outcome, *below), Column(header, cells)], look="forest", drawn_in_text=True)
    if len(values) <= doc.MOST_IN_A_FOREST:
        return table
    sizes = [data.n for data in outcome.report.segments[outcome.by].data]
    largest = sorted(sorted(range(len(values)), key=lambda at: -sizes[at])[: doc.UNFOLDED])
    return replace(table, notes=[Message("pool.largest")], unfolded=[*largest, *range(len(values), len(cells))])


# The figures


def charts(outcome: Outcome) -> list[Chart]:
    """The most telling come first. A forest plot is drawn from its table."""
    report, segments, found = outcome.report, outcome.report.segments[outcome.by], list[Chart]()
    every = {model.name: Series(model, model.name, style) for style, model in enumerate(report.models)}
    chart = partial(Chart, data=report.data, series=(), by=outcome.by, segments=segments, level=outcome.level)
    for name in outcome.metrics:
        label, tables = phrasing.label(name, report.models[0].parameters), {}
        title = Message("text.metric-by", column=outcome.naming.column, metric=label)
        for model in (model for model in report.models if name in model.metrics):
            values, pooled = _own_values(outcome, model, name), Value(name, model.metrics[name])
            tables[f"{model.name} {name}"] = _forest(outcome, outcome.about(model, title), values, pooled)
        for pair, columns in zip(report.comparisons, segments.comparisons, strict=True):
            if pair.metric != name:
                continue
            values = [Value(name, columns.estimates.estimate(at), difference=True) for at in range(len(segments))]
            named = Message("text.on", pair=metric_tables.against(pair), metric=title)
            table = _forest(outcome, named, values, Value(name, pair.estimate, difference=True))
            tables[f"{pair.model} minus {pair.baseline} {name}"] = table
            if outcome.kind == "readers":
                both = [every[pair.baseline], every[pair.model]]
                found.append(chart("reader-pairs", series=both, subject=label, metrics=[name]))
        found += [chart("forest", subject=subject, metrics=[name], numbers=it) for subject, it in tables.items()]
    if fits := {name: fit for name, fit in outcome.fits.items() if fit}:
        space = chart("summary-roc", series=[every[name] for name in fits], metrics=_RATES, numbers=fits)
        found.insert(0 if outcome.leading == _RATES else len(found), space)
    return found


def _methods(outcome: Outcome) -> Iterator[Message]:
    report = outcome.report
    pooled = [(name, it) for model in report.models for name, it in model.metrics.items()]
    methods = {each.method for _, each in pooled} | {each.estimate.method for each in report.comparisons}
    if any(find_metric(name).needs_threshold for name, _ in pooled):
        yield from thresholds(report)
    yield outcome.say(f"{outcome.kind}.paper")
    if "random-effects" in methods:
        yield Message("pool.paper.random-effects")
        yield from (Message(f"pool.paper.{name}") for name in ("roc_auc", "observed_expected") if name in dict(pooled))
        if report.comparisons or dict(pooled).keys() & {"calibration_slope", "calibration_intercept"}:
            yield Message("pool.paper.floor")
    if "bivariate" in methods:
        yield Message("pool.paper.bivariate")
        yield from [Message("pool.paper.effective")] * (report.data.weighted or report.data.clusters is not None)
        if any(each.method == "bivariate" and _predicted(each) for _, each in pooled):
            yield Message("pool.paper.binomial-prediction")
    if report.comparisons:
        yield outcome.say("paper.paired", baseline=report.comparisons[0].baseline)
        yield from [Message("paper.holm")] * (len({each.model for each in report.comparisons}) > 1)
        yield Message("paper.significance", alpha=1 - outcome.level)
