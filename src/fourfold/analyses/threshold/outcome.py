"""What a search for a threshold found."""

from dataclasses import dataclass, field

from fourfold.core.confusion import Confusion
from fourfold.data.scale import AS_GIVEN, Scale
from fourfold.metrics.metric import Parameters
from fourfold.results.report import Data, Finding


@dataclass(frozen=True)
class Bound:
    """One requirement at the chosen threshold."""

    text: str
    metric: str
    is_floor: bool
    bound: float | None
    """The least, or for a ceiling the most, that the metric is on new data. None without confidence or threshold."""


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
class Choice:
    data: Data
    findings: tuple[Finding, ...] = ()
    model: str
    objective: str
    """A metric's name, or "cost"."""
    default_objective: bool
    costs: tuple[float | str, float | str] | None
    """Of a false positive and of a false negative: a number, or the name of a column."""
    parameters: Parameters
    confidence: float | None
    requirements: tuple[Bound, ...]
    scale: Scale = AS_GIVEN
    """Translates the thresholds here, which are on the inner axis, into the user's units."""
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
