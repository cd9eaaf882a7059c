"""Which map was taken, and how the probabilities fare before and after it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from fourfold.analyses.calibrate import snippets
from fourfold.analyses.calibrate.columns import Inputs
from fourfold.analyses.calibrate.maps import UNCHANGED, Map
from fourfold.core.estimate import Estimate
from fourfold.results.report import Data, Finding, Model

SHOWN = ("log_loss", "brier", "observed_expected", "calibration_slope", "ici")


class Trial(NamedTuple):
    """One map, judged on rows that it had not seen."""

    method: str
    loss: Estimate
    change: Estimate
    """Its log loss minus that of the probabilities as given."""
    mends: str | None
    """The metric that shows a clear fault of the kind that this map is for, if there is one."""


def is_clear_gain(change: Estimate) -> bool:
    """The whole interval of a change in log loss lies below 0, or an infinite log loss has become finite."""
    return change.value == -math.inf or (change.high is not None and change.high < 0)


def differs_from_one(estimate: Estimate) -> bool:
    return estimate.low is not None and estimate.high is not None and not estimate.low <= 1 <= estimate.high


@dataclass(frozen=True)
class Recalibration:
    data: Data
    findings: tuple[Finding, ...]
    method: str
    map: Map
    """Fitted to all the rows."""
    before: Model
    after: Model
    trials: tuple[Trial, ...]
    folds: int
    level: float
    inputs: Inputs

    @property
    def code(self) -> dict[str, str]:
        """The map in each language; empty if it changes nothing."""
        both = {"python": snippets.python, "sql": snippets.sql}
        return {} if self.map == UNCHANGED else {name: write(self.map, self.inputs) for name, write in both.items()}
