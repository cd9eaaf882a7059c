"""The zones of a score: ranges in its own units, such as the grey zone between two cut-offs, or its deciles."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fourfold.core.arrays import Array, Floats, Index
from fourfold.core.errors import InputError, refusal
from fourfold.data.cells import refuse_bare_number, typed_number
from fourfold.data.cuts import Ranges, quantile_ranges, range_names
from fourfold.data.dataset import Dataset
from fourfold.data.labels import spell
from fourfold.data.rows import Rows, lowest_flagged
from fourfold.data.scale import Scale
from fourfold.wording import Option

T = TypeVar("T")


class Zoning(NamedTuple):
    """One model's zones. They rise along the user's axis, also where low values mean positive."""

    model: int
    scale: Scale
    edges: tuple[float, ...] = ()
    """Each belongs to the zone above it. Grade i lies at i."""
    of_quantiles: bool = False

    @property
    def names(self) -> list[str]:
        if grades := self.scale.grades:
            return range_names([spell(grades[math.ceil(edge)]) for edge in self.edges])
        return Ranges(self.edges).names()

    def numbers(self, rows: Rows) -> Index:
        """The zone of each row."""
        scores = self._scores(rows)
        return lowest_flagged(scores.dtype, self.edges).searchsorted(scores, "right")

    def at(self, edges: Sequence[Any], probabilities: bool, option: Option) -> "Zoning":
        """With the edges that the user gave: numbers, or the grade with which each zone starts."""
        places = tuple(self._place(edge, option) for edge in edges)
        if not all(low < high for low, high in pairwise([-math.inf, *places, math.inf])):
            raise refusal("zones.refused.not-rising", option=option)
        if probabilities and not 0 <= places[0] <= places[-1] <= 1:
            raise refusal("zones.refused.not-probabilities", option=option)
        return self._replace(edges=places)

    def equal(self, dataset: Dataset, zones: int) -> "Zoning":
        """With so many zones of about equal weight, or fewer where scores tie."""
        ranges = quantile_ranges(lambda work: dataset.scan(partial(self._on, work)), zones)
        return self._replace(edges=ranges.edges, of_quantiles=True)

    def score_sums(self, rows: Rows) -> Array:
        """In each zone, the total weight and the weighted sum of the scores."""
        total = partial(np.bincount, self.numbers(rows), minlength=len(self.edges) + 1)
        return self._on(lambda scores, weights: np.array([total(weights), total(weights * scores)]), rows)

    def _scores(self, rows: Rows) -> Array:
        scores: Array = self.scale.position(rows.predictions[self.model])
        return scores

    def _on(self, work: Callable[[Array, Floats], T], rows: Rows) -> T:
        weights = rows.total_weight()
        return work(self._scores(rows), np.ones(len(rows)) if weights is None else weights)

    def _place(self, edge: Any, option: Option) -> float:
        scale = self.scale
        if scale.grades:
            try:
                return float(scale.position(scale.inner(str(edge))))
            except InputError:
                raise refusal("zones.refused.not-grades", option=option, grades=[*map(spell, scale.grades)]) from None
        if (number := typed_number(str(scale.notation.code_of(edge)))) is None:
            raise refusal("zones.refused.not-numbers", option=option)
        if "percent" in scale.notation.traits:
            refuse_bare_number(str(edge), option)
        for limit in scale.limits:
            if limit.hides(number):
                raise refusal("zones.refused.beyond-limit", option=option, limit=str(limit), number=limit.number)
        return number
