"""What `choose_threshold` returns: the answer, the table at it, and what to expect on new data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Any, Literal, cast

from fourfold.advice.phrases import noun, sides, worded
from fourfold.advice.relevance import beside_the_point
from fourfold.advice.summary import caveat
from fourfold.analyses.requirements import Requirement
from fourfold.analyses.result import FlatMetrics, NamedEstimates, Result, Status
from fourfold.analyses.threshold.manuscript import chosen_manuscript
from fourfold.analyses.threshold.objective import Objective
from fourfold.analyses.threshold.optimism import OptimismCorrected
from fourfold.analyses.threshold.search import Profile
from fourfold.core.confusion import Confusion
from fourfold.core.estimate import Estimate
from fourfold.data.scale import Scale
from fourfold.render import charts, phrasing
from fourfold.render.document import (
    Chart,
    Column,
    Document,
    Element,
    Explorer,
    Matrix,
    Paragraph,
    Section,
    Series,
    Table,
    Value,
)
from fourfold.render.plain import Plain, finite
from fourfold.render.typeset import short
from fourfold.results import numbers
from fourfold.results.report import Data, Report
from fourfold.wording import Locale, Message, Option

_ALWAYS = ("recall", "specificity", "precision", "npv", "precision_at_prevalence", "npv_at_prevalence", "fbeta")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdChoice(Result):
    """The result of `choose_threshold`. Print it to read it."""

    _data: Data
    _model: str
    _objective: Objective
    _scale: Scale
    """Translates the thresholds here, which are on the inner axis, into the user's units."""
    _cut: float | None = None
    """None if no threshold qualifies. There is then no table, and `_apparent` is empty."""
    _short: float | None = None
    _bounds: Sequence[float] = ()
    """For each requirement, the least (for a ceiling, the most) that its metric is on new data, if that is assured."""
    _confusion: Confusion | None = None
    _counts: Confusion | None = None
    """The same table without weights."""
    _apparent: dict[str, float] = field(default_factory=dict)
    _corrected: OptimismCorrected | None = None
    _trivial: float = math.nan
    """The lower value of the objective for flagging everyone or nobody."""
    _passable: Sequence[Requirement] = ()
    _profile: Profile | None = None
    _report: Report | None = None
    """On these rows, at the chosen threshold."""

    @property
    def threshold(self) -> float | None:
        """The observed score (or grade) that is the last to be flagged, or None if no threshold qualifies."""
        return cast(float | None, self._scale.value(self._cut))

    @property
    def shortest(self) -> float | None:
        """The number with the fewest digits that flags the same rows as `threshold`. The text and figures use it."""
        return cast(float | None, self._scale.value(self._short))

    @property
    def thresholds(self) -> dict[str, Any]:
        """What the option `threshold` takes: that of the model, or with several labels that of each column."""
        return {self._model: self.threshold}

    @property
    def _status(self) -> Status:
        return Status.FAILED if self._cut is None else Status.OK

    @property
    def passable(self) -> list[str]:
        """The requirements that the gate should pass at this threshold on as many new rows, nine times in ten."""
        return [each.text for each in self._passable]

    @property
    def _expected(self) -> dict[str, float]:
        return self._corrected.expected if self._corrected else {}

    def _body(self, locale: Locale) -> Plain:
        thresholds = {"threshold": self.threshold, "shortest": self.shortest}
        bounds = zip_longest(self._objective.requirements, self._bounds)
        return {
            "objective": self._objective.name,
            # JSON has no infinity, and null means that no threshold qualifies.
            **{key: str(it) if isinstance(it, float) and math.isinf(it) else it for key, it in thresholds.items()},
            "confusion": self._confusion and asdict(self._confusion),
            "apparent": {name: finite(value) for name, value in self._apparent.items()},
            "expected": {name: finite(value) for name, value in self._expected.items()},
            "confidence": self._objective.confidence,
            "requirements": [{"require": each.text, "bound": finite(bound)} for each, bound in bounds],
            "passable": self.passable,
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        """Without a threshold, one row says so."""
        return [
            {"model": self._model, "threshold": self.threshold, "metric": name}
            | {"apparent": self._apparent.get(name), "expected": self._expected.get(name), "n": self._data.n}
            for name in self._apparent or [self._objective.name]
        ]

    def _metrics(self) -> FlatMetrics:
        yield (self._model, "found"), float(self._cut is not None)
        yield (self._model, "threshold"), None if self._scale.grades else self.threshold
        for kind, found in (("apparent", self._apparent), ("expected", self._expected)):
            yield from (((self._model, name, kind), value) for name, value in found.items())

    def _estimates(self) -> NamedEstimates:
        names = [*(metric.name for metric in self._objective.metrics), *self._apparent]
        return [(name, None) for name in names]

    @property
    def _subject(self) -> Literal["test"]:
        """A cut-off makes a test even of a model."""
        return "test"

    def _manuscript(self) -> Document:
        if self._report is None or self._cut is None:
            return super()._manuscript()
        document = chosen_manuscript(self._report, self._expected, self._objective, self._bounds)
        return document._replace(methods=[*methods_of(self), *document.methods])

    def _contents(self, full: bool) -> Document:
        blocks: list[Element] = list(_figures(self))
        if (table := self._confusion) is not None and self._report:
            explorer = Explorer(self._data, self._report.models, [Matrix(Message("text.matrix"), table, self._data)])
            evidence = Section(Message("threshold.text.at-the-threshold"), [explorer, *blocks, *_advice(self)])
            blocks = [_performance(self, table), evidence]
        title, summary = Message("threshold.text.title", model=self._model), [*_answer(self), *caveat(self.findings)]
        side = [finding for finding in self.findings if beside_the_point(finding, self._objective.metrics)]
        return Document(title, summary, blocks, list(methods_of(self)), "bad" if table is None else "bold", side)


def _figures(choice: ThresholdChoice) -> Iterator[Chart]:
    """The objective along the thresholds, with the required metrics that share its axis, and the ROC curve."""
    if choice._report and choice._profile:
        (model,), (objective, *required) = choice._report.models, choice._objective.metrics
        metrics = [objective, *(each for each in required if each.high == objective.high == 1)]
        names, series = list(dict.fromkeys(each.name for each in metrics)), [Series(model, short(model.name), 0)]
        yield Chart("objective", choice._data, series, metrics=names, numbers=choice._profile)
        yield from charts.possible(choice._report, ["roc"])


def _advice(choice: ThresholdChoice) -> Iterator[Paragraph]:
    scale = choice._scale
    if choice._short != choice._cut:
        yield Paragraph(
            Message("threshold.text.shortest", short=scale.text(choice._short), last=scale.text(choice._cut))
        )
    if "maximize" not in choice.settings and not choice._objective.cost:
        yield Paragraph(Message("threshold.text.default-objective"))
    yield Paragraph(Message("threshold.text.next", option=Option("threshold", scale.written(choice._short))))


def goal(choice: ThresholdChoice, wording: str) -> Message:
    """A sentence that says what was sought. `{among}` in its code stands for how requirements had to hold."""
    name, requirements, confidence, _ = choice._objective
    if cost := choice._objective.cost:
        by_row = partial(Message, "threshold.text.by-row")
        fn, fp = (by_row(column=it) if isinstance(it, str) else f"{it:,.12g}" for it in cost.prices)
        best = Message("threshold.text.cheapest", fp=fp, fn=fn)
    else:
        best = Message("threshold.text.highest", metric=noun(name))
    among = "assured" if confidence else "observed" if requirements else "of-all"
    said = {"model": choice._model, "requirements": [it.words() for it in requirements], "best": best}
    return Message(wording.format(among=among), level=confidence and numbers.level(confidence), **said)


def _answer(choice: ThresholdChoice) -> Iterator[Message]:
    if choice._cut is None:
        yield goal(choice, "threshold.text.none-shown" if choice._objective.confidence else "threshold.text.none")
        return
    code = "threshold.text.answer-lower" if choice._scale.lower else "threshold.text.answer"
    threshold = choice._scale.text(choice._short)
    if choice._scale.flags_only_limit(choice._cut):
        code = "threshold.text.answer-limit"
    yield Message(code, model=phrasing.score_name(choice._model, choice._scale), threshold=threshold)
    yield from phrasing.score_legend(choice._model, choice._scale)
    yield goal(choice, "threshold.text.best-{among}")
    if choice._corrected:
        rates = {name: numbers.percent(choice._expected[name]) for name in ("recall", "fpr")}
        yield Message("threshold.text.to-expect", **sides(choice._data), **rates)
        if choice._objective.cost:
            cost, trivial = map(numbers.number, (choice._expected["cost"], choice._trivial))
            yield Message("threshold.text.cost-to-expect", cost=cost, trivial=trivial)
    yield from for_the_gate(choice)


def for_the_gate(choice: ThresholdChoice) -> Iterator[Message]:
    """What the gate should pass, and whether that falls short of a requirement."""
    if not choice._passable:
        yield Message("threshold.gate.nothing")
        return
    yield Message("threshold.gate.passable", requirements=[it.words() for it in choice._passable])
    bounds = {(each.metric, each.is_floor): each.bound for each in choice._passable}
    if unproven := [
        it.words() for it in choice._objective.requirements if not it.met_by(bounds[it.metric, it.is_floor])
    ]:
        yield Message("threshold.gate.short", requirements=unproven)


def _performance(choice: ThresholdChoice, table: Confusion) -> Table:
    objective, corrected, scale = choice._objective, choice._corrected, choice._scale
    wanted = dict.fromkeys([*(each.name for each in objective.metrics), *_ALWAYS, *["fpr"] * bool(corrected)])
    labels = {name: phrasing.label(name, objective.parameters) for name in wanted if name in choice._apparent}
    share = (table.tp + table.fn) / (table.tp + table.fp + table.fn + table.tn)

    def column(header: Message, found: dict[str, float], counts: Confusion | None = None) -> Column:
        values = [Value(it, Estimate(found[it]), counts=counts) for it in labels]
        return Column(header, [*values, numbers.percent(share * found["recall"] + (1 - share) * found["fpr"])], ">")

    def limits(header: Message, found: Sequence[tuple[Requirement, Message]]) -> Column:
        by_metric = ([limit for each, limit in found if each.metric.name == name] for name in labels)
        return Column(header, [*(Message("text.names", names=own) if own else "" for own in by_metric), ""])

    names = Column(Message("text.metric"), [*labels.values(), Message("threshold.text.flagged")])
    columns = [names, column(Message("threshold.text.apparent"), choice._apparent, choice._counts)]
    notes = []
    if corrected:
        columns.append(column(Message("threshold.text.expected"), corrected.expected))
        ends = map(scale.written, corrected.thresholds[:: -1 if scale.lower else 1])
        low, high = (f"{end:.6g}" if isinstance(end, float) else end for end in ends)
        spread = Message(f"threshold.text.spread{'-none' * (low == high)}", low=low, high=high)
        notes.append(Message("threshold.text.corrected", resamples=corrected.resamples, spread=spread))
    if objective.confidence:
        header = Message("threshold.text.assured", level=numbers.level(objective.confidence))
        bounds = zip(objective.requirements, choice._bounds, strict=True)
        columns.append(limits(header, [(each, _assured(each, bound)) for each, bound in bounds]))
    columns.append(limits(Message("threshold.gate.column"), [(each, each.limit) for each in choice._passable]))
    return Table(Message("threshold.text.performance"), columns, notes)


def _assured(requirement: Requirement, bound: float) -> Message:
    shown = worded(numbers.number(bound), requirement.metric.name)
    return Message("text.limits.at-least" if requirement.is_floor else "text.limits.at-most", bound=shown)


def methods_of(choice: ThresholdChoice) -> Iterator[Message]:
    yield goal(choice, "paper.choice.best-{among}")
    if choice._cut is None:
        yield Message("paper.choice.none")
    elif choice._corrected:
        yield Message("paper.choice.corrected", resamples=choice._corrected.resamples, seed=choice.settings["seed"])
    else:
        yield Message("paper.choice.uncorrected")
