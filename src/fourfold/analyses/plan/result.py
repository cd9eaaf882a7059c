"""What `plan` returns: the size of a study, the intervals that it would get, and a sentence for its protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fourfold.advice.phrases import noun
from fourfold.analyses.methods import series
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result
from fourfold.core.estimate import Estimate
from fourfold.inference.statistic import Statistic
from fourfold.render.document import Document, Paragraph, Section, Table, TableCell, Topic, Value, Words
from fourfold.render.plain import Plain, estimate_dict
from fourfold.results import numbers
from fourfold.wording import Locale, Message

_FEW_ROWS = 30


class Target(NamedTuple):
    """One statistic whose interval must be narrow enough or, with a requirement, must meet that."""

    statistic: Statistic
    requirement: Requirement | None
    model: str | None
    """None if the statistic comes from expected values, and not from a pilot."""
    baseline: str | None
    """If there is one, the statistic is the model's value minus this model's."""
    seen: Estimate
    planned: Estimate
    """The interval that the study gets if it comes out as expected."""

    @property
    def metric(self) -> str:
        return self.statistic.metric.name

    @property
    def noun(self) -> Message:
        if self.baseline is None:
            return noun(self.metric)
        return Message("plan.difference", metric=noun(self.metric), model=self.model, baseline=self.baseline)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Plan(Result):
    """The result of `plan`. Print it to read it."""

    n: int
    """The rows that the study needs."""
    positives: int
    """How many positives they should hold."""
    clusters: int | None
    """The clusters that they come in; None for independent rows."""
    _targets: Sequence[Target]
    _basis: Message
    """What it was planned from, as the protocol says it."""
    _truly_met: float
    """The chance, as far as a pilot tells, that the requirements hold in the population."""

    @property
    def _sizes(self) -> dict[str, int | None]:
        return {"n": self.n, "positives": self.positives, "clusters": self.clusters}

    def _body(self, locale: Locale) -> Plain:
        targets = [
            {"metric": each.metric, "model": each.model, "baseline": each.baseline}
            | {"require": each.requirement and each.requirement.text, **estimate_dict(each.planned, locale)}
            for each in self._targets
        ]
        return self._sizes | {"protocol": _protocol(self).text(locale), "targets": targets}

    def _rows(self, locale: Locale) -> list[Plain]:
        return [target | self._sizes for target in self._body(locale)["targets"]]

    def _metrics(self) -> FlatMetrics:
        return (((name,), size) for name, size in self._sizes.items())

    def _estimates(self) -> NamedEstimates:
        return [(target.metric, target.planned) for target in self._targets]

    def _document(self, full: bool) -> Document:
        title, (kind, aim), pilot = Message("plan.title"), _aim(self), self._data
        size = Message("plan.size" if self.clusters is None else "plan.size-clusters", **self._sizes)
        summary = [Message("plan.answer", size=size, aim=Message(f"plan.aim.{kind}", **aim))]
        met = numbers.level(min(round(self._truly_met, 2), 0.99))
        summary.append(Message(f"plan.if-pilot.{kind}", n=pilot.n, met=met) if pilot else Message("plan.if-expected"))
        if min(self.positives, self.n - self.positives, self.clusters or _FEW_ROWS) < _FEW_ROWS:
            summary.append(Message("plan.small", few=_FEW_ROWS))
        methods = [kind, "expected-power"] if pilot and kind == "power" else [kind]
        return Document(
            title,
            summary,
            [Section(title, [_table(self), Topic(Message("plan.for-the-protocol"), [Paragraph(_protocol(self))])])],
            self.findings,
            pilot,
            self.settings["level"],
            several_models=any(target.baseline for target in self._targets),
            methods=[Message(f"plan.method.{name}") for name in methods],
        )


def _aim(plan: Plan) -> tuple[str, dict[str, object]]:
    """What the study is planned for, "width" or "power", and the values for the sentences that say so."""
    said: dict[str, object] = {"level": numbers.level(plan.settings["level"])}
    if width := plan.settings.get("width"):
        return "width", said | {"metrics": series([target.noun for target in plan._targets]), "width": width}
    requirements = series(list(dict.fromkeys(plan.settings["require"])))
    return "power", said | {"power": numbers.level(plan.settings["power"]), "requirements": requirements}


def _table(plan: Plan) -> Table:
    level, several = numbers.level(plan.settings["level"]), len({target.model for target in plan._targets}) > 1
    header: list[Words] = [Message("text.metric"), *[Message("plan.in-pilot")] * bool(plan._data)]
    rows: list[list[TableCell]] = []
    for statistic, requirement, model, baseline, seen, planned in plan._targets:
        name: Words = requirement.text if requirement else statistic.metric.title
        if baseline and not requirement:
            name = Message("plan.minus", metric=name, model=model, baseline=baseline)
        elif several:
            name = Message("text.about", models=model, finding=name)
        shown = (seen, planned) if plan._data else (planned,)
        rows.append([name, *(Value(statistic.metric.name, each, baseline is not None) for each in shown)])
    return Table(Message("plan.intervals", level=level), [*header, Message("plan.with", n=plan.n)], rows)


def _protocol(plan: Plan) -> Message:
    """One sentence that a study's protocol can quote."""
    methods = series([Message(f"methods.{name}") for name in dict.fromkeys(it.planned.method for it in plan._targets)])
    size = Message("plan.cases" if plan.clusters is None else "plan.cases-clusters", **plan._sizes)
    kind, aim = _aim(plan)
    return Message(f"plan.protocol.{kind}", basis=plan._basis, size=size, methods=methods, **aim)
