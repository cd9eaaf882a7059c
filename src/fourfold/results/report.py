"""What `evaluate` and `compare` find."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fourfold.core.arrays import Array, Floats
from fourfold.core.confusion import Confusion
from fourfold.core.estimate import Estimate
from fourfold.data.account import Account, Selection
from fourfold.data.labels import LABEL, SLOT, Classes
from fourfold.data.roles import Field, Kind
from fourfold.data.scale import Scale
from fourfold.inference.amounts import trivial_cost
from fourfold.inference.bands import Bands
from fourfold.inference.curves import Curves
from fourfold.inference.estimates import Estimates
from fourfold.inference.fold_layout import FoldsSeen
from fourfold.inference.method import Method
from fourfold.inference.statistic import Statistic
from fourfold.metrics.metric import Metric, Parameters
from fourfold.metrics.names import find_metric, in_order
from fourfold.metrics.points import Point
from fourfold.metrics.stops import Stops
from fourfold.metrics.sweep import Sweep
from fourfold.wording import Message


class Data(NamedTuple):
    """The rows behind a result. `n` and `positives` are with counts and without weights.

    With folds they count each case once. With a partial truth, `positives` and `negatives` are of the labelled rows.
    """

    n: int
    positives: int
    truth: str | None
    """The truth column's name; None for a typed-in table, whose classes have no labels of their own."""
    classes: Classes
    prevalence: float
    """The weighted share of positives."""
    weighted: bool
    clusters: int | None
    effective_positives: float
    effective_negatives: float
    """The number of equal, independent rows that would be as precise as each class with its weights and clusters."""
    folds: FoldsSeen | None
    labelled: int | None
    """With a partial truth, the rows that have one."""
    dropped: int = 0

    # A segment has none of the rest.
    files: tuple[str, ...] = ()
    """Absolute paths of the input files, which no output may replace."""
    file_rows: tuple[int, ...] = ()
    """The rows of each file that was stacked. Empty for one file, or the parts of one folder."""
    account: Account | None = None
    """What the input rules did with the rows. A typed-in table has none."""
    selection: Selection = Selection()
    """What `join` and `where` did with them before that."""
    periods: Mapping[str, str] = {}
    """The `by` options that are an axis of time, each with its unit."""
    cuts: Mapping[str, tuple[Field, ...]] = {}
    """The `by` options that cut or combine columns, each with those columns."""
    uneven_labels: tuple[str, ...] = ()
    """With a partial truth, the `by` columns and scores along which the share of labels differs."""
    description: Message | None = None
    """What the rows are, from an analysis for which the usual sentences about them would be wrong."""
    labels: tuple[str, ...] = ()
    """The names of several labels. What is said of the positives is then about the label that has the fewest."""

    def over_labels(self, labels: Mapping[str, "Data"]) -> "Data":
        """These rows, which have any label, given those that each label has."""
        name, rarest = min(labels.items(), key=lambda each: each[1].positives)
        own = ("positives", "truth", "classes", "prevalence", "effective_positives", "effective_negatives")
        said = Message("labels.rows", n=self.n, labels=len(labels), rarest=name, positives=rarest.positives)
        return self._replace(**{it: getattr(rarest, it) for it in own}, description=said, labels=tuple(labels))

    @property
    def negatives(self) -> int:
        return (self.n if self.labelled is None else self.labelled) - self.positives

    @property
    def rows(self) -> int:
        """As `n`, but a case counts in each of its folds."""
        return sum(map(sum, self.folds.classes)) if self.folds else self.n


class Zone(NamedTuple):
    """A range of one model's scores. `n` and `positives` are as in `Data`."""

    name: str
    n: int
    positives: int
    estimates: dict[str, Estimate]
    """Its `risk` and `likelihood_ratio` and, if a prevalence was given, its `risk_at_prevalence`."""
    predicted: float | None
    """The mean of its probabilities, if the scores are probabilities and it has rows."""
    is_quantile: bool
    """Its edges were found so as to make the zones equal in size."""


@dataclass(frozen=True)
class Model:
    """Everything about one model on one set of rows."""

    name: str
    kind: Kind
    threshold: float | None
    default_threshold: bool
    """The threshold is 0.5 because none was given."""
    labels: Classes | None
    """For `pred`, the column's own labels for flagged and not flagged."""
    scale: Scale
    """Translates `threshold` and the sweep's thresholds, which are on the inner axis, into the user's units."""
    parameters: Parameters
    confusion: Confusion | None
    """Sums of weights if there are weights; None for scores without a threshold."""
    rows: Confusion | None
    """The same table without weights."""
    metrics: dict[str, Estimate]
    """Those to show, in the catalogue's order."""
    evidence: dict[str, Estimate]
    """These and any others that came for free, for the findings."""
    statistics: Mapping[str, Statistic]
    """What the intervals of `metrics` were made from. A segment keeps only those with a point or with folds."""
    sweep: Sweep | None
    """None for labels, within segments, and when no ranking or probability metric was asked for."""
    bands: Bands
    distinct_scores: int | None
    certain_and_wrong: int
    """Rows given the probability 0 for their true class."""
    stops: Stops | None = None
    """The tables that a page offers beside those of the sweep. Segments have them too."""
    zones: tuple[Zone, ...] = ()
    prevalences: tuple[float, ...] = ()
    """If the metrics are means over several labels, each label's share of positives."""

    @cached_property
    def curves(self) -> Curves:
        """The numbers that figures draw."""
        return Curves(self.sweep, self.distinct_scores, self.confusion, self.parameters, self.scale, self.bands)

    @property
    def points(self) -> dict[str, Point]:
        """For each metric at an operating point, where that lies."""
        return {name: each.point for name, each in self.statistics.items() if each.point}

    @cached_property
    def by_fold(self) -> dict[str, list[float]]:
        """For each of `metrics`, its value in each fold."""
        return {name: each.folds.values.tolist() for name, each in self.statistics.items() if each.folds}

    def trivial(self, name: str, prevalence: float) -> float | None:
        """The best score of a model that ignores its input, for a metric of this model where that makes sense."""
        shares = self.prevalences or (prevalence,)
        if name not in self.evidence or not all(0 < share < 1 for share in shares):
            return None
        if (statistic := self.statistics.get(name)) and (cost := trivial_cost(statistic)) is not None:
            return cost
        scores = list(map(find_metric(name).given(self.parameters).trivial, shares))
        mean = sum(math.nan if score is None else score for score in scores) / len(scores)
        return mean if math.isfinite(mean) else None

    def lacks(self, metric: Metric) -> Message:
        """What the model needs in order to have a metric that is not among `metrics`."""
        has_table = self.kind == "pred" or self.threshold is not None
        return metric.given(self.parameters).lacks(self.kind, has_table) or Message("options.needs.metrics")


class Difference(NamedTuple):
    """One metric of a model minus that of the baseline, on the same rows."""

    baseline: str
    model: str
    metric: str
    estimate: Estimate
    p_value: float | None
    p_adjusted: float | None
    """Holm-adjusted across the models compared on this metric."""
    verdict: Literal["better", "worse", "cannot-tell", "same"]
    """From the adjusted p-value and the metric's direction. `same`: the models agree on every row."""


class Differences(NamedTuple):
    """A `Difference` in each of several groups, as columns."""

    baseline: str
    model: str
    metric: str
    estimates: Estimates
    p_adjusted: Floats
    verdicts: Array

    def at(self, group: int) -> Difference:
        p_value, estimate = self.estimates.test(group)[0], self.estimates.estimate(group)
        adjusted = None if p_value is None else self.p_adjusted.item(group)
        return Difference(
            self.baseline, self.model, self.metric, estimate, p_value, adjusted, self.verdicts.item(group)
        )


@dataclass(frozen=True, repr=False)
class Finding:
    """Something that deserves attention. `code` is stable, and `model` is None if it is about the data."""

    code: str
    severity: Literal["info", "warning"]
    _words: Message
    model: str | None = None

    @property
    def message(self) -> str:
        """What was found and what to do about it, in English. A result's `to_dict` has other languages."""
        return str(self._words)

    def __repr__(self) -> str:
        shown = (f"{name}={getattr(self, name)!r}" for name in ("code", "severity", "model", "message"))
        return f"Finding({', '.join(shown)})"


class Segment(NamedTuple):
    """The rows that share one value of a `by` column."""

    data: Data
    models: tuple[Model, ...]
    comparisons: tuple[Difference, ...] = ()
    """Their p-values are adjusted across the column's segments too."""

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)


@dataclass(frozen=True, eq=False)
class Segments(Mapping[str, Segment]):
    """The segments of one `by` as columns. Looking one up by its name makes its `Segment`."""

    names: tuple[str, ...]
    data: tuple[Data, ...]
    estimates: Mapping[str, dict[str, Estimates]]
    """By the name of a model, the metrics of its `evidence`."""
    comparisons: tuple[Differences, ...]
    models_at: Callable[[int], Iterator[Model]]
    _made: dict[str, Segment] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Segment:
        if name not in self._made:
            at = self._places[name]
            comparisons = tuple(each.at(at) for each in self.comparisons)
            self._made[name] = Segment(self.data[at], tuple(self.models_at(at)), comparisons)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class Gap(NamedTuple):
    """One metric of a model in the highest segment of a `by`, minus that in the lowest."""

    by: str
    model: str
    metric: str
    estimate: Estimate
    """Its bounds hold although the two segments were picked from many. `low` is 0 unless some pair differs clearly."""
    highest: str | None
    lowest: str | None
    p_value: float | None
    """For all the segments being equal."""
    clearest: tuple[str, str] | None
    """The higher and the lower segment of the pair that gives `low`, if that is above 0."""
    left_out: int
    """The number of segments in which the metric is undefined."""


class Advice(NamedTuple):
    """The metric for a goal, why, and what to read beside it."""

    goal: str
    metric: str
    companions: tuple[str, ...]
    reasons: tuple[Message, ...]
    cautions: tuple[Message, ...]


@dataclass(frozen=True)
class Report:
    data: Data
    method: Method
    models: tuple[Model, ...]
    comparisons: tuple[Difference, ...]
    segments: dict[str, Segments]
    """By column."""
    advice: Advice | None = None
    findings: tuple[Finding, ...] = ()
    verdict: tuple[Message, ...] = ()
    """The few plain sentences that open the report."""
    headline: tuple[str, ...] = ()
    """The few metrics that matter here, the leading one first. Not every model need have each."""
    asked: tuple[str, ...] = ()
    """The metrics that the user named, in their order."""
    gaps: tuple[Gap, ...] = ()

    @property
    def metric_names(self) -> list[str]:
        """The metrics that any model has, in the catalogue's order."""
        return in_order(name for model in self.models for name in model.metrics)

    @property
    def columns(self) -> list[tuple[str, Model]]:
        """With several labels, each label with each of its own models, named after its column. Else nothing."""

        def column(model: str, label: str) -> str:
            return model.replace(SLOT, label) if SLOT in model else f"{model}[{label}]"

        labels = self.segments[LABEL].items() if self.data.labels else ()
        return [(label, replace(it, name=column(it.name, label))) for label, own in labels for it in own.models]
