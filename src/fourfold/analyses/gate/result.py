"""What `gate` returns: the verdict, then each requirement with its evidence."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from fourfold.advice.naming import Naming
from fourfold.advice.phrases import estimated, noun, some_of
from fourfold.advice.relevance import beside_the_point
from fourfold.advice.summary import MISLEADING, caveat
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, Status, metric_key
from fourfold.core.estimate import Estimate, why
from fourfold.data.labels import LABEL
from fourfold.render import document as doc
from fourfold.render import phrasing
from fourfold.render.document import Column, Document, Element, Paragraph, Section, Style, Styled, Table, Value, Words
from fourfold.render.markdown import write_markdown
from fourfold.render.plain import Plain, estimate_dict
from fourfold.results.numbers import number
from fourfold.results.report import Data, Finding
from fourfold.wording import Locale, Message, Option

Verdict = Literal["pass", "fail", "inconclusive"]
Lack = Literal["rows", "positives", "negatives"]
MOST_GROWTH = 100_000
"""The rows needed are looked for up to so many times those at hand."""
MOST_IN_A_COMMENT = 65_536
"""The characters that GitHub allows in a comment."""
_STYLES: dict[Verdict, Style] = {"fail": "bad", "inconclusive": "warning", "pass": "good"}
"""The gravest verdict comes first."""
_MOST_CITED = 3


class Needed(NamedTuple):
    """About how many rows in all would settle a check if they were like these, and what they would show."""

    rows: int
    verdict: Verdict


@dataclass(frozen=True)
class Check:
    """One requirement, of one model, on all the rows or on one segment."""

    requirement: Requirement
    model: str
    estimate: Estimate
    """For a relative requirement, of the model's value minus the baseline's. Its bounds may be infinite."""
    verdict: Verdict
    n: int
    needed: Needed | None = None
    by: str | None = None
    segment: str | None = None
    lacking: Lack | None = None
    """What the check needs and the data lack altogether, which leaves it inconclusive."""
    ends: Sequence[tuple[str, float]] = ()
    """For a gap or a ratio, the highest segment and the lowest, each with its value."""

    @property
    def rank(self) -> int:
        """The graver the verdict, the lower."""
        return list(_STYLES).index(self.verdict)

    @property
    def gravity(self) -> tuple[int, bool, bool, float]:
        """Orders the checks of one requirement: by verdict, all the rows before segments, and then the worst value."""
        value = self.estimate.value if self.requirement.is_floor else -self.estimate.value
        unknown = bool(self.lacking) or math.isnan(value)
        return self.rank, unknown, self.segment is not None, 0 if unknown else value


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class GateResult(Result):
    """The result of `gate`. Print it to read it. It is true only if the gate passed, so it can be asserted."""

    _data: Data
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
            | {"n": check.n, "rows_needed": check.needed and check.needed.rows}
            | {"would_show": check.needed and check.needed.verdict}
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
        """The verdict. Unless it is a pass, the gravest checks with their values and limits, and the next step."""
        checks, verdict = self._checks, self.verdict
        deciding = [check for check in _gravest_first(checks) if check.verdict == verdict]
        if len(checks) == 1:
            said = {"model": self._name(checks[0].model), "require": checks[0].requirement.words(self._baseline)}
            answer = [Message(f"gate.alone.{verdict}", **said)]
        else:
            answer = [Message(f"gate.summary.{verdict}", some=len(deciding), total=len(checks))]
        if verdict != "pass":
            answer += [_shortfall(self, check) for check in deciding[:_MOST_CITED] if not check.lacking]
            answer += [*_lacks(self, deciding), _next_step(self, deciding)]
        return [*answer, *caveat(self.findings)]

    @property
    def _models(self) -> list[str]:
        return list(dict.fromkeys(check.model for check in self._checks))

    def _name(self, model: str) -> Words:
        if self._data.truth is None:
            return Message("text.the-table")
        return Message("text.the-model") if model == "model" else model  # That is the name of an array without one.

    def _bears_on_the_verdict(self, finding: Finding) -> bool:
        """The intervals allow for a small sample, so that is worth saying only if they leave the verdict open."""
        if finding.code in ("small-sample", "small-segments"):
            return self.verdict == "inconclusive"
        if finding.model is not None and finding.model == self._baseline:
            return finding.code in (*MISLEADING, "threshold-not-given")
        return not beside_the_point(finding, [check.requirement.metric for check in self._checks])

    def _contents(self, full: bool) -> Document:
        title = Message("gate.title", models=some_of(list(map(self._name, self._models))))
        side = [finding for finding in self.findings if not self._bears_on_the_verdict(finding)]
        blocks, methods = _tables(self, self._checks), list(_methods(self))
        return Document(title, self._summary(), blocks, methods, _STYLES[self.verdict], side)

    def _markdown(self, document: Document, locale: Locale) -> str:
        text, share = write_markdown(document, locale), 1.0
        while len(text) > MOST_IN_A_COMMENT and share > 1e-9:
            share *= 0.9 * MOST_IN_A_COMMENT / len(text)
            text = write_markdown(self._shortened(document, share), locale)
        # Only a title or names that fill a comment on their own are still too long.
        return text if len(text) <= MOST_IN_A_COMMENT else text[: MOST_IN_A_COMMENT - 2] + "…\n"

    def _shortened(self, document: Document, share: float) -> Document:
        """The same verdict with only this share of the checks and findings, the gravest, and a count of the others."""
        order = _gravest_first(self._checks)
        kept = math.ceil(share * len(order))
        left = Counter(check.verdict for check in order[kept:])
        findings = document.findings[: doc.UNFOLDED + int(share * len(document.findings))]
        notes = [Message("gate.shortened.checks", n=left.total(), **{verdict: left[verdict] for verdict in _STYLES})]
        if hidden := len(self.findings) - len(findings):
            notes.append(Message("gate.shortened.findings", n=hidden))
        summary, blocks = [*document.summary, *notes], _tables(self, order[:kept])
        return document._replace(summary=summary, blocks=blocks, findings=findings, folded_findings=())


def _gravest_first(checks: Sequence[Check]) -> list[Check]:
    """The requirements take turns, so that one with many failures does not crowd out another."""
    turns, ranked = Counter[tuple[str, str]](), []
    places = {text: at for at, text in enumerate(dict.fromkeys(check.requirement.text for check in checks))}
    for check in sorted(checks, key=lambda check: check.gravity):
        turns[kind := (check.requirement.text, check.verdict)] += 1
        ranked.append(((check.rank, turns[kind], places[check.requirement.text]), check))
    return [check for _, check in sorted(ranked, key=lambda pair: pair[0])]


def _shortfall(gate: GateResult, check: Check) -> Message:
    """The model, the segment, the value and the limit."""
    requirement, who = check.requirement, gate._name(check.model)
    if check.by is not None:
        who = Message("text.tagged", value=who, owner=_place(gate, check))
    quantity = requirement.quantity
    if requirement.relative:
        quantity = Message("gate.minus", metric=quantity, baseline=gate._baseline)
    scale = None if requirement.ratio else requirement.metric.name
    value = estimated(check.estimate, gate.settings["level"], requirement.relative, scale)
    return Message("gate.shortfall", who=who, quantity=quantity, value=value, limit=requirement.limit)


def _lacks(gate: GateResult, checks: Sequence[Check]) -> Iterator[Message]:
    """Where there are no rows, or none of a class. What all the rows lack is not said again of each segment."""
    for lack in get_args(Lack):
        if lacking := [check for check in checks if check.lacking == lack]:
            metrics = some_of(list(dict.fromkeys(noun(check.requirement.metric.name) for check in lacking)))
            if any(check.by is None for check in lacking):
                yield Message(f"gate.lacks.{lack}", metrics=metrics)
            else:
                places = {(check.by, check.segment): check for check in lacking}.values()
                segments = some_of([_place(gate, check) for check in places])
                yield Message(f"gate.segments-lack.{lack}", segments=segments, metrics=metrics)


def _next_step(gate: GateResult, deciding: Sequence[Check]) -> Message:
    """What could lead to a pass. `deciding` are the checks that have the gate's verdict, the gravest first."""
    if gate.verdict == "fail":
        if all(check.by != (LABEL if gate._data.labels else None) for check in deciding):
            return Message("gate.next.segments")
        scored = [*gate.settings.get("score", ()), *gate.settings.get("prob", ())]
        movable = (it.requirement.metric.needs_threshold and not it.requirement.relative for it in deciding)
        return Message("gate.next.threshold" if all(movable) and deciding[0].model in scored else "gate.next.model")
    growing = [(check.needed, check) for check in deciding if check.needed]
    failing = [(needed, check) for needed, check in growing if needed.verdict == "fail"]
    if not failing and len(growing) < len(deciding):
        return Message("gate.next.lacking" if any(why(it.estimate) for it in deciding) else "gate.next.unsettled")
    # One failure fails the gate, and a pass takes every check.
    needed, check = (min if failing else max)(failing or growing, key=lambda pair: pair[0].rows / pair[1].n)
    rows = Message("gate.next.rows", rows=needed.rows, n=check.n)
    if _own_by(gate, check):
        rows = Message("gate.next.rows-of", rows=needed.rows, n=check.n, place=_place(gate, check))
    if needed.verdict == "pass" and (check.requirement.gap or check.requirement.metric.of_amounts):
        return Message("gate.next.would-pass-unplanned", rows=rows)  # A plan refuses these.
    return Message(f"gate.next.would-{needed.verdict}", rows=rows)


def _tables(gate: GateResult, checks: Sequence[Check]) -> list[Element]:
    """A table for each requirement, the gravest first, and the legend."""
    texts = dict.fromkeys(check.requirement.text for check in _gravest_first(checks))
    tables = [_table(gate, [check for check in checks if check.requirement.text == text]) for text in texts]
    legend = [Paragraph(sentence, "dim") for sentence in _legend(gate)]
    return [*tables, *[Section(Message("gate.legend"), legend)] * bool(legend)]


def _table(gate: GateResult, checks: Sequence[Check]) -> Table:
    requirement, models = checks[0].requirement, gate._models
    checks = sorted(checks, key=lambda check: models.index(check.model))
    places = [_place(gate, check) for check in checks]
    if all(check.by is None for check in checks) and gate._data.truth is not None:
        places = [check.model for check in checks]
    elif len(models) > 1:
        places = [Message("text.about", models=check.model, finding=_place(gate, check)) for check in checks]
    verdicts = [Styled(Message(f"gate.verdicts.{check.verdict}"), _STYLES[check.verdict]) for check in checks]
    name, scale = requirement.metric.name, None if requirement.ratio else requirement.metric.name
    quantity = requirement.quantity if requirement.gap else name
    values = [Value(quantity, check.estimate, requirement.relative, on_scale_of=scale) for check in checks]
    needed = [Message(f"gate.to-{it.needed.verdict}", rows=it.needed.rows) if it.needed else "" for it in checks]
    columns = [
        Column(Message("gate.checked"), places),
        Column(Message("text.verdict"), verdicts),
        Column(phrasing.value_header(gate.settings["level"], requirement.relative), values),
        Column(Message("gate.rows-needed"), needed, ">"),
    ]
    notes = [Message("gate.difference-legend", baseline=gate._baseline)] * requirement.relative
    title = Message("gate.required", require=requirement.words(gate._baseline))
    return Table(title, columns, notes, unfolded=doc.unfolded_rows([check.gravity for check in checks]))


def _own_by(gate: GateResult, check: Check) -> str | None:
    """The column of the segment that was checked, if any. A label is judged on all the rows."""
    return None if check.by is None or check.segment is None else Naming(gate._data, check.by).without_labels


def _place(gate: GateResult, check: Check) -> Words:
    if check.by is None:
        return Message("gate.all-rows")
    naming = Naming(gate._data, check.by)
    if check.segment is not None:
        return naming.place(check.segment)
    across = Message("gaps.across", by=naming.column)
    ends = [Message("gaps.end", segment=naming.segment(name), value=number(value)) for name, value in check.ends]
    return Message("gaps.ends", across=across, highest=ends[0], lowest=ends[1]) if ends else across


def _legend(gate: GateResult) -> Iterator[Message]:
    bounded = [check for check in gate._checks if check.estimate.low is not None]
    unsettled = [check for check in bounded if check.verdict == "inconclusive"]
    yield from dict.fromkeys(Message(f"{it.requirement.wording}.gate-legend") for it in bounded if it.requirement.gap)
    if unsettled:
        yield Message("gate.inconclusive-legend")
    if any(check.needed for check in unsettled):
        yield Message("gate.rows-legend")
        if any(check.needed and _own_by(gate, check) for check in unsettled):
            yield Message("gate.segment-rows-legend")
        if (data := gate._data).folds or data.labelled is not None:
            yield Message(f"designs.{'folds' if data.folds else 'partial'}.rows-needed")
    # A gap that a segment without a value keeps open has that reason as its footnote.
    endless = [check for check in unsettled if not (check.needed or (check.requirement.gap and why(check.estimate)))]
    counted = [check.requirement.metric.counts_rows for check in endless]
    if any(counted):
        yield Message("gate.count-legend")
    if not all(counted):
        yield Message("gate.on-the-bound", times=MOST_GROWTH)
    if gate.settings["interval"] != "conservative" and not all(check.requirement.gap for check in bounded):
        code = "gate.stricter-bootstrap" if gate.settings["interval"] == "bootstrap" else "gate.stricter"
        yield Message(code, option=Option("interval", "conservative"))


def _methods(gate: GateResult) -> Iterator[Message]:
    yield Message(
        "paper.gate.rule", requirements=[*dict.fromkeys(it.requirement.words(gate._baseline) for it in gate._checks)]
    )
    if any(check.requirement.relative for check in gate._checks):
        yield Message("paper.paired", baseline=gate._baseline)
    if gate._data.labels:
        yield Message("labels.gate-paper", n=len(gate._data.labels))
    if columns := dict.fromkeys(by for check in gate._checks if (by := _own_by(gate, check))):
        yield Message("paper.gate.segments", columns=[Naming(gate._data, by).column for by in columns])
    yield from dict.fromkeys(Message(f"{it.requirement.wording}.paper") for it in gate._checks if it.requirement.gap)
    if (given := gate.settings.get("threshold")) is not None:
        each = [f"{model}: {value}" for model, value in given.items()] if isinstance(given, dict) else given
        yield Message("paper.gate.threshold", threshold=each)
    if defaulted := [finding.model for finding in gate.findings if finding.code == "threshold-not-given"]:
        yield Message("paper.gate.default-threshold", models=defaulted)
