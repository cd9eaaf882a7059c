"""The input rules, for every entry point and engine: look through the input, and refuse it or say how to read it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial, reduce
from typing import Any

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.core.errors import InputError, refusal
from fourfold.data.account import Account, Split
from fourfold.data.cells import SPREADSHEET_ERRORS, Limit, date_readings, folded
from fourfold.data.classes import (
    Sides,
    labelled,
    listing,
    missing_labels,
    pred_classes,
    sides_of,
    truth_classes,
    unplaced,
)
from fourfold.data.columns import other_rows, rows_with, union
from fourfold.data.cuts import Histogram, Quantiles, histogram, quantile_ranges
from fourfold.data.groups import Grouping, combined, grouped_fields, grouping, rows_by_group, too_many_groups
from fourfold.data.labels import (
    MAX_SPELLINGS,
    Classes,
    ValueCounts,
    count_values,
    label_key,
    label_keys,
    members,
    shorten,
    spell,
)
from fourfold.data.roles import COST_ROLES, KINDS, Block, Column, Field, Numbers, Request, Source
from fourfold.data.schema import Schema, coded
from fourfold.data.validation import Fault, Prepared, ValidationSummary, count_labels, find_rows, validate
from fourfold.wording import Message, Option

_MISSING_GRADES = ("NA", "NaN", "null", "None", ".")
_ROUNDING = 0.01
"""A probability no further than this outside [0, 1] is taken for a rounding error, and gets that remedy."""
_TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99)
"""Dropped rows are compared with kept ones at the heights of a score that have about these shares above them."""

ScanLoneRows = Callable[[tuple[int, ...], Callable[[Block], Counter[Hashable]]], Iterable[Counter[Hashable]]]
"""Does some work on the fields at these positions, in those rows of a joined table that the first table lacks."""


def check(source: Source, request: Request, scan_lone_rows: ScanLoneRows | None = None) -> Schema:
    """Raise `InputError` for the first rule that the input breaks.

    Most input takes one pass. The meaning of `NA`, costs, quantiles and the look at dropped rows take more.
    """
    from_file = request.fields[0].from_file
    truth = sides_of("", request.pos_label, request.neg_label, from_file)
    pred = sides_of("pred_", request.pred_pos_label, request.pred_neg_label, from_file)
    request = _change_fields(request, lambda _, asked: _settle_missing(asked, truth, pred))
    seen = _summary(source, request)
    if not seen.rows:
        raise refusal("input.no-rows")
    if (settled := _change_fields(request, partial(_settle_na, seen, truth, pred))) != request:
        request, seen = settled, _summary(source, settled)
    if (settled := _change_fields(request, partial(_settle_cost, source, request, seen, truth, pred))) != request:
        request, seen = settled, _summary(source, settled)
    refuse_faults(source, request, seen)
    if not seen.kept:
        raise refusal("input.all-dropped" if seen.dropped else "input.all-absent", rows=seen.dropped)
    if (settled := _change_fields(request, partial(_settle_edges, source, request))) != request:
        request, seen = settled, _summary(source, settled)
    request = _change_fields(request, partial(_settle_grades, source, request, seen))
    account = _account(source, request, seen)
    classes = _classes(source, request, seen, truth, pred)
    groupings = [grouping(request, at, seen.counted["labels", at[0]], seen.orders) for at in grouped_fields(request)]
    by = [it for it in groupings if it.role in ("by", "time")]
    dropped = {it.name: rows_by_group(request, it, seen.counted["dropped", it.positions[0]], seen.orders) for it in by}
    lost = {it.name: _lost_segments(request, seen, it, scan_lone_rows) for it in by}
    heaviest = max((it for at, it in seen.largest.items() if request.fields[at].role == "sample_weight"), default=1)
    exponent = math.frexp(heaviest)[1] - 1
    unit = math.ldexp(1, exponent) if abs(exponent) > 32 else 1.0
    schema = Schema(request, classes, tuple(groupings), account, seen.kept, unit)
    splits = _compare_dropped(source, schema) if seen.dropped else ()
    return schema._replace(account=account._replace(splits=tuple(splits), dropped_from=dropped, lost_segments=lost))


def refuse_faults(source: Source, request: Request, seen: ValidationSummary) -> None:
    """Raise `InputError` for the first row that breaks a rule by itself."""
    if not seen.faults:
        return
    # A cell that could not be read, whose rule is a message's code, is mended before rows are judged.
    (position, rule), fault = min(seen.faults.items(), key=lambda it: ("." not in it[0][1], it[1].first, it[0]))
    asked, place = request.fields[position], source.locate(fault.first, position)
    if rule == "missing" and asked.role in ("truth", "cell"):
        rule = f"missing-{asked.role}"
    elif rule == "not-probability" and seen.largest[position] <= _ROUNDING:
        rule = "nearly-probability"
    code, value = f"input.{rule}", fault.value
    if "." in rule:
        code, value = _explained(rule, spell(value)), shorten(spell(value))
    raise refusal(code, column=asked.name, rows=fault.rows, place=place, value=value)


def _explained(code: str, text: str) -> str:
    """Some text in place of a number or date has a remedy of its own."""
    if text in SPREADSHEET_ERRORS:
        return "cells.error-cell"
    if code == "cells.not-date" and date_readings(folded(text)):
        return "cells.no-day"
    if re.fullmatch(r"(?s)\[(?=.*[0-9]).*\]|\((?=.*[0-9], ).*\)", text):
        return "cells.list-cell"
    return "cells.object-cell" if re.fullmatch(r"(?s)\{(?=.*:).*\}", text) else code


def _summary(source: Source, request: Request) -> ValidationSummary:
    seen, groupings = None, grouped_fields(request)
    for block in source.scan(partial(validate, request)):
        seen = block if seen is None else seen.extend(block)
        for positions in groupings:
            if len(labels := seen.counted["labels", positions[0]]) > MAX_SPELLINGS:
                raise too_many_groups([request.fields[at] for at in positions], labels)
    return seen or ValidationSummary()


def _change_fields(request: Request, change: Callable[[int, Field], Field]) -> Request:
    return Request(tuple(map(change, range(len(request.fields)), request.fields)), *request[1:])


def _named_labels(asked: Field, truth: Sides, pred: Sides) -> tuple[Hashable, ...]:
    """The labels to which an option gives a meaning in this column."""
    if asked.treatment.coding != "classes":
        return asked.grades
    return (truth if asked.role == "truth" or not pred.labels else pred).in_cells(asked.notation).labels


def _settle_missing(asked: Field, truth: Sides, pred: Sides) -> Field:
    """A label that is placed on a side, or listed as a grade, is not missing in that column."""
    sides = truth if asked.role == "truth" else pred
    for label in sides.labels if asked.treatment.coding == "classes" else asked.grades:
        if asked.notation.declares_missing(label):
            raise refusal("files.declared-missing", column=asked.name, label=spell(label))
    if not (missing := asked.missing + (_MISSING_GRADES if asked.grades and asked.from_file else ())):
        return asked
    named = label_keys(_named_labels(asked, truth, pred), asked.from_file)
    return asked._replace(missing=tuple(it for it in missing if label_key(it, asked.from_file) not in named))


def _settle_na(seen: ValidationSummary, truth: Sides, pred: Sides, position: int, asked: Field) -> Field:
    """Add NA, nan and the full stop to the field's missing values, if its other labels show that they are."""
    if not (doubtful := set(seen.counted["doubtful", position])):
        return asked
    named = label_keys(_named_labels(asked, truth, pred), from_file=True)
    doubtful = {label for label in doubtful if label_key(label, from_file=True) not in named}
    counts, sides = seen.counted["labels", position], truth if asked.role == "truth" else pred
    return asked._replace(missing=asked.missing + missing_labels(asked.name, counts, doubtful, sides))


def _settle_cost(
    source: Source, request: Request, seen: ValidationSummary, truth: Sides, pred: Sides, _: int, asked: Field
) -> Field:
    """Only the positives need a `cost_fn`, and only the negatives a `cost_fp`."""
    if asked.role not in COST_ROLES or seen.faults or not seen.kept:
        return asked
    positive = members(_classes(source, request, seen, truth, pred)[0].key)
    keys = label_keys((it for it in seen.counted["labels", 0] if it is not None), asked.from_file)
    return asked._replace(needed_by=tuple(key for key in keys if (key in positive) == (asked.role == "cost_fn")))


def _settle_edges(source: Source, request: Request, position: int, asked: Field) -> Field:
    if not isinstance(asked.cut, Quantiles):
        return asked
    on_numbers = partial(_on_kept_numbers, request, position)
    return asked._replace(cut=quantile_ranges(lambda work: source.scan(partial(on_numbers, work)), asked.cut.groups))


def _on_kept_numbers(request: Request, at: int, work: Callable[[Array, Floats], Histogram], given: Block) -> Histogram:
    block = Prepared(request, given)
    column, kept = block.columns[at], other_rows(union([block.skipped, block.missing.get(at)]))
    assert isinstance(column, Numbers)
    return work(column.numeric[kept], block.counts[kept])


def _settle_grades(source: Source, request: Request, seen: ValidationSummary, position: int, asked: Field) -> Field:
    if asked.role != "score" or not (counts := seen.counted["labels", position]):
        return asked
    grades, from_file = asked.grades or tuple(seen.orders[position]), asked.from_file
    keys = label_keys(grades, from_file)
    if len(keys) < len(grades):
        raise refusal("input.repeated-grade", option=Option("order", ",".join(map(spell, grades))))
    if outside := {key: it for key, it in count_values(counts, from_file).items() if key not in keys}:
        raise refusal(
            "input.outside-order",
            column=asked.name,
            labels=listing(asked, outside),
            grades=list(map(spell if from_file else repr, grades)),
            **_first_place(source, request, position, outside),
        )
    return asked._replace(grades=grades)


def _refuse_unranked(source: Source, request: Request, position: int, limits: list[Limit]) -> None:
    """Results such as <0.1 can be ranked only if no other result lies beyond that limit."""
    column = request.fields[position].name
    for side in (-1, 1):
        alike = [limit for limit in limits if limit.side == side]
        if len(alike) > 1:
            widest = min(alike, key=lambda limit: side * limit.value)
            raise refusal("limits.two-limits", column=column, limits=alike[:6], widest=widest, number=widest.number)
    for limit in limits:
        for rows, first, value in _find(source, request, position, partial(_is_beyond, limit)):
            shown, place = next((it for it in limits if it.stand_in == value), value), source.locate(first, position)
            raise refusal("limits.measured-beyond", column=column, limit=limit, rows=rows, value=shown, place=place)


def _is_beyond(limit: Limit, column: Column) -> Any:
    return limit.hides(column[0])


def _find(source: Source, request: Request, position: int, choose: Callable[[Column], Mask]) -> Iterable[Fault]:
    """If any kept rows are chosen: their number, the first of them, and its value in the field at this position."""
    return reduce(ValidationSummary.extend, source.scan(partial(find_rows, request, position, choose))).faults.values()


def _classes(
    source: Source, request: Request, seen: ValidationSummary, truth: Sides, pred: Sides
) -> dict[int, Classes]:
    classes: dict[int, Classes] = {}
    from_file = request.fields[0].from_file
    predicted = (at for at, asked in enumerate(request.fields) if asked.role in ("pred", "prob_of"))
    found = label_keys((label for at in predicted for label in seen.counted["labels", at]), from_file)
    is_needed = not found.isdisjoint(label_keys(pred.labels, from_file))
    for position, asked in enumerate(request.fields):
        if position and asked.treatment.coding != "classes":
            continue
        spellings = {label: rows for label, rows in seen.counted["labels", position].items() if label is not None}
        value_counts = count_values(spellings, from_file)
        if not value_counts and not request.may_lack_truth:
            raise refusal("input.no-truth", column=asked.name)
        if not position:
            classes[position] = truth_classes(asked, value_counts, truth)
        elif request.fields[0].role == "no_truth" and not truth.labels:
            classes[position] = truth_classes(asked, value_counts, pred)
        else:
            sides = pred.unless_flags(value_counts, is_needed)
            sides = sides.for_predictions(classes[0], request.fields[0].notation, asked.notation, value_counts)
            classes[position] = pred_classes(asked, value_counts, classes[0], sides)
        stray = unplaced(value_counts, classes[position], from_file)
        if stray or len(spellings) > MAX_SPELLINGS:
            raise _unplaced_labels(source, request, position, value_counts, stray or value_counts)
    return {at: labelled(each, request.fields[at].notation) for at, each in classes.items()}


def _unplaced_labels(
    source: Source, request: Request, position: int, value_counts: ValueCounts, stray: ValueCounts
) -> InputError:
    asked = request.fields[position]
    remedy = Message("input.place-truth" if asked.role == "truth" else "input.place-pred")
    if asked.role == "pred" and not any(isinstance(key, str) for key in value_counts):
        remedy = Message("input.scores-as-labels")
    if asked.role == "truth" and len(stray) > 2 and any(isinstance(key, float) and 0 < key % 1 < 1 for key in stray):
        remedy = Message("input.scores-as-truth", otherwise=remedy)
    # The two most frequent labels are most likely the classes, so a rarer one is the better example.
    rare = {key: seen for key, seen in list(value_counts.items())[2:] if key in stray}
    return refusal(
        "input.third-class" if len(stray) == len(value_counts) > 2 else "input.unplaced",
        column=asked.name,
        labels=listing(asked, stray),
        remedy=remedy,
        **_first_place(source, request, position, rare or stray),
    )


def _first_place(source: Source, request: Request, position: int, value_counts: ValueCounts) -> dict[str, object]:
    """The first of these labels, and where it first occurs, as the values of a message."""
    key, seen = next(iter(value_counts.items()))
    (found,) = _find(source, request, position, partial(rows_with, [key], request.fields[position].from_file))
    return {"label": spell(seen.label), "place": source.locate(found.first, position)}


def _account(source: Source, request: Request, seen: ValidationSummary) -> Account:
    missing: dict[str, int] = {}
    limits = {}
    for position, asked in enumerate(request.fields):
        if not asked.as_stored:
            missing[asked.name] = max(seen.missing[position], missing.get(asked.name, 0))
        if results := seen.counted["limits", position]:
            _refuse_unranked(source, request, position, sorted(results))
            limits[asked.name] = dict(sorted(results.items()))
    counted = any(asked.role == "count" for asked in request.fields)
    return Account(seen.rows, seen.absent, missing, seen.dropped, counted, limits=limits)


def _lost_segments(
    request: Request, seen: ValidationSummary, by: Grouping, scan_lone_rows: ScanLoneRows | None
) -> tuple[str, ...]:
    counts, fields = seen.counted["dropped", by.positions[0]], tuple(request.fields[at] for at in by.positions)
    for more in scan_lone_rows(by.positions, partial(_count_groups, Request(fields))) if scan_lone_rows else ():
        counts.update(more if len(counts) <= MAX_SPELLINGS else ())
    kept = set(by.names.values())
    return tuple(name for name in rows_by_group(request, by, counts, seen.orders) if name not in kept)


def _count_groups(request: Request, block: Block) -> Counter[Hashable]:
    return count_labels(combined(Prepared(request, block).columns))


def _compare_dropped(source: Source, schema: Schema) -> Iterator[Split]:
    """Split the truth and each prediction. The places of the splits ignore which rows were dropped."""
    for position, asked in enumerate(schema.request.fields):
        if asked.role not in ("truth", *KINDS):
            continue
        bins = reduce(Histogram.merged, source.scan(partial(_kept_and_dropped, schema, position)))
        above = bins.rows[::-1].cumsum(axis=0)
        shares = above[:-1].sum(axis=1) / above[-1:].sum()
        for at in sorted({int(np.abs(shares - share).argmin()) for share in _TOP_SHARES}) if len(shares) else ():
            yield Split(asked.name, asked.role, *map(int, (*above[at], *(above[-1] - above[at]))))


def _kept_and_dropped(schema: Schema, position: int, given: Block) -> Histogram:
    block = Prepared(schema.request, given)
    needed = [position, *schema.predicted_class(position)]
    known = other_rows(union([block.absent, *map(block.missing.get, needed)]))
    dropped = block.counts * (False if block.skipped is None else block.skipped)
    return histogram(3, None, coded(schema, block, position)[known], np.c_[block.counts - dropped, dropped][known])
