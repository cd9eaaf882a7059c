"""What `explain` says about a metric."""

from dataclasses import dataclass
from typing import Literal

from fourfold.wording import Message


@dataclass(frozen=True)
class Explanation:
    metric: str
    title: Message
    names: dict[str, tuple[str, ...]]
    """By language, what else it is called."""
    meaning: Message
    formula: Message
    pitfalls: Message
    numerator: tuple[str, ...]
    denominator: tuple[str, ...]
    """Cells of the 2×2 table, such as "tp". Both are empty for a metric that needs scores."""
    low: float
    high: float
    better: Literal["higher", "lower", "neither"]
    source: str | None
