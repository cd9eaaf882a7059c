"""The population stability index of some periods against a reference, with its bounds. Their method is our own.

With the shares p and q of the same bins, PSI = Σ (p - q) ln(p/q). Chance alone adds about (bins - 1)(1/n + 1/m) to it
(Yurdakul 2018), and a nearly empty bin far more. So a bound is the PSI of shares that have been moved towards each
other, or apart, as far as the likelihood allows.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from fourfold.core.arrays import Floats
from fourfold.inference.cell_sums import CellSums
from fourfold.inference.distributions import Ends, critical_value
from fourfold.inference.estimates import Estimates
from fourfold.inference.windows import Windows
from fourfold.wording import Message

_HALVINGS = 20
_PULLS = 2.0 ** np.arange(-3, 4)
"""The weights of the period in the points where the shares may meet, as multiples of its weight in their mean."""
_LACKING: Any = Message("reasons.one-unit"), Message("monitor.waiting.no-rows")


class Histograms(NamedTuple):
    """How the predictions of some groups fall into bins. The groups are the last axis."""

    shares: Floats
    rows: Floats
    size: Floats
    """How many equal, independent rows they are worth."""
    units: Floats
    """Kish's effective number of the clusters, or without clusters of the rows."""
    df: Floats
    """What chance adds to a deviance at that size: the bins less one, or less if clusters move few contrasts."""

    @classmethod
    def empty(cls, bins: int, groups: int) -> "Histograms":
        return cls(np.zeros((bins, groups)), *np.zeros((len(cls._fields) - 1, groups)))

    @classmethod
    def of(cls, bins: CellSums) -> "Histograms":
        """The size is that for the contrast of bins that weights and clusters harm most."""
        total, units = bins.total_weight.sum(axis=0), bins.effective_size()
        shares = bins.total_weight / total
        centring = (np.eye(len(shares))[..., None] - shares[:, None]) / np.sqrt(np.where(shares, shares, 1))[:, None]
        covariance = np.einsum("ikg,klg,jlg->gij", centring, bins.second, centring)
        variance = np.fmax(np.linalg.eigvalsh(covariance)[:, -1], bins.row_square.sum(axis=0))
        return cls(shares, bins.rows.sum(axis=0), total**2 / variance, units, covariance.trace(0, 1, 2) / variance)

    @property
    def has_variance(self) -> Any:
        """One unit shows none, and so gives no bounds."""
        return self.units > 1 + 1e-9

    def over(self, windows: Windows, clustered: bool) -> "Histograms":
        """Those of the windows. With clusters, the periods' errors are taken to be as alike as they can be."""
        errors = self.size**-0.5
        error = windows.mean(errors) * (1 if clustered else windows.error_ratio(errors, None))
        return Histograms._make(map(windows.mean, self))._replace(size=error**-2)


def psi(period: Histograms, reference: Histograms) -> Any:
    """A bin that is empty on one side gets half a row there, but no more than the other side's share."""
    p, q = period.shares, _like(reference.shares, period.shares)
    own, other = np.minimum(0.5 / period.rows, q), np.minimum(0.5 / reference.rows, p)
    return _divergence(np.where(p, p, own), np.where(q, q, other))


def psi_bounds(period: Histograms, reference: Histograms, z: float) -> Ends:
    """The deviance of equal shares is a noncentral χ², whose root is nearly normal with a variance of at most 1.

    The root of its noncentrality is the distance between the true shares. The shares move by the gap from the distance
    that was seen to each bound of that. They move along several lines, and the one that changes PSI most counts.
    """
    p, q = period.shares[..., None], _like(reference.shares, period.shares)[..., None]
    value, n, m = psi(period, reference), period.size[..., None], reference.size
    common = (_PULLS * n * p + m * q) / (_PULLS * n + m)

    def moved(step: Any) -> tuple[Floats, Floats]:
        return common + step * (p - common), common + step * (q - common)

    def distance(step: Any) -> Any:
        own, other = moved(step)
        return np.sqrt(2 * (n * special.kl_div(p, own) + m * special.kl_div(q, other)).sum(axis=0).clip(0))

    def bound(allowed: Floats, furthest: Any) -> Any:
        near, far = np.ones(common.shape[1:]), furthest
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            within = distance(middle) < allowed
            near, far = np.where(within, middle, near), np.where(within, far, middle)
        return _divergence(*moved(far))

    t = -special.stdtrit(np.minimum(period.units, reference.units)[..., None] - 1, special.ndtr(-z))
    seen = distance(0).min(axis=-1, keepdims=True)
    # The lower bound takes off the most that chance can add, and the upper bound only what it is seen to add.
    least = np.sqrt(((seen - t).clip(0) ** 2 - (len(p) - 2)).clip(0))
    most = np.sqrt(((seen + t) ** 2 - (np.minimum(period.df, reference.df)[..., None] - 1)).clip(0))
    low = np.where(least > 0, bound(seen - least, 0.0), 0).min(axis=-1)
    high = np.fmax(bound(most - seen, 1 + 2 * most / seen), most**2 * (1 / n + 1 / m)).max(axis=-1)
    return np.minimum(low, value), np.maximum(high, value)


def psi_estimates(periods: Histograms, reference: Histograms, level: float) -> Estimates:
    has_rows, bounded = periods.rows > 0, periods.has_variance & reference.has_variance
    low, high = np.where(bounded, psi_bounds(periods, reference, critical_value(level)), np.nan)
    why = np.where(bounded, None, np.where(has_rows, *_LACKING))
    return Estimates(np.where(has_rows, psi(periods, reference), np.nan), low, high, "moved-shares", why, np.nan, False)


def _like(shares: Floats, others: Floats) -> Floats:
    return shares.reshape(-1, *[1] * (others.ndim - 1))


def _divergence(p: Floats, q: Floats) -> Any:
    return (special.kl_div(p, q) + special.kl_div(q, p)).sum(axis=0)
