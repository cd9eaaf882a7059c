"""The size that a study needs, and what it was planned for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fourfold.advice.phrases import noun
from fourfold.core.estimate import Estimate
from fourfold.inference.method import Method
from fourfold.results.report import Data, Finding
from fourfold.wording import Message


class Target(NamedTuple):
    """One quantity that the study is planned for."""

    metric: str
    model: str | None
    baseline: str | None
    """If there is one, the quantity is the model's value minus this model's."""
    require: str | None
    pilot: Estimate | None
    planned: Estimate
    """The interval that the study gets if it comes out as expected."""

    @property
    def noun(self) -> Message:
        if self.baseline is None:
            return noun(self.metric)
        return Message("plan.difference", metric=noun(self.metric), model=self.model, baseline=self.baseline)


@dataclass(frozen=True)
class StudySize:
    data: Data | None
    """The pilot, if there is one."""
    findings: tuple[Finding, ...]
    n: int
    positives: int
    clusters: int | None
    targets: tuple[Target, ...]
    method: Method
    width: float | None
    power: float | None
    expected: Mapping[str, float]
    prevalence: float | None

    @property
    def sizes(self) -> dict[str, int | None]:
        return {"n": self.n, "positives": self.positives, "clusters": self.clusters}
