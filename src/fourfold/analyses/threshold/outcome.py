"""What a search for a threshold found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from fourfold.analyses.threshold.objective import Objective
from fourfold.core.confusion import Confusion
from fourfold.data.scale import Scale
from fourfold.results.report import Data, Finding


@dataclass(frozen=True)
class OptimismCorrected:
    """What to expect of the chosen threshold on new data."""

    expected: dict[str, float]
    flagged: float
    """The weighted share of rows."""
    thresholds: tuple[float, float]
    """Four in five of the resamples' thresholds lie between these."""
    resamples: int
    offered: int
    """The resamples in which a threshold qualified."""


@dataclass(frozen=True, kw_only=True)
class ChosenThreshold:
    data: Data
    findings: tuple[Finding, ...] = ()
    model: str
    objective: Objective
    """Its confidence is None if there are no requirements."""
    scale: Scale
    """Translates the thresholds here, which are on the inner axis, into the user's units."""
    bounds: Sequence[float | None]
    """For each requirement, the least (for a ceiling, the most) that its metric is on new data, if that is assured."""
    default_objective: bool
    threshold: float | None = None
    """None if no threshold qualifies. There is then no table, and `apparent` is empty."""
    confusion: Confusion | None = None
    counts: Confusion | None = None
    """The same table without weights."""
    apparent: dict[str, float] = field(default_factory=dict)
    corrected: OptimismCorrected | None = None

    @property
    def expected(self) -> dict[str, float]:
        return self.corrected.expected if self.corrected else {}
