"""The strata of a partial truth: sets of rows within which the labelled rows are taken as a random sample.

They start as the combinations of the models' flags. A stratum is then divided by segment, and by score, wherever the
share of rows with a label differs within it. Only the presence of a label is looked at, never its value, so the
division does not bias what is estimated from the strata.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from fourfold.core.arrays import Array, Floats, Index, summed
from fourfold.data.dataset import Dataset
from fourfold.data.rows import ColumnKey, Rows, flagged
from fourfold.inference import allowances
from fourfold.metrics.measuring import measure_metrics
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.spline import row_weights
from fourfold.metrics.tables import Cut
from fourfold.wording import Message


@dataclass(frozen=True)
class BySegment:
    """A `by` column, as something on which the chance of a label may depend."""

    name: str
    column: ColumnKey
    segments: Sequence[str]

    def __len__(self) -> int:
        return len(self.segments)

    def codes(self, rows: Rows) -> Array:
        return self.column.of(rows)

    def divide(self, rows: Floats, labelled: Floats) -> Index:
        """Number the new stratum of each segment. Those with fewer than two labels share one."""
        share, present = labelled.sum() / rows.sum(), rows > 0
        expected = rows * share
        pearson = np.square(labelled - expected)[present] @ (1 / expected[present]) / max(1 - share, 1e-9)
        if present.sum() < 2 or special.chdtrc(present.sum() - 1, pearson) > allowances.UNEQUAL_SEGMENTS:
            return np.zeros(len(rows), np.intp)
        few = (labelled < 2) & ~((labelled == 0) & (2 * expected > allowances.CERTAIN_CUT))
        if rows[few].any() and not labelled[few].any():
            few[np.argmin(np.where(labelled > 0, labelled / rows.clip(1), np.inf))] = True
        return np.where(few, 0, np.arange(1, len(rows) + 1))

    def words(self, codes: Index, parts: int, part: int) -> Message:
        return Message("designs.partial.in-segment", by=self.name, names=[self.segments[code] for code in codes[:3]])


@dataclass(frozen=True)
class ByScore:
    """A model's score in narrow bands, as something on which the chance of a label may depend."""

    name: str
    model: int
    edges: Array
    """The lowest score of each band, rising."""

    @classmethod
    def of(cls, name: str, model: int, dataset: Dataset) -> "ByScore":
        """The bands end at the stops of a sweep, which are close among the labelled rows and among the others."""
        labels = Predictions(dataset.derived(partial(_labelled_as_positive, model)))
        measure_metrics(labels, [], marks=[])
        assert labels.sweep is not None
        return cls(name, model, labels.sweep.threshold[::-1].copy())

    def __len__(self) -> int:
        return len(self.edges)

    def codes(self, rows: Rows) -> Array:
        return self.edges.searchsorted(rows.predictions[self.model], "right") - 1

    def divide(self, rows: Floats, labelled: Floats) -> Index:
        """Number the new stratum of each band, by cutting where the share changes most, again and again."""
        below = np.cumsum([rows, labelled], axis=1)
        above, whole = below[:, -1:] - below, below[:, -1]
        gain = _deviance(*whole) - _deviance(*below) - _deviance(*above)
        if gain.max() < allowances.CERTAIN_CUT:
            gain *= np.minimum(below[1], above[1]) >= allowances.LABELS_BESIDE_A_CUT
        if gain.max() < allowances.LIKELY_CUT:
            return np.zeros(len(rows), np.intp)
        cut = gain.argmax() + 1
        lower = self.divide(rows[:cut], labelled[:cut])
        return np.append(lower, lower[-1] + 1 + self.divide(rows[cut:], labelled[cut:]))

    def words(self, codes: Index, parts: int, part: int) -> Message:
        place = "lowest" if part == 0 else "highest" if part == parts - 1 else "between"
        return Message(f"designs.partial.scores.{place}", model=self.name)


Covariate = BySegment | ByScore


@dataclass(frozen=True)
class Flags:
    """The models that flag rows. Bit i of a combination's number is set where the i-th does not flag its rows."""

    cuts: tuple[Cut, ...]
    names: tuple[str, ...]

    def __len__(self) -> int:
        return 1 << len(self.cuts)

    def codes(self, rows: Rows) -> Array:
        codes = np.zeros(len(rows), np.intp)
        for bit, (model, threshold) in enumerate(self.cuts):
            codes += ~flagged(rows.predictions[model], threshold) << bit
        return codes

    def divide(self, rows: Floats, labelled: Floats) -> Index:
        return np.arange(len(rows))

    def words(self, codes: Index, parts: int, part: int) -> Message:
        sides = [[name for bit, name in enumerate(self.names) if codes[0] >> bit & 1 == side] for side in (0, 1)]
        form = "mixed" if all(sides) else "flagged" if sides[0] else "cleared"
        return Message(f"designs.partial.group.{form}", flagging=sides[0], clearing=sides[1])


@dataclass(frozen=True)
class Strata:
    """The strata with their counts."""

    divisions: tuple[tuple[Flags | Covariate, Index], ...]
    """Each has a table from a row's stratum so far, and its code, to its new stratum."""
    words: list[tuple[Message, ...]]
    """The conditions that each stratum's rows meet."""
    rows: Floats
    labelled: Floats
    positives: Floats

    @classmethod
    def of(cls, dataset: Dataset, variables: Sequence[Flags | Covariate]) -> "Strata":
        """Divide the rows by each variable in turn, in one pass each. It ends early at a stratum without a label."""
        strata = cls((), [()], *np.empty((3, 0)))
        for variable in variables:
            strata = strata._divided(variable, summed(dataset.scan(partial(strata._counts, variable))))
            if not strata.labelled.all():
                break
        return strata

    @property
    def uneven(self) -> tuple[str, ...]:
        """The covariates along which the share of labels was found to differ."""
        return tuple(variable.name for variable, _ in self.divisions if not isinstance(variable, Flags))

    def numbers(self, rows: Rows) -> Index:
        numbers = np.zeros(len(rows), np.intp)
        for variable, table in self.divisions:
            numbers = table[numbers, variable.codes(rows)]
        return numbers

    def _counts(self, variable: Flags | Covariate, rows: Rows) -> Floats:
        """The rows, the labelled rows and the positives, by stratum and code."""
        assert rows.labelled is not None
        places, count = self.numbers(rows) * len(variable) + variable.codes(rows), row_weights(rows)
        kinds = count, count * rows.labelled, count * rows.positive
        sums = [np.bincount(places, each, len(self.words) * len(variable)) for each in kinds]
        return np.reshape(sums, (3, -1, len(variable)))

    def _divided(self, variable: Flags | Covariate, counts: Floats) -> "Strata":
        table, words = np.zeros(counts.shape[1:], np.intp), list[tuple[Message, ...]]()
        for stratum, (rows, labelled) in enumerate(zip(counts[0], counts[1], strict=True)):
            (present,) = rows.nonzero()
            names, parts = np.unique(variable.divide(rows, labelled)[present], return_inverse=True)
            table[stratum, present] = len(words) + parts
            for part in range(len(names)):
                needed = len(names) > 1 or not self.divisions
                own = [variable.words(present[parts == part], len(names), part)] * needed
                words.append((*self.words[stratum], *own))
        if self.divisions and len(words) == len(self.words):
            return self
        sums = (np.bincount(table.ravel(), each.ravel()).astype(np.float64) for each in counts)
        return Strata((*self.divisions, (variable, table)), words, *sums)


def _deviance(rows: Floats, labelled: Floats) -> Floats:
    """Minus twice the log-likelihood of one share of labels."""
    share = labelled / np.maximum(rows, 1)
    found: Floats = -2 * (special.xlogy(labelled, share) + special.xlogy(rows - labelled, 1 - share))
    return found


def _labelled_as_positive(model: int, rows: Rows) -> Rows:
    assert rows.labelled is not None
    return Rows(rows.labelled, (rows.predictions[model],), count=rows.count)
