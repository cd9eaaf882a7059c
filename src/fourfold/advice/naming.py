"""Segments as a reader names them. JSON, CSV and `segment=` keep the short forms, such as `age:40,65` and `<40`."""

from typing import NamedTuple

from fourfold.advice.phrases import segment_name
from fourfold.data.cells import typed_number
from fourfold.data.cuts import Period
from fourfold.data.labels import LABEL, MISSING_SEGMENT
from fourfold.data.roles import Field
from fourfold.data.where import Rule
from fourfold.results.report import Data
from fourfold.wording import Message, joined

SIGN_NAMES = {">=": "at-least", ">": "above", "<=": "at-most", "<": "below"}
"""The keys of the wording for each comparison."""
_LABELS = Field(LABEL, "by")
"""Stands for several labels. Its name is translated, as that of a user's column is not."""


class Naming(NamedTuple):
    """The words for one `by` and its segments. Only what a cut made is reworded, and never the user's own labels."""

    data: Data
    """All the rows."""
    by: str

    @property
    def column(self) -> Message | str:
        """For `sex+age:q4`, "sex and age"."""
        return joined(map(_column, self._made_of), "text.place.and") if self._made_of else self.by

    @property
    def without_labels(self) -> str:
        """The user's own `by`: `site` of `label+site`, and nothing of the labels themselves."""
        first, _, rest = self.by.partition("+")
        return rest if self.data.labels and first == LABEL else self.by

    def segment(self, name: str) -> Message | str:
        """For `<40`, "under 40"."""
        parts = [_segment(field, own) for field, own in self._parts(name)]
        return joined(parts, "text.place.then") if parts else segment_name(name)

    def place(self, name: str) -> Message | str:
        """A segment with its column: "age under 40", or "site = Osaka"."""
        whole = Message("text.place.value", column=self.column, name=segment_name(name))
        parts = [
            Message(f"text.place.{_kind(field, own)}", column=_name(field), name=_segment(field, own))
            for field, own in self._parts(name)
        ]
        return joined(parts or [whole], "text.place.and")

    @property
    def _made_of(self) -> tuple[Field, ...]:
        """Nothing for one plain column."""
        if (by := self.without_labels) != self.by:
            return _LABELS, *self.data.cuts.get(by, [Field(by, "by")] if by else [])
        return self.data.cuts.get(self.by, ())

    def _parts(self, name: str) -> list[tuple[Field, str]]:
        """What each column gives to the name. Nothing if a plus sign within a label leaves that in doubt."""
        names = name.split("+") if len(self._made_of) > 1 else [name]
        return list(zip(self._made_of, names, strict=True)) if len(names) == len(self._made_of) else []


def range_words(name: str) -> Message:
    """One of the names that `Ranges` gives.

    >>> [str(range_words(name)) for name in ("<40", "[40,65)", ">=65")]
    ['under 40', '40 to under 65', '65 or more']
    """
    if name.startswith("["):
        low, _, high = name[1:-1].partition(",")
        return Message("text.ranges.between", low=low, high=high)
    return Message(
        "text.ranges.under" if name.startswith("<") else "text.ranges.from", edge=name[1 + (name[0] == ">") :]
    )


def rule_words(rule: Rule) -> Message:
    """A rule of `where`, such as `age>=65`: "age at least 65"."""
    if not rule.orders:
        name = segment_name(rule.value or MISSING_SEGMENT)
        return Message("text.place.value" if rule.operator == "=" else "text.place.not", column=rule.column, name=name)
    wording = "text.times" if typed_number(rule.value) is None else "text.limits"
    limit = Message(f"{wording}.{SIGN_NAMES[rule.operator]}", bound=rule.value)
    return Message("text.place.range", column=rule.column, name=limit)


def _kind(field: Field, name: str) -> str:
    if field.cut is None or name == MISSING_SEGMENT:
        return "value"
    if isinstance(field.cut, Period):
        return "week" if field.cut.unit == "week" else "value"
    return "range"


def _name(field: Field) -> Message | str:
    return Message("labels.key") if field is _LABELS else field.name


def _column(field: Field) -> Message | str:
    return (
        Message(f"text.periods.{field.cut.unit}", column=field.name) if isinstance(field.cut, Period) else _name(field)
    )


def _segment(field: Field, name: str) -> Message | str:
    return range_words(name) if _kind(field, name) == "range" else segment_name(name)
