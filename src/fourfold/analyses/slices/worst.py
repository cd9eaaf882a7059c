"""The rows that the model gets most wrong. They are often rows whose label is wrong."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.arrays import Array, Floats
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


def worst_rows(opened: OpenSource, sample: Rows, kind: Kind, most: int) -> tuple[WorstRow, ...]:
    """The worst of all the rows, the very worst first.

    Probabilities are ranked by the probability that they give to the true class, and scores by the share of the other
    class that they put on the wrong side of them. Wrong labels have no degrees, so the first are taken.
    """
    suspects, start = [], 0
    for length, found in opened.source.scan(partial(_suspects, opened.schema, kind, most)):
        suspects += [(start + row, *rest) for row, *rest in found]
        start += length
    if not suspects:
        return ()
    places, positive, scores = map(np.array, list(zip(*suspects, strict=True))[:3])
    keys = [places]
    if kind != "pred":
        towards_truth = np.where(positive, 1.0, -1.0) * scores
        keys += [towards_truth, towards_truth + ~positive if kind == "prob" else _placements(sample, positive, scores)]
    chosen = np.lexsort(keys)[:most]
    rows = places[chosen].tolist()
    origins = opened.origins(rows) if opened.origins else [(row, None) for row in rows]
    return tuple(WorstRow(row + 1, name, *suspects[at][3:]) for (row, name), at in zip(origins, chosen, strict=True))


def _suspects(schema: Schema, kind: Kind, most: int, block: Block) -> tuple[int, list[tuple[Any, ...]]]:
    """The length of the block, and its `most` worst rows of each class. Of equal ones, the first are taken.

    Each has its place, class and inner score, and then its truth and prediction as the user wrote them.
    """
    rows, length = encode(schema, block), len(block[0][0])
    scores, places, found = rows.predictions[0], np.arange(length)[kept_rows(schema, block)], []
    for positive in (True, False):
        at = np.flatnonzero((rows.positive == positive) & (scores != positive if kind == "pred" else True))
        if len(at) > most:
            # Unlike a minus sign, `~` turns every integer round without overflow.
            towards_truth = scores[at] if positive else -scores[at] if scores.dtype.kind == "f" else ~scores[at]
            near = np.flatnonzero(towards_truth <= np.partition(towards_truth, most)[most])
            at = at[near[towards_truth[near].argsort(kind="stable")[:most]]]
        for row, score in zip(places[at].tolist(), scores[at], strict=True):
            shown = _shown(schema, block, 1, row) if kind == "pred" else schema.scale(0).value(score.item())
            found.append((row, positive, score, _shown(schema, block, 0, row), shown))
    return length, found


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
