"""A chosen threshold: the answer, the table at it, and what to expect on new data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fourfold.advice.phrases import negatives, noun, positives, worded
from fourfold.advice.summary import caveat
from fourfold.analyses.threshold.objective import COST
from fourfold.core.confusion import Confusion
from fourfold.core.estimate import Estimate
from fourfold.render import phrasing
from fourfold.render.document import Block, Cell, Document, Matrix, Paragraph, Section, Table, Value, Words
from fourfold.results import numbers
from fourfold.wording import Message, Option

if TYPE_CHECKING:
    from fourfold.analyses.threshold.result import ThresholdChoice

_ALWAYS = ("recall", "specificity", "precision", "npv", "precision_at_prevalence", "npv_at_prevalence", "fbeta")


def threshold_document(choice: "ThresholdChoice") -> Document:
    blocks: list[Block] = []
    if choice._confusion is not None:
        evidence: list[Block] = [
            Matrix(Message("text.matrix"), choice._confusion, choice._data),
            _performance(choice, choice._confusion),
            Paragraph(
                Message("threshold.text.next", option=Option("threshold", choice._scale.written(choice._threshold)))
            ),
        ]
        blocks.append(Section(Message("threshold.text.at-the-threshold"), evidence))
    return Document(
        Message("threshold.text.title", model=choice._model),
        [*_answer(choice), *filter(None, [caveat(choice.findings)])],
        blocks,
        choice.findings,
        choice._data,
        tone="bad" if choice._threshold is None else "bold",
        methods=list(_methods(choice)),
    )


def _goal(choice: "ThresholdChoice") -> dict[str, object]:
    """The values for the sentences that say what was sought."""
    if choice._costs:
        fp, fn = (
            Message("threshold.text.by-row", column=cost) if isinstance(cost, str) else f"{cost:,.12g}"
            for cost in choice._costs
        )
        best = Message("threshold.text.cheapest", fp=fp, fn=fn)
    else:
        best = Message("threshold.text.highest", metric=noun(choice._objective))
    level = choice._confidence and numbers.level(choice._confidence)
    return {
        "model": choice._model,
        "best": best,
        "requirements": [it.text for it in choice._requirements],
        "level": level,
    }


def _among(choice: "ThresholdChoice") -> str:
    return "best-of-all" if not choice._requirements else "best-assured" if choice._confidence else "best-observed"


def _answer(choice: "ThresholdChoice") -> Iterator[Message]:
    if choice._threshold is None:
        yield Message("threshold.text.none-shown" if choice._confidence else "threshold.text.none", **_goal(choice))
        return
    code = "threshold.text.answer-lower" if choice._scale.lower else "threshold.text.answer"
    threshold = choice._scale.text(choice._threshold)
    if choice._scale.flags_only_limit(choice._threshold):
        code = "threshold.text.answer-limit"
    yield Message(code, model=phrasing.score_name(choice._model, choice._scale), threshold=threshold)
    yield from phrasing.score_legend(choice._model, choice._scale)
    yield Message(f"threshold.text.{_among(choice)}", **_goal(choice))
    if choice._corrected:
        rates = {name: numbers.percent(choice._expected[name]) for name in ("recall", "fpr")}
        yield Message(
            "threshold.text.to-expect", positives=positives(choice._data), negatives=negatives(choice._data), **rates
        )
    if choice._default_objective:
        yield Message("threshold.text.default-objective")


def _performance(choice: "ThresholdChoice", table: Confusion) -> Table:
    corrected, confidence, scale = choice._corrected, choice._confidence, choice._scale
    header: list[Words] = [Message("text.metric"), Message("threshold.text.apparent")]
    rows: list[list[Cell]] = []
    for name in dict.fromkeys([choice._objective, *(each.metric for each in choice._requirements), *_ALWAYS]):
        if name in choice._apparent:
            label = _label(name, choice)
            quantity = label if name == COST else name
            rows.append([label, Value(quantity, Estimate(choice._apparent[name]), counts=choice._counts)])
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


def _bounds(name: str, choice: "ThresholdChoice") -> Words:
    found = [
        Message(
            "threshold.text.bound",
            sign=">=" if each.is_floor else "<=",
            bound=worded(numbers.number(each.bound), name),
        )
        for each in choice._requirements
        if each.metric == name and each.bound is not None
    ]
    return Message("text.names", names=found)


def _label(name: str, choice: "ThresholdChoice") -> Message:
    if name != COST:
        return phrasing.label(name, choice._parameters)
    cost, prevalence = Message("threshold.text.cost"), choice._parameters.get("prevalence")
    return Message("text.with-prevalence", metric=cost, value=prevalence) if prevalence else cost


def _methods(choice: "ThresholdChoice") -> Iterator[Message]:
    yield Message(f"paper.choice.{_among(choice)}", **_goal(choice))
    if choice._threshold is None:
        yield Message("paper.choice.none")
    elif choice._corrected:
        yield Message("paper.choice.corrected", resamples=choice._corrected.resamples, seed=choice.settings.get("seed"))
    else:
        yield Message("paper.choice.uncorrected")
