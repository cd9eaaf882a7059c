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
from fourfold.render.document import Column, Document, Paragraph, Table, Topic, Value, Words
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

    def _contents(self, full: bool) -> Document:
        title, (kind, aim), pilot = Message("plan.title"), _aim(self), self._data
        size = Message("plan.size" if self.clusters is None else "plan.size-clusters", **self._sizes)
        summary = [Message("plan.answer", size=size, aim=Message(f"plan.aim.{kind}", **aim))]
        met = numbers.level(min(round(self._truly_met, 2), 0.99))
        summary.append(Message(f"plan.if-pilot.{kind}", n=pilot.n, met=met) if pilot else Message("plan.if-expected"))
        if min(self.positives, self.n - self.positives, self.clusters or _FEW_ROWS) < _FEW_ROWS:
            summary.append(Message("plan.small", few=_FEW_ROWS))
        methods = [Message(f"plan.method.{kind}")]
        methods += [Message("plan.method.expected-power")] if pilot and kind == "power" else []
        protocol = Topic(Message("plan.for-the-protocol"), [Paragraph(_protocol(self), quotable=True)])
        return Document(title, summary, [_table(self), protocol], methods, folded_findings=self._beside_the_point())


def _aim(plan: Plan) -> tuple[str, dict[str, object]]:
    """What the study is planned for, "width" or "power", and the values for the sentences that say so."""
    said: dict[str, object] = {"level": numbers.level(plan.settings["level"])}
    if width := plan.settings.get("width"):
        return "width", said | {"metrics": series([target.noun for target in plan._targets]), "width": width}
    requirements = series([*dict.fromkeys(it.requirement.words(it.baseline) for it in plan._targets if it.requirement)])
    return "power", said | {"power": numbers.level(plan.settings["power"]), "requirements": requirements}


def _table(plan: Plan) -> Table:
    targets, several = plan._targets, len({target.model for target in plan._targets}) > 1
    seen = [Value(it.metric, it.seen, it.baseline is not None) if plan._data else "" for it in targets]
    planned = [Value(it.metric, it.planned, it.baseline is not None) for it in targets]
    columns = [
        Column(Message("text.metric"), [_name(target, several) for target in targets]),
        Column(Message("plan.in-pilot"), seen),
        Column(Message("plan.with", n=plan.n), planned),
    ]
    return Table(Message("plan.intervals", level=numbers.level(plan.settings["level"])), columns)


def _name(target: Target, several_models: bool) -> Words:
    name: Words = target.requirement.words(target.baseline) if target.requirement else target.statistic.metric.title
    if target.baseline and not target.requirement:
        return Message("plan.minus", metric=name, model=target.model, baseline=target.baseline)
    return Message("text.about", models=target.model, finding=name) if several_models else name


def _protocol(plan: Plan) -> Message:
    """One sentence that a study's protocol can quote."""
    methods = series([Message(f"methods.{name}") for name in dict.fromkeys(it.planned.method for it in plan._targets)])
    size = Message("plan.cases" if plan.clusters is None else "plan.cases-clusters", **plan._sizes)
    kind, aim = _aim(plan)
    return Message(f"plan.protocol.{kind}", basis=plan._basis, size=size, methods=methods, **aim)
