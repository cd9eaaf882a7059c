"""Whether a map helps, what it changes, and the map itself."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from fourfold.advice.phrases import estimated, noun
from fourfold.advice.summary import caveat
from fourfold.analyses.calibrate.maps import LogisticMap
from fourfold.analyses.calibrate.outcome import SHOWN, Recalibration, differs_from_one, is_clear_gain
from fourfold.analyses.calibrate.snippets import UNNAMED
from fourfold.metrics.names import find_metric
from fourfold.render import phrasing
from fourfold.render.charts import before_and_after
from fourfold.render.document import Code, Document, Element, Paragraph, Section, Styled, Table, TableCell, Topic, Value
from fourfold.results import numbers
from fourfold.wording import Message, Option

_LANGUAGES = {"python": "Python", "sql": "SQL"}


def calibration_document(found: Recalibration, settings: Mapping[str, Any], full: bool) -> Document:
    evidence: list[Element] = [_metrics(found)]
    if settings.get("method") == "auto":
        evidence.append(_trials(found))
    if full:
        evidence.append(before_and_after(found.data, found.before, *[found.after] * bool(found.code)))
    sections = [Section(Message("calibrate.heading.evidence"), evidence)]
    if found.code:
        sections.append(Section(Message("calibrate.heading.map"), list(_map(found))))
    return Document(
        Message("calibrate.title", model=found.before.name),
        [*_answer(found), *caveat(found.findings)],
        sections,
        found.findings,
        found.data,
        found.level,
        methods=list(_methods(found, settings)),
    )


def _answer(found: Recalibration) -> Iterator[Message]:
    """For `auto` without a winner, it speaks of the map that came nearest."""
    taken = [trial for trial in found.trials if trial.method == found.method]
    trial = min(taken or found.trials, key=lambda each: each.loss.value)
    values = {
        "model": found.before.name,
        "map": Message(f"calibrate.map.{trial.method}"),
        "before": numbers.value(found.before.metrics["log_loss"]),
        "after": numbers.value(trial.loss),
        "change": estimated(trial.change, found.level, signed=True),
        "option": Option("method", trial.method),
    }
    if is_clear_gain(trial.change):
        yield Message("calibrate.summary.helps", **values)
        yield Message(f"calibrate.summary.{'lower' if math.isfinite(trial.change.value) else 'finite'}", **values)
    elif taken and trial.mends and trial.change.value < 0:
        value = estimated(found.before.metrics[trial.mends], found.level)
        yield Message("calibrate.summary.mends", metric=noun(trial.mends), value=value, **values)
        yield Message("calibrate.summary.lower", **values)
    elif taken:
        worse = trial.change.low is not None and trial.change.low > 0
        yield Message(f"calibrate.summary.{'harms' if worse else 'unproven'}", **values)
        yield Message("calibrate.summary.change", **values)
    else:
        yield Message("calibrate.summary.nothing", **values)
        yield Message(f"calibrate.summary.{'nearest' if trial.change.value < 0 else 'no-gain'}", **values)
    slope = (found.after if found.code else found.before).metrics["calibration_slope"]
    if differs_from_one(slope) and found.method in ("none", "intercept"):
        value, option = estimated(slope, found.level), Option("method", "logistic")
        yield Message("calibrate.summary.slope-left", value=value, option=option)
    if isinstance(found.map, LogisticMap) and found.map.slope < 0:
        yield Message("calibrate.summary.reverses")


def _metrics(found: Recalibration) -> Table:
    stages = {"before": found.before.metrics} | ({"after": found.after.metrics} if found.code else {})
    rows: list[list[TableCell]] = [
        [find_metric(name).title, *(Value(name, metrics[name]) for metrics in stages.values())] for name in SHOWN
    ]
    level = numbers.level(found.level)
    header = [Message("text.metric"), *(Message(f"calibrate.header.{stage}", level=level) for stage in stages)]
    notes = [Message("calibrate.cross-fitted", folds=found.folds)] if found.code else []
    return Table(Message("calibrate.metrics"), header, rows, notes=notes)


def _trials(found: Recalibration) -> Table:
    rows: list[list[TableCell]] = [
        [
            Styled(Message(f"calibrate.row.{trial.method}"), "bold" if trial.method == found.method else None),
            Value("log_loss", trial.loss, bare=True),
            Value("log_loss", trial.change, difference=True),
            Message("calibrate.taken") if trial.method == found.method else "",
        ]
        for trial in found.trials
    ]
    header = [
        Message("calibrate.heading.map"),
        find_metric("log_loss").title,
        phrasing.value_header(found.level, True),
    ]
    return Table(Message("calibrate.tried"), [*header, ""], rows, notes=[Message("calibrate.rule")])


def _map(found: Recalibration) -> Iterator[Element]:
    for language, text in found.code.items():
        yield Topic(_LANGUAGES[language], [Code(language, text.split("\n"))])
    for place, name in zip(found.inputs[:2], UNNAMED, strict=True):
        if place and place.table:
            yield Paragraph(Message("calibrate.of-table", table=place.table), "dim")
        if place and isinstance(place.column, int):
            yield Paragraph(Message("calibrate.unnamed", position=place.column + 1, name=name), "warning")
    if found.inputs.predicted:
        yield Paragraph(Message("calibrate.of-positive-class"), "dim")
    # The limits are 0 and 1 unless the model gave such a probability, which the map then has to move.
    for end, limit in enumerate(found.map.limits if isinstance(found.map, LogisticMap) else ()):
        if limit != end:
            yield Paragraph(Message("calibrate.limit", end=end, limit=limit), "dim")
    yield Paragraph(Message("calibrate.use"), "dim")
    yield Paragraph(Message("calibrate.quotes"), "dim")


def _methods(found: Recalibration, settings: Mapping[str, Any]) -> Iterator[Message]:
    if settings.get("method") == "auto":
        yield Message("calibrate.paper.auto")
    if found.code:
        yield Message(f"calibrate.paper.{found.method}")
    unit = "rows" if found.data.clusters is None else "clusters"
    yield Message(f"calibrate.paper.{unit}", folds=found.folds, seed=settings.get("seed"))
