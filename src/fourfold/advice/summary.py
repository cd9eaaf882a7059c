"""The few plain sentences that open a report: the answer, the evidence, and the main reservation."""

import math
from collections.abc import Iterator, Sequence

from fourfold.advice.case import Case
from fourfold.advice.headline import best_first
from fourfold.advice.phrases import estimated, negatives, noun, positives, segment_name, some_of, worded
from fourfold.inference.intervals import best_of
from fourfold.inference.method import Method
from fourfold.metrics.names import find_metric
from fourfold.results.numbers import level, number, percent
from fourfold.results.report import Data, Difference, Finding, Report
from fourfold.wording import Message, joined

_GRAVE = (
    "prob-of-predicted-class",
    "inverted-scores",
    "suspiciously-perfect",
    "flags-everything",
    "accuracy-trap",
    "no-better-than-baseline",
)
"""Warnings that take the place of the answer, the gravest first."""
_MISLEADING = _GRAVE[:3]
"""Warnings which mean that a model's numbers may not describe the model at all."""
_BIASED = ("uneven-missing", "uneven-labels", "unlabelled-left-out")
"""Warnings which mean that the rows behind the numbers were not chosen by chance."""
_RESERVATIONS = (
    *_BIASED,
    "one-class-fold",
    "labels-as-scores",
    "small-sample",
    "few-clusters",
    "few-flagged",
    "few-rows-at-point",
    "f1-trap",
    "certain-and-wrong",
    "miscalibrated",
    "miscalibrated-segment",
    "weak-segment",
    "segment-gap",
    "accuracy-trap",
)
"""Warnings that qualify the answer. Only the first that applies is mentioned."""
_GRADES = ((0.9, "very-well"), (0.8, "well"), (0.7, "moderately"), (0.0, "weakly"))
_CLEAR_CRITERION = 2.0
"""Models within this much of the lowest AIC or BIC are customarily taken as equally supported."""


def summary(report: Report, cases: Sequence[Case]) -> tuple[Message, ...]:
    """The report's findings and headline must be filled in."""
    warnings = _warnings(report.findings)
    if not cases[0].has_both_classes:
        parts = _one_class(cases)
    elif len(cases) > 1:
        parts = _several_models(report, cases)
    else:
        parts = _one_model(report, cases[0], warnings)
    sentences = tuple(filter(None, parts))
    if cases[0].has_both_classes and (design := _design(report)):
        # The design comes third. Of the sentences after it, only the last, the reservation, is kept.
        sentences = (*sentences[:2], design, *sentences[2:][-1:])
    if report.advice and "goal-unavailable" in warnings and report.advice.metric != report.headline[0]:
        return (*sentences[:2], Message("verdict.goal-unavailable", metric=noun(report.advice.metric)))
    return sentences


def caveat(findings: Sequence[Finding]) -> list[Message]:
    """The one sentence, if any, that must go with a result whose numbers may mislead, however good they look."""
    warnings = _warnings(findings)
    for code in _MISLEADING:
        if code in warnings:
            names = [finding.model for finding in findings if finding.code == code and finding.model]
            return [Message(f"verdict.{code}.caveat", names=some_of(names))]
    return [Message(f"verdict.but.{code}") for code in _BIASED if code in warnings][:1]


def _design(report: Report) -> Message | None:
    """What the numbers are, if they are not simply those of the rows."""
    data, prevalence = report.data, report.models[0].metrics.get("prevalence")
    if data.folds:
        return Message("designs.folds.opening", folds=len(data.folds.names))
    if data.labelled is None:
        return None
    if prevalence is None or report.headline[0] == "prevalence":
        return Message("designs.partial.opening-plain", n=data.n, labelled=data.labelled)
    value = estimated(prevalence, report.method.level, metric="prevalence")
    return Message("designs.partial.opening", n=data.n, labelled=data.labelled, value=value)


def _warnings(findings: Sequence[Finding]) -> dict[str, Finding]:
    """The first warning of each code."""
    return {finding.code: finding for finding in reversed(findings) if finding.severity == "warning"}


def _reservation(warnings: dict[str, Finding]) -> Message | None:
    code = next((code for code in _RESERVATIONS if code in warnings), None)
    return None if code is None else Message(f"verdict.but.{code}", **warnings[code]._words.values)


def _one_class(cases: Sequence[Case]) -> list[Message | None]:
    data, table = cases[0].data, cases[0].table
    absent = negatives(data) if data.positives else positives(data)
    answer = Message("verdict.one-class", absent=absent, n=data.positives + data.negatives)
    if table is None or len(cases) > 1:
        return [answer, Message("verdict.add-class")]
    return [answer, Message("verdict.flagged", share=percent(table.flagged)), Message("verdict.add-class")]


# One model.


def _one_model(report: Report, case: Case, warnings: dict[str, Finding]) -> list[Message | None]:
    grave = next((warnings[code] for code in _GRAVE if code in warnings), None)
    # The accuracy trap says nothing against a good ranking, so there it is only a reservation.
    if grave and not (grave.code == "accuracy-trap" and case.ranks_soundly):
        answer, evidence, next_step = _bad_news(case, grave)
        return [answer, evidence, next_step, _reservation(warnings) if warnings.keys() & _BIASED else None]
    lead = find_metric(report.headline[0])
    answer, reservation = _answer(case, lead.name), _reservation(warnings)
    untuned = any(finding.code == "default-threshold" for finding in report.findings)
    if lead.describes_fit:
        return [answer, Message("verdict.criterion-alone"), reservation]
    if case.finds_almost_nobody:
        return [answer, _counts(case), reservation or (Message("verdict.but.default-threshold") if untuned else None)]
    if lead.family == "probability" or case.table is None:
        return [answer, _beside(report, case), reservation]
    if untuned:
        return [answer, _beside(report, case), reservation or Message("verdict.but.default-threshold")]
    return [answer, _counts(case), reservation or _real_flags(case)]


def _bad_news(case: Case, finding: Finding) -> tuple[Message, Message | None, Message]:
    wording = finding.code
    if wording == "prob-of-predicted-class":
        # Every number about such a column is meaningless, so none is quoted.
        return Message(f"verdict.{wording}.answer"), None, Message(f"verdict.{wording}.next")
    if finding._words.code == "findings.no-better-than-baseline.chance":
        # The rows are too few to show skill, which does not prove that the model has none.
        wording = "unproven"
    elif wording == "no-better-than-baseline" and case.model.kind != "pred" and case.skill_metric != "roc_auc":
        wording = "no-better-at-threshold"
    elif wording == "accuracy-trap" and case.data.prevalence > 0.5:
        wording = "accuracy-trap-reversed"
    measured = _measured(case, case.skill_metric)
    answer = Message(f"verdict.{wording}.answer", **finding._words.values, measured=measured)
    return answer, _counts(case), Message(f"verdict.{wording}.next")


def _answer(case: Case, name: str) -> Message:
    value, data = case.value(name), case.data
    values = {"measured": _measured(case, name), "positives": positives(data)}
    if not math.isfinite(value):
        return Message("verdict.plain", **values)
    if case.only_holds_in_sample(name):
        return Message("verdict.in-sample", share=percent(data.prevalence), given=level(case.prevalence or 0), **values)
    if name == "roc_auc":
        grade = next(grade for least, grade in _GRADES if value >= least)
        return Message("verdict.separates", how=Message(f"verdict.{grade}"), negatives=negatives(data), **values)
    if name in ("precision", "recall"):
        return Message(f"verdict.{name}", share=percent(value), **values)
    if (ideal := find_metric(name).ideal) is not None:
        return Message("verdict.ideal", ideal=ideal, **values)
    if math.isfinite(case.model.trivial.get(name, math.nan)):
        return Message("verdict.against", trivial=worded(number(round(case.model.trivial[name], 12)), name), **values)
    return Message("verdict.plain", **values)


def _measured(case: Case, name: str) -> Message:
    return Message(
        "verdict.measured", metric=noun(name), value=estimated(case.model.evidence[name], case.level, metric=name)
    )


def _rows(data: Data) -> Message:
    return Message("verdict.rows", n=data.positives + data.negatives, p=data.positives)


def _counts(case: Case, subject: str | None = None) -> Message:
    """What the model does to the rows or, without a table, what the rows are. `subject` names one of several models."""
    data, model = case.data, case.model
    sides = {"positives": positives(data), "negatives": negatives(data)}
    if case.table is None or model.rows is None:
        return _rows(data)
    counts = {"tp": int(model.rows.tp), "p": data.positives, "fp": int(model.rows.fp), "q": data.negatives}
    shares = {"recall": case.percent("recall"), "fpr": case.percent("fpr")}
    form = "counts" if not data.weighted else "counts-and-shares" if case.finds_almost_nobody else "shares"
    code = "designs.shares" if data.folds or data.labelled is not None else f"verdict.{form}"
    does = Message(code, **counts, **shares, **sides)
    where = "by-labels" if model.threshold is None else "at-default" if model.default_threshold else "at-threshold"
    threshold = model.scale.text(model.threshold).removesuffix(".0")
    return Message(f"verdict.{where}{'-named' if subject else ''}", threshold=threshold, does=does, model=subject)


def _beside(report: Report, case: Case) -> Message:
    """The next metric of the headline that can be set against a model which ignores its input."""
    having = (name for name in report.headline[1:] if name in case.model.trivial)
    name = next((name for name in having if not case.only_holds_in_sample(name)), None)
    return _counts(case) if name is None else _answer(case, name)


def _real_flags(case: Case) -> Message | None:
    """Precision, where it is what a good recall or AUC hides."""
    prevalence, precision = case.model.parameters.get("prevalence"), case.value("precision")
    if prevalence is not None and (there := case.value("precision_at_prevalence")) >= 0:
        return Message("verdict.real-flags-there", prevalence=percent(prevalence), share=percent(there))
    if case.goal_metric != "precision" and (precision < 0.5 or (case.goal_metric == "recall" and precision >= 0)):
        return Message("verdict.real-flags", share=percent(precision))
    return None


# Several models. Only an adjusted paired test calls one better than another.


def _several_models(report: Report, cases: Sequence[Case]) -> list[Message | None]:
    by_name = {case.model.name: case for case in cases}
    ranked = [by_name[model.name] for model in best_first(report) if report.headline[0] in model.metrics]
    answer, evidence = _contest(report, ranked)
    faulty = [finding.model for finding in report.findings if finding.severity == "warning" and finding.model]
    reservation = next(iter(caveat(report.findings)), None) or (
        Message("verdict.but.models", names=some_of(list(dict.fromkeys(faulty))))
        if faulty
        else _reservation(_warnings(report.findings))
    )
    nobody = _counts(ranked[0], ranked[0].model.name) if ranked[0].finds_almost_nobody else None
    worse = next(_worse_segments(report, ranked), None)
    # The evidence also stands in the tables, so it gives way when the rest already takes three sentences.
    crowded = sum(map(bool, (nobody, worse, reservation))) > 1 and evidence.code != "verdict.untested"
    return [answer, nobody, None if crowded else evidence, worse, reservation]


def _contest(report: Report, ranked: Sequence[Case]) -> tuple[Message, Message]:
    """Who wins on the leading metric, and the evidence for it."""
    name = report.headline[0]
    metric, values = find_metric(name), {case.model.name: case.value(name) for case in ranked}
    in_order = values if len(values) > 2 else [model.name for model in report.models if model.name in values]
    listed = [Message("verdict.model-value", name=model, value=_shown(values[model], name)) for model in in_order]
    scores = Message("verdict.values", metric=noun(name), values=some_of(listed))
    is_criterion = metric.describes_fit and metric.better == "lower"
    if is_criterion and len(values) > 1 and all(map(math.isfinite, values.values())):
        return _lowest_criterion(name, values), scores
    tested = [
        each
        for each in report.comparisons
        if each.metric == name and (each.verdict == "same" or each.p_adjusted is not None)
    ]
    tested.sort(key=lambda difference: list(values).index(difference.model))
    differ = len({value for value in values.values() if not math.isnan(value)}) > 1
    untested = Message("verdict.untested") if differ else _rows(report.data)
    against_baseline = _against_baseline(tested) if tested else untested
    if len(values) > 2 and metric.better != "neither" and math.isfinite(ranked[0].value(name)):
        return _best_of_many(name, ranked, report), against_baseline
    if len(tested) == 1:
        return _pair(tested[0], report.method), scores
    return scores, against_baseline


def _shown(value: float, metric: str) -> Message | str:
    return Message("verdict.undefined") if math.isnan(value) else worded(number(value), metric)


def rests_on_few_errors(difference: Difference, level: float) -> bool:
    """Whether a difference passed its test and still got no verdict, as both models are nearly perfect."""
    low, high, p_value = difference.estimate.low, difference.estimate.high, difference.p_adjusted
    if low is None or high is None or p_value is None:
        return False
    return difference.verdict == "cannot-tell" and p_value <= 1 - level and not low <= 0 <= high


def _pair(difference: Difference, method: Method) -> Message:
    by = estimated(difference.estimate, method.level, signed=True, metric=difference.metric)
    names = {"model": difference.model, "baseline": difference.baseline}
    outcome = "few-errors" if rests_on_few_errors(difference, method.level) else difference.verdict
    return Message(f"verdict.pair.{outcome}", metric=noun(difference.metric), by=by, **names)


def _best_of_many(name: str, ranked: Sequence[Case], report: Report) -> Message:
    """No test sets the best against the second, so a second within the best's interval is called close."""
    (best, second), method = ranked[:2], report.method
    estimate, runner_up = best.model.metrics[name], second.value(name)
    close = estimate.low is not None and estimate.high is not None and estimate.low <= runner_up <= estimate.high
    chosen = best_of(len(ranked), best.model.statistics[name], method)
    return Message(
        f"verdict.best.{'tied' if runner_up == estimate.value else 'close' if close else 'ahead'}",
        best=best.model.name,
        second=second.model.name,
        models=Message(f"verdict.best.of-{'all' if len(ranked) == len(report.models) else 'some'}", n=len(ranked)),
        metric=noun(name),
        value=estimated(chosen, method.level, metric=name, wording="verdict.best.interval"),
        runner_up=_shown(runner_up, name),
    )


def _against_baseline(differences: list[Difference]) -> Message:
    groups = (
        Message(f"verdict.field.{outcome}", names=some_of(names))
        for outcome in ("better", "worse", "cannot-tell", "same")
        if (names := [difference.model for difference in differences if difference.verdict == outcome])
    )
    metric, baseline = noun(differences[0].metric), differences[0].baseline
    return Message("verdict.field.all", baseline=baseline, metric=metric, groups=joined(groups, "verdict.field.and"))


def _lowest_criterion(name: str, values: dict[str, float]) -> Message:
    best, second, *_ = values
    gap = values[second] - values[best]
    wording = "clear" if gap > _CLEAR_CRITERION else "close"
    return Message(f"verdict.criterion.{wording}", metric=noun(name), best=best, second=second, gap=gap)


def _worse_segments(report: Report, ranked: Sequence[Case]) -> Iterator[Message]:
    """Where a model is clearly worse than the baseline, for the better models and the leading metrics first.

    What is worse on all the rows is no news in a segment, except for the leading metric of a pair. The p-values are
    adjusted across segments already; those of the other headline metrics must also allow for their number.
    """
    worse_overall = {(each.model, each.metric) for each in report.comparisons if each.verdict == "worse"}
    lead, alpha = report.headline[0], (1 - report.method.level) / len(report.headline)
    worse = [
        (column, segments.names[at], each)
        for column, segments in report.segments.items()
        for columns in segments.comparisons
        for at in (columns.verdicts == "worse").nonzero()[0].tolist()
        for each in [columns.at(at)]
        if (each.metric == lead or (each.p_adjusted is not None and each.p_adjusted <= alpha))
        and ((each.model, each.metric) not in worse_overall or (each.metric == lead and len(ranked) == 2))
    ]
    worse.sort(key=lambda found: -abs(found[2].estimate.value))
    for model in (case.model.name for case in ranked):
        for metric in report.headline:
            if found := [it for it in worse if (it[2].model, it[2].metric) == (model, metric)]:
                places = some_of([_place(*it) for it in found])
                baseline = found[0][2].baseline
                yield Message("verdict.worse-in", metric=noun(metric), places=places, model=model, baseline=baseline)


def _place(column: str, segment: str, difference: Difference) -> Message:
    by = worded(number(difference.estimate.value, signed=True), difference.metric)
    return Message("verdict.place", column=column, name=segment_name(segment), by=by)
