"""The option `zones`: the risk and the likelihood ratio in each range of a score, and their table."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from fourfold.advice.naming import range_words
from fourfold.advice.phrases import estimated, worded
from fourfold.analyses.inputs import Cohort, Setup, for_each_model
from fourfold.analyses.methods import series
from fourfold.analyses.report.metric_tables import level
from fourfold.core.arrays import summed
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate, status
from fourfold.core.options import as_list
from fourfold.data.cells import folded
from fourfold.data.zones import Zoning
from fourfold.inference.passes import Task
from fourfold.inference.zones import measure_zones
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.tables import TableMetric
from fourfold.render.document import Column, Table, Value
from fourfold.render.phrasing import score_name
from fourfold.results import numbers
from fourfold.results.report import Model, Report, Zone
from fourfold.wording import Message, Option

MAX_ZONES = 100
_MOST_IN_WORDS = 3
ZONE_METRICS = {"risk": "precision", "risk_at_prevalence": "precision_at_prevalence", "likelihood_ratio": "lr_plus"}
"""What a zone has, and the metric that each is of a model that flags just that zone."""


def asked_zones(setup: Setup) -> dict[str, tuple[int | list[Any], Option]]:
    """By model, the number of equal zones or else their edges, and the option to quote in a refusal."""
    given, asked = setup.options.get("zones"), dict[str, tuple[int | list[Any], Option]]()
    for name, value in for_each_model("zones", given, [it.name for it in setup.models if it.kind != "pred"]).items():
        text = value if isinstance(value, str) else ",".join(map(str, as_list(value)))
        option = Option("zones", {name: text} if isinstance(given, Mapping) else text)
        edges = text.replace("、", ",").replace("，", ",").split(",") if isinstance(value, str) else as_list(value)
        equal = folded(text)[1:] if folded(text).startswith("q") else ""
        zones = int(equal[:9]) if equal.isdecimal() else len(edges) + 1
        if not 2 <= zones <= MAX_ZONES:
            raise refusal("zones.refused.how-many", option=option, limit=MAX_ZONES)
        asked[name] = zones if equal.isdecimal() else edges, option
    return asked


def with_zones(report: Report, cohort: Cohort, asked: Mapping[str, tuple[int | list[Any], Option]]) -> Report:
    task, models = Task(cohort.scaled(cohort.setup.models), cohort.setup.design, report.method), list(report.models)
    for number, model in enumerate(models):
        if model.name in asked:
            (cut, option), zoning = asked[model.name], Zoning(number, model.scale)
            if isinstance(cut, int):
                zoning = zoning.equal(cohort.dataset, cut)
            else:
                zoning = zoning.at(cut, model.kind == "prob", option)
            models[number] = replace(model, zones=tuple(_zones(report, model, zoning, cohort, task)))
    return replace(report, models=tuple(models))


def _zones(report: Report, model: Model, zoning: Zoning, cohort: Cohort, task: Task) -> Iterator[Zone]:
    metrics = {name: cast(TableMetric, CATALOGUE[name].given(model.parameters)) for name in ZONE_METRICS.values()}
    wanted = [each for each in metrics.values() if not each.lacks("pred", has_table=True)]
    table, found = measure_zones(cohort.dataset, zoning, wanted, task)
    by_metric = dict(zip((each.name for each in wanted), found, strict=True))
    # With repeated folds, a case counts once in all its rows together.
    counts = (table.rows[:2] * report.data.n / table.rows[:, 0].sum()).T.tolist()
    weights, sums = (
        summed(cohort.dataset.scan(zoning.score_sums)) if model.kind == "prob" else np.zeros((2, len(counts)))
    )
    for at, (name, (positives, others)) in enumerate(zip(zoning.names, counts, strict=True)):
        estimates = {key: by_metric[metric].estimate(at) for key, metric in ZONE_METRICS.items() if metric in by_metric}
        estimates = {key: _explained(each, empty=not positives + others) for key, each in estimates.items()}
        predicted = float(sums[at] / weights[at]) if weights[at] else None
        yield Zone(name, round(positives + others), round(positives), estimates, predicted, zoning.of_quantiles)


def _explained(estimate: Estimate, empty: bool) -> Estimate:
    """The usual reasons speak of flags and false positives, which a zone does not have."""
    if empty:
        return Estimate(float("nan"), _why=Message("zones.empty"))
    return replace(estimate, _why=Message("zones.only-positives")) if status(estimate.value) == "infinite" else estimate


def zone_tables(report: Report) -> Iterator[Table]:
    for model in (model for model in report.models if model.zones):
        zones, prevalence = model.zones, numbers.level(model.parameters.get("prevalence", 0))
        sizes = [f"{numbers.count(zone.positives)}/{numbers.count(zone.n)}" for zone in zones]
        columns = [Column(Message("zones.zone"), [range_words(zone.name) for zone in zones])]
        columns.append(Column(Message("text.segment-size"), sizes, ">"))
        means = ["" if it.predicted is None else worded(numbers.number(it.predicted), "precision") for it in zones]
        columns.append(Column(Message("zones.predicted"), means, ">"))
        for key in zones[0].estimates:
            name = Message(f"zones.noun.{key}")
            values = [Value(name, zone.estimates[key], on_scale_of=ZONE_METRICS[key]) for zone in zones]
            columns.append(Column(Message(f"zones.column.{key}", prevalence=prevalence), values))
        notes = [Message("zones.legend")]
        notes += [] if level(report) is None else [Message("zones.intervals", level=numbers.level(report.method.level))]
        notes += [Message("zones.unweighted")] * (report.data.weighted or report.data.labelled is not None)
        title = "zones.title-equal" if zones[0].is_quantile else "zones.title"
        yield Table(Message(title, model=score_name(model.name, model.scale), n=len(zones)), columns, notes)


def zone_methods(report: Report) -> Iterator[Message]:
    for model in (models := [model for model in report.models if model.zones]):
        code = "zones.paper.equal" if model.zones[0].is_quantile else "zones.paper.given"
        ranges = series([range_words(zone.name) for zone in model.zones])
        yield Message(code, model=score_name(model.name, model.scale), n=len(model.zones), zones=ranges)
    yield from [Message("zones.paper.ratio")] * bool(models)


def zone_results(report: Report) -> Iterator[Message]:
    """For a lone model with a rule-out and a rule-in cut-off, how many lie in each zone and what that tells."""
    model = report.models[0]
    for zone in model.zones if len(report.models) == 1 and len(model.zones) <= _MOST_IN_WORDS else ():
        ratio = estimated(zone.estimates["likelihood_ratio"], report.method.level)
        share = numbers.percent(zone.n / report.data.n)
        yield Message("zones.paper.result", zone=range_words(zone.name), n=zone.n, share=share, ratio=ratio)
