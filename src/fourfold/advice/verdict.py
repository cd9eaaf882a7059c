"""The two or three plain sentences that open a report: the answer, the evidence, and the main reservation."""

import math
from collections.abc import Sequence

from fourfold.advice.case import Case
from fourfold.advice.contest import contest
from fourfold.advice.phrases import estimated, figure, negatives, percent, positives, some_of
from fourfold.core.estimate import Estimate
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.names import title
from fourfold.results.report import Finding, Report
from fourfold.wording import Message

_GRAVE = (
    "inverted-scores",
    "suspiciously-perfect",
    "flags-everything",
    "accuracy-trap",
    "no-better-than-baseline",
)
"""Findings that are the answer, the gravest first."""
_RESERVATIONS = (
    "labels-as-scores",
    "small-sample",
    "few-clusters",
    "few-flagged",
    "f1-trap",
    "certain-and-wrong",
    "miscalibrated",
    "weak-segment",
)
_GRADES = ((0.9, "very-well"), (0.8, "well"), (0.7, "moderately"), (0.0, "weakly"))


def verdict(report: Report, cases: Sequence[Case]) -> tuple[Message, ...]:
    warnings = {finding.code: finding for finding in reversed(report.findings) if finding.severity == "warning"}
    if not cases[0].has_both_classes:
        sentences = _one_class(cases)
    elif len(cases) > 1:
        sentences = [*contest(report), _several_reservation(report, warnings)]
    else:
        sentences = _one_model(report, cases[0], warnings)
    if report.advice and "goal-unavailable" in warnings:
        lack = Message("verdict.goal-unavailable", metric=title(report.advice.metric))
        sentences = [*list(filter(None, sentences))[:2], lack]
    return tuple(filter(None, sentences))[:3]


def _one_class(cases: Sequence[Case]) -> list[Message | None]:
    data, table = cases[0].data, cases[0].table
    answer = Message("verdict.one-class", absent=negatives(data) if data.positives else positives(data), n=data.n)
    if table is None or len(cases) > 1:
        return [answer, Message("verdict.add-class")]
    return [answer, Message("verdict.flagged", share=percent(table.flagged)), Message("verdict.add-class")]


def _one_model(report: Report, case: Case, warnings: dict[str, Finding]) -> list[Message | None]:
    grave = next((code for code in _GRAVE if code in warnings), None)
    if grave:
        values = {**warnings[grave].message.values, "measured": _measured(case, case.yardstick)}
        # Too few rows to show skill are not evidence of its lack.
        unsure = grave == "no-better-than-baseline" and ("small-sample" in warnings or "few-clusters" in warnings)
        wording = "unproven" if unsure else grave
        if grave == "accuracy-trap" and case.data.prevalence > 0.5:
            wording = "accuracy-trap-reversed"
        return [Message(f"verdict.{wording}.answer", **values), _counts(case), Message(f"verdict.{wording}.next")]
    if not report.headline:
        return []
    lead = report.headline[0]
    reservation = next((Message(f"verdict.but.{code}") for code in _RESERVATIONS if code in warnings), None)
    untuned = any(finding.code == "default-threshold" for finding in report.findings)
    if untuned and not reservation:
        reservation = Message("verdict.but.default-threshold")
    by_table = CATALOGUE[lead].family == "threshold" or not (untuned or case.table is None)
    return [_answer(case, lead), _counts(case) if by_table else _beside(report, case), reservation]


def _answer(case: Case, name: str) -> Message:
    value, data = case.value(name), case.data
    values = {"measured": _measured(case, name), "positives": positives(data)}
    if not math.isfinite(value):
        return Message("verdict.plain", **values)
    if name == "roc_auc":
        grade = next(grade for least, grade in _GRADES if value >= least)
        return Message("verdict.separates", how=Message(f"verdict.{grade}"), negatives=negatives(data), **values)
    if name in ("precision", "recall"):
        return Message(f"verdict.{name}", share=percent(value), **values)
    if name in case.model.trivial:
        return Message("verdict.against", trivial=figure(case.model.trivial[name]), **values)
    return Message("verdict.plain", **values)


def _measured(case: Case, name: str) -> Message:
    estimate = case.model.evidence.get(name, Estimate(case.value(name)))
    return Message("verdict.measured", metric=title(name), value=estimated(estimate, case.level))


def _counts(case: Case) -> Message:
    """What the model does to the rows, or failing a table, what the rows are."""
    data, model = case.data, case.model
    sides = {"positives": positives(data), "negatives": negatives(data)}
    if case.table is None or model.rows is None:
        return Message("verdict.rows", n=data.n, p=data.positives, **sides)
    if data.weighted:
        does = Message("verdict.shares", recall=percent(case.value("recall")), fpr=percent(case.value("fpr")), **sides)
    else:
        tp, fp = int(model.rows.tp), int(model.rows.fp)
        does = Message("verdict.counts", tp=tp, p=data.positives, fp=fp, q=data.negatives, **sides)
    if model.threshold is None:
        return Message("verdict.by-labels", does=does)
    wording = "at-default" if model.default_threshold else "at-threshold"
    return Message(f"verdict.{wording}", threshold=model.threshold, does=does)


def _beside(report: Report, case: Case) -> Message:
    """The next metric of the headline that can be set against a model which ignores its input."""
    name = next((name for name in report.headline[1:] if name in case.model.trivial), None)
    return _counts(case) if name is None else _answer(case, name)


def _several_reservation(report: Report, warnings: dict[str, Finding]) -> Message | None:
    faulty = [finding.model for finding in report.findings if finding.severity == "warning" and finding.model]
    if faulty:
        return Message("verdict.but.models", names=some_of(list(dict.fromkeys(faulty))))
    return next((Message(f"verdict.but.{code}") for code in _RESERVATIONS if code in warnings), None)
