"""Which labels of the truth are positive, and which predicted labels mean flagged."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fourfold.core.errors import refusal
from fourfold.data.cells import folded, typed_number
from fourfold.data.labels import (
    Classes,
    ValueCounts,
    as_side,
    is_missing,
    label_key,
    label_keys,
    members,
    shorten,
    spell,
)
from fourfold.data.roles import Field, Notation
from fourfold.wording import Message, Option

MISSING_NUMBERS = (".", "nan")
"""How SAS, Stata and NumPy write a missing number."""
_LISTED = 12
_POSITIVE = re.compile(r"y|yes|true|pos|positive|\+|case|sick|ill|diseased?|malignant|fraud|spam|.*あり|陽性|悪性|有")

Side = tuple[Hashable, ...]


class Sides(NamedTuple):
    """The labels that the user placed on each side."""

    prefix: str
    """What the two options' names start with: nothing for the truth, and `pred_` for predictions."""
    positive: Side
    negative: Side

    @property
    def labels(self) -> Side:
        return self.positive + self.negative

    def option(self, positive: bool, label: Hashable) -> Option:
        return Option(self.prefix + ("pos_label" if positive else "neg_label"), label)

    def in_cells(self, notation: Notation) -> "Sides":
        """With each label as the cells of this column hold it."""

        def stored(label: Hashable) -> Hashable:
            number = typed_number(label) if notation.hides_numbers and isinstance(label, str) else None
            return notation.code_of(label) if number is None else number

        return Sides(self.prefix, tuple(map(stored, self.positive)), tuple(map(stored, self.negative)))

    def unless_flags(self, value_counts: ValueCounts, is_needed: bool) -> "Sides":
        """No sides for a column of 0 and 1, if these are needed for another model's column."""
        keys, named = set(value_counts), label_keys(self.labels, from_file=True)
        are_flags = keys == {0, 1} or (keys <= {0, 1} and all(isinstance(key, str) for key in named))
        return Sides(self.prefix, (), ()) if is_needed and are_flags and keys.isdisjoint(named) else self

    def for_predictions(self, truth: Classes, of_truth: Notation, own: Notation, value_counts: ValueCounts) -> "Sides":
        """Predictions in the words of the truth's value labels mean the same by them, whatever their codes are."""
        shown = labelled(truth, of_truth)
        named = Sides(self.prefix, members(shown.positive), members(shown.negative))
        words = label_keys(own.value_labels.values() or value_counts, from_file=True)
        has_them = of_truth.value_labels and words <= label_keys(of_truth.value_labels.values(), from_file=True)
        has_them = has_them or all(own.code_of(label) != label for label in named.labels)
        return (named if has_them and not self.labels else self).in_cells(own)

    def ask(self, value_counts: ValueCounts, notation: Notation) -> Message:
        """The request to name the positive label. A wrong one would give plausible numbers, so none is guessed."""
        label = evident_positive(notation.value_labels.get(seen.label, seen.label) for seen in value_counts.values())
        if label is None:
            return Message("input.name-one", option=self.option(True, ...))
        return Message("input.name-this", option=self.option(True, label))


def evident_positive(labels: Iterable[Hashable]) -> Hashable:
    """The one label whose word says that it is positive, or None."""
    found = [label for label in labels if _POSITIVE.fullmatch(folded(spell(label)))]
    return found[0] if len(found) == 1 else None


def labelled(classes: Classes, notation: Notation) -> Classes:
    """The sides by their value labels, where the file has any."""
    sides = (as_side(notation.value_labels.get(code, code) for code in members(side)) for side in classes[1:])
    return Classes(classes.key, *sides)


def sides_of(prefix: str, positive: Hashable, negative: Hashable, from_file: bool) -> Sides:
    """Check the values of the two options, each of which is None, a label or a `LabelSet`."""
    if positive is None and negative is None:
        return Sides(prefix, (), ())
    sides = Sides(prefix, _built_in(positive), _built_in(negative))
    for side, labels in ((True, sides.positive), (False, sides.negative)):
        for label in labels:
            if not isinstance(label, Hashable) or is_missing(label):
                raise refusal("input.bad-positive", option=sides.option(side, label))
    for label in sides.negative:
        if label_key(label, from_file) in label_keys(sides.positive, from_file):
            raise refusal("input.both-sides", positive=sides.option(True, label), negative=sides.option(False, label))
    return sides


def truth_classes(field: Field, value_counts: ValueCounts, sides: Sides) -> Classes:
    """The sides of a truth column. Labels may be left on neither side: see `unplaced`."""
    if sides.labels or len(value_counts) > 2:
        return _named(field, value_counts, sides.in_cells(field.notation))
    if not _is_indicator(set(value_counts)):
        remedy = sides.ask(value_counts, field.notation)
        raise refusal("input.needs-positive", column=field.name, labels=listing(field, value_counts), remedy=remedy)
    return _classes(field, value_counts, (True if all(isinstance(key, bool) for key in value_counts) else 1,))


def pred_classes(field: Field, value_counts: ValueCounts, truth: Classes, sides: Sides) -> Classes:
    """The sides of a column of predicted labels, which are named, or the truth's own, or 0 and 1."""
    keys, positive = set(value_counts), set(members(truth.key))
    own = positive | label_keys(members(truth.negative), field.from_file)
    if sides.labels:
        # Beside a column that needs the options, another may be written in the truth's own words.
        in_own_words = keys <= own and all(isinstance(key, str) for key in positive)
        if label_keys(sides.labels, field.from_file) & keys or not in_own_words:
            return _named(field, value_counts, sides)
    booleans, flags = all(isinstance(key, bool) for key in keys), keys <= {0, 1}
    completes_truth = truth.negative is None and bool(keys & positive) and not flags
    # Beside the stages 0, 1 and 2, a predicted 1 may be a stage or a flag. That matters unless both mean the same.
    ambiguous = len(own) > 2 and flags and keys <= own and not booleans and positive & keys != {1} & keys
    if not ambiguous and (_is_indicator(own | keys) or (not booleans and (keys <= own or completes_truth))):
        others = (seen.label for key, seen in value_counts.items() if key in own - positive)
        return _classes(field, value_counts, members(truth.positive), tuple(others) if len(own) > 2 else ())
    if flags and not ambiguous:
        return _classes(field, value_counts, (True if booleans else 1,))
    if len(keys) > 2:
        return Classes(None, None, None)
    raise refusal(
        "input.ambiguous-flags" if ambiguous else "input.needs-pred-positive",
        column=field.name,
        labels=listing(field, value_counts),
        truth=[spell(label) for label in (truth.positive, truth.negative) if label is not None],
        remedy=Message("input.name-this", option=sides.option(True, 1))
        if ambiguous
        else sides.ask(value_counts, field.notation),
    )


def unplaced(value_counts: ValueCounts, classes: Classes, from_file: bool) -> ValueCounts:
    """The labels that are on neither side."""
    placed = {*members(classes.key), *label_keys(members(classes.negative), from_file)}
    return {key: seen for key, seen in value_counts.items() if key not in placed}


def listing(field: Field, value_counts: ValueCounts) -> list[Message]:
    """The most frequent labels with their counts, for an error message."""
    shown, value_labels = [], field.notation.value_labels
    for label, rows in list(value_counts.values())[:_LISTED]:
        text = shorten(spell(label) if field.from_file else repr(label))
        named = f"{text} = {value_labels[label]}" if label in value_labels else text
        shown.append(Message("input.label", label=named, rows=rows))
    return shown + [Message("input.more-labels")] * (len(value_counts) > _LISTED)


def may_mean_missing(label: Hashable) -> bool:
    return isinstance(label, str) and (label.strip() == "NA" or folded(label) in MISSING_NUMBERS)


def missing_labels(name: str, counts: Mapping[Hashable, int], doubtful: set[str], sides: Sides) -> tuple[str, ...]:
    """Which of a file's labels that `may_mean_missing`, and that no option names, are missing values.

    R writes a missing value of any type as NA, but NA can also be a class. Only beside a single text label, where both
    readings leave at most two classes, can the column not tell which it is.
    """
    others = label_keys((label for label in counts if label is not None and label not in doubtful), from_file=True)
    if not any(isinstance(key, str) for key in others):
        return tuple(sorted(doubtful))
    nas = tuple(sorted(label for label in doubtful if label.strip() == "NA"))
    if len(others) == 1 and any(label in counts for label in nas):
        other = next(label for label in counts if label is not None and label not in doubtful)
        as_class = sides.option(not others <= label_keys(sides.positive, True) and bool(sides.negative), "NA")
        raise refusal(
            "input.ambiguous-na", column=name, other=spell(other), label=as_class, gap=Option("missing", "NA")
        )
    return nas


def _built_in(side: Hashable) -> Side:
    return tuple(label.item() if isinstance(label, np.generic) else label for label in members(side))


def _is_indicator(keys: set[Hashable]) -> bool:
    return keys <= {0, 1} or keys <= {-1, 1}


def _named(field: Field, value_counts: ValueCounts, sides: Sides) -> Classes:
    if sides.positive in value_counts:
        # What looked like several labels is one, which is a tuple.
        sides = sides._replace(positive=(sides.positive,))
    if sides.labels and len(value_counts) == 2 and not label_keys(sides.labels, field.from_file) & set(value_counts):
        option = sides.option(bool(sides.positive), sides.labels[0])
        raise refusal("input.unknown-positive", column=field.name, labels=listing(field, value_counts), option=option)
    return _classes(field, value_counts, sides.positive, sides.negative)


def _classes(field: Field, value_counts: ValueCounts, positive: Side, negative: Side = ()) -> Classes:
    """The sides in the column's own spelling. In a column of at most two labels, an empty side takes the other one."""
    positives, negatives = ({label_key(it, field.from_file): it for it in side} for side in (positive, negative))
    rest = {key: seen.label for key, seen in value_counts.items() if key not in positives and key not in negatives}
    if len(value_counts) <= 2 and len(rest) == 1:
        positives, negatives = positives or rest, negatives or rest
    spelt = (
        as_side(value_counts[key].label if key in value_counts else label for key, label in side.items())
        for side in (positives, negatives)
    )
    return Classes(as_side(positives), *spelt)
