"""What `monitor` returns: the verdict, then each period with its evidence."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Literal, NamedTuple

from fourfold.advice.phrases import some_of, worded
from fourfold.analyses.monitor.measure import WITHOUT_TRUTH, needs_truth
from fourfold.analyses.requirements import PSI, Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, Status
from fourfold.core.estimate import Estimate, why
from fourfold.inference.windows import LENGTHS, YEAR
from fourfold.metrics.metric import Metric
from fourfold.metrics.names import title
from fourfold.render.document import Chart, Column, Document, Section, Style, Styled, Table, Topic, Value, Words
from fourfold.render.plain import Plain, estimate_dict, finite
from fourfold.results import numbers
from fourfold.results.report import Data
from fourfold.wording import Locale, Message

Verdict = Literal["ok", "alarm", "inconclusive"]
_STYLES: dict[str, Style] = {"ok": "good", "alarm": "bad", "waiting": "warning", "inconclusive": "warning"}
_NEWEST, _MOST_REASONS = 4, 3
"""So many periods are shown at first, and so many reasons for waiting, which a chat message has room for."""


class Sample(NamedTuple):
    """One period, or the reference."""

    name: str
    n: int
    labelled: int
    shares: Sequence[float]
    """Of the predictions in each bin."""
    metrics: Mapping[str, Estimate]


class Breach(NamedTuple):
    """The shortest window that ends in a period and clearly breaks a requirement."""

    periods: int
    value: float


class Check(NamedTuple):
    """One requirement over time. Periods are numbered from 0."""

    requirement: Requirement
    limit: float
    """In the metric's own units."""
    judged: Sequence[int]
    breaches: Mapping[int, Breach]

    @property
    def alarm(self) -> list[int]:
        """The periods of the alarm that still lasts, if one does. Those that were not judged do not end it."""
        return [*takewhile(self.breaches.__contains__, reversed(self.judged))][::-1]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Monitoring(Result):
    """The result of `monitor`. Print it to read it. It is true only if the verdict is "ok", so it can be asserted."""

    _data: Data
    _model: str
    _reference: Sample
    _periods: Sequence[Sample]
    _checks: Sequence[Check]
    _named: Sequence[str]
    """The metrics that the option `metrics` asked for."""
    _bins: Sequence[Words]

    @property
    def verdict(self) -> Verdict:
        """One of "alarm", while one lasts, "inconclusive", if more than `wait` newest periods wait, and "ok"."""
        if any(check.alarm for check in self._checks):
            return "alarm"
        return "inconclusive" if len(self._waiting) > self.settings["wait"] else "ok"

    def __bool__(self) -> bool:
        return self.verdict == "ok"

    @property
    def _status(self) -> Status:
        return {"ok": Status.OK, "alarm": Status.FAILED, "inconclusive": Status.INCONCLUSIVE}[self.verdict]

    @cached_property
    def _judged(self) -> set[int]:
        """The periods that could be judged on every requirement."""
        return set.intersection(*(set(check.judged) for check in self._checks))

    def _verdict_of(self, period: int) -> str:
        return "alarm" if self._broken(period) else "ok" if period in self._judged else "waiting"

    def _broken(self, period: int) -> list[str]:
        return [check.requirement.text for check in self._checks if period in check.breaches]

    @property
    def _waiting(self) -> range:
        """The newest periods, as far back as they lack rows or labels. One counts even if PSI raised an alarm in it."""
        return range(max(self._judged, default=-1) + 1, len(self._periods))

    @property
    def _cited(self) -> list[int]:
        """The periods that the opening names: the newest that was judged on each requirement, and an alarm's first."""
        return [at for check in self._checks for at in (*check.judged[-1:], *check.alarm[:1])]

    def _head(self, at: int) -> Plain:
        period = self._periods[at]
        return {"period": period.name, "n": period.n, "labelled": period.labelled, "verdict": self._verdict_of(at)}

    def _body(self, locale: Locale) -> Plain:
        def metrics(sample: Sample) -> Plain:
            return {"metrics": {name: estimate_dict(each, locale) for name, each in sample.metrics.items()}}

        return {
            "verdict": self.verdict,
            "requirements": [
                {"require": it.requirement.text, "limit": finite(it.limit)}
                | {"alarm_since": self._periods[it.alarm[0]].name if it.alarm else None}
                for it in self._checks
            ],
            "reference": {"n": self._reference.n, "labelled": self._reference.labelled} | metrics(self._reference),
            "periods": [
                self._head(at) | {"broken": self._broken(at)} | metrics(it) for at, it in enumerate(self._periods)
            ],
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        base = {"period": "reference", "n": self._reference.n, "labelled": self._reference.labelled, "verdict": None}
        heads = [base, *map(self._head, range(len(self._periods)))]
        return [
            head | {"metric": name} | estimate_dict(estimate, locale)
            for head, sample in zip(heads, (self._reference, *self._periods), strict=True)
            for name, estimate in sample.metrics.items()
        ]

    def _metrics(self) -> FlatMetrics:
        yield ("alarm",), float(self.verdict == "alarm")
        yield ("waiting",), len(self._waiting)
        for place, sample in ("reference", self._reference), ("newest", self._periods[-1]):
            yield from (((self._model, place, name), estimate) for name, estimate in sample.metrics.items())

    def _estimates(self) -> NamedEstimates:
        return self._reference.metrics.items()

    def _summary(self) -> list[Message]:
        return [*_verdict_in_words(self), *_awaited(self), *_cautions(self)]

    def _charts(self) -> list[Chart]:
        """Each requirement over time, and the predictions of the newest period that has any."""
        periods, reference, charts = self._periods, self._reference, []
        for requirement, limit, _, breaches in self._checks:
            name, subject = requirement.metric.name, in_words(requirement)
            estimates, keys = {it.name: it.metrics[name] for it in periods}, [name] * (name != PSI.name)
            drawn = requirement.metric.title, estimates, list(breaches), limit, reference.metrics.get(name)
            charts.append(
                Chart("requirement", self._data, [], subject, keys, level=self.settings["level"], numbers=drawn)
            )
        for newest in [period for period in periods if period.n][-1:]:
            charts.append(
                Chart("shift", self._data, [], numbers=(self._bins, reference.shares, newest.shares, newest.name))
            )
        return charts

    def _contents(self, full: bool) -> Document:
        required, every = [check.requirement for check in self._checks], range(len(self._periods))
        key = list(dict.fromkeys([*(it.metric.name for it in required), *self._named, PSI.name, WITHOUT_TRUTH]))
        tables = [_table(self, "periods", every, key, bare=False)]
        if others := [name for name in self._reference.metrics if name not in key]:
            tables.append(_table(self, "others", every, others))
        detail = Topic(Message("monitor.every-period"), tables, folded=True)
        section = Section(Message("monitor.over-time"), [*self._charts(), detail])
        rule = {
            "requirements": [Message("monitor.quoted", text=in_words(it)) for it in required],
            "year": YEAR,
            "lengths": LENGTHS.tolist(),
        }
        methods = [Message("monitor.paper", risk=numbers.level(1 - self.settings["level"]), **rule)]
        blocks = _table(self, "newest", sorted({*every[-_NEWEST:], *self._cited}), key), section
        heading = Message("monitor.title", model=self._model)
        return Document(heading, self._summary(), blocks, methods, _STYLES[self.verdict])


def _verdict_in_words(result: Monitoring) -> Iterator[Message]:
    """The alarms that last, or else the verdict with the newest value that bears on it. Then those that have ended."""
    lasting = sorted((check for check in result._checks if check.alarm), key=lambda check: check.alarm[0])
    for check in lasting:
        yield from _alarm(result, check)
    if not lasting:
        code = "inconclusive" if result.verdict == "inconclusive" else "ok-so-far" if result._waiting else "ok"
        yield Message(f"monitor.{code}", model=result._model, period=result._periods[-1].name)
        for requirement, _, judged, _ in [check for check in result._checks if check.judged][:1]:
            value = result._periods[judged[-1]].metrics[requirement.metric.name].value
            yield _movement(result, requirement.metric, judged[-1:], value)
    before = result._periods[: lasting[0].alarm[0] if lasting else None]
    if past := [period.name for at, period in enumerate(before) if result._broken(at)]:
        yield Message("monitor.earlier", periods=some_of(past))


def _alarm(result: Monitoring, check: Check) -> Iterator[Message]:
    """Since when it has lasted, how far the metric has moved, and whether it seems to have come back."""
    metric, (periods, value), last = check.requirement.metric, check.breaches[check.alarm[-1]], check.alarm[-1]
    since = result._periods[check.alarm[0]].name
    yield Message("monitor.alarm", model=result._model, text=in_words(check.requirement), since=since)
    yield _movement(result, metric, range(last - periods + 1, last + 1), value)
    if check.requirement._replace(bound=check.limit).met_by(own := result._periods[last].metrics[metric.name].value):
        said = {"period": result._periods[last].name, "value": _number(metric, own)}
        yield Message("monitor.met-alone", **said, most=int(LENGTHS[-1]) - 1)


def _movement(result: Monitoring, metric: Metric, periods: Sequence[int], value: float) -> Message:
    """The metric's value over these periods, against the reference's."""
    base = result._reference.metrics.get(metric.name, Estimate(math.nan)).value
    code = "monitor.fell" if value < base else "monitor.rose" if value > base else "monitor.was"
    values = {"value": value, "base": base, "change": abs(value - base)}
    said = {key: _number(metric, each) for key, each in values.items()}
    return Message(code, when=_span(result, periods), metric=metric.noun, **said)


def _number(metric: Metric, value: float) -> Words:
    return worded(numbers.number(value), None if metric is PSI else metric.name)


def _awaited(result: Monitoring) -> Iterator[Message]:
    """The periods that could not be judged, by their reasons."""
    found: dict[tuple[Message, Message | None], list[int]] = {}
    for at, period in enumerate(result._periods):
        for metric in [check.requirement.metric for check in result._checks if at not in check.judged][:1]:
            found.setdefault((metric.noun, why(period.metrics[metric.name])), []).append(at)
    for (noun, reason), periods in sorted(found.items(), key=lambda each: each[1][-1])[-_MOST_REASONS:]:
        yield Message("monitor.waits", when=_span(result, periods), metric=noun, why=reason)


def _cautions(result: Monitoring) -> Iterator[Message]:
    """What the predictions alone cannot tell."""
    by_labels = [it for it in result._checks if needs_truth(it.requirement.metric.name)]
    judged = {it in by_labels for it in result._checks if len(result._periods) - 1 in it.judged}
    if result.verdict == "alarm" and not any(check.alarm for check in by_labels):
        yield Message("monitor.no-proof-of-harm")
    elif result.verdict != "alarm" and judged == {False}:
        yield Message("monitor.no-proof-of-health")


def _span(result: Monitoring, periods: Sequence[int]) -> Message:
    names = [result._periods[at].name for at in periods]
    if periods[-1] - periods[0] >= len(periods):
        return Message("monitor.scattered-periods", n=len(names), names=some_of(names[::-1]))
    code = "monitor.several-periods" if names[1:] else "monitor.one-period"
    return Message(code, n=len(names), first=names[0], last=names[-1])


def in_words(requirement: Requirement) -> Message:
    return requirement.words(Message("monitor.the-reference"))


def _table(result: Monitoring, heading: str, periods: Sequence[int], names: Sequence[str], bare: bool = True) -> Table:
    """The reference, and below it these periods. A column that no row fills is left out."""
    samples = [result._reference, *(result._periods[at] for at in periods)]
    verdicts = [Styled(Message(f"monitor.verdicts.{it}"), _STYLES[it]) for it in map(result._verdict_of, periods)]
    columns = [
        Column(Message("monitor.period"), [Message("monitor.reference"), *(it.name for it in samples[1:])]),
        Column(Message("text.verdict"), ["", *verdicts]),
        Column(Message("monitor.n"), [f"{it.n:,}" for it in samples], ">"),
    ]
    if "truth" in result.settings and any(it.labelled < it.n for it in samples):
        shares = [numbers.percent(it.labelled / it.n) if it.n else "" for it in samples]
        columns.append(Column(Message("monitor.labelled"), shares, ">"))
    for name in names:
        header, quantity = (PSI.title, PSI.title) if name == PSI.name else (title(name), name)
        found = (it.n and it.metrics.get(name) for it in samples)
        columns.append(Column(header, [Value(quantity, it, bare=bare) if it else "" for it in found]))
    return Table(Message(f"monitor.tables.{heading}"), columns)
