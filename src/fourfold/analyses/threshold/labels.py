"""A threshold for each of several labels. The risk that a requirement fails is shared among them (Bonferroni)."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fourfold.advice.phrases import some_of
from fourfold.advice.summary import caveat
from fourfold.analyses.inputs import Setup
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Status
from fourfold.analyses.threshold import choose
from fourfold.analyses.threshold.result import ThresholdChoice, for_the_gate, goal, methods_of
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.data.labels import LABEL
from fourfold.render import phrasing
from fourfold.render.document import Code, Column, Document, Element, Paragraph, Styled, Table, Value, unfolded_rows
from fourfold.render.plain import Plain, data_dict
from fourfold.results import numbers
from fourfold.wording import Locale, Message, Option

_MOST_METRICS = 4


def choose_thresholds(setup: Setup) -> ThresholdChoice:
    choices = {label: choose.choose_threshold(own) for label, own in setup.labels.items()}
    first = min(choices.values(), key=lambda it: (it._cut is None, it._corrected is not None))
    columns = {label: own.request.fields[1].name for label, own in setup.labels.items()}
    return LabelThresholds(
        _data=setup.describe_labels({label: it._data for label, it in choices.items()}),
        findings=setup.findings_of_labels({label: (it._data, it.findings) for label, it in choices.items()}),
        _model=first._model,
        _objective=first._objective._replace(confidence=first._objective.confidence and setup.options["confidence"]),
        _scale=first._scale,
        # The methods are told as they were for a label that has a threshold.
        _cut=first._cut,
        _corrected=first._corrected,
        _passable=_loosest([it._passable for it in choices.values()]),
        _choices=choices,
        # The columns of an array have no names but those of the labels.
        _columns={label: label if name == f"{first._model}[{label}]" else name for label, name in columns.items()},
    )


def _loosest(passable: Sequence[Sequence[Requirement]]) -> list[Requirement]:
    """The gate has the same requirements for every label. There are none if some label has none."""
    return [(min if each[0].is_floor else max)(each, key=lambda it: it.bound) for each in zip(*passable, strict=False)]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class LabelThresholds(ThresholdChoice):
    """The result of `choose_threshold` for several labels."""

    _choices: Mapping[str, ThresholdChoice]
    _columns: Mapping[str, str]

    @property
    def threshold(self) -> float | None:
        raise refusal("labels.threshold.several")

    shortest = threshold

    @property
    def thresholds(self) -> dict[str, Any]:
        return {self._columns[label]: choice.threshold for label, choice in self._choices.items()}

    @property
    def _lacking(self) -> list[str]:
        return [label for label, choice in self._choices.items() if choice.threshold is None]

    @property
    def _status(self) -> Status:
        return Status.FAILED if self._lacking else Status.OK

    def _body(self, locale: Locale) -> Plain:
        labels = {
            label: {"data": data_dict(it._data._replace(account=None))} | it._body(locale)
            for label, it in self._choices.items()
        }
        thresholds = {self._columns[label]: own["threshold"] for label, own in labels.items()}
        shared = {"objective": self._objective.name, "confidence": self._objective.confidence}
        return shared | {"thresholds": thresholds, "passable": self.passable, "labels": labels}

    def _rows(self, locale: Locale) -> list[Plain]:
        return [row | {LABEL: label} for label, choice in self._choices.items() for row in choice._rows(locale)]

    def _metrics(self) -> FlatMetrics:
        return [(("by", LABEL, label, *key), it) for label, own in self._choices.items() for key, it in own._metrics()]

    def _estimates(self) -> NamedEstimates:
        return [each for choice in self._choices.values() for each in choice._estimates()]

    def _contents(self, full: bool) -> Document:
        found = {
            self._columns[label]: it._scale.written(it._short)
            for label, it in self._choices.items()
            if it._cut is not None
        }
        option = Code("text", [Message("text.names", names=Option("threshold", found))])
        advice: list[Element] = [Paragraph(Message("labels.threshold.next")), option] if found else []
        methods = [Message("labels.threshold.paper"), *methods_of(self)]
        title, summary = Message("threshold.text.title", model=self._model), [*self._answer(), *caveat(self.findings)]
        return Document(title, summary, [self._table(), *advice], methods, "bad" if self._lacking else "bold")

    def _answer(self) -> Iterator[Message]:
        labels, lacking = len(self._choices), self._lacking
        yield Message(
            "labels.threshold.lacking" if lacking else "labels.threshold.found", n=labels, labels=some_of(lacking)
        )
        if len(lacking) < labels:
            yield goal(self, "labels.threshold.best-{among}")
        yield from () if lacking else for_the_gate(self)

    def _table(self) -> Table:
        """The labels without a threshold come first, and then those that do worst at theirs."""
        objective = self._objective
        names = [*dict.fromkeys([*(it.name for it in objective.metrics), "recall", "precision"])][:_MOST_METRICS]
        corrected = all(it._expected for it in self._choices.values() if it._cut is not None)
        values = {label: it._expected if corrected else it._apparent for label, it in self._choices.items()}
        sign = -1 if objective.metrics[0].better == "lower" else 1
        order = sorted(values, key=lambda label: sign * values[label][names[0]] if values[label] else -math.inf)
        choices, none = [self._choices[label] for label in order], Styled(Message("labels.threshold.none"), "bad")
        columns = [
            Column(Message("labels.key"), order),
            Column(
                Message("text.segment-size"),
                [f"{numbers.count(it._data.positives)}/{numbers.count(it._data.n)}" for it in choices],
                ">",
            ),
            Column(
                Message("text.threshold-column"),
                [none if it._cut is None else it._scale.text(it._short) for it in choices],
            ),
        ]
        for name in names:
            cells = [Value(name, Estimate(values[label][name])) if values[label] else "" for label in order]
            columns.append(Column(phrasing.label(name, objective.parameters), cells, ">"))
        title = Message("labels.threshold.expected" if corrected else "labels.threshold.apparent")
        setting = [label for label in order if set(self._choices[label].passable) & set(self.passable)]
        notes = (
            [Message("labels.threshold.gate", requirements=self.passable, labels=some_of(setting))] if setting else []
        )
        return Table(title, columns, notes, unfolded=unfolded_rows(range(len(order))))
