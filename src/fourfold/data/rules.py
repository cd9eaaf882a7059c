"""The input rules, for every entry point and engine: look through the input, and refuse it or say how to read it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import partial, reduce

import numpy as np

from fourfold.core.arrays import Array, Floats, Mask
from fourfold.core.errors import InputError, refusal
from fourfold.data.account import Account, Tally, tally
from fourfold.data.cells import SPREADSHEET_ERRORS, Limit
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
from fourfold.data.columns import as_labels, cell, missing_rows, union
from fourfold.data.cuts import Histogram, Quantiles, quantile_ranges
from fourfold.data.groups import grouped_fields, grouping, lost_groups, too_many_groups
from fourfold.data.labels import (
    MAX_SPELLINGS,
    Classes,
    ValueCounts,
    count_values,
    label_key,
    label_keys,
    shorten,
    spell,
)
from fourfold.data.roles import KINDS, Block, Field, Numbers, Request, Source
from fourfold.data.schema import Schema, coded
from fourfold.data.validation import (
    Fault,
    ValidationSummary,
    absent_rows,
    group_counts,
    prepared,
    row_counts,
    rows_where,
    skipped_rows,
    validate,
)
from fourfold.wording import Message, Option

_MISSING_GRADES = ("NA", "NaN", "null", "None", ".")
_ROUNDING = 0.01
"""A probability no further than this outside [0, 1] is taken for a rounding error, and gets that remedy."""


ScanLoneRows = Callable[[tuple[int, ...], Callable[[Block], Counter[Hashable]]], Iterable[Counter[Hashable]]]
"""Does some work on the fields at these positions, in those rows of a joined table that the first table lacks."""


def check(source: Source, request: Request, scan_lone_rows: ScanLoneRows | None = None) -> Schema:
    """Raise `InputError` for the first rule that the input breaks.

    Most input takes one pass. The meaning of `NA`, the edges of quantiles and the look at dropped rows take more.
    """
    from_file = request.fields[0].from_file
    truth = sides_of("", request.pos_label, request.neg_label, from_file)
    pred = sides_of("pred_", request.pred_pos_label, request.pred_neg_label, from_file)
    for asked in request.fields:
        named = (truth if asked.role == "truth" else pred).labels if asked.treatment.coding == "classes" else ()
        for label in filter(asked.notation.declares_missing, (*named, *asked.grades)):
            raise refusal("files.declared-missing", column=asked.name, label=spell(label))
    if any(asked.missing or asked.grades for asked in request.fields):
        request = _change_fields(request, lambda _, asked: _settle_missing(asked, truth, pred))
    seen = _summary(source, request)
    if not seen.rows:
        raise refusal("input.no-rows")
    if seen.doubtful and (settled := _change_fields(request, partial(_settle_na, seen, truth, pred))) != request:
        request, seen = settled, _summary(source, settled)
    refuse_faults(source, request, seen)
    if not seen.kept:
        raise refusal("input.all-dropped" if seen.dropped else "input.all-absent", rows=seen.dropped)
    if any(isinstance(asked.cut, Quantiles) for asked in request.fields):
        request = _change_fields(request, partial(_settle_edges, source, request))
        seen = _summary(source, request)
    if any(asked.grades for asked in request.fields) or seen.orders:
        request = _change_fields(request, partial(_settle_grades, source, request, seen))
    for position, limits in seen.limits.items():
        _refuse_unranked(source, request, position, sorted(limits))

    classes = _classes(source, request, seen, truth, pred)
    groupings = [grouping(request, at, seen.labels[at[0]], seen.orders) for at in grouped_fields(request)]
    lost = {}
    for each in (each for each in groupings if each.role == "by"):
        counts = seen.dropped_labels.get(each.positions[0], Counter())
        count = partial(group_counts, [request.fields[at] for at in each.positions])
        for more in scan_lone_rows(each.positions, count) if scan_lone_rows else ():
            counts.update(more if len(counts) <= MAX_SPELLINGS else ())
        lost[each.name] = lost_groups(request, each, counts, seen.orders)
    account = _account(request, seen)._replace(lost_segments={by: names for by, names in lost.items() if names})
    exponent = math.frexp(seen.heaviest)[1] - 1
    unit = math.ldexp(1, exponent) if abs(exponent) > 32 else 1.0
    schema = Schema(request, classes, tuple(groupings), account, seen.kept, unit)
    return _compare_dropped(source, schema) if seen.dropped else schema


def refuse_faults(source: Source, request: Request, seen: ValidationSummary) -> None:
    """Raise `InputError` for the first row that breaks a rule by itself."""
    if not seen.faults:
        return
    # A cell that could not be read, whose rule is a message's code, is mended before rows are judged.
    (position, rule), fault = min(seen.faults.items(), key=lambda it: ("." not in it[0][1], it[1].first, it[0]))
    asked, place = request.fields[position], source.locate(fault.first, position)
    if rule == "missing" and asked.role == "truth":
        rule = "missing-truth"
    elif rule == "not-probability" and seen.overshoot[position] <= _ROUNDING:
        rule = "nearly-probability"
    code, value = f"input.{rule}", fault.value
    if "." in rule:
        code, value = _explained(rule, spell(value)), shorten(spell(value))
    raise refusal(code, column=asked.name, rows=fault.rows, place=place, value=value)


def _explained(code: str, text: str) -> str:
    """Some text in place of a number or date has a remedy of its own."""
    if text in SPREADSHEET_ERRORS:
        return "cells.error-cell"
    if re.fullmatch(r"(?s)\[(?=.*[0-9]).*\]|\((?=.*[0-9], ).*\)", text):
        return "cells.list-cell"
    return "cells.object-cell" if re.fullmatch(r"(?s)\{(?=.*:).*\}", text) else code


def _summary(source: Source, request: Request) -> ValidationSummary:
    seen, groupings = None, grouped_fields(request)
    for block in source.scan(partial(validate, request)):
        seen = block if seen is None else seen.extend(block)
        for positions in groupings:
            if len(labels := seen.labels.get(positions[0], ())) > MAX_SPELLINGS:
                raise too_many_groups([request.fields[at] for at in positions], next(filter(None, labels)))
    return seen or ValidationSummary()


def _change_fields(request: Request, change: Callable[[int, Field], Field]) -> Request:
    return request._replace(fields=tuple(change(position, asked) for position, asked in enumerate(request.fields)))


def _named_labels(asked: Field, truth: Sides, pred: Sides) -> tuple[Hashable, ...]:
    """The labels to which an option gives a meaning in this column."""
    if asked.treatment.coding != "classes":
        return asked.grades
    return (truth if asked.role == "truth" or not pred.labels else pred).in_cells(asked.notation).labels


def _settle_missing(asked: Field, truth: Sides, pred: Sides) -> Field:
    """A label that is placed on a side, or listed as a grade, is not missing in that column."""
    missing = asked.missing + (_MISSING_GRADES if asked.grades and asked.from_file else ())
    if not missing:
        return asked
    named = label_keys(_named_labels(asked, truth, pred), asked.from_file)
    return asked._replace(missing=tuple(it for it in missing if label_key(it, asked.from_file) not in named))


def _settle_na(seen: ValidationSummary, truth: Sides, pred: Sides, position: int, asked: Field) -> Field:
    """Add NA, nan and the full stop to the field's missing values, if its other labels show that they are."""
    if position not in seen.doubtful:
        return asked
    named = label_keys(_named_labels(asked, truth, pred), from_file=True)
    doubtful = {label for label in seen.doubtful[position] if label_key(label, from_file=True) not in named}
    found = missing_labels(asked.name, seen.labels[position], doubtful, truth if asked.role == "truth" else pred)
    return asked._replace(missing=asked.missing + found)


def _settle_edges(source: Source, request: Request, position: int, asked: Field) -> Field:
    if not isinstance(asked.cut, Quantiles):
        return asked
    on_numbers = partial(_on_kept_numbers, request, position)
    return asked._replace(cut=quantile_ranges(lambda work: source.scan(partial(on_numbers, work)), asked.cut.groups))


def _on_kept_numbers(
    request: Request, position: int, work: Callable[[Array, Floats], Histogram], block: Block
) -> Histogram:
    block = prepared(request, block)
    column = block[position]
    assert isinstance(column, Numbers)
    skipped = union([skipped_rows(request, block), missing_rows(column)])
    kept = slice(None) if skipped is None else ~skipped
    return work(column.numeric[kept], row_counts(request, block)[kept])


def _settle_grades(source: Source, request: Request, seen: ValidationSummary, position: int, asked: Field) -> Field:
    if asked.role != "score" or position not in seen.labels:
        return asked
    grades, from_file = asked.grades or tuple(seen.orders[position]), asked.from_file
    keys = label_keys(grades, from_file)
    if len(keys) < len(grades):
        raise refusal("input.repeated-grade", option=Option("order", ",".join(map(spell, grades))))
    if outside := {key: it for key, it in count_values(seen.labels[position], from_file).items() if key not in keys}:
        raise refusal(
            "input.outside-order",
            column=asked.name,
            labels=listing(asked, outside),
            grades=list(map(spell if from_file else repr, grades)),
            **_first_place(source, asked, position, outside),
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
        rows, first, value = _find(source, position, partial(_is_beyond, request, position, limit))
        if rows:
            shown, place = next((it for it in limits if it.stand_in == value), value), source.locate(first, position)
            raise refusal("limits.measured-beyond", column=column, limit=limit, rows=rows, value=shown, place=place)


def _is_beyond(request: Request, position: int, limit: Limit, block: Block) -> Mask:
    block = prepared(request, block)
    beyond: Mask = limit.hides(block[position][0])
    return beyond if (skipped := skipped_rows(request, block)) is None else beyond & ~skipped


def _find(source: Source, position: int, choose: Callable[[Block], Mask]) -> Fault:
    """How many rows are chosen, the first of them, and its value in the field at this position."""
    found, start = Fault(0, 0, None), 0
    for length, own in source.scan(partial(_find_in_block, position, choose)):
        found = found._replace(rows=found.rows + own.rows) if found.rows else own._replace(first=start + own.first)
        start += length
    return found


def _find_in_block(position: int, choose: Callable[[Block], Mask], block: Block) -> tuple[int, Fault]:
    chosen = choose(block)
    if not chosen.any():
        return len(chosen), Fault(0, 0, None)
    first = int(chosen.argmax())
    return len(chosen), Fault(int(chosen.sum()), first, cell(block[position], first))


def _classes(
    source: Source, request: Request, seen: ValidationSummary, truth: Sides, pred: Sides
) -> dict[int, Classes]:
    classes: dict[int, Classes] = {}
    from_file = request.fields[0].from_file
    predicted = (seen.labels[at] for at, asked in enumerate(request.fields) if asked.role in ("pred", "prob_of"))
    found = label_keys((label for labels in predicted for label in labels), from_file)
    is_needed = not found.isdisjoint(label_keys(pred.labels, from_file))
    for position, asked in enumerate(request.fields):
        if asked.treatment.coding != "classes":
            continue
        seen.labels[position].pop(None, None)
        value_counts = count_values(seen.labels[position], from_file)
        if not value_counts:
            raise refusal("input.no-truth", column=asked.name)
        if asked.role == "truth":
            classes[position] = truth_classes(asked, value_counts, truth)
        else:
            sides = pred.unless_flags(value_counts, is_needed)
            sides = sides.for_predictions(classes[0], request.fields[0].notation, asked.notation, value_counts)
            classes[position] = pred_classes(asked, value_counts, classes[0], sides)
        stray = unplaced(value_counts, classes[position], from_file)
        if stray or len(seen.labels[position]) > MAX_SPELLINGS:
            raise _unplaced_labels(source, asked, position, value_counts, stray or value_counts)
    return {at: labelled(each, request.fields[at].notation) for at, each in classes.items()}


def _unplaced_labels(
    source: Source, asked: Field, position: int, value_counts: ValueCounts, stray: ValueCounts
) -> InputError:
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
        **_first_place(source, asked, position, rare or stray),
    )


def _first_place(source: Source, asked: Field, position: int, value_counts: ValueCounts) -> dict[str, object]:
    """The first of these labels, and where it first occurs, as the values of a message."""
    key, seen = next(iter(value_counts.items()))
    found = _find(source, position, partial(_has_key, position, key, asked.from_file))
    return {"label": spell(seen.label), "place": source.locate(found.first, position)}


def _has_key(position: int, key: Hashable, from_file: bool, block: Block) -> Mask:
    return rows_where(as_labels(block[position]), lambda label: label_key(label, from_file) == key)


def _account(request: Request, seen: ValidationSummary) -> Account:
    missing: dict[str, int] = {}
    for position, asked in enumerate(request.fields):
        if not asked.as_stored:
            missing[asked.name] = max(seen.missing[position], missing.get(asked.name, 0))
    counted = any(asked.role == "count" for asked in request.fields)
    limits = {request.fields[position].name: dict(sorted(rows.items())) for position, rows in seen.limits.items()}
    return Account(seen.rows, seen.absent, missing, seen.dropped, counted, limits=limits)


def _compare_dropped(source: Source, schema: Schema) -> Schema:
    """Compare the dropped rows with the kept ones, in the truth and in each prediction."""
    fields = schema.request.fields
    positions = [at for at, asked in enumerate(fields) if asked.role in ("truth", *KINDS)]
    blocks = source.scan(partial(_tallies, schema, positions))
    totals = reduce(lambda so_far, block: list(map(Tally.plus, so_far, block)), blocks)
    found = (total.splits(fields[at].name, fields[at].role) for at, total in zip(positions, totals, strict=True))
    return schema._replace(account=schema.account._replace(splits=tuple(it for splits in found for it in splits)))


def _tallies(schema: Schema, positions: list[int], block: Block) -> list[Tally]:
    request = schema.request
    block = prepared(request, block)
    nowhere, counts = np.zeros(len(block[0][0]), np.bool_), row_counts(request, block)
    skipped, absent = skipped_rows(request, block), absent_rows(request, block)
    found = []
    for position in positions:
        needed = [position, *schema.predicted_class(position)]
        unknown = union([absent, *(missing_rows(block[at]) for at in needed)])
        known = slice(None) if unknown is None else ~unknown
        dropped = nowhere if skipped is None else skipped
        found.append(tally(coded(schema, block, position)[known], dropped[known], counts[known]))
    return found
