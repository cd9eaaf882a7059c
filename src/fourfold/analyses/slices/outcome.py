"""What a search for slices found."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from fourfold.analyses.slices.worst import WorstRow
from fourfold.core.estimate import Estimate
from fourfold.data.scale import Scale
from fourfold.inference.method import Method
from fourfold.results.report import Data, Finding


@dataclass(frozen=True)
class Slice:
    """A group of rows in which the model is clearly worse than on the rest."""

    where: list[str]
    """The rules that select exactly its rows, for the option `where`. They start with those that the search had."""
    n: int
    """The number of its rows in all the data."""
    estimate: Estimate
    """The metric in those of its rows that the search did not see."""
    rest: Estimate
    """The same in the rows that are in no slice or, for a harder group, in neither kind of group."""
    p_adjusted: float
    """Adjusted for the number of groups that were tested."""
    n_confirming: int
    """The number of rows behind `estimate`."""


@dataclass(frozen=True)
class SearchAccount:
    """What was searched."""

    features: tuple[str, ...]
    skipped: Mapping[str, str]
    """The columns that were not searched, each with the code of the reason."""
    aliases: Mapping[str, str]
    """For each column whose name cannot stand in a rule, what stands there instead, such as `@3`."""
    searched: int
    confirming: int
    """The numbers of rows in the two parts. Both are 0 if they were too few."""
    sampled: bool
    """The two parts are a random sample of the rows."""


@dataclass(frozen=True)
class Slicing:
    data: Data
    findings: tuple[Finding, ...]
    slices: tuple[Slice, ...]
    harder: tuple[Slice, ...]
    worst: tuple[WorstRow, ...] | None
    """None unless they were asked for."""
    given_rules: int
    """How many rules the search itself had. They open each group's `where`."""
    model: str
    scale: Scale
    metric: str
    threshold: Hashable
    """In the user's units; None unless the metric depends on it."""
    overall: Estimate
    search: SearchAccount
    method: Method
