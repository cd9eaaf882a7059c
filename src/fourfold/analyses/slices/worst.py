"""The rows that the model gets most wrong. They are often rows whose label is wrong."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.data.columns import cell
from fourfold.data.roles import Block, Kind
from fourfold.data.rows import Rows
from fourfold.data.schema import Schema, encode, kept_rows
from fourfold.io.access import OpenSource
from fourfold.metrics.spline import row_weights


@dataclass(frozen=True)
class WorstRow:
    row: int
    """Its place among the rows of the data, counted from 1."""
    id: str | None
    truth: Hashable
    prediction: Hashable


class _Suspect(NamedTuple):
    row: int
    positive: bool
    score: float
    """On the inner axis, where a high score means positive."""
    truth: Hashable
    prediction: Hashable


def worst_rows(opened: OpenSource, sample: Rows, kind: Kind, most: int) -> tuple[WorstRow, ...]:
    """The worst of all the rows, the very worst first.

    Probabilities are ranked by the probability that they give to the true class, and scores by the share of the other
    class that they put on the wrong side of them. Wrong labels have no degrees, so the first are taken.
    """
    suspects, start = [], 0
    for length, found in opened.source.scan(partial(_suspects, opened.schema, kind, most)):
        suspects += [each._replace(row=start + each.row) for each in found]
        start += length
    if not suspects:
        return ()
    positive = np.array([each.positive for each in suspects])
    scores = np.array([each.score for each in suspects], sample.predictions[0].dtype)
    places = np.array([each.row for each in suspects])
    order = np.argsort(places)
    if kind != "pred":
        towards_truth = np.where(positive, 1.0, -1.0) * scores
        rightness = towards_truth + ~positive if kind == "prob" else _placements(sample, positive, scores)
        order = np.lexsort((places, towards_truth, rightness))
    chosen = [suspects[at] for at in order[:most].tolist()]
    rows, origins = [each.row for each in chosen], opened.origins
    rows = origins.original_rows(rows) if origins else rows
    found_rows = zip(rows, origins.ids(rows) if origins else [None] * len(rows), chosen, strict=True)
    return tuple(WorstRow(row + 1, name, each.truth, each.prediction) for row, name, each in found_rows)


def _suspects(schema: Schema, kind: Kind, most: int, block: Block) -> tuple[int, list[_Suspect]]:
    """The length of the block, and its `most` worst rows of each class."""
    rows, length = encode(schema, block), len(block[0][0])
    scores, places, found = rows.predictions[0], np.arange(length)[kept_rows(schema, block)], []
    for positive in (True, False):
        at = np.flatnonzero(rows.positive == positive)
        at = at[scores[at] != positive][:most] if kind == "pred" else at[_extremes(scores[at], positive, most)]
        for row, score in zip(places[at].tolist(), scores[at].tolist(), strict=True):
            shown = _shown(schema, block, 1, row) if kind == "pred" else schema.scale(0).value(score)
            found.append(_Suspect(row, positive, score, _shown(schema, block, 0, row), shown))
    return length, found


def _extremes(scores: Array, lowest: bool, most: int) -> Index:
    """The places of the lowest or highest scores. Of equal ones, the first are taken."""
    if len(scores) <= most:
        return np.arange(len(scores))
    place = most - 1 if lowest else -most
    edge = np.partition(scores, place)[place]
    beyond = np.flatnonzero(scores < edge if lowest else scores > edge)
    return np.append(beyond, np.flatnonzero(scores == edge)[: most - len(beyond)])


def _placements(sample: Rows, positive: Array, scores: Array) -> Floats:
    """For each score, the share of the other class that it is rightly ordered against. Ties count half."""
    shares = []
    for side in (False, True):
        at = np.flatnonzero(sample.positive == side)
        at = at[np.argsort(sample.predictions[0][at])]
        rising, below = sample.predictions[0][at], np.append(0, row_weights(sample)[at].cumsum())
        shares.append(
            (below[rising.searchsorted(scores)] + below[rising.searchsorted(scores, "right")]) / (2 * below[-1] or 1)
        )
    return np.asarray(np.where(positive, shares[0], 1 - shares[1]))


def _shown(schema: Schema, block: Block, position: int, row: int) -> Hashable:
    label = cell(block[position], row)
    return schema.request.fields[position].notation.value_labels.get(label, label)
