"""What `gate` returns: the verdict, then each requirement with its evidence."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from fourfold.advice.phrases import noun, segment_name, some_of
from fourfold.advice.summary import caveat
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, Status, metric_key
from fourfold.core.estimate import Estimate, why
from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Column, Document, Paragraph, Section, Style, Styled, Table, Value, Words
from fourfold.render.markdown import write_markdown
from fourfold.render.plain import Plain, estimate_dict
from fourfold.wording import Locale, Message, Option

Verdict = Literal["pass", "fail", "inconclusive"]
Lack = Literal["rows", "positives", "negatives"]
MOST_GROWTH = 100_000
"""The rows needed are looked for up to so many times those at hand."""
MOST_IN_A_COMMENT = 65_536
"""The characters that GitHub allows in a comment."""
_STYLES: dict[Verdict, Style] = {"fail": "bad", "inconclusive": "warning", "pass": "good"}
"""The gravest verdict comes first."""


@dataclass(frozen=True)
class Check:
    """One requirement, of one model, on all the rows or on one segment."""

    requirement: Requirement
    model: str
    estimate: Estimate
    """For a relative requirement, of the model's value minus the baseline's. Its bounds may be infinite."""
    verdict: Verdict
    n: int
    rows_needed: int | None = None
    """For an inconclusive check, about how many rows in all would settle it if they were like these."""
    by: str | None = None
    segment: str | None = None
    lacking: Lack | None = None
    """What the check needs and the data lack altogether, which leaves it inconclusive."""

    @property
    def rank(self) -> int:
        """The graver the verdict, the lower."""
        return list(_STYLES).index(self.verdict)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GateResult(Result):
    """The result of `gate`. Print it to read it. It is true only if the gate passed, so it can be asserted."""

    _baseline: str | None
    _checks: Sequence[Check]

    @property
    def verdict(self) -> Verdict:
        """One of "pass", "fail" and "inconclusive": that of the worst check."""
        return min(self._checks, key=lambda check: check.rank).verdict

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def _status(self) -> Status:
        return {"pass": Status.OK, "fail": Status.FAILED, "inconclusive": Status.INCONCLUSIVE}[self.verdict]

    def _body(self, locale: Locale) -> Plain:
        return {"verdict": self.verdict, "checks": self._rows(locale)}

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"require": check.requirement.text}
            | {key: getattr(check, key) for key in ("model", "by", "segment", "verdict")}
            | estimate_dict(check.estimate, locale)
            | {"n": check.n, "rows_needed": check.rows_needed}
            for check in self._checks
        ]

    def _metrics(self) -> FlatMetrics:
        yield ("passed",), float(bool(self))
        for check in self._checks:
            baseline = self._baseline if check.requirement.relative else None
            key = metric_key(check.model, check.requirement.metric.name, check.by, check.segment, baseline)
            yield ("ratio", *key[1:]) if check.requirement.ratio else key, check.estimate

    def _estimates(self) -> NamedEstimates:
        return [(check.requirement.metric.name, check.estimate) for check in self._checks]

    def _summary(self) -> list[Message]:
        """The verdict and, of several checks, the requirements that keep the gate from passing."""
        checks, verdict = self._checks, self.verdict
        deciding = [check.requirement.text for check in checks if check.verdict == verdict]
        if len(checks) == 1:
            answer = [Message(f"gate.alone.{verdict}", model=checks[0].model, require=checks[0].requirement.text)]
        else:
            answer = [Message(f"gate.summary.{verdict}", some=len(deciding), total=len(checks))]
            if verdict != "pass":
                answer.append(Message(f"gate.which.{verdict}", requirements=list(dict.fromkeys(deciding))))
        return [*answer, *(_lacks(checks) if verdict == "inconclusive" else ()), *caveat(self.findings)]

    @property
    def _models(self) -> list[str]:
        return list(dict.fromkeys(check.model for check in self._checks))

    def _contents(self, full: bool) -> Document:
        title, tone = Message("gate.title", models=some_of(self._models)), _STYLES[self.verdict]
        return Document(title, self._summary(), [_section(self, self._checks)], list(_methods(self)), tone)

    def _markdown(self, document: Document, locale: Locale) -> str:
        text, share = write_markdown(document, locale), 1.0
        while len(text) > MOST_IN_A_COMMENT and share > 1e-9:
            share *= 0.9 * MOST_IN_A_COMMENT / len(text)
            text = write_markdown(self._shortened(document, share), locale)
        # Only a title or names that fill a comment on their own are still too long.
        return text if len(text) <= MOST_IN_A_COMMENT else text[: MOST_IN_A_COMMENT - 2] + "…\n"

    def _shortened(self, document: Document, share: float) -> Document:
        """The same verdict with only this share of the checks and findings, the gravest, and a count of the others."""
        turns, ranks = Counter[tuple[str, str]](), []
        for check in self._checks:
            # The requirements take turns, so that one with many failures does not crowd out another.
            turns[check.requirement.text, check.verdict] += 1
            ranks.append((check.rank, turns[check.requirement.text, check.verdict]))
        order = sorted(range(len(ranks)), key=ranks.__getitem__)
        kept = math.ceil(share * len(order))
        left = Counter(self._checks[at].verdict for at in order[kept:])
        findings = self.findings[: doc.UNFOLDED + int(share * len(self.findings))]
        notes = [Message("gate.shortened.checks", n=left.total(), **{verdict: left[verdict] for verdict in _STYLES})]
        if hidden := len(self.findings) - len(findings):
            notes.append(Message("gate.shortened.findings", n=hidden))
        section = _section(self, [self._checks[at] for at in sorted(order[:kept])])
        return document._replace(summary=[*document.summary, *notes], blocks=[section], findings=findings)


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


def _section(gate: GateResult, checks: Sequence[Check]) -> Section:
    """A table for each requirement, and the legend."""
    texts = dict.fromkeys(check.requirement.text for check in checks)
    tables = [_table(gate, [check for check in checks if check.requirement.text == text]) for text in texts]
    return Section(Message("gate.requirements"), [*tables, *(Paragraph(it, "dim") for it in _legend(gate))])


def _table(gate: GateResult, checks: Sequence[Check]) -> Table:
    (text, metric, _, _, relative, gap), models = checks[0].requirement, gate._models
    checks = sorted(checks, key=lambda check: models.index(check.model))
    segmented = any(check.by is not None for check in checks)
    places = [_place(check, segmented, len(models) > 1) for check in checks]
    verdicts = [Styled(Message(f"gate.verdicts.{check.verdict}"), _STYLES[check.verdict]) for check in checks]
    quantity = Message(f"{checks[0].requirement.wording}.of", metric=noun(metric.name)) if gap else metric.name
    values = [Value(quantity, check.estimate, relative) for check in checks]
    columns = [
        Column(Message("gate.checked" if segmented else "text.model"), places),
        Column(Message("text.verdict"), verdicts),
        Column(phrasing.value_header(gate.settings["level"], relative), values),
        Column(Message("gate.rows-needed"), [f"{it.rows_needed:,}" if it.rows_needed else "" for it in checks], ">"),
    ]
    notes = [Message("gate.difference-legend", baseline=gate._baseline)] * relative
    return Table(text, columns, notes, unfolded=doc.unfolded_rows([check.rank for check in checks]))


def _place(check: Check, segmented: bool, several_models: bool) -> Words:
    if check.by is None:
        return Message("text.about", models=check.model, finding=Message("gate.all-rows")) if segmented else check.model
    place = Message("gaps.across", by=check.by)
    if check.segment is not None:
        place = Message("gate.segment", by=check.by, name=segment_name(check.segment))
    return Message("text.about", models=check.model, finding=place) if several_models else place


def _legend(gate: GateResult) -> Iterator[Message]:
    bounded = [check for check in gate._checks if check.estimate.low is not None]
    unsettled = [check for check in bounded if check.verdict == "inconclusive"]
    yield from dict.fromkeys(Message(f"{it.requirement.wording}.gate-legend") for it in bounded if it.requirement.gap)
    if unsettled:
        yield Message("gate.inconclusive-legend")
    if any(check.rows_needed for check in unsettled):
        yield Message("gate.rows-legend")
        if any(check.rows_needed and check.segment is not None for check in unsettled):
            yield Message("gate.segment-rows-legend")
        if (data := gate._data) and (data.folds or data.labelled is not None):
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
    if gate.settings["interval"] != "conservative" and not all(check.requirement.gap for check in bounded):
        code = "gate.stricter-bootstrap" if gate.settings["interval"] == "bootstrap" else "gate.stricter"
        yield Message(code, option=Option("interval", "conservative"))


def _methods(gate: GateResult) -> Iterator[Message]:
    yield Message("paper.gate.rule", requirements=list(dict.fromkeys(it.requirement.text for it in gate._checks)))
    if any(check.requirement.relative for check in gate._checks):
        yield Message("paper.paired", baseline=gate._baseline)
    if columns := list(dict.fromkeys(check.by for check in gate._checks if check.segment is not None)):
        yield Message("paper.gate.segments", columns=columns)
    yield from dict.fromkeys(Message(f"{it.requirement.wording}.paper") for it in gate._checks if it.requirement.gap)
    if (given := gate.settings.get("threshold")) is not None:
        each = [f"{model}: {value}" for model, value in given.items()] if isinstance(given, dict) else given
        yield Message("paper.gate.threshold", threshold=each)
    if defaulted := [finding.model for finding in gate.findings if finding.code == "threshold-not-given"]:
        yield Message("paper.gate.default-threshold", models=defaulted)
