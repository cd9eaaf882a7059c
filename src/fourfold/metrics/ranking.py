"""Metrics of the ordering. Each takes a share from every partition of the ranked rows, and combines the shares."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial, reduce
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fourfold.core import options
from fourfold.core.arrays import Array, Floats, summed
from fourfold.data.rows import Rows
from fourfold.metrics.metric import Family, Lookalike, Measurement, Metric, one_class_reason, reasons
from fourfold.metrics.partitions import NEGATIVE, POSITIVE, Pair, Partition, PrefixSums, prefix_sums
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.tables import blind_table
from fourfold.metrics.threshold import Cells, Ratio

_ALMOST = 1 - 1e-12
_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True, kw_only=True)
class RankingMetric(Metric):
    family: Family = "ranking"

    reads = "ranking"
    follows_roc_curve: ClassVar[bool] = True
    """It depends on the line of the ROC curve alone, so positives with no negative between them may as well tie."""

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        """What one partition contributes. With `row_weights`, also what the influences will need."""
        raise NotImplementedError

    def value(self, shares: list[Any], totals: Pair) -> Any:
        raise NotImplementedError

    def with_influence(self, measured: Measurement, shares: list[Any], model: Predictions) -> Measurement:
        raise NotImplementedError

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        value = self.value(shares, model.totals)
        measured = Measurement(value, reasons(np.isnan(value), one_class_reason, model.totals[POSITIVE]))
        return measured if model.row_weights is None else self.with_influence(measured, shares, model)


@dataclass(frozen=True)
class RocArea(RankingMetric):
    """The chance that a random positive outranks a random negative, a tie counting one half (Bamber 1975)."""

    pairwise = True

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        """The weight of the pairs that are in the wrong order."""
        return partition.side(POSITIVE).sum(partition.outranking(NEGATIVE, at=POSITIVE))

    def value(self, shares: list[Any], totals: Pair) -> Any:
        pairs = totals[POSITIVE] * totals[NEGATIVE]
        return Ratio(np.maximum(pairs - sum(shares), 0), pairs).value

    def with_influence(self, measured: Measurement, shares: list[Any], model: Predictions) -> Measurement:
        lookalike = Lookalike(np.full((2, len(measured.value)), 0.5), _class_shares(model.totals))
        return measured._replace(ranked_influence=partial(_placements, measured.value), lookalike=lookalike)

    def trivial(self, prevalence: float) -> float:
        return 0.5


def _class_shares(totals: Pair) -> Floats:
    shares: Floats = np.array(totals) / (totals[POSITIVE] + totals[NEGATIVE])
    return shares


def _placements(auc: Floats, partition: Partition) -> Floats:
    """Each row's placement, less the AUC, over its class's total weight (DeLong, DeLong and Clarke-Pearson 1988)."""
    (positives, negatives), spread = partition.totals, partition.rows.by_class.groups.spread
    found = np.concatenate([partition.outranking(NEGATIVE, at=POSITIVE), partition.outranking(POSITIVE, at=NEGATIVE)])
    found -= spread(np.concatenate([(1 - auc) * negatives, auc * positives]))
    found /= spread(np.concatenate([-positives * negatives, positives * negatives]))
    return found


@dataclass(frozen=True)
class PartialRocArea(RankingMetric):
    """The area under the ROC curve up to a false positive rate."""

    def at(self, value: float) -> Self:
        # In decimals, 1 - 0.9 is the very number 0.1.
        rate = float(1 - Decimal(str(value))) if self.parameter == self.mirror else value
        return replace(super().at(value), high=rate)

    def with_keywords(self, max_fpr: Any = None, **keywords: Any) -> Self:
        """The plain function gives the rate as a keyword."""
        if self.at_value is not None or max_fpr is None:
            return super().with_keywords(max_fpr=max_fpr, **keywords)
        rate = options.number("max_fpr", max_fpr, "max-fpr", lambda given: 0 < given <= 1)
        return self.at(float(rate)).with_keywords(**keywords)

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        """The area, and the weights and squared weights of the positives that are found within the limit."""
        (strips, found), positives, weight = self._strips(partition), partition.side(POSITIVE), partition.rows.weight
        squares = found if weight is None or row_weights is None else found * weight.take(positives.at)
        return np.array([positives.sum(each) for each in (strips, found, squares)])

    def value(self, shares: list[Any], totals: Pair) -> Any:
        area = Ratio(summed(shares)[0], totals[POSITIVE] * totals[NEGATIVE]).value
        if not dict(self.arguments).get("standardize"):
            return np.minimum(area, self.high)
        # Rescaled so that chance is 0.5 and perfection 1 (McClish 1989).
        chance = self.high**2 / 2
        return (1 + (area - chance) / (self.high - chance)) / 2

    def with_influence(self, measured: Measurement, shares: list[Any], model: Predictions) -> Measurement:
        assert model.row_weights is not None
        _, found, squares = summed(shares)
        recall, height = found / model.totals[POSITIVE], measured.value / self.high
        # Negatives that rank first push the curve to the right, so each costs a strip of the curve's mean height. They
        # were sampled as the positives within the limit were. With no area at all, missed positives rank first too.
        share, lighter = _class_shares(model.totals), np.fmin(squares / found / model.row_weights[POSITIVE], 1)
        share[NEGATIVE] /= lighter
        target = np.array([np.where(height > 1e-12, self.trivial(0.5), self.high), measured.value - height])
        optimism = recall * lighter * model.row_weights[NEGATIVE] / model.totals[NEGATIVE] * (1 - height)
        influence, lookalike = partial(self._influence, measured.value, recall), Lookalike(target, share, optimism)
        return measured._replace(ranked_influence=influence, lookalike=lookalike)

    def trivial(self, prevalence: float) -> float:
        return self.high**2 / 2

    def _strips(self, partition: Partition) -> tuple[Floats, Floats]:
        """Each positive adds the strip from its own false positive rate to the limit. Ties enter on a slope."""
        start, stop = partition.above(NEGATIVE, at=POSITIVE), partition.through(NEGATIVE, at=POSITIVE)
        limit = self.high * partition.spread(POSITIVE, partition.totals[NEGATIVE])
        left = np.maximum(limit - start, 0)
        found = np.where(stop <= limit, 1, left / np.maximum(stop - start, np.maximum(left, _TINY)))
        return np.where(stop <= limit, limit - (start + stop) / 2, left * found / 2), found

    def _influence(self, area: Floats, recall: Floats, partition: Partition) -> Floats:
        """A negative within the limit takes the place of one at the limit, where the curve has the height `recall`."""
        (positives, negatives), recall = partition.totals_at(NEGATIVE), partition.spread(NEGATIVE, recall)
        start, stop = partition.above(NEGATIVE, at=NEGATIVE), partition.through(NEGATIVE, at=NEGATIVE)
        within = np.clip((self.high * negatives - start) / np.maximum(stop - start, _TINY * negatives), 0, 1)
        lowest, highest = partition.above(POSITIVE, at=NEGATIVE), partition.through(POSITIVE, at=NEGATIVE)
        height = (lowest + within * (highest - lowest) / 2) / positives
        of_negatives = (within * (height - recall) + self.high * recall - partition.spread(NEGATIVE, area)) / negatives
        positives, negatives = partition.totals_at(POSITIVE)
        of_positives = (self._strips(partition)[0] / negatives - partition.spread(POSITIVE, area)) / positives
        return np.concatenate([of_positives, of_negatives])


class _Widest(NamedTuple):
    """Where the gap is widest in each group, as far as one partition holds it."""

    gap: Floats
    tp: Floats
    fp: Floats
    sign: Floats
    """1 where recall leads the false positive rate, and -1 where it trails."""
    score: Array
    """The rows above it are flagged, and where recall leads, also those that have it."""


def _influence_at(cut: _Widest, totals: Floats, model: int, rows: Rows) -> Floats:
    score, classes = rows.scores(model), rows.by_class
    flags = (score > (threshold := classes.spread(cut.score))) | ((score == threshold) & classes.spread(cut.sign > 0))
    found: Floats = flags - classes.groups.spread(np.concatenate([cut.tp, cut.fp]) / totals)
    found *= classes.groups.spread(np.concatenate([cut.sign, -cut.sign]) / totals)
    return found


@dataclass(frozen=True)
class WidestGap(RankingMetric):
    """The two-sample Kolmogorov-Smirnov statistic: the largest gap between recall and the false positive rate."""

    maximum = True

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        """Recall leads the false positive rate most just after a positive, and trails it most just before one."""
        positives, negatives = partition.totals_at(POSITIVE)
        through, above = partition.through, partition.above
        leads = through(POSITIVE, at=POSITIVE) * negatives - through(NEGATIVE, at=POSITIVE) * positives
        trails = above(NEGATIVE, at=POSITIVE) * positives - above(POSITIVE, at=POSITIVE) * negatives
        gaps, groups = np.maximum(leads, trails).clip(0), partition.side(POSITIVE).groups
        widest = groups.reduce(np.maximum, gaps, 0.0)
        if row_weights is None or not len(gaps):
            none = np.zeros(widest.shape)
            return _Widest(widest, none, none, none, partition.score[:1].repeat(len(widest)))
        # Of several gaps that are equal but for rounding, the first is taken.
        found = np.append(np.flatnonzero(gaps >= groups.spread(widest) * _ALMOST), len(gaps) - 1)
        at = found[found[:-1].searchsorted(groups.offsets[:-1])]
        leading = leads[at] >= trails[at] * _ALMOST
        tp, fp = (np.where(leading, through(of, POSITIVE)[at], above(of, POSITIVE)[at]) for of in (POSITIVE, NEGATIVE))
        return _Widest(widest, tp, fp, np.where(leading, 1.0, -1.0), partition.score[partition.side(POSITIVE).at[at]])

    def value(self, shares: list[Any], totals: Pair) -> Any:
        widest = reduce(np.maximum, (cut.gap for cut in shares))
        return np.minimum(Ratio(widest, totals[POSITIVE] * totals[NEGATIVE]).value, 1)

    def with_influence(self, measured: Measurement, shares: list[Any], model: Predictions) -> Measurement:
        """The influence is that on the gap at the threshold where it is widest."""
        cut = reduce(lambda one, later: one if one.gap >= later.gap * _ALMOST else later, shares)
        lookalike = Lookalike(np.zeros((2, len(cut.gap))), _class_shares(model.totals))
        influence = partial(_influence_at, cut, np.concatenate(model.totals), model.number)
        return measured._replace(influence=influence, lookalike=lookalike)

    def trivial(self, prevalence: float) -> float:
        return 0.0


@dataclass(frozen=True)
class MeanOverPositives(RankingMetric):
    """The mean, over the positives, of a formula of the 2×2 table that flags down to each positive's own score.

    A new ranking metric of this form needs only that formula, in the plain arithmetic of `threshold.py`. A row moves
    the table of every positive, so its influence is a running sum of the formula's gradients.
    """

    formula: Callable[..., Ratio]

    follows_roc_curve = False

    def share(self, partition: Partition, row_weights: Floats | None) -> Any:
        positives, totals = partition.side(POSITIVE), partition.totals_at(POSITIVE)
        tp, fp = partition.through(POSITIVE, at=POSITIVE), partition.through(NEGATIVE, at=POSITIVE)
        sums = positives.sum(self.terms(tp, fp, totals)), positives.total()
        if row_weights is None:
            return (sums,)
        on_top = partition.spread(POSITIVE, row_weights[NEGATIVE])
        outranked = self.terms(tp, fp + on_top, (totals[POSITIVE], totals[NEGATIVE] + on_top))
        flagged, cleared = self.slopes(tp, fp, partition)
        among_positives = positives.groups.dot(flagged[NEGATIVE], tp)
        own_hits = self._own_hits(tp, fp, partition)
        return sums, positives.sum(outranked), partition.edges(flagged), cleared, among_positives, own_hits

    def _own_hits(self, tp: Floats, fp: Floats, partition: Partition) -> Floats:
        """What the terms gain because a positive is always flagged at its own score, and others only at their recall.

        The slope is taken among the other rows. A positive that ranks first has none, so the next ones stand for it.
        """
        positives, weight = partition.side(POSITIVE), partition.rows.weight
        own, recall = 1.0 if weight is None else weight.take(positives.at), tp / partition.totals_at(POSITIVE)[POSITIVE]
        flagged, _ = self.slopes(np.maximum(tp - own, own - fp), fp, partition)
        return positives.groups.dot(flagged[POSITIVE], own * (1 - recall))

    def value(self, shares: list[Any], totals: Pair) -> Any:
        return Ratio(*map(sum, zip(*(share[0] for share in shares), strict=True))).value

    def with_influence(self, measured: Measurement, shares: list[Any], model: Predictions) -> Measurement:
        sums, outranked, edges, cleared, among_positives, own_hits = zip(*shares, strict=True)
        prefixes, totals = prefix_sums(edges)
        moved = [totals[side] + sum(each[side] for each in cleared) for side in (POSITIVE, NEGATIVE)]
        influence = partial(self._influence, measured.value, prefixes, moved)
        # How far the sum of the terms falls for each negative that is spread as the positives are.
        fall = -sum(among_positives) / model.totals[POSITIVE] - sum(each[NEGATIVE] for each in cleared)
        prevalence = _class_shares(model.totals)[POSITIVE]
        target = np.array([list(map(self.trivial, prevalence.tolist())), np.full(len(fall), self.low)])
        share = np.array([prevalence, prevalence * (measured.value - self.low) / fall])
        # `top_cost` is the fall in the value if one more negative ranked first. A model is the likelier to have such
        # negatives, which a sample can miss, the further it is from perfect.
        top_cost = measured.value - sum(outranked) / sum(weight for _, weight in sums)
        optimism = top_cost * (self.high - measured.value) / (self.high - self.low)
        lookalike = Lookalike(target, share, optimism, sum(own_hits) / model.totals[POSITIVE])
        return measured._replace(ranked_influence=influence, lookalike=lookalike)

    def trivial(self, prevalence: float) -> float:
        """In a random order, each positive is reached after flagging a uniformly random share of the rows."""
        table = blind_table((np.arange(1024) + 0.5) / 1024, prevalence)
        return float(self.terms(table.tp, table.fp, (prevalence, 1 - prevalence)).mean())

    def terms(self, tp: Any, fp: Any, totals: Pair) -> Any:
        """Each positive's term."""
        positives, negatives = totals
        terms = self.formula(Cells(tp, fp, positives - tp, negatives - fp), **dict(self.arguments)).value
        # A resample may give no weight to the highest rows, whose terms are then 0/0 and count for nothing.
        return np.nan_to_num(terms, posinf=np.inf, neginf=-np.inf) if np.ndim(terms) > 1 else terms

    def slopes(self, tp: Floats, fp: Floats, partition: Partition) -> tuple[tuple[Floats, Floats], Pair]:
        """How the weighted terms move with one more positive, and with one more negative.

        First, for each term, the difference that it makes whether the new row is flagged. Then the sum over the terms
        for a new row that is not.
        """
        (positives, negatives), side = partition.totals_at(POSITIVE), partition.side(POSITIVE)
        step = 1e-30j * (positives + negatives)

        def slope(tp: Any, fp: Any, totals: Pair) -> Floats:
            return side.weigh(self.terms(tp, fp, totals).imag / step.imag)

        flagged = slope(tp + step, fp, (positives, negatives)), slope(tp, fp + step, (positives, negatives))
        cleared = slope(tp, fp, (positives + step, negatives)), slope(tp, fp, (positives, negatives + step))
        return flagged, (side.groups.sum(cleared[0]), side.groups.sum(cleared[1]))

    def _influence(self, value: Floats, prefixes: list[PrefixSums], sums: list[Floats], partition: Partition) -> Floats:
        tp, fp = partition.through(POSITIVE, at=POSITIVE), partition.through(NEGATIVE, at=POSITIVE)
        (flagged, _), prefix = self.slopes(tp, fp, partition), prefixes[partition.number]
        above, classes = [partition.terms_above(flagged[at], at, prefix) for at in (0, 1)], partition.rows.by_class
        found: Floats = classes.groups.spread(np.concatenate(sums))
        found -= np.concatenate(above)
        found[: len(tp)] += self.terms(tp, fp, partition.totals_at(POSITIVE)) - partition.spread(POSITIVE, value)
        found /= classes.spread(partition.totals[POSITIVE])
        return found


@dataclass(frozen=True)
class AveragePrecision(MeanOverPositives):
    """The step sum, not a trapezoid. Every report has it, so its terms and their slopes are written out for speed."""

    def terms(self, tp: Any, fp: Any, totals: Pair) -> Any:
        # The tiny term matters only in a resample that lacks the top rows, whose weight is then zero.
        return tp / (tp + fp + _TINY)

    def slopes(self, tp: Floats, fp: Floats, partition: Partition) -> tuple[tuple[Floats, Floats], Pair]:
        flagged = tp + fp
        share = partition.side(POSITIVE).weigh(1 / flagged) / flagged
        return (share * fp, -share * tp), (0.0, 0.0)

    def trivial(self, prevalence: float) -> float:
        return prevalence
