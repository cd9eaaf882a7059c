"""What a metric is: one object that carries its parameters and knows how to measure itself.

Each kind of metric is a subclass, beside its formulas: `TableMetric`, `RankingMetric` and `ProbabilityMetric`.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from fourfold.core import options
from fourfold.core.arrays import Array, Floats, Mask
from fourfold.core.errors import refusal
from fourfold.data.rows import Rows
from fourfold.metrics.partitions import Partition
from fourfold.metrics.predictions import Predictions
from fourfold.metrics.threshold import Cells
from fourfold.wording import Message, Option

Family = Literal["threshold", "ranking", "probability"]
Parameters: TypeAlias = Mapping[str, Any]
"""The options of an analysis that were given and that some metric takes, such as `beta`."""

NO_PARAMETERS: Parameters = {}

_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "beta": options.positive,
    "prevalence": options.fraction,
    "cost_fp": options.positive,
    "cost_fn": options.positive,
    "k": options.whole,
    "clip": options.up_to_half,
    "standardize": lambda name, value: bool(value),
}


class Parameter(NamedTuple):
    """A number that a metric's name carries, as `fpr` in `partial_auc@fpr=0.1`. It is a share unless it `counts`."""

    name: str
    example: float
    closed: Literal["neither", "low", "high", "both"] = "neither"
    """Which ends of the range from 0 to 1 it may take."""
    counts: bool = False
    """A whole number from 1 on is allowed too, and counts rows."""

    @property
    def expected(self) -> Message:
        return Message(f"points.expected.{'counts' if self.counts else self.closed}")

    def checked(self, value: float) -> float | None:
        """The value if it is allowed, with a count as an integer."""
        if self.counts and 1 <= value < 2**53 and value.is_integer():
            return int(value)
        ends = {"neither": (), "low": (0,), "high": (1,), "both": (0, 1)}[self.closed]
        return value if 0 < value < 1 or value in ends else None

    def key(self, metric: str, value: float) -> str:
        return f"{metric}@{self.name}={np.format_float_positional(value, trim='-')}"

    def shown(self, value: float) -> str:
        return f"{value:,}" if isinstance(value, int) else f"{100 * value:.10g}%"


class Lookalike(NamedTuple):
    """What rows that the sample missed would do to a value, if they looked like the other class.

    `target` and `share` have shape (2, groups): first for missed positives, then for missed negatives. A weight t of
    them moves the value to (S·value + t·target)/(S + t), where S is `share` times the weight of all rows.
    """

    target: Floats
    share: Floats
    optimism: Floats | None = None
    """About how much too high the value is, because a sample tends to lack the rare negatives that rank first."""
    own_hits: Floats | None = None
    """How much too high it is because each positive counts itself among the rows flagged down to its score."""


class Stakes(NamedTuple):
    """What rows that the sample missed would do to a mean of amounts. Each field has shape (classes, groups).

    A weight t of them moves the value by t/(`weight` + t) times their amount less the `centre`. If the model gets them
    right, their amount is 0.
    """

    weight: Floats
    centre: Floats
    mean: Floats
    typical: Floats
    large: Floats
    """Σa/n, Σa²/Σa and Σa³/Σa² over the amounts a of the class, leaving out zeros. Infinite if they are unknown."""
    sigma: Floats
    """That of a lognormal distribution fitted to those amounts."""
    all_wrong: Floats
    """The value if a model gets the whole class wrong and the other right, by flagging nobody or everyone."""


class Pieces(NamedTuple):
    """The terms of a sum of absolute gaps, each with shape (pieces, groups)."""

    gaps: Floats
    errors: Floats
    """Their standard errors, if the rows are independent."""


class Measurement(NamedTuple):
    """A metric's value on some rows, with what an interval needs to know about it.

    A row's influence is the derivative of the value by that row's weight. A metric gives it either for rows in any
    order, or for partitions of the ranked rows, and lists it as `Rows.by_class` does. In a group without a finite
    value it is 0 or NaN.
    """

    value: Floats
    """In each group. If the weights have a leading axis of resamples, so has it."""
    why: Array
    """In each group where the value is not finite, the `Message` that says why. None in the others."""
    influence: Callable[[Rows], Floats] | None = None
    ranked_influence: Callable[[Partition], Floats] | None = None
    point: Array | None = None
    """For an operating point, each group's `Point` or None."""
    lookalike: Lookalike | None = None
    pieces: Pieces | None = None
    stakes: Stakes | None = None


@dataclass(frozen=True)
class Metric:
    """Its names, meaning and pitfalls stand under its name in `wording/metrics.toml`."""

    name: str
    """The key in results."""
    _: KW_ONLY
    family: Family
    """What it needs: a 2×2 table, an ordering of the rows, or probabilities."""
    needs_threshold: bool = False
    """It depends on which rows the model's own threshold flags."""
    better: Literal["higher", "lower", "neither"] = "higher"
    low: float = 0.0
    high: float = 1.0
    ideal: float | None = None
    """The best value, where neither higher nor lower is better."""
    parameter: Parameter | None = None
    """Its name must carry this number, which the formula gets as a keyword."""
    mirror: Parameter | None = None
    """Its name may carry this number instead, which is one minus the `parameter`."""
    at_value: float | None = None
    """That number, once the name has given it."""
    option: str | None = None
    """It exists only when this option is given. The formula gets the option's value as a keyword."""
    optional: tuple[str, ...] = ()
    """Keywords that the formula can do without."""
    arguments: tuple[tuple[str, Any], ...] = ()
    """The keywords of the formula that have been bound so far."""
    reported: bool = True
    """A report has it without being asked."""
    smooth: bool = True
    """Each row has an influence on it, which gives it an interval and a paired test without resampling."""
    resampled: bool = True
    """It can be worked out for many resamples at once, so it has a bootstrap interval."""
    pools_folds: bool = False
    """It is biased in a sample as small as a fold, so it is taken from the folds of each repeat together."""
    numerator: tuple[str, ...] = ()
    denominator: tuple[str, ...] = ()
    """The cells of the 2×2 table that it is made of, if any."""
    proportion: bool = False
    """It is the sum of the numerator's cells over the sum of the denominator's, so binomial intervals apply."""
    limits: Literal["misses", "false-alarms"] | None = None
    """The one kind of error that a good value keeps rare, if it cares about only one."""
    clear_gap: float | None = None
    """For a metric without a test, the difference from which one model is customarily called better."""

    reads: ClassVar[Literal["table", "ranking", "rows"]]
    """Whether it is computed from the 2×2 table, from partitions of the ranked rows, or from blocks of rows."""
    describes_fit: ClassVar[bool] = False
    """It is a fact about these very rows, as AIC is, and estimates nothing."""
    pairwise: ClassVar[bool] = False
    """It is the share of all pairs of a positive and a negative that are in order: a two-sample U-statistic."""
    absolute: ClassVar[bool] = False
    """It is a sum of absolute gaps, to which chance only adds. It gives its `Pieces` and an influence."""
    maximum: ClassVar[bool] = False
    """It is the largest gap between the two classes' distribution functions, and so too high in a sample."""
    of_amounts: ClassVar[bool] = False
    """It is a mean of amounts in the user's own unit, which may have a heavy tail. It gives its `Stakes`."""

    @property
    def title(self) -> Message:
        """What it is called at the head of a column."""
        return self._at(Message(f"metrics.{self.stem}.name"))

    @property
    def noun(self) -> Message:
        """What it is called inside a sentence."""
        return self._at(Message(f"metrics.{self.stem}.noun"))

    @property
    def stem(self) -> str:
        """Its name in the catalogue, without a parameter."""
        return self.name.partition("@")[0]

    @property
    def counts_rows(self) -> bool:
        """Its parameter is a number of rows, which sampling weights would leave without meaning."""
        return isinstance(self.at_value, int)

    def about(self, part: str) -> Message:
        """Its "meaning", "formula" or "pitfalls"."""
        return Message(f"metrics.{self.stem}.{part}")

    def _at(self, words: Message) -> Message:
        if self.parameter is None or self.at_value is None:
            return words
        code = "at-mirror" if self.parameter == self.mirror else "at"
        return Message(f"metrics.{self.stem}.{code}", metric=words, value=self.parameter.shown(self.at_value))

    @property
    def unbounded(self) -> bool:
        """It has no limit on either side."""
        return self.low == -math.inf and self.high == math.inf

    @property
    def scale(self) -> Literal["logit", "log", "linear"]:
        """Where its sampling distribution is nearest to normal. The logit of a range -1 to 1 is Fisher's z."""
        return "linear" if self.low == -math.inf else "log" if self.high == math.inf else "logit"

    def at(self, value: float) -> Self:
        """This metric with its parameter."""
        assert self.parameter is not None
        named = replace(self, name=self.parameter.key(self.stem, value), at_value=value)
        return named.bound(**{self.parameter.name: value})

    def takes(self, option: str) -> bool:
        return option == self.option or option in self.optional

    def given(self, parameters: Parameters) -> Self:
        """This metric with the options that it takes bound."""
        taken = parameters and {name: value for name, value in parameters.items() if self.takes(name)}
        return self.bound(**taken) if taken else self

    def with_keywords(self, **keywords: Any) -> Self:
        """This metric with the keywords of a plain function, each checked. None means not given."""
        given = {name: value for name, value in keywords.items() if value is not None}
        if unused := [Option(*item) for item in given.items() if not self.takes(item[0])]:
            raise refusal("objects.unused-option", name=self.name, given=unused[0])
        if self.option and self.option not in (*given, *self.optional):
            raise refusal("objects.needs-option", name=self.name, option=self.option)
        if self.parameter and self.at_value is None:
            raise refusal("objects.needs-parameter", name=self.name, remedy=self.lacks("prob", has_table=True))
        return self.bound(**{name: _CHECKS[name](name, value) for name, value in given.items()}) if given else self

    def bound(self, **arguments: Any) -> Self:
        return replace(self, arguments=tuple((dict(self.arguments) | arguments).items()))

    def lacks(self, kind: str, has_table: bool) -> Message | None:
        """What a model with this kind of prediction would need in order to have this metric."""
        if self.parameter and self.at_value is None:
            return Message("points.needs-parameter", example=self.parameter.key(self.name, self.parameter.example))
        if self.needs_threshold and not has_table:
            return Message("options.needs.threshold")
        if self.family == "ranking" and kind == "pred":
            return Message("options.needs.scores")
        if self.family == "probability" and kind != "prob":
            return Message("options.needs.probabilities")
        if self.option and self.option not in dict(self.arguments):
            return Message(f"options.needs.{self.option}")
        return None

    def check_with_weights(self) -> None:
        if self.counts_rows:
            raise refusal("points.count-with-weights", name=self.name, example=f"{self.name.partition('=')[0]}=1%")

    def measure(self, shares: list[Any], model: Predictions) -> Measurement:
        """The value, from what each partition or block of rows contributed."""
        raise NotImplementedError

    def of_table(self, table: Cells) -> Any:
        """The value of a metric of the 2×2 table. The cells may be arrays."""
        raise NotImplementedError

    def trivial(self, prevalence: float) -> float | None:
        """The best value of a model that ignores its input, where that makes sense."""
        return None


def one_class_reason(positives: float) -> Message:
    return Message("reasons.no-negatives" if positives else "reasons.no-positives")


def reasons(lacking: Mask, reason: Callable[..., Message | None], *columns: Array) -> Array:
    """For each group that is `lacking` a value, the reason that its entries in the columns give. Resamples get none."""
    why = np.empty(lacking.shape, object)
    for group in lacking.nonzero()[0].tolist() if lacking.ndim == 1 else ():
        why[group] = reason(*(column.item(group) for column in columns))
    return why


def places_of(lacking: Mask) -> Iterable[tuple[int, int]]:
    """Each metric and group that is marked, and so needs a reason. Resamples get none."""
    return zip(*lacking.nonzero(), strict=True) if lacking.ndim == 2 else ()
