"""What follows from a published recall and specificity: above all, the chance of the condition after a result."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fourfold.advice.guide import advise
from fourfold.analyses.inputs import declare
from fourfold.analyses.models import as_named, chosen_metrics, narrowed, specs_of
from fourfold.analyses.report.document import advice_topic
from fourfold.analyses.report.result import Evaluation
from fourfold.core.confusion import Confusion, Rates
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.data.labels import Classes
from fourfold.data.scale import AS_GIVEN
from fourfold.inference.bands import Bands
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.method import Method
from fourfold.inference.study import ModelSpec
from fourfold.metrics.metric import Metric
from fourfold.metrics.threshold import Cells, chances_after, table_of_rates
from fourfold.render import phrasing
from fourfold.render.document import Chart, Column, Document, Element, Matrix, Section, Table, Topic, Value
from fourfold.render.plain import Plain
from fourfold.results import numbers
from fourfold.results.report import Data, Model, Report, Segment
from fourfold.wording import Message, Option

_KEY = ("recall", "specificity", "precision_at_prevalence", "npv_at_prevalence", "lr_plus", "lr_minus", "fbeta", "cost")
_PREVALENCES = (0.001, 0.01, 0.05, 0.2, 0.5)
_FEWEST_FLAGGED = 10
"""Natural frequencies count among so many people that each kind of positive result has at least this many."""


def evaluate_rates(rates: Rates, options: Mapping[str, Any]) -> Evaluation:
    """Every metric is that of a population with the given prevalence. Without one, only some metrics follow."""
    # Any table has the same options and metrics.
    (spec,), prevalence = specs_of(declare(Confusion(tp=1, fp=1, fn=1, tn=1), options)), options["prevalence"]
    if options["metrics"] is not None:
        (spec,) = narrowed([spec], chosen_metrics(options["metrics"]))
    lacking = [metric.name for metric in spec.metrics if prevalence is None and _needs_prevalence(metric)]
    if lacking and options["metrics"] is not None:
        raise refusal("rates.refused.no-prevalence", name=lacking[0])
    table = table_of_rates(rates.recall, rates.specificity, prevalence or 0.5)
    metrics = {metric.name: _estimate(metric, table) for metric in spec.metrics if metric.name not in lacking}
    data = Data(0, 0, None, Classes(None, None, None), prevalence or math.nan, False, None, 0, 0, None, None)
    advice = options["goal"] and advise(options["goal"], prevalence, options["beta"])
    verdict, asked = tuple(_answer(rates, prevalence)), as_named(options["metrics"])
    report = Report(data, Method(), (_model(spec, metrics),), (), {}, advice, verdict=verdict, asked=asked)
    return RatesEvaluation(_outcome=report, _data=None, _rates=rates)


def _model(spec: ModelSpec, metrics: dict[str, Estimate]) -> Model:
    """A model that has metrics, and no rows."""
    lacking: dict[str, Any] = dict.fromkeys(("threshold", "labels", "confusion", "rows", "sweep", "distinct_scores"))
    return Model(
        name=spec.name,
        kind="pred",
        default_threshold=False,
        scale=AS_GIVEN,
        parameters=spec.parameters,
        metrics=metrics,
        evidence=metrics,
        statistics={},
        bands=Bands(CellSums._make(np.zeros((5, 2))), level=None),
        certain_and_wrong=0,
        **lacking,
    )


def _needs_prevalence(metric: Metric) -> bool:
    return not math.isclose(*(metric.of_table(table_of_rates(0.8, 0.7, share)) for share in (0.2, 0.6)))


def _estimate(metric: Metric, table: Cells) -> Estimate:
    value = float(metric.of_table(table))
    return Estimate(value, _why=Message("rates.no-counts" if math.isfinite(value) else "rates.divides-by-zero"))


def _frequencies(rates: Rates, prevalence: float) -> Confusion:
    """What to expect among a round number of people, in whole people (Gigerenzer and Hoffrage 1995)."""
    shares = table_of_rates(rates.recall, rates.specificity, prevalence)
    rarest = min(share for share in (shares.tp, shares.fp, prevalence, 1 - prevalence) if share)
    people = 10 ** min(max(3, math.ceil(math.log10(_FEWEST_FLAGGED / rarest) - 1e-9)), 15)
    ill = round(people * prevalence)
    tp, fp = round(ill * rates.recall), round((people - ill) * (1 - rates.specificity))
    return Confusion(tp=tp, fp=fp, fn=ill - tp, tn=people - ill - fp)


def _answer(rates: Rates, prevalence: float | None) -> Iterator[Message]:
    if prevalence is None:
        yield Message("rates.depends")
        yield Message("rates.give-prevalence", example=Option("prevalence", 0.02))
        return
    if_positive, if_negative = chances_after(table_of_rates(rates.recall, rates.specificity, prevalence))
    people = _frequencies(rates, prevalence)
    ill, well = people.tp + people.fn, people.fp + people.tn
    if not math.isnan(if_positive):
        yield Message("rates.after-positive", chance=numbers.percent(if_positive), prevalence=numbers.level(prevalence))
    yield Message("rates.frequencies", n=ill + well, ill=ill, well=well, tp=people.tp, fp=people.fp)
    if not math.isnan(if_negative):
        yield Message("rates.after-negative", chance=numbers.percent(if_negative))
    if rates.recall + rates.specificity <= 1:
        yield Message("rates.useless")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RatesEvaluation(Evaluation):
    """The result of `evaluate` for `Rates`. It has no rows, and so no counts and no intervals."""

    _rates: Rates

    def _parts(self) -> Iterator[tuple[Plain, Report | Segment]]:
        yield {"n": None, "by": None, "segment": None}, self._outcome

    def _document(self, *how: Any, **more: Any) -> Document:
        return super()._document(*how, **more)._replace(level=None)

    def _manuscript(self) -> Document:
        return self._contents(full=True)

    def _charts(self) -> Sequence[Chart]:
        return [Chart("predictive-values", self._outcome.data, [], numbers=self._rates)]

    def _contents(self, full: bool) -> Document:
        report, rates, prevalence = self._outcome, self._rates, self.settings.get("prevalence")
        (model,), advised = report.models, [report.advice.metric] if report.advice else []
        key = [name for name in dict.fromkeys([*advised, *report.asked, *_KEY]) if name in model.metrics]
        blocks: list[Element] = [_metrics(model, key, Message("text.key-metrics"))]
        blocks.append(_by_prevalence(rates) if prevalence is None else _expected(rates, prevalence, report.data))
        more: list[Element] = [*self._charts(), *([advice_topic(report.advice)] if report.advice else [])]
        if others := [name for name in model.metrics if name not in key]:
            title = Message("text.other-metrics")
            more.append(Topic(title, [_metrics(model, others, title)], folded=True))
        given = {"recall": numbers.level(rates.recall), "specificity": numbers.level(rates.specificity)}
        blocks.append(Section(Message("rates.over-prevalence"), more))
        return Document(Message("rates.title"), report.verdict, blocks, [Message("rates.paper", **given)])


def _metrics(model: Model, names: Sequence[str], title: Message) -> Table:
    labels = [phrasing.label(name, model.parameters) for name in names]
    values = [Value(name, model.metrics[name], bare=True) for name in names]
    columns = [Column(Message("text.metric"), labels), Column(Message("text.value"), values, ">")]
    return Table(title, columns, [Message("rates.no-counts")])


def _expected(rates: Rates, prevalence: float, data: Data) -> Table:
    people = _frequencies(rates, prevalence)
    title = Message("rates.expected", n=people.tp + people.fp + people.fn + people.tn)
    return phrasing.matrix_table(Matrix(title, people, data))


def _by_prevalence(rates: Rates) -> Table:
    chances = chances_after(table_of_rates(rates.recall, rates.specificity, np.array(_PREVALENCES)))
    columns = [Column(Message("rates.prevalence"), list(map(numbers.level, _PREVALENCES)))]
    for side, shares in zip(("positive", "negative"), chances, strict=True):
        columns.append(Column(Message(f"rates.if-{side}"), list(map(numbers.percent, shares)), ">"))
    return Table(Message("rates.by-prevalence"), columns)
