"""The user's own units of a score.

Inside fourfold a score is a number, and a row is flagged when `score >= threshold`. A marker whose low values mean
positive is therefore negated as it is read, and grades become their ranks from 0. A `Scale` translates thresholds
between that inner axis and the user's.
"""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

from fourfold.core import options
from fourfold.core.errors import refusal
from fourfold.data.cells import Limit, as_limit, refuse_bare_number, typed_number
from fourfold.data.labels import label_key, spell
from fourfold.data.roles import Notation
from fourfold.wording import Option


class Scale(NamedTuple):
    """How one model's scores were turned into rising numbers. The default leaves them as they are."""

    lower: bool = False
    """Whether low values mean positive."""
    grades: tuple[Hashable, ...] = ()
    """The labels of a graded score in their rising order."""
    limits: tuple[Limit, ...] = ()
    """The limits of measurement at which some results lie, such as <0.1."""
    converted: bool = False
    """Whether the column holds the probability of the predicted class, to which no threshold applies as it is."""
    notation: Notation = Notation()

    @property
    def operator(self) -> str:
        """How a score compares with the threshold in a flagged row."""
        return "≤" if self.lower else "≥"

    def position(self, inner: Any) -> Any:
        """Where a score, or an array of them, lies on the user's axis. Grade i lies at i.

        The function is its own inverse, so it also takes a position to the inner axis.
        """
        # Unlike negation, subtraction never makes -0.0.
        return 0 - inner if self.lower else inner

    def inner(self, threshold: Any) -> float:
        """A threshold in the user's units, which for grades is one of them, on the inner axis."""
        if self.notation.value_labels and not self.grades:
            threshold = self.notation.code_of(threshold)
        if "percent" in self.notation.traits and not self.grades:
            refuse_bare_number(str(threshold), Option("threshold", threshold))
        if not self.grades and isinstance(threshold, str) and as_limit(threshold) not in self.limits:
            if (number := typed_number(threshold)) is None:
                raise refusal("input.text-threshold", option=Option("threshold", threshold))
            threshold = number
        if not self.grades or not isinstance(threshold, Hashable) or threshold in (math.inf, -math.inf):
            return self.position(self._measurable(threshold))  # type: ignore[no-any-return]
        if threshold in self.grades:
            return int(self.position(self.grades.index(threshold)))
        keys = [label_key(spell(grade), from_file=True) for grade in self.grades]
        if (key := label_key(spell(threshold), from_file=True)) in keys:
            return int(self.position(keys.index(key)))
        raise refusal("input.not-a-grade", option=Option("threshold", threshold), grades=list(map(spell, self.grades)))

    def value(self, threshold: Any) -> Any:
        """An inner threshold as the user would write it: a number, or the last grade that it flags. None stays None."""
        if threshold is None or not self.grades or math.isinf(threshold):
            return None if threshold is None else self.position(threshold)
        rank = self.position(math.ceil(threshold))
        if not 0 <= rank < len(self.grades):
            return math.copysign(math.inf, rank)
        # JSON cannot hold other kinds of grade, such as the intervals of pandas.cut.
        return grade if isinstance(grade := self.grades[rank], str | int | float) else spell(grade)

    def written(self, threshold: Any) -> Any:
        """`value`, except that the stand-in of a limit is the result's own text, such as >500."""
        value = self.value(threshold)
        return next((str(limit) for limit in self.limits if limit.stand_in == value), value)

    def text(self, threshold: Any) -> str:
        """`written` as text. It is not rounded, since a rounded threshold would flag other rows."""
        return spell(self.value(threshold)) if self.grades else str(self.written(threshold))

    def takes_any(self, *thresholds: Any) -> bool:
        """Whether these inner thresholds are plain numbers: no grades or codes, and none beyond a limit."""
        beyond = (it.side * (self.position(each) - it.value) > 0 for it in self.limits for each in thresholds)
        return not (self.grades or self.notation.value_labels or any(beyond))

    def flags_only_limit(self, threshold: Any) -> bool:
        """Whether just the results at a limit are flagged, so that `text` states the rule without an operator."""
        return any(limit.stand_in == self.value(threshold) and (limit.side < 0) == self.lower for limit in self.limits)

    def rule(self, threshold: Any) -> str:
        """Which scores are flagged, such as ≥ 3.5 or >500."""
        return ("" if self.flags_only_limit(threshold) else f"{self.operator} ") + self.text(threshold)

    def _measurable(self, threshold: Any) -> float:
        """A number on one side of which each result is known to lie. A result such as >500 may stand for itself."""
        if named := as_limit(threshold):
            return named.stand_in
        number = options.number("threshold", threshold)
        for limit in self.limits:
            if math.isfinite(number) and limit.hides(number):
                option = Option("threshold", threshold)
                raise refusal("limits.threshold-beyond", option=option, limit=limit, number=limit.number)
        return number


AS_GIVEN = Scale()
