"""What `calibrate` returns: whether a map helps, what it changes, and the map itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from fourfold.advice.phrases import estimated, noun
from fourfold.advice.summary import caveat
from fourfold.analyses.calibrate import snippets
from fourfold.analyses.calibrate.maps import UNCHANGED, IsotonicMap, LogisticMap, Map
from fourfold.analyses.result import NamedEstimates, Result
from fourfold.core.arrays import Floats
from fourfold.core.errors import refusal
from fourfold.core.estimate import Estimate
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.charts import before_and_after
from fourfold.render.document import Code, Column, Document, Element, Paragraph, Section, Styled, Table, Topic, Value
from fourfold.render.plain import Plain, estimate_dict, finite
from fourfold.results import numbers
from fourfold.results.report import Data, Model
from fourfold.wording import Locale, Message, Option

SHOWN = ("log_loss", "brier", "observed_expected", "calibration_slope", "ici")
_LANGUAGES = {"python": "Python", "sql": "SQL"}


class Trial(NamedTuple):
    """One map, judged on rows that it had not seen."""

    method: str
    loss: Estimate
    change: Estimate
    """Its log loss minus that of the probabilities as given."""
    mends: str | None
    """The metric that shows a clear fault of the kind that this map is for, if there is one."""


def is_clear_gain(change: Estimate) -> bool:
    """The whole interval of a change in log loss lies below 0, or an infinite log loss has become finite."""
    return change.value == -math.inf or (change.high is not None and change.high < 0)


def differs_from_one(estimate: Estimate) -> bool:
    return estimate.low is not None and estimate.high is not None and not estimate.low <= 1 <= estimate.high


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Calibration(Result):
    """The result of `calibrate`. Print it to read it, with the map as Python and as SQL."""

    method: str
    """The map that was taken: "intercept", "logistic", "isotonic", or "none" if nothing clearly helps."""
    _data: Data
    _map: Map
    """Fitted to all the rows."""
    _models: Sequence[Model]
    """The probabilities as they were given and, if a map was taken, as it mends them."""
    _trials: Sequence[Trial]
    _folds: int
    _inputs: snippets.Inputs

    @property
    def before(self) -> dict[str, Estimate]:
        """The metrics of the probabilities as they were given, or for a score of always giving the prevalence."""
        return {name: self._models[0].metrics[name] for name in SHOWN}

    @property
    def after(self) -> dict[str, Estimate]:
        """The metrics of the mended probabilities, each from a map that was fitted without its row."""
        return {name: self._models[-1].metrics[name] for name in SHOWN}

    def apply(self, prob: Any) -> Floats:
        """Map scores, or probabilities of the positive class: a number, a list, an array or a series. NaN stays NaN."""
        try:
            given = np.asarray(prob, np.float64)
        except (TypeError, ValueError):
            raise refusal("calibrate.refused.not-numbers") from None
        if not self._inputs.is_score and len(outside := given[(given < 0) | (given > 1)]):
            raise refusal("calibrate.refused.outside", value=float(outside[0]))
        return self._map(given)

    @property
    def _code(self) -> dict[str, str]:
        """The map in each language; empty if it changes nothing."""
        both = {"python": snippets.python, "sql": snippets.sql} if self._map != UNCHANGED else {}
        return {name: write(self._map, self._inputs) for name, write in both.items()}

    def _body(self, locale: Locale) -> Plain:
        if isinstance(self._map, IsotonicMap):
            given = "score" if self._inputs.is_score else "prob"
            found: Plain = {"points": [{given: x, "mapped": y} for x, y in zip(*self._map, strict=True)]}
        else:
            found = {name: list(it) if name == "limits" else it for name, it in self._map._asdict().items()}
        curve = self._models[0].curves.reliability()
        points = np.transpose([*curve.values()]).tolist()
        return {
            "model": self._models[0].name,
            "method": self.method,
            **found,
            "code": self._code,
            "before": {name: estimate_dict(each, locale) for name, each in self.before.items()},
            "after": {name: estimate_dict(each, locale) for name, each in self.after.items()},
            "tried": {
                method: {"log_loss": estimate_dict(loss, locale), "change": estimate_dict(change, locale)}
                for method, loss, change, _ in self._trials
            },
            "curve": [dict(zip(curve, map(finite, point), strict=True)) for point in points],
        }

    def _rows(self, locale: Locale) -> list[Plain]:
        return [
            {"model": model, "map": self.method, "metric": name, "stage": stage}
            | estimate_dict(estimate, locale)
            | {"value": estimate.value}
            for (model, name, stage), estimate in self._metrics()
        ]

    def _metrics(self) -> list[tuple[tuple[str, str, str], Estimate]]:
        both = {"before": self.before, "after": self.after}
        return [((self._models[0].name, name, stage), own[name]) for name in SHOWN for stage, own in both.items()]

    def _estimates(self) -> NamedEstimates:
        return self.before.items()

    @property
    def _subject(self) -> Literal["model"]:
        return "model"

    def _manuscript(self) -> Document:
        """A paper gives the map as an equation or a table, in place of the code."""
        document = self._contents(full=True)
        if self._map == UNCHANGED:
            return document
        return document._replace(
            blocks=[*document.blocks[:-1], Section(Message("calibrate.heading.map"), [_printed(self)])]
        )

    def _contents(self, full: bool) -> Document:
        is_auto, unit = self.settings["method"] == "auto", "rows" if self._data.clusters is None else "clusters"
        blocks: list[Element] = [_table(self), _trials(self, is_auto)]
        blocks.append(before_and_after(self._data, self._models, self._inputs.is_score))
        paper = "calibrate.score.paper" if self._inputs.is_score else "calibrate.paper"
        methods = [Message(f"{paper}.auto")] * is_auto
        if self._map != UNCHANGED:
            blocks.append(Section(Message("calibrate.heading.map"), list(_map(self))))
            methods.append(Message(f"{paper}.{self.method}"))
        methods.append(Message(f"calibrate.paper.{unit}", folds=self._folds, seed=self.settings["seed"]))
        title = Message("calibrate.title", model=self._models[0].name)
        return Document(title, [*_answer(self), *caveat(self.findings)], blocks, methods)


def _answer(found: Calibration) -> Iterator[Message]:
    """For `auto` without a winner, it speaks of the map that came nearest."""
    taken, level = [trial for trial in found._trials if trial.method == found.method], found.settings["level"]
    trial = min(taken or found._trials, key=lambda each: each.loss.value)
    values = {
        "model": found._models[0].name,
        "map": Message(f"calibrate.map.{trial.method}"),
        "before": numbers.value(found.before["log_loss"]),
        "after": numbers.value(trial.loss),
        "change": estimated(trial.change, level, signed=True),
        "option": Option("method", trial.method),
    }
    if found._inputs.is_score:
        yield Message("calibrate.score.mapped", **values)
        yield Message(f"calibrate.score.{'gain' if is_clear_gain(trial.change) else 'unproven'}", **values)
    elif is_clear_gain(trial.change):
        yield Message("calibrate.summary.helps", **values)
        yield Message(f"calibrate.summary.{'lower' if math.isfinite(trial.change.value) else 'finite'}", **values)
    elif taken and trial.mends and trial.change.value < 0:
        value = estimated(found.before[trial.mends], level)
        yield Message("calibrate.summary.mends", metric=noun(trial.mends), value=value, **values)
        yield Message("calibrate.summary.lower", **values)
    elif taken:
        worse = trial.change.low is not None and trial.change.low > 0
        yield Message(f"calibrate.summary.{'harms' if worse else 'unproven'}", **values)
        yield Message("calibrate.summary.change", **values)
    else:
        yield Message("calibrate.summary.nothing", **values)
        yield Message(f"calibrate.summary.{'nearest' if trial.change.value < 0 else 'no-gain'}", **values)
    if differs_from_one(slope := found.after["calibration_slope"]) and found.method in ("none", "intercept"):
        value, option = estimated(slope, level), Option("method", "logistic")
        yield Message("calibrate.summary.slope-left", value=value, option=option)
    if isinstance(found._map, LogisticMap) and found._map.slope < 0:
        yield Message("calibrate.summary.reverses")


def _table(found: Calibration) -> Table:
    columns = [Column(Message("text.metric"), [find_metric(name).title for name in SHOWN])]
    for stage, model in [*zip(("before", "after"), found._models, strict=False)][found._inputs.is_score :]:
        header = Message(f"calibrate.header.{stage}", level=numbers.level(found.settings["level"]))
        columns.append(Column(header, [Value(name, model.metrics[name]) for name in SHOWN]))
    notes = [Message("calibrate.cross-fitted", folds=found._folds)] * (found._map != UNCHANGED)
    return Table(Message("calibrate.metrics"), columns, notes)


def _trials(found: Calibration, is_auto: bool) -> Table:
    trials, taken = found._trials, found.method
    names = [Styled(Message(f"calibrate.row.{it.method}"), "bold" if it.method == taken else None) for it in trials]
    changes = [Value("log_loss", it.change, difference=True) for it in trials]
    columns = [
        Column(Message("calibrate.heading.map"), names),
        Column(find_metric("log_loss").title, [Value("log_loss", it.loss, bare=True) for it in trials]),
        Column(phrasing.value_header(found.settings["level"], difference=True), changes),
        Column("", [Message("calibrate.taken") if it.method == taken else "" for it in trials]),
    ]
    wording = "calibrate.score" if found._inputs.is_score else "calibrate"
    notes = [Message(f"{wording}.differences"), *[Message(f"{wording}.rule")] * is_auto]
    return Table(Message("calibrate.tried"), columns, notes)


def _map(found: Calibration) -> Iterator[Element]:
    for language, text in found._code.items():
        yield Topic(_LANGUAGES[language], [Code(language, text.split("\n"))])
    for place, name in zip(found._inputs[:2], snippets.UNNAMED, strict=True):
        if place and place.table:
            yield Paragraph(Message("calibrate.of-table", table=place.table), "dim")
        if place and isinstance(place.column, int):
            yield Paragraph(Message("calibrate.unnamed", position=place.column + 1, name=name), "warning")
    if found._inputs.predicted:
        yield Paragraph(Message("calibrate.of-positive-class"), "dim")
    # The limits are 0 and 1 unless the model gave such a probability, which the map then has to move.
    for end, limit in enumerate(found._map.limits if isinstance(found._map, LogisticMap) else ()):
        if limit != end:
            yield Paragraph(Message("calibrate.limit", end=end, limit=limit), "dim")
    yield Paragraph(Message("calibrate.use"), "dim")
    yield Paragraph(Message("calibrate.quotes"), "dim")


def _printed(found: Calibration) -> Element:
    own, model = found._map, found._models[0].name
    if isinstance(own, IsotonicMap):
        cells = [[f"{number:.4g}" for number in column] for column in own]
        columns = [Column(model, cells[0]), Column(Message("manuscript.map.risk"), cells[1])]
        return Table(Message("manuscript.map.title"), columns, [Message("manuscript.map.between")])
    term = f"logit({model})" if isinstance(own, LogisticMap) else model
    return Paragraph(Message("manuscript.map.equation", intercept=own.intercept, slope=own.slope, term=term))
