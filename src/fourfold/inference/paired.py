"""The difference between two models on the same rows: its interval and test, without resampling."""

import math
from typing import NamedTuple

import numpy as np

from fourfold.core.arrays import Array, Floats
from fourfold.core.estimate import Estimate
from fourfold.inference import distributions
from fourfold.inference.cells import CellSums, gradient
from fourfold.inference.intervals import Bounds, marks, settle, with_half_rows
from fourfold.inference.method import Method
from fourfold.inference.spread import Key
from fourfold.inference.study import Study
from fourfold.metrics.catalogue import CATALOGUE, Metric, Parameters
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message

# A joint table has eight cells. These give each one's cell in the model's own table, and in the baseline's.
_OWN = np.array([0, 1, 2, 3, 0, 1, 2, 3])
_BASE = np.array([0, 1, 0, 1, 2, 3, 2, 3])
_DISCORDANT = (_OWN != _BASE).astype(np.float64)


class Contrast(NamedTuple):
    estimate: Estimate
    p_value: float | None = None
    same: bool = False
    """The models agree on every row, as far as this metric can see."""


SAME = Contrast(Estimate(0.0, _why=Message("reasons.models-agree")), 1.0, same=True)


def difference(study: Study, key: Key, method: Method) -> Contrast:
    """The model's value minus the baseline's."""
    assert key.baseline is not None
    metric = CATALOGUE[key.metric]
    own, base = (study.models[number].values[key.metric] for number in (key.model, key.baseline))
    value = own.value - base.value
    if why := own.why or base.why:
        return Contrast(Estimate(value, _why=why))
    if method.interval == "none":
        return Contrast(Estimate(value, _why=Message("reasons.not-asked")))
    if not metric.smooth:
        code = "reasons.describes-the-fit" if metric.option else "reasons.needs-bootstrap"
        return Contrast(Estimate(value, _why=Message(code)))
    if metric.family == "threshold":
        parameters = study.models[key.model].subject.parameters
        return _of_table(study.joint[key.model], metric, parameters, value, study.design.plain, method.level)
    return _of_rows(study, key, value, method.level)


def within_range(metric: Metric, value: float, bounds: Bounds | Message) -> Estimate:
    return settle(value, bounds, metric.low - metric.high, metric.high - metric.low)


def _of_table(
    joint: CellSums, metric: Metric, parameters: Parameters, value: float, plain: bool, level: float
) -> Contrast:
    def formula(cells: Array) -> Floats:
        own, base = (metric.ratio(Cells(*(np.eye(4)[:, of] @ cells)), parameters).value for of in (_OWN, _BASE))
        difference: Floats = own - base
        return difference

    if not joint.rows @ _DISCORDANT:
        return SAME
    if joint.units < 2:
        return Contrast(Estimate(value, _why=Message("reasons.one-unit")))
    # Half a row for each kind of disagreement keeps a handful of them from passing for certainty.
    smoothed = joint.mass + _DISCORDANT * joint.row_weights() / 2
    spread = with_half_rows(joint, gradient(formula, smoothed), _DISCORDANT)
    error, freedom = distributions.standard_error(spread, joint.units)
    contrast = _wald(metric, value, float(formula(smoothed)), error, freedom, level, "linearized")
    among = marks(metric.denominator)
    if not (plain and metric.proportion and (among[_OWN] == among[_BASE]).all()):
        return contrast
    # The denominator does not depend on the predictions, so the disagreements within it are a fair coin's.
    gain = marks(metric.numerator)[_OWN] - marks(metric.numerator)[_BASE]
    exact = distributions.mcnemar(float(joint.rows[gain > 0].sum()), float(joint.rows[gain < 0].sum()))
    return Contrast(_wald(metric, value, float(formula(smoothed)), error, math.inf, level, "mcnemar").estimate, exact)


def _of_rows(study: Study, key: Key, value: float, level: float) -> Contrast:
    metric, spread, (positives, negatives) = CATALOGUE[key.metric], study.spreads[key], study.classes.rows.tolist()
    own = study.spreads[key._replace(baseline=None)]
    if not spread.square > 1e-20 * own.square + 1e-28 * value**2 + 1e-150:
        return SAME if abs(value) < 1e-12 else Contrast(Estimate(value, _why=Message("reasons.no-variation")))
    if study.classes.units < 2 or (metric.family == "ranking" and min(positives, negatives) < 2):
        return Contrast(Estimate(value, _why=Message("reasons.one-unit")))
    if key.metric == "roc_auc" and study.design.plain:
        error = distributions.delong_error(spread, positives, negatives)
        return _wald(metric, value, value, error, math.inf, level, "delong")
    return _wald(metric, value, value, *distributions.standard_error(spread, study.classes.units), level, "linearized")


def _wald(
    metric: Metric, value: float, centre: float, error: float, freedom: float, level: float, name: str
) -> Contrast:
    reach = distributions.critical_value(level, freedom) * error
    estimate = within_range(metric, value, Bounds(centre - reach, centre + reach, name))
    return Contrast(estimate, distributions.two_sided_p(centre / error, freedom))
