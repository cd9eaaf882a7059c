"""How intervals are to be made."""

from typing import Literal, NamedTuple

IntervalKind = Literal["auto", "exact", "bootstrap", "conservative", "none"]


class Method(NamedTuple):
    interval: IntervalKind = "auto"
    level: float = 0.95
    resamples: int = 2000
    seed: int = 0

    @property
    def conservative(self) -> bool:
        """Each bound must hold on its own, as those of a gate do."""
        return self.interval == "conservative"

    @property
    def exact(self) -> bool:
        """Proportions get Clopper and Pearson's bounds."""
        return self.interval in ("exact", "conservative")
