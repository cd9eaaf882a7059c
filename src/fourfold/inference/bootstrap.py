"""Percentile bootstrap intervals and tests (Efron 1979). All models meet the same resamples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fourfold.core.arrays import Floats, Index
from fourfold.core.estimate import Estimate
from fourfold.core.memory import by_falling_score
from fourfold.core.rows import Rows, flagged
from fourfold.inference.intervals import Bounds, settle
from fourfold.inference.method import Method
from fourfold.inference.paired import SAME, Contrast, within_range
from fourfold.inference.resampling import Resampler
from fourfold.inference.spread import Key
from fourfold.inference.study import Subject
from fourfold.metrics import probability, ranking
from fourfold.metrics.catalogue import CATALOGUE
from fourfold.metrics.pieces import NEGATIVE, POSITIVE, Carry, Piece
from fourfold.metrics.tables import Cut, table_of
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message

_MOST_UNDEFINED = 0.05


def resample(rows: Rows, subjects: Sequence[Subject], method: Method) -> dict[Key, Floats]:
    """The value in every resample of each metric, except those that need a fit of their own or describe one."""
    rows = by_falling_score(rows, 0)  # Scores are looked up several times as fast in order.
    predictions, subjects = list(rows.predictions), list(subjects)
    for number, subject in enumerate(subjects):
        if subject.has_table and not subject.wanted("ranking") and not subject.wanted("probability"):
            # Where only the table matters, the rows collapse into its cells.
            predictions[number] = flagged(predictions[number], subject.threshold)
            subjects[number] = subject._replace(kind="pred", threshold=None)
        elif len(subject.wanted("ranking")) == len(subject.metrics):
            # Where only the order matters, so do the negatives that lie between the same two positives.
            levels, score = np.unique(predictions[number][rows.positive]), predictions[number]
            predictions[number] = levels.searchsorted(score, "left") + levels.searchsorted(score, "right")
    resampler = Resampler(replace(rows, predictions=tuple(predictions)))
    fixed = resampler.rows
    orders: list[slice | Index] = [slice(None), *(np.argsort(score)[::-1] for score in fixed.predictions[1:])]

    def values(counts: Floats) -> dict[Key, Floats]:
        drawn = replace(fixed, weight=counts if fixed.weight is None else counts * fixed.weight, count=None)
        return {
            Key(name, number): value
            for number, subject in enumerate(subjects)
            for name, value in _values(drawn.only(number)[orders[number]], subject).items()
        }

    batches = resampler.map(values, method.resamples, method.seed)
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


def estimate(name: str, value: float, draws: Floats, level: float) -> Estimate:
    return settle(value, _percentiles(draws, level), CATALOGUE[name].low, CATALOGUE[name].high)


def difference(name: str, value: float, own: Floats, base: Floats, level: float) -> Contrast:
    with np.errstate(invalid="ignore"):
        draws = own - base
    estimate = within_range(CATALOGUE[name], value, _percentiles(draws, level))
    if estimate.low is None:
        return SAME if value == 0 and np.array_equal(own, base, equal_nan=True) else Contrast(estimate)
    beyond_zero = min(np.count_nonzero(draws <= 0), np.count_nonzero(draws >= 0))
    return Contrast(estimate, min(1.0, float(2 * (beyond_zero + 1) / (np.count_nonzero(~np.isnan(draws)) + 1))))


def _values(rows: Rows, subject: Subject) -> dict[str, Floats]:
    found: dict[str, Floats] = {}
    if names := subject.wanted("threshold"):
        cells = Cells(*table_of(Cut(0, subject.threshold), rows))
        found |= {name: CATALOGUE[name].ratio(cells, subject.parameters).value for name in names}
    if subject.wanted("ranking") or subject.wanted("probability"):
        piece = Piece(rows, Carry(), (0.0, 0.0))
        sides = piece.side(POSITIVE), piece.side(NEGATIVE)
        piece.totals = sides[0].total(), sides[1].total()
        for name in subject.wanted("ranking"):
            formula = ranking.FORMULAS[name]
            found[name] = formula.combine([formula.share(piece)], piece.totals)
        for name in probability.LOSSES.keys() & subject.metrics:
            with np.errstate(invalid="ignore"):
                losses = probability.LOSSES[name](probability.by_side(piece.score, sides))
                found[name] = np.divide(*probability.loss_sums(losses, sides))
    return found


def _percentiles(draws: Floats, level: float) -> Bounds | Message:
    defined = np.sort(draws[~np.isnan(draws)])
    if len(defined) < (1 - _MOST_UNDEFINED) * len(draws):
        return Message("reasons.undefined-in-resamples", share=1 - len(defined) / len(draws))
    outside = max(int((len(defined) + 1) * (1 - level) / 2 + 1e-9) - 1, 0)
    if not defined[-1 - outside] > defined[outside] + 1e-13 * min(abs(defined[outside]), 1):
        return Message("reasons.no-variation")
    return Bounds(defined[outside], defined[-1 - outside], "bootstrap")
