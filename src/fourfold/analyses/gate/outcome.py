"""What a gate decided."""

from dataclasses import dataclass
from typing import Literal

from fourfold.analyses.requirements import Requirement
from fourfold.core.estimate import Estimate
from fourfold.inference.method import Method
from fourfold.results.report import Data, Finding

Verdict = Literal["pass", "fail", "inconclusive"]
Lack = Literal["rows", "positives", "negatives"]
MOST_GROWTH = 100_000
"""The rows needed are looked for up to so many times those at hand."""


@dataclass(frozen=True)
class Check:
    """One requirement, of one model, on all the rows or on one segment."""

    requirement: Requirement
    model: str
    estimate: Estimate
    """For a relative requirement, of the model's value minus the baseline's. Its bounds may be infinite."""
    verdict: Verdict
    n: int
    rows_needed: int | None = None
    """For an inconclusive check, about how many rows in all would settle it if they were like these."""
    by: str | None = None
    segment: str | None = None
    lacking: Lack | None = None
    """What the check needs and the data lack altogether, which leaves it inconclusive."""


@dataclass(frozen=True)
class Decision:
    data: Data
    findings: tuple[Finding, ...]
    method: Method
    baseline: str | None
    checks: tuple[Check, ...]

    @property
    def verdict(self) -> Verdict:
        """That of the worst check."""
        verdicts = {check.verdict for check in self.checks}
        return "fail" if "fail" in verdicts else "inconclusive" if "inconclusive" in verdicts else "pass"
