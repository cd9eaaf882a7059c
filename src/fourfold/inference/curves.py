"""Everything that the figures of one model draw, as columns of numbers. Each is worked out when it is asked for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.core.confusion import CELLS, Confusion
from fourfold.data.scale import Scale
from fourfold.inference.bands import Bands
from fourfold.inference.reliability import smooth_curve
from fourfold.metrics import histograms
from fourfold.metrics.metric import Parameters
from fourfold.metrics.names import find_metric
from fourfold.metrics.sweep import RISKS, Sweep
from fourfold.metrics.threshold import Cells

Columns = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Curves:
    """A model of labels has only its table, which gives a point on some curves and a decision curve."""

    sweep: Sweep | None
    distinct_scores: int | None
    table: Confusion | None
    parameters: Parameters
    scale: Scale
    bands: Bands

    @property
    def complete(self) -> bool:
        """Every distinct score is a stop of the sweep, so the table is known at any threshold."""
        return len(self.stops.threshold) == self.distinct_scores

    def at_threshold(self, metric: str) -> float:
        """A metric of the model's own table."""
        return float(self._along(metric, self.own_table)[0])

    def roc(self) -> Columns:
        """From the origin, which flags nothing. `low` and `high` bound the recall at each false positive rate."""
        fpr, recall = (np.append(0.0, self._along(name, self.stops.cells)) for name in ("fpr", "recall"))
        low, high = self.bands.roc(fpr, recall)
        threshold = self._thresholds
        if threshold.dtype.kind in "iub":
            # Only Python's own numbers hold both inf and integers beyond 2**53.
            threshold = threshold.astype(np.float64 if np.abs(threshold.astype(np.float64)).max() < 2**53 else object)
        origin = np.array([None if self.scale.grades else self.scale.position(math.inf)], threshold.dtype)
        threshold = np.append(origin, threshold)
        return {"threshold": threshold, "fpr": fpr, "recall": recall, "low": low, "high": high}

    def thresholds(self, metrics: Sequence[str]) -> Columns:
        """Metrics of the 2×2 table at each stop, from the strictest threshold."""
        values = {name: self._along(name, self.stops.cells) for name in metrics}
        return {"threshold": self._thresholds, **values}

    def precision_recall(self) -> Columns:
        return self.thresholds(["recall", "precision"])

    def gains(self) -> Columns:
        """The share of positives found, and the lift, as a growing share of the rows is flagged."""
        columns, cells = self.thresholds(["recall"]), self.stops.cells
        flag_rate = cells.flagged / cells.total
        return columns | {"flag_rate": flag_rate, "lift": columns["recall"] / flag_rate}

    def lift_at(self, flag_rate: Array) -> Array:
        """Between stops the recall grows in a straight line, and the lift does not."""
        gains = self.gains()
        return np.asarray(
            np.interp(flag_rate, np.append(0, gains["flag_rate"]), np.append(0, gains["recall"])) / flag_rate
        )

    @property
    def prevalence(self) -> float:
        """The share of positives where the model will be used: that given as an option, or else the data's."""
        cells = self.stops.cells if self.table is None else self.own_table
        return float(self.parameters.get("prevalence") or cells.positives[-1] / cells.total[-1])

    def decision_curve(self) -> Columns:
        """Net benefit (Vickers and Elkin 2006) at every hundredth of risk, and more finely if positives are rare."""
        risk, share = RISKS, self.prevalence
        if 1e-12 < share < 0.05:
            risk = np.union1d(risk, np.arange(1, 100) / 10 ** math.ceil(-math.log10(share / 5)))
        if self.sweep is not None and self.sweep.expected is not None:
            if not self.complete:
                # A thinned sweep is exact at the hundredths and at its stops, so other risks move up to a stop.
                stops = np.append(np.inf, self.sweep.threshold)[self.sweep.reached(risk.tolist())]
                risk = np.union1d(RISKS, stops[(stops < 1) & ~np.isin(risk, RISKS)])
            cells = self.sweep.cells_after(self.sweep.reached(risk.tolist()))
        else:
            cells = self.own_table
        cost = (1 - share) * risk / (1 - risk)
        harm = cost * self._along("fpr", cells) if share < 1 else 0 * risk
        net_benefit = share * self._along("recall", cells) - harm
        return {"risk": risk, "net_benefit": net_benefit, "flag_all": share - cost}

    @property
    def score_range(self) -> histograms.ScoreRange:
        return histograms.score_range(self.stops, self.complete, self.scale)

    def scores(self, span: histograms.ScoreRange | None = None) -> Columns:
        """A histogram on the user's axis: the share of each class, and of all rows, from `start` to `end`.

        `span` takes the place of the model's own range, for an axis that it shares with others.
        """
        span, totals = span or self.score_range, (self.stops.tp[-1], self.stops.fp[-1])
        edges, positives, negatives = histograms.histogram(self.stops, self.complete, span)
        if self.scale.lower:
            edges = 100 - edges if span.ranked else self.scale.position(edges)
            edges, positives, negatives = edges[::-1], positives[::-1], negatives[::-1]
        return {
            "start": edges[:-1],
            "end": edges[1:],
            "positives": positives / (totals[0] or np.nan),
            "negatives": negatives / (totals[1] or np.nan),
            "rows": (positives + negatives) / sum(totals),
        }

    def reliability(self) -> Columns:
        """The smooth calibration curve with its band."""
        return smooth_curve(self.stops, self.bands.classes, self.bands.curve, self.bands.level)._asdict()

    def reliability_groups(self) -> Columns:
        groups = int(np.clip(min(self.bands.classes.effective_sizes()) // 8, 4, 10))
        columns = histograms.probability_groups(self.stops, groups, rare=self.score_range.log_from is not None)
        return dict(zip(("prob", "observed", "rows"), columns, strict=True))

    def log_loss(self) -> Columns:
        """Groups of rows of one class with a similar penalty. `prob` is the probability that has their mean penalty."""
        groups = [histograms.penalty_groups(self.stops, positive) for positive in (True, False)]
        penalty, rows = map(np.concatenate, zip(*groups, strict=True))
        positive = np.arange(len(rows)) < len(groups[0][0])
        return {"positive": positive, "prob": np.exp(-penalty), "penalty": penalty, "rows": rows}

    @property
    def stops(self) -> Sweep:
        assert self.sweep is not None
        return self.sweep

    @property
    def own_table(self) -> Cells:
        """The table at the model's own threshold, as one stop."""
        assert self.table is not None
        return Cells(*np.array([[getattr(self.table, cell)] for cell in CELLS], np.float64))

    @property
    def _thresholds(self) -> Array:
        """The stops in the user's units."""
        if self.scale.grades:
            return np.array([self.scale.value(rank) for rank in self.stops.threshold.tolist()], object)
        return np.array(self.scale.position(self.stops.threshold))

    def _along(self, metric: str, cells: Cells) -> Floats:
        """A threshold metric at each table."""
        # Scaling by a power of two changes no digit, and keeps products of extreme weights in range.
        exponent = np.frexp(cells.total)[1]
        scaled = Cells(*(np.ldexp(cell, -exponent) for cell in cells))
        values: Floats = find_metric(metric).given(self.parameters).of_table(scaled)
        return values
