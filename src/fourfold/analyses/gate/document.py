"""The gate's verdict, then each requirement with its evidence."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from fourfold.advice.phrases import noun, segment_name, some_of
from fourfold.advice.summary import caveat
from fourfold.analyses.gate.outcome import MOST_GROWTH, Check, Decision, Lack
from fourfold.core.estimate import why
from fourfold.render import phrasing
from fourfold.render.document import Document, Paragraph, Section, Style, Styled, Table, TableCell, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message, Option

_STYLES: dict[str, Style] = {"fail": "bad", "inconclusive": "warning", "pass": "good"}
_MOST_UNFOLDED, _UNFOLDED = 20, 10


def gate_document(decision: Decision, settings: Mapping[str, Any], shown: Sequence[Check] = ()) -> Document:
    """With `shown`, the tables hold only these checks."""
    checks, verdict, level = decision.checks, decision.verdict, decision.method.level
    models = list(dict.fromkeys(check.model for check in checks))
    by_requirement: dict[str, list[Check]] = {}
    for check in shown or checks:
        by_requirement.setdefault(check.requirement.text, []).append(check)
    tables = [
        _table(sorted(group, key=lambda check: models.index(check.model)), decision, len(models) > 1)
        for group in by_requirement.values()
    ]
    legend = [Paragraph(sentence, "dim") for sentence in _legend(decision)]
    return Document(
        Message("gate.title", models=some_of(models)),
        gate_summary(decision),
        [Section(Message("gate.requirements"), [*tables, *legend])],
        decision.findings,
        decision.data,
        level,
        _STYLES[verdict],
        several_models=decision.baseline is not None or len(models) > 1,
        methods=list(_methods(decision, settings, list(by_requirement))),
    )


def shortened(decision: Decision, settings: Mapping[str, Any], share: float) -> Document:
    """The same verdict with only this share of the checks and findings, the gravest, and a count of the others."""
    turns, ranks = Counter[tuple[str, str]](), []
    for check in decision.checks:
        # The requirements take turns, so that one with many failures does not crowd out another.
        turns[check.requirement.text, check.verdict] += 1
        ranks.append((list(_STYLES).index(check.verdict), turns[check.requirement.text, check.verdict]))
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    kept = math.ceil(share * len(order))
    left: Counter[str] = Counter(decision.checks[at].verdict for at in order[kept:])
    findings = sorted(decision.findings, key=lambda finding: finding.severity != "warning")
    shown = findings[: _UNFOLDED + int(share * len(findings))]
    notes = [Message("gate.shortened.checks", n=left.total(), **{verdict: left[verdict] for verdict in _STYLES})]
    notes += [Message("gate.shortened.findings", n=len(findings) - len(shown))] * (shown != findings)
    document = gate_document(decision, settings, [decision.checks[at] for at in sorted(order[:kept])])
    return document._replace(summary=[*document.summary, *notes], findings=shown)


def gate_summary(decision: Decision) -> list[Message]:
    """The verdict and, of several checks, the requirements that keep the gate from passing."""
    checks, verdict = decision.checks, decision.verdict
    deciding = [check.requirement.text for check in checks if check.verdict == verdict]
    if len(checks) == 1:
        answer = [Message(f"gate.alone.{verdict}", model=checks[0].model, require=checks[0].requirement.text)]
    else:
        answer = [Message(f"gate.summary.{verdict}", some=len(deciding), total=len(checks))]
        if verdict != "pass":
            answer.append(Message(f"gate.which.{verdict}", requirements=list(dict.fromkeys(deciding))))
    return [*answer, *(_lacks(checks) if verdict == "inconclusive" else ()), *caveat(decision.findings)]


def _lacks(checks: Sequence[Check]) -> Iterator[Message]:
    """Where there are no rows, or none of a class. What all the rows lack is not said again of each segment."""
    for lack in get_args(Lack):
        if lacking := [check for check in checks if check.lacking == lack]:
            metrics = some_of(
                [noun(name) for name in dict.fromkeys(check.requirement.metric.name for check in lacking)]
            )
            if lacking[0].by is None:
                yield Message(f"gate.lacks.{lack}", metrics=metrics)
            else:
                places = {(check.by, check.segment): check for check in lacking}.values()
                segments = some_of([_place(check, True, False) for check in places])
                yield Message(f"gate.segments-lack.{lack}", segments=segments, metrics=metrics)


def _table(checks: Sequence[Check], decision: Decision, several: bool) -> Table:
    text, metric, _, _, relative, gap = checks[0].requirement
    segmented, unsettled = any(check.by is not None for check in checks), any(check.rows_needed for check in checks)
    quantity = Message("gaps.of", metric=noun(metric.name)) if gap else metric.name
    header: list[Words] = [Message("gate.checked" if segmented else "text.model"), Message("text.verdict")]
    header += [phrasing.value_header(decision.method.level, relative), *[Message("gate.rows-needed")] * unsettled]
    rows: list[list[TableCell]] = [
        [
            _place(check, segmented, several),
            Styled(Message(f"gate.verdicts.{check.verdict}"), _STYLES[check.verdict]),
            Value(quantity, check.estimate, relative),
            *["" if check.rows_needed is None else numbers.count(check.rows_needed)] * unsettled,
        ]
        for check in checks
    ]
    notes = [Message("gate.difference-legend", baseline=decision.baseline)] * relative
    gravest = sorted(range(len(checks)), key=lambda at: list(_STYLES).index(checks[at].verdict))
    return Table(
        text, header, rows, "<<<>", notes, unfolded=gravest[:_UNFOLDED] if len(rows) > _MOST_UNFOLDED else None
    )


def _place(check: Check, segmented: bool, several_models: bool) -> Words:
    if check.by is None:
        return Message("text.about", models=check.model, finding=Message("gate.all-rows")) if segmented else check.model
    place = Message("gaps.across", by=check.by)
    if check.segment is not None:
        place = Message("gate.segment", by=check.by, name=segment_name(check.segment))
    return Message("text.about", models=check.model, finding=place) if several_models else place


def _legend(decision: Decision) -> Iterator[Message]:
    bounded = [check for check in decision.checks if check.estimate.low is not None]
    unsettled = [check for check in bounded if check.verdict == "inconclusive"]
    if any(check.requirement.gap for check in bounded):
        yield Message("gaps.gate-legend")
    if unsettled:
        yield Message("gate.inconclusive-legend")
    if any(check.rows_needed for check in unsettled):
        yield Message("gate.rows-legend")
        if any(check.rows_needed and check.segment is not None for check in unsettled):
            yield Message("gate.segment-rows-legend")
        if (data := decision.data) and (data.folds or data.labelled is not None):
            yield Message(f"designs.{'folds' if data.folds else 'partial'}.rows-needed")
    # A gap that a segment without a value keeps open has that reason as its footnote.
    endless = [
        check for check in unsettled if not (check.rows_needed or (check.requirement.gap and why(check.estimate)))
    ]
    counted = [check.requirement.metric.counts_rows for check in endless]
    if any(counted):
        yield Message("gate.count-legend")
    if not all(counted):
        yield Message("gate.on-the-bound", times=MOST_GROWTH)
    if decision.method.interval != "conservative" and not all(check.requirement.gap for check in bounded):
        code = "gate.stricter-bootstrap" if decision.method.interval == "bootstrap" else "gate.stricter"
        yield Message(code, option=Option("interval", "conservative"))


def _methods(decision: Decision, settings: Mapping[str, Any], requirements: list[str]) -> Iterator[Message]:
    yield Message("paper.gate.rule", requirements=requirements)
    if any(check.requirement.relative for check in decision.checks):
        yield Message("paper.paired", baseline=decision.baseline)
    if columns := list(dict.fromkeys(check.by for check in decision.checks if check.segment is not None)):
        yield Message("paper.gate.segments", columns=columns)
    if any(check.requirement.gap for check in decision.checks):
        yield Message("gaps.paper")
    if (given := settings.get("threshold")) is not None:
        each = [f"{model}: {value}" for model, value in given.items()] if isinstance(given, dict) else given
        yield Message("paper.gate.threshold", threshold=each)
    if defaulted := [finding.model for finding in decision.findings if finding.code == "threshold-not-given"]:
        yield Message("paper.gate.default-threshold", models=defaulted)
