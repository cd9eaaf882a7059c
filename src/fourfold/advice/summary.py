"""The few plain sentences that open a report: the answer, the evidence, and the main reservation."""

import math
from collections.abc import Sequence
from itertools import product

from fourfold.advice.audit import Audit
from fourfold.advice.guide import best_first, is_untuned
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import estimated, noun, sides, some_of, worded
from fourfold.inference.intervals import best_of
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
MISLEADING = _GRAVE[:3]
"""Warnings which mean that a model's numbers may not describe the model at all."""
_BIASED = ("uneven-missing", "unlabelled-left-out")
"""Warnings which mean that the rows behind the numbers were not chosen by chance."""
_RESERVATIONS = (
    *_BIASED,
    "shared-clusters",
    "default-threshold-cost",
    "dearer-than-trivial",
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


def summary(report: Report, audits: Sequence[Audit]) -> tuple[Message, ...]:
    """The report's findings and headline must be filled in."""
    warnings = _warnings(report.findings)
    if not audits[0].has_both_classes:
        sentences = _one_class(audits)
    else:
        parts = _several_models(report, audits) if len(audits) > 1 else _one_model(report, audits[0], warnings)
        sentences = tuple(filter(None, parts))
        if design := _design(report):
            # The design comes third. Of the sentences after it, only the last, the reservation, is kept.
            sentences = (*sentences[:2], design, *sentences[2:][-1:])
    if report.advice and "goal-unavailable" in warnings and report.advice.metric != report.headline[0]:
        return (*sentences[:2], Message("verdict.goal-unavailable", metric=noun(report.advice.metric)))
    return sentences


def caveat(findings: Sequence[Finding]) -> list[Message]:
    """The one sentence, if any, that must go with a result whose numbers may mislead, however good they look."""
    warnings = _warnings(findings)
    for code in MISLEADING:
        if code in warnings:
            names = [finding.model for finding in findings if finding.code == code and finding.model]
            return [Message(f"verdict.{code}.caveat", names=some_of(names))]
    return [Message(f"verdict.but.{code}") for code in _BIASED if code in warnings][:1]


def spare_findings(findings: Sequence[Finding], sentences: Sequence[Message]) -> list[Finding]:
    """What a short text can do without, the most readily first: notes, then a warning that these sentences sum up.

    A warning that the numbers may mislead stays, and so does a note on an option that the user believes to act.
    """
    said = {part for sentence in sentences for part in sentence.code.split(".")}.difference(MISLEADING)
    repeated = [each for each in findings if each.code in said]
    notes = [each for each in reversed(findings) if each.severity == "info" and each.code != "option-unused"]
    return [*sorted(notes, key=lambda note: note not in repeated), *(each for each in repeated if each not in notes)]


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
    return Message("designs.partial.opening", n=data.n, labelled=data.labelled, prevalence=value)


def _warnings(findings: Sequence[Finding]) -> dict[str, Finding]:
    """The first warning of each code."""
    return {finding.code: finding for finding in reversed(findings) if finding.severity == "warning"}


def _reservation(warnings: dict[str, Finding]) -> Message | None:
    code = next((code for code in _RESERVATIONS if code in warnings), None)
    return None if code is None else Message(f"verdict.but.{code}", **warnings[code]._words.values)


def _one_class(audits: Sequence[Audit]) -> tuple[Message, ...]:
    data, table = audits[0].data, audits[0].table
    absent = sides(data)["negatives" if data.positives else "positives"]
    answer = Message("verdict.one-class", absent=absent, n=data.positives + data.negatives)
    evidence = [Message("verdict.flagged", share=percent(table.flagged))] if table and len(audits) == 1 else []
    return answer, *evidence, Message("verdict.add-class")


# One model.


def _one_model(report: Report, audit: Audit, warnings: dict[str, Finding]) -> list[Message | None]:
    grave = next((warnings[code] for code in _GRAVE if code in warnings), None)
    # The accuracy trap says nothing against a good ranking, so there it is only a reservation.
    if grave and not (grave.code == "accuracy-trap" and audit.ranks_soundly):
        answer, evidence, next_step = _bad_news(audit, grave)
        return [answer, evidence, next_step, _reservation(warnings) if warnings.keys() & _BIASED else None]
    lead = find_metric(report.headline[0])
    answer, reservation = _answer(audit, lead.name), _reservation(warnings)
    retune = Message("verdict.but.default-threshold") if is_untuned(report) else None
    if lead.describes_fit:
        return [answer, Message("verdict.criterion-alone"), reservation]
    if audit.finds_almost_nobody:
        return [answer, _counts(audit), reservation or retune]
    if lead.family == "probability" or audit.table is None:
        return [answer, _beside(report, audit), reservation]
    return [answer, _beside(report, audit) if retune else _counts(audit), reservation or retune or _real_flags(audit)]


def _bad_news(audit: Audit, finding: Finding) -> tuple[Message, Message | None, Message]:
    wording = finding.code
    if wording == "prob-of-predicted-class":
        # Every number about such a column is meaningless, so none is quoted.
        return Message(f"verdict.{wording}.answer"), None, Message(f"verdict.{wording}.next")
    if finding._words.code == "findings.no-better-than-baseline.chance":
        # The rows are too few to show skill, which does not prove that the model has none.
        wording = "unproven"
    elif wording == "no-better-than-baseline" and audit.model.kind != "pred" and audit.skill_metric != "roc_auc":
        wording = "no-better-at-threshold"
    elif wording == "accuracy-trap" and audit.data.prevalence > 0.5:
        wording = "accuracy-trap-reversed"
    measured = _measured(audit, audit.skill_metric)
    answer = Message(f"verdict.{wording}.answer", **finding._words.values, measured=measured)
    return answer, _counts(audit), Message(f"verdict.{wording}.next")


def _answer(audit: Audit, name: str) -> Message:
    value, data = audit.value(name), audit.data
    values = {"measured": _measured(audit, name), **sides(data)}
    if not math.isfinite(value):
        return Message("verdict.plain", **values)
    if audit.only_holds_in_sample(name):
        return Message("verdict.in-sample", share=percent(data.prevalence), given=level(audit.prevalence), **values)
    if name == "roc_auc":
        grade = next(grade for least, grade in _GRADES if value >= least)
        return Message("verdict.separates", how=Message(f"verdict.{grade}"), **values)
    if name in ("precision", "recall"):
        return Message(f"verdict.{name}", share=percent(value), **values)
    if (ideal := find_metric(name).ideal) is not None:
        return Message("verdict.ideal", ideal=ideal, **values)
    if (trivial := audit.model.trivial(name, audit.data.prevalence)) is not None:
        return Message("verdict.against", trivial=worded(number(round(trivial, 12)), name), **values)
    return Message("verdict.plain", **values)


def _measured(audit: Audit, name: str) -> Message:
    value = estimated(audit.model.evidence[name], audit.level, metric=name)
    return Message("verdict.measured", metric=noun(name), value=value)


def _rows(data: Data) -> Message:
    return Message("verdict.rows", n=data.positives + data.negatives, p=data.positives)


def _counts(audit: Audit, subject: str | None = None) -> Message:
    """What the model does to the rows or, without a table, what the rows are. `subject` names one of several models."""
    data, model = audit.data, audit.model
    if audit.table is None or model.rows is None:
        return _rows(data)
    counts = {"tp": int(model.rows.tp), "p": data.positives, "fp": int(model.rows.fp), "q": data.negatives}
    shares = {"recall": audit.percent("recall"), "fpr": audit.percent("fpr")}
    form = "counts" if not data.weighted else "counts-and-shares" if audit.finds_almost_nobody else "shares"
    code = "designs.shares" if data.folds or data.labelled is not None else f"verdict.{form}"
    does = Message(code, **counts, **shares, **sides(data))
    where = "by-labels" if model.threshold is None else "at-default" if model.default_threshold else "at-threshold"
    threshold = model.scale.text(model.threshold).removesuffix(".0")
    return Message(f"verdict.{where}{'-named' if subject else ''}", threshold=threshold, does=does, model=subject)


def _beside(report: Report, audit: Audit) -> Message:
    """The next metric of the headline that can be set against a model which ignores its input."""
    having = (name for name in report.headline[1:] if audit.model.trivial(name, audit.data.prevalence) is not None)
    name = next((name for name in having if not audit.only_holds_in_sample(name)), None)
    return _counts(audit) if name is None else _answer(audit, name)


def _real_flags(audit: Audit) -> Message | None:
    """Precision, where it is what a good recall or AUC hides."""
    precision, there = audit.value("precision"), audit.value("precision_at_prevalence")
    if there >= 0:
        return Message(
            "verdict.real-flags-there", share=percent(audit.prevalence), precision_at_prevalence=percent(there)
        )
    if audit.goal_metric != "precision" and (precision < 0.5 or (audit.goal_metric == "recall" and precision >= 0)):
        return Message("verdict.real-flags", precision=percent(precision))
    return None


# Several models. Only an adjusted paired test calls one better than another.


def _several_models(report: Report, audits: Sequence[Audit]) -> list[Message | None]:
    by_name = {audit.model.name: audit for audit in audits}
    ranked = [by_name[model.name] for model in best_first(report) if report.headline[0] in model.metrics]
    answer, evidence = _contest(report, ranked)
    faulty = [finding.model for finding in report.findings if finding.severity == "warning" and finding.model]
    warned = Message("verdict.but.models", names=some_of(list(dict.fromkeys(faulty)))) if faulty else None
    warnings = _warnings(report.findings)
    # These bear on the verdict itself, and so come before the models' own warnings.
    warned = None if warnings.keys() & {"shared-clusters", "default-threshold-cost"} else warned
    reservation = next(iter(caveat(report.findings)), warned) or _reservation(warnings)
    nobody = _counts(ranked[0], ranked[0].model.name) if ranked[0].finds_almost_nobody else None
    worse = _worse_segments(report, ranked)
    # The evidence also stands in the tables, so it gives way when the rest already takes three sentences.
    crowded = sum(map(bool, (nobody, worse, reservation))) > 1 and evidence.code != "verdict.untested"
    return [answer, nobody, None if crowded else evidence, worse, reservation]


def _contest(report: Report, ranked: Sequence[Audit]) -> tuple[Message, Message]:
    """Who wins on the leading metric, and the evidence for it."""
    name = report.headline[0]
    metric, values = find_metric(name), {audit.model.name: audit.value(name) for audit in ranked}
    in_order = values if len(values) > 2 else [model.name for model in report.models if model.name in values]
    listed = [Message("verdict.model-value", name=model, value=_shown(values[model], name)) for model in in_order]
    scores = Message("verdict.values", metric=noun(name), values=some_of(listed))
    is_criterion = metric.describes_fit and metric.better == "lower"
    if is_criterion and len(values) > 1 and all(map(math.isfinite, values.values())):
        return _lowest_criterion(name, values), scores
    compared = (each for each in report.comparisons if each.metric == name)
    tested = [each for each in compared if each.verdict == "same" or each.p_adjusted is not None]
    tested.sort(key=lambda difference: list(values).index(difference.model))
    differ = len({value for value in values.values() if not math.isnan(value)}) > 1
    untested = Message("verdict.untested") if differ else _rows(report.data)
    field = against_baseline(tested) if tested else untested
    if len(values) > 2 and metric.better != "neither" and math.isfinite(ranked[0].value(name)):
        return _best_of_many(name, ranked, report), field
    if len(tested) == 1:
        return of_pair(tested[0], report.method.level), scores
    return scores, field


def _shown(value: float, metric: str) -> Message | str:
    return Message("verdict.undefined") if math.isnan(value) else worded(number(value), metric)


def rests_on_few_errors(difference: Difference, level: float) -> bool:
    """Whether a difference passed its test and still got no verdict, as both models are nearly perfect."""
    low, high, p_value = difference.estimate.low, difference.estimate.high, difference.p_adjusted
    if low is None or high is None or p_value is None:
        return False
    return difference.verdict == "cannot-tell" and p_value <= 1 - level and not low <= 0 <= high


def of_pair(difference: Difference, level: float) -> Message:
    by = estimated(difference.estimate, level, signed=True, metric=difference.metric)
    names = {"model": difference.model, "baseline": difference.baseline}
    outcome = "few-errors" if rests_on_few_errors(difference, level) else difference.verdict
    return Message(f"verdict.pair.{outcome}", metric=noun(difference.metric), by=by, **names)


def _best_of_many(name: str, ranked: Sequence[Audit], report: Report) -> Message:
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


def against_baseline(differences: list[Difference]) -> Message:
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


def _worse_segments(report: Report, ranked: Sequence[Audit]) -> Message | None:
    """Where a model is clearly worse than the baseline, for the best such model and its foremost such metric.

    What is worse on all the rows is no news in a segment, except for the leading metric of a pair. The p-values are
    adjusted across segments already; those of the other headline metrics must also allow for their number.
    """
    worse_overall = {(each.model, each.metric) for each in report.comparisons if each.verdict == "worse"}
    lead, alpha = report.headline[0], (1 - report.method.level) / len(report.headline)
    for model, metric in product((audit.model.name for audit in ranked), report.headline):
        worse = [
            (each.estimates.value.item(at), column, segments.names[at])
            for column, segments in report.segments.items()
            for each in segments.comparisons
            if (each.model, each.metric) == (model, metric)
            for at in ((each.verdicts == "worse") & ((each.p_adjusted <= alpha) | (metric == lead))).nonzero()[0]
        ]
        # A label within a segment is named only if no whole label or segment is worse.
        worse = [it for it in worse if Naming(report.data, it[1]).without_labels in ("", it[1])] or worse
        if worse and ((model, metric) not in worse_overall or (metric == lead and len(ranked) == 2)):
            places = [
                Message(
                    "verdict.place", place=Naming(report.data, column).place(name), by=worded(number(by, True), metric)
                )
                for by, column, name in sorted(worse, key=lambda place: -abs(place[0]))
            ]
            names = {"model": model, "baseline": report.comparisons[0].baseline}
            return Message("verdict.worse-in", metric=noun(metric), places=some_of(places), **names)
    return None
