"""The mean cost of a row. Each kind of error has one price, or a column gives each row's own amount."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask, summed
from fourfold.core.errors import refusal
from fourfold.data.roles import COST_ROLES
from fourfold.data.rows import Rows, flagged
from fourfold.metrics.metric import Family, Measurement, Metric, Stakes, one_class_reason, reasons
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import Cut, blind_table
from fourfold.metrics.threshold import Cells, Ratio


@dataclass(frozen=True)
class Cost(Metric):
    """Its arguments `cost_fp` and `cost_fn` are each a number, or the name of the rows' column of that role."""

    _: KW_ONLY
    family: Family = "threshold"
    needs_threshold: bool = True
    option: str | None = "cost_fp"
    optional: tuple[str, ...] = ("cost_fn", "prevalence")

    reads = "rows"
    of_amounts = True

    @property
    def prices(self) -> tuple[Any, Any]:
        """Of an error in each class: first of a missed positive, then of a flagged negative."""
        return dict(self.arguments)["cost_fn"], dict(self.arguments)["cost_fp"]

    @property
    def by_row(self) -> bool:
        return any(isinstance(price, str) for price in self.prices)

    def bound(self, **arguments: Any) -> Self:
        if len(arguments.keys() & COST_ROLES) == 1:
            raise refusal("options.one-cost")
        return super().bound(**arguments)

    def amounts(self, rows: Rows) -> list[Array]:
        """Each of the `prices` as a column."""
        return [
            rows.roles[role][0] if isinstance(price, str) else np.broadcast_to(float(price), len(rows))
            for role, price in zip(COST_ROLES[::-1], self.prices, strict=True)
        ]

    def at_stake(self, rows: Rows) -> Floats:
        """What it costs to get each row wrong."""
        return np.where(rows.positive, *self.amounts(rows))

    def of_table(self, table: Cells, stakes: Cells | None = None) -> Any:
        """`stakes` holds what it would cost to get all the rows of each cell wrong. Prices that are numbers say so."""
        lost = (stakes.fn, stakes.fp) if stakes else (self.prices[0] * table.fn, self.prices[1] * table.fp)
        return self._of_classes(lost, (table.positives, table.negatives))

    def trivial(self, prevalence: float) -> float | None:
        """The cheaper of flagging nobody and flagging everyone. For amounts by row, only the `Stakes` tell it."""
        return None if self.by_row else float(min(self.of_table(blind_table(share, prevalence)) for share in (0, 1)))

    def _of_classes(self, lost: Any, totals: Any) -> Any:
        """From the cost of each class's errors, and each class's weight."""
        if (share := dict(self.arguments).get("prevalence")) is None:
            return Ratio(lost[0] + lost[1], totals[0] + totals[1]).value
        return share * Ratio(lost[0], totals[0]).value + (1 - share) * Ratio(lost[1], totals[1]).value

    def measure_rows(self, model: Predictions) -> Measurement:
        cut = Cut(model.number, model.threshold)
        totals, lost = summed(model.dataset.scan(partial(self._class_sums, cut)))
        value = self._of_classes(lost, totals)
        why = reasons(np.isnan(value), one_class_reason, totals[0])
        if model.row_weights is None:
            return Measurement(value, why)
        # A row's influence is (its cost - centre) · slope. At a given prevalence each class has its own mean.
        if (share := dict(self.arguments).get("prevalence")) is None:
            centre, shares, weight = np.array([value, value]), np.ones((2, 1)), totals + totals[::-1]
        else:
            centre, shares, weight = lost / totals, np.array([[share], [1 - share]]), totals
        influence = partial(self._influence, cut, centre.ravel(), (shares / weight).ravel())
        count, root, first, second, third = summed(model.dataset.scan(partial(self._powers, totals == 0)))
        sizes = np.array([first / count, second / first, third / second])
        sizes = np.where(count > 0, sizes, np.where(totals > 0, 0, np.inf))
        # The means of a and √a determine it. Those of log a would be ruled by the smallest amounts.
        sigma = np.sqrt(np.fmax(4 * np.log(count * first / root**2), 0))
        all_wrong = np.where(totals > 0, first * shares / weight, 0)
        stakes = Stakes._make([weight, centre * shares, *sizes * shares, sigma, all_wrong])
        return Measurement(value, why, influence, stakes=stakes)

    def _losses(self, cut: Cut, rows: Rows) -> Floats:
        """What each row costs, in the order of `Rows.by_class`."""
        wrong = flagged(rows.predictions[cut.model], cut.threshold) != rows.positive
        return np.where(wrong, self.at_stake(rows), 0).take(rows.by_class.at)

    def _class_sums(self, cut: Cut, rows: Rows) -> Floats:
        """The weight of each class, and the cost of its errors."""
        sides, losses = (rows.positives, rows.negatives), rows.split(self._losses(cut, rows))
        return np.array([(side.total(), side.sum(own)) for side, own in zip(sides, losses, strict=True)]).swapaxes(0, 1)

    @np.errstate(over="ignore")
    def _powers(self, lacking: Mask, rows: Rows) -> Floats:
        """The sums of each class's amounts to the powers 0, ½, 1, 2 and 3, leaving out zeros.

        Where a group is `lacking` a class, the amounts that its other rows hold for that class have to do.
        """
        found, weights = [], rows.total_weight()
        for own, lacks, amounts in zip((rows.positive, ~rows.positive), lacking, self.amounts(rows), strict=True):
            counted = (own | rows.groups.spread(lacks)) * (amounts > 0) * (1.0 if weights is None else weights)
            found.append([rows.groups.sum(counted * amounts**power) for power in (0, 0.5, 1, 2, 3)])
        return np.stack(found, axis=1)

    def _influence(self, cut: Cut, centre: Floats, slope: Floats, rows: Rows) -> Floats:
        runs = rows.by_class.groups
        return (self._losses(cut, rows) - runs.spread(centre)) * runs.spread(slope)
