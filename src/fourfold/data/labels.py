"""Labels: which spellings are the same label, and how they are counted and shown."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from fourfold.data.cells import as_number, folded

MAX_MODELS = 100
MAX_SEGMENTS = 1000
MAX_SPELLINGS = 10_000
"""A column's labels are counted up to this number, beyond which no role accepts them."""
MISSING_SEGMENT = "(missing)"
LABEL = "label"
"""Where a model gives several yes-or-no answers for each row, the key under which those stand among the segments."""
SLOT = "{}"
"""What stands for such a label in the name of a column."""
_SHOWN = 60


class LabelSet(tuple[Hashable, ...]):
    """Several labels on one side. It has a type of its own because a plain tuple can itself be a label."""

    __slots__ = ()


class Classes(NamedTuple):
    """How one column names its two sides, each by a label or a `LabelSet`.

    A side that no row has, and no option names, is None.
    """

    key: Hashable
    """The `label_key` of the positive label, or a `LabelSet` of them."""
    positive: Hashable
    negative: Hashable


class Seen(NamedTuple):
    """A label as it is most often spelt, and its number of rows."""

    label: Hashable
    rows: int


ValueCounts = dict[Hashable, Seen]
"""The labels of a column by their keys, the most frequent first."""


def members(side: Hashable) -> tuple[Hashable, ...]:
    """The labels of a side, which may have none, one or several."""
    return side if isinstance(side, LabelSet) else () if side is None else (side,)


def as_side(labels: Iterable[Hashable]) -> Hashable:
    """The inverse of `members`."""
    several = LabelSet(labels)
    return several if len(several) > 1 else next(iter(several), None)


def is_missing(label: Hashable) -> bool:
    return not label.strip() if isinstance(label, str) else label is None or label != label


def label_key(label: Hashable, from_file: bool) -> Hashable:
    """Equal for class labels that are the same. In files, that is whatever their case, spaces, form and notation."""
    if not (from_file and isinstance(label, str)):
        return label
    return folded(label) if (number := as_number(label)) is None else number


def label_keys(labels: Iterable[Hashable], from_file: bool) -> set[Hashable]:
    return {label_key(label, from_file) for label in labels}


def spell(label: Hashable) -> str:
    """A label as text, without outer spaces and with a stored 1.0 as 1. Ids and folds match by this text."""
    if isinstance(label, (str, int)):
        return str(label).strip()
    if isinstance(label, LabelSet):
        return ", ".join(map(spell, label))
    if isinstance(label, bytes):
        # As DuckDB writes the bytes of a file.
        label = re.sub(r"""[^ -~]|[\\'"]""", lambda byte: f"\\x{ord(byte[0]):02X}", label.decode("latin-1"))
    whole = isinstance(label, float | Decimal) and math.isfinite(label) and label == int(label)
    text = str(int(label)) if whole else str(label).strip()  # type: ignore[call-overload]
    return text.rstrip("0") if isinstance(label, Decimal) and "." in text and "E" not in text else text


def count_values(
    counts: Mapping[Hashable, int], from_file: bool, key_of: Callable[[Hashable, bool], Hashable] = label_key
) -> ValueCounts:
    """Merge the spellings of each label. The result does not depend on the order of the rows."""
    value_counts: ValueCounts = {}
    for label, rows in sorted(counts.items(), key=lambda item: (-item[1], str(item[0]))):
        key = key_of(label, from_file)
        usual, earlier = value_counts.get(key, (label.strip() if from_file and isinstance(label, str) else label, 0))
        value_counts[key] = Seen(usual, earlier + rows)
    return dict(sorted(value_counts.items(), key=lambda item: -item[1].rows))


def shorten(text: object) -> str:
    """A cell or name at a length that fits in a message."""
    shown = str(text)
    return shown if len(shown) <= _SHOWN else shown[:_SHOWN] + "…"
