"""Groups that are a sample of many, joined into the typical value and the range for a new group.

Centres and studies have their own cases, and are joined by random effects. Readers share theirs, and are joined by
their mean. Each function takes a statistic with an axis of groups, and `wanted` marks those that are to take part.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import special

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.core.estimate import PooledEstimate
from fourfold.inference import paired, random_effects
from fourfold.inference.bivariate import Bivariate
from fourfold.inference.distributions import around, critical_value, two_sided_p, wilson
from fourfold.inference.moments import NO_VARIANCE
from fourfold.inference.proportions import effective_proportions
from fourfold.inference.random_effects import Posterior
from fourfold.inference.statistic import Statistic
from fourfold.metrics.tables import TableMetric
from fourfold.wording import Message

FEWEST_GROUPS = 3
"""Two groups say too little about how groups differ. The posterior of τ then has no mean."""
_CLASS_OF: dict[tuple[str, ...], int] = {("tp", "fn"): 0, ("fp", "tn"): 1}
"""For a rate within one class, that class by the rate's denominator."""


class Pooling(NamedTuple):
    estimate: PooledEstimate
    left_out: Array
    """For each group that could not take part the `Message` that says why, and None for the others."""
    p_value: float = math.nan
    same: bool = False
    """The two models of a difference agree on every row of every group."""


@np.errstate(all="ignore")
def over_centres(statistic: Statistic, wanted: Mask, level: float) -> Pooling:
    """An AUC on the logit scale, or a coefficient or a difference as it is, each with its own variance."""
    value, variance = statistic.value, statistic.standard_error()[0] ** 2
    varies = (variance > NO_VARIANCE) & statistic.within_range
    if statistic.terms and statistic.table is None:
        varies &= ~paired.agree(statistic)
    elif statistic.terms:  # The table's padding gives a variance even where the models never disagree.
        varies = np.ones_like(varies)
    if as_logit := statistic.terms is None and statistic.metric.scale == "logit":
        value, variance = special.logit(value), variance / (value * (1 - value)) ** 2
    left_out = _reasons(statistic, np.isfinite(variance) & varies)
    if same := _of_same(statistic, wanted):
        return same
    if (taken := wanted & ~left_out.astype(bool)).sum() < FEWEST_GROUPS:
        return _of_too_few(taken, left_out)
    if not as_logit:
        variance = np.maximum(variance, _usual_variances(statistic, variance, taken))
    posterior = random_effects.of_estimates(value[taken], variance[taken])
    return _of_posterior(posterior, special.expit if as_logit else np.array, left_out, level)


def _usual_variances(statistic: Statistic, variances: Floats, taken: Mask) -> Floats:
    """What centres of each one's size usually have, by a geometric mean. No centre is taken to have less.

    A slope that is low by chance, or a difference that is small, also has a small variance. Weighing by those alone
    would pull the pooled value down, which shows once the centres are many. This floor is our own.
    """
    classes = np.atleast_2d(statistic.classes.effective_sizes()[_CLASS_OF.get(statistic.metric.denominator, slice(2))])
    sizes = 1 / (1 / classes).sum(axis=0)
    usual: Floats = np.exp(np.average(np.log(variances * sizes)[taken], weights=sizes[taken])) / sizes
    return usual


@np.errstate(all="ignore")
def observed_over_expected(statistic: Statistic, expected: Floats, wanted: Mask, level: float) -> Pooling:
    """On the log scale, with the observed events as Poisson counts. `expected` sums the probabilities.

    Both are divided by the dispersion, a count's variance over its mean. Weights and clusters raise that, and a
    high prevalence lowers it.
    """
    classes, weights = statistic.classes, statistic.classes.row_weights()
    observed, negatives = classes.total_weight
    share = observed[wanted].sum() / (observed + negatives)[wanted].sum()
    dispersion = (1 - share) * ((1 - share) * weights[0] + share * weights[1]) * statistic.design_effect.factor
    left_out = _reasons(statistic, dispersion > 0)
    taken = wanted & ~left_out.astype(bool)
    if (with_events := taken & (observed > 0)).sum() < FEWEST_GROUPS:
        return _of_too_few(with_events, left_out)
    counts = (np.array([observed, expected]) / dispersion)[:, taken]
    return _of_posterior(random_effects.of_ratios(*counts), np.exp, left_out, level)


def _of_posterior(posterior: Posterior, back: Callable[[Any], Any], left_out: Array, level: float) -> Pooling:
    """`back` leads from the scale on which the values were pooled to the metric's own."""
    found = posterior.quantile(0.5), *posterior.interval(level), *posterior.of_a_new_group().interval(level)
    value, low, high, lowest, highest = back(found).tolist()
    estimate = PooledEstimate(value, low, high, "random-effects", None, posterior.median_tau, lowest, highest)
    return Pooling(estimate, left_out, posterior.p_value)


class SummaryPoint:
    """Recall and specificity pooled jointly. Weights and clusters enter as effective numbers of trials."""

    @np.errstate(all="ignore")
    def __init__(self, rates: Sequence[Statistic], wanted: Mask) -> None:
        shares, trials = np.array(
            [effective_proportions(it, [cast(TableMetric, it.metric)])[0] for it in rates]
        ).swapaxes(0, 1)
        self._left_out = np.array([_reasons(rate, np.isfinite(own)) for rate, own in zip(rates, trials, strict=True)])
        self._taken = wanted & ~self._left_out.astype(bool)
        self._hits, self._trials = np.where(self._taken, [shares * trials, trials], 0)
        self.fit = Bivariate(self._hits, self._trials) if self._taken.sum(axis=1).min() >= FEWEST_GROUPS else None

    @np.errstate(all="ignore")
    def pooled(self, metric: TableMetric, level: float) -> Pooling:
        """A metric that recall and specificity alone determine. Only a rate within one class has τ and a prediction."""
        side = _CLASS_OF.get(metric.denominator, 0)
        left_out = self._left_out[side] if metric.proportion else np.full(self._taken.shape[1], None)
        if self.fit is None:
            scarcer = self._taken.sum(axis=1).argmin()
            return _of_too_few(self._taken[scarcer], self._left_out[scarcer])

        def rising(logits: Floats) -> Any:
            """The metric on a scale without limits."""
            return logits[side] if metric.proportion else np.log(_at(metric.through or metric, logits))

        value = float(_at(metric, self.fit.point))
        if math.isnan(value):
            return Pooling(PooledEstimate(value, _why=Message("pool.reasons.no-ratio")), left_out)
        low, _, high = sorted([value, *(float(_at(metric, end)) for end in self.fit.extremes(rising, level))])
        if not metric.proportion:
            return Pooling(PooledEstimate(value, low, high, "bivariate"), left_out)
        hits, trials = self._hits[side, self._taken[side]], self._trials[side, self._taken[side]]
        lowest = highest = None
        if np.count_nonzero((hits > 0) & (hits < trials)) >= FEWEST_GROUPS:
            ends = np.array(random_effects.of_proportions(hits, trials).of_a_new_group().interval(level))
            lowest, *_, highest = sorted([low, high, *_at(metric, np.array([ends, ends])).tolist()])
        tau = float(self.fit.tau[side]) if np.isfinite(self.fit.point[side]) else None
        return Pooling(PooledEstimate(value, low, high, "bivariate", None, tau, lowest, highest), left_out)


def _at(metric: TableMetric, logits: Floats) -> Any:
    """The metric at these logits of recall and specificity."""
    (tp, tn), (fn, fp) = special.expit([logits, -logits])
    return metric.of_cells((tp, fp, fn, tn))


@np.errstate(all="ignore")
def over_readers(statistic: Statistic, covariance: Floats, cases: Floats, wanted: Mask, level: float) -> Pooling:
    """The readers' mean, with both readers and cases taken as samples (Obuchowski and Rockette 1995).

    The readers' spread shows all their noise except what they share, which is the mean `covariance` between two of
    them. The degrees of freedom are Hillis' (2007), but fewer than the `cases` of a class on which the metric rests.
    """
    metric, left_out = statistic.metric, statistic.why
    taken = wanted & np.isfinite(statistic.value)
    if (readers := int(taken.sum())) < FEWEST_GROUPS:
        return _of_too_few(taken, left_out)
    if same := _of_same(statistic, wanted):
        return same
    most_df = max(cases[_CLASS_OF.get(metric.denominator, slice(2))].min() - 1, 1)
    values, covariance = statistic.value[taken], covariance[taken][:, taken] * (most_df + 1) / most_df
    shared = max(covariance[np.triu_indices(readers, 1)].mean(), 0)
    mean, spread = float(values.mean()), values.var(ddof=1) / readers
    if not (error := np.sqrt(spread + shared)) > 1e-12:
        if metric.proportion and not statistic.terms:  # The readers all agree, so only the cases leave any doubt.
            low, _, high = sorted([mean, *np.clip(wilson(mean, most_df + 1, critical_value(level)), 0, 1).tolist()])
            return Pooling(PooledEstimate(mean, low, high, "wilson"), left_out)
        return Pooling(PooledEstimate(mean, _why=Message("reasons.no-variation")), left_out)
    df = min((readers - 1) * (error**2 / spread) ** 2, most_df)
    # For a new reader, the noise that the readers do not share is told from their true differences by random effects.
    noise = max(covariance.diagonal().mean() - shared, 1e-6 * error**2)
    new = random_effects.of_estimates(values, np.full(readers, noise)).of_a_new_group()
    furthest = new._replace(variances=new.variances + shared).quantile((1 + level) / 2)
    margins = np.maximum.accumulate([critical_value(level, df) * error, furthest - mean])
    ends = (mean - margins, mean + margins) if statistic.terms else around(metric, mean, margins)
    (low, lowest), (high, highest) = np.clip(ends, *statistic.limits).tolist()
    estimate = PooledEstimate(mean, low, high, "obuchowski-rockette", None, new.median_tau, lowest, highest)
    return Pooling(estimate, left_out, float(two_sided_p(mean / error, df)))


def _reasons(statistic: Statistic, has_variance: Mask) -> Array:
    """Why each group cannot be weighed against the others, or None."""
    classes, lacking = statistic.classes, np.full(len(has_variance), None)
    lacking[~has_variance] = Message("pool.reasons.no-variance")
    lacking[~has_variance & (classes.rows.min(axis=0) < 2)] = Message("pool.reasons.one-unit")
    lacking[statistic.design.clustered & (classes.units < 2)] = Message("pool.reasons.one-unit")
    return np.where(np.isfinite(statistic.value), lacking, statistic.why)


def _of_too_few(taken: Mask, left_out: Array) -> Pooling:
    return Pooling(PooledEstimate(math.nan, _why=Message("pool.reasons.too-few", count=int(taken.sum()))), left_out)


def _of_same(statistic: Statistic, wanted: Mask) -> Pooling | None:
    known = wanted & np.isfinite(statistic.value)
    if statistic.terms is None or not known.any() or not paired.agree(statistic)[known].all():
        return None
    return Pooling(PooledEstimate(0.0, _why=Message("reasons.models-agree")), statistic.why, 1.0, same=True)
