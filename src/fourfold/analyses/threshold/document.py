"""A chosen threshold: the answer, the table at it, and what to expect on new data."""

from collections.abc import Iterator, Mapping
from typing import Any

from fourfold.advice.phrases import negatives, noun, positives, worded
from fourfold.advice.summary import caveat
from fourfold.analyses.threshold.objective import COST, Objective
from fourfold.analyses.threshold.outcome import ChosenThreshold
from fourfold.core.confusion import Confusion
from fourfold.core.estimate import Estimate
from fourfold.render import phrasing
from fourfold.render.document import Document, Element, Matrix, Paragraph, Section, Table, TableCell, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message, Option

_ALWAYS = ("recall", "specificity", "precision", "npv", "precision_at_prevalence", "npv_at_prevalence", "fbeta")


def threshold_document(choice: ChosenThreshold, settings: Mapping[str, Any]) -> Document:
    blocks: list[Element] = []
    if choice.confusion is not None:
        evidence: list[Element] = [
            Matrix(Message("text.matrix"), choice.confusion, choice.data),
            _performance(choice, choice.confusion),
            Paragraph(
                Message("threshold.text.next", option=Option("threshold", choice.scale.written(choice.threshold)))
            ),
        ]
        blocks.append(Section(Message("threshold.text.at-the-threshold"), evidence))
    return Document(
        Message("threshold.text.title", model=choice.model),
        [*_answer(choice), *caveat(choice.findings)],
        blocks,
        choice.findings,
        choice.data,
        tone="bad" if choice.threshold is None else "bold",
        methods=list(_methods(choice, settings)),
    )


def _goal(objective: Objective) -> dict[str, object]:
    """The values for the sentences that say what was sought."""
    if objective.costs:
        fp, fn = (
            Message("threshold.text.by-row", column=cost) if isinstance(cost, str) else f"{cost:,.12g}"
            for cost in objective.costs
        )
        best = Message("threshold.text.cheapest", fp=fp, fn=fn)
    else:
        best = Message("threshold.text.highest", metric=noun(objective.name))
    level = objective.confidence and numbers.level(objective.confidence)
    return {"best": best, "requirements": [it.text for it in objective.requirements], "level": level}


def _among(objective: Objective) -> str:
    return "best-of-all" if not objective.requirements else "best-assured" if objective.confidence else "best-observed"


def _answer(choice: ChosenThreshold) -> Iterator[Message]:
    goal = _goal(choice.objective) | {"model": choice.model}
    if choice.threshold is None:
        yield Message("threshold.text.none-shown" if choice.objective.confidence else "threshold.text.none", **goal)
        return
    code = "threshold.text.answer-lower" if choice.scale.lower else "threshold.text.answer"
    threshold = choice.scale.text(choice.threshold)
    if choice.scale.flags_only_limit(choice.threshold):
        code = "threshold.text.answer-limit"
    yield Message(code, model=phrasing.score_name(choice.model, choice.scale), threshold=threshold)
    yield from phrasing.score_legend(choice.model, choice.scale)
    yield Message(f"threshold.text.{_among(choice.objective)}", **goal)
    if choice.corrected:
        rates = {name: numbers.percent(choice.expected[name]) for name in ("recall", "fpr")}
        yield Message(
            "threshold.text.to-expect", positives=positives(choice.data), negatives=negatives(choice.data), **rates
        )
    if choice.default_objective:
        yield Message("threshold.text.default-objective")


def _performance(choice: ChosenThreshold, table: Confusion) -> Table:
    corrected, confidence, scale = choice.corrected, choice.objective.confidence, choice.scale
    header: list[Words] = [Message("text.metric"), Message("threshold.text.apparent")]
    rows: list[list[TableCell]] = []
    for name in dict.fromkeys(
        [choice.objective.name, *(each.metric.name for each in choice.objective.requirements), *_ALWAYS]
    ):
        if name in choice.apparent:
            label = _label(name, choice)
            quantity = label if name == COST else name
            rows.append([label, Value(quantity, Estimate(choice.apparent[name]), counts=choice.counts)])
            rows[-1] += [Value(quantity, Estimate(corrected.expected[name]))] if corrected else []
            rows[-1] += [_bounds(name, choice)] if confidence else []
    flagged = (table.tp + table.fp) / (table.tp + table.fp + table.fn + table.tn)
    rows.append([Message("threshold.text.flagged"), numbers.percent(flagged)])
    notes = []
    if corrected:
        header.append(Message("threshold.text.expected"))
        rows[-1].append(numbers.percent(corrected.flagged))
        ends = map(scale.written, corrected.thresholds[:: -1 if scale.lower else 1])
        low, high = (f"{end:.6g}" if isinstance(end, float) else end for end in ends)
        spread = Message(f"threshold.text.spread{'-none' * (low == high)}", low=low, high=high)
        notes.append(Message("threshold.text.corrected", resamples=corrected.resamples, spread=spread))
    if confidence:
        header.append(Message("threshold.text.assured", level=numbers.level(confidence)))
    return Table(Message("threshold.text.performance"), header, rows, "<>>>", notes)


def _bounds(name: str, choice: ChosenThreshold) -> Words:
    found = [
        Message("threshold.text.bound", sign=">=" if each.is_floor else "<=", bound=worded(numbers.number(bound), name))
        for each, bound in zip(choice.objective.requirements, choice.bounds, strict=True)
        if each.metric.name == name and bound is not None
    ]
    return Message("text.names", names=found)


def _label(name: str, choice: ChosenThreshold) -> Message:
    if name != COST:
        return phrasing.label(name, choice.objective.parameters)
    cost, prevalence = Message("threshold.text.cost"), choice.objective.parameters.get("prevalence")
    return Message("text.with-prevalence", metric=cost, value=prevalence) if prevalence else cost


def _methods(choice: ChosenThreshold, settings: Mapping[str, Any]) -> Iterator[Message]:
    yield Message(f"paper.choice.{_among(choice.objective)}", model=choice.model, **_goal(choice.objective))
    if choice.threshold is None:
        yield Message("paper.choice.none")
    elif choice.corrected:
        yield Message("paper.choice.corrected", resamples=choice.corrected.resamples, seed=settings.get("seed"))
    else:
        yield Message("paper.choice.uncorrected")
