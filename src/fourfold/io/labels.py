"""Several labels: the columns that a pattern stands for, and each label's own view of the rows.

The input is read once. Each label then passes the input rules as if it were alone, with its truth, its models' columns
and the columns that all labels share. So a row that one label drops stays for the others.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from fourfold.core.errors import InputError, refusal
from fourfold.data.classes import may_mean_missing
from fourfold.data.columns import as_labels, union
from fourfold.data.groups import grouping, segment_key
from fourfold.data.labels import MAX_SEGMENTS, SLOT, Classes
from fourfold.data.roles import COST_ROLES, KINDS, Block, Column, Field, Labels, Request
from fourfold.data.schema import Schema
from fourfold.data.validation import Prepared, count_labels
from fourfold.data.where import parse_rules
from fourfold.io.access import Access, OpenSource, Unchecked
from fourfold.io.joined import InputTable, column_names
from fourfold.io.names import fold, listing
from fourfold.wording import Message, Option

Read = Callable[[Request, Sequence[Any]], Unchecked]
_CHECKED_BY_LABEL = ("truth", *KINDS, *COST_ROLES)
"""A column of costs is shared, but the truth decides which rows need a value in it."""


class ByLabel(dict[str, Any]):
    """A column for each label, in their order and under its title."""


def is_pattern(column: Any) -> bool:
    return isinstance(column, str) and SLOT in column


def for_each_label(request: Request, columns: Sequence[Any]) -> tuple[Request, list[Any]]:
    """The request and its columns, with a field for each label in place of a pattern or a `ByLabel`."""
    pairs = []
    for asked, column in zip(request.fields, columns, strict=True):
        if asked.role in KINDS and is_pattern(column):
            column = ByLabel((column.replace(SLOT, label),) * 2 for label in request.labels)
        if isinstance(column, ByLabel):
            pairs += [(asked._replace(name=name, label=at), each) for at, (name, each) in enumerate(column.items())]
        else:
            pairs.append((asked, column))
    return request._replace(fields=tuple(asked for asked, _ in pairs)), [column for _, column in pairs]


def open_labels(
    read: Read, request: Request, columns: Sequence[Any], tables: Sequence[InputTable], access: Access
) -> OpenSource:
    """Read and check the input, whether it has one label or several."""
    patterns = [it for asked, it in zip(request.fields, columns, strict=True) if asked.role in KINDS and is_pattern(it)]
    # A column of that very name is no pattern.
    if access.by_class and not set(patterns) <= set(column_names(tables)):
        request, columns = for_each_label(_with_classes(read, request, columns, access), columns)
    if not request.labels:
        return read(request, columns).checked()
    for asked, column in zip(request.fields, columns, strict=True):
        if asked.role in KINDS and asked.label is not None and isinstance(column, str):
            _require_column(request, asked.label, column, tables)
    whole = _checked_labels(read(request, columns))
    absent = _absent_classes(patterns, columns, tables, access) if request.classes else ()
    return whole._replace(absent_classes=absent)


def _with_classes(read: Read, request: Request, columns: Sequence[Any], access: Access) -> Request:
    """The request with the classes that the truth has in the selected rows."""
    # Clusters decide whether an id may recur.
    kept = [at for at, asked in enumerate(request.fields) if asked.role in ("truth", "cluster")]
    first = read(request._replace(fields=tuple(request.fields[at] for at in kept)), [columns[at] for at in kept])
    truth, counts = first.request.fields[0], Counter[Hashable]()
    for found in first.source.scan(lambda block: count_labels(_classes_in(truth, block[0]))):
        counts.update(found if len(counts) <= MAX_SEGMENTS else ())
    counts.update([truth.notation.code_of(access.unmatched)])
    classes = {(label,): rows for label, rows in counts.items() if label is not None}
    if not 1 < len(classes) <= MAX_SEGMENTS:
        raise refusal("labels.refused.classes", column=truth.name, limit=MAX_SEGMENTS)
    names = grouping(Request((truth._replace(role="by"),)), (0,), classes, {}).names
    return request._replace(labels=tuple(names.values()), classes=tuple(key for (key,) in names))


def _classes_in(asked: Field, column: Column) -> Labels:
    """A column of classes, with None for every cell that means a missing value."""
    codes, labels, _ = as_labels(Prepared(Request((asked,)), (column,)).columns[0])
    return Labels(codes, [None if asked.from_file and may_mean_missing(it) else it for it in labels])


def _require_column(request: Request, label: int, column: str, tables: Sequence[InputTable]) -> None:
    if not any(table.has(column) or table.has(table.own_name(column) or column) for table in tables):
        example = Option("where", f"{request.fields[0].name}!={request.labels[label]}")
        remedy = Message(
            "labels.refused.leave-class" if request.classes else "labels.refused.leave-truth", example=example
        )
        said = {"label": request.labels[label], "column": column, "columns": listing(column_names(tables))}
        raise refusal("labels.refused.no-column", remedy=remedy, **said)


def _absent_classes(
    patterns: Sequence[str], columns: Sequence[Any], tables: Sequence[InputTable], access: Access
) -> tuple[str, ...]:
    """The classes that have a model's column but no rows. A rule about the truth leaves classes out on purpose."""
    ruled = [fold(rule.column) for rule in parse_rules(access.where)]
    if isinstance(columns[0], str) and fold(columns[0]) in ruled:
        return ()
    used = {fold(it) for it in (*columns, *access.id, *ruled) if isinstance(it, str)}
    forms = [re.escape(it).replace(re.escape(SLOT), "(.+)") for it in patterns if it != SLOT]
    unused = (name for name in column_names(tables) if fold(name) not in used)
    return tuple({found[1]: 0 for name in unused for form in forms if (found := re.fullmatch(form, name, re.I))})


def _checked_labels(wide: Unchecked) -> OpenSource:
    """The rows that have any label, with each label's own under `labels`."""
    wide = _with_fields(wide, [*wide.request.fields, Field(wide.request.fields[0].name, "row")])
    # The edges of quantiles and the unit of the weights are settled once, for all the labels.
    shared = _shared(wide).checked().schema
    settled = iter(shared.request.fields[1:])
    wide = _with_fields(wide, [it if it.role in _CHECKED_BY_LABEL else next(settled) for it in wide.request.fields])
    views = _views(wide, range(len(wide.request.labels)))
    labels = tuple(_checked_label(view, at, shared) for at, view in enumerate(views))
    # Only the rules can tell whether NA is a class or a missing value.
    own = {(it.role, it.name, it.label): it for label in labels for it in label.schema.request.fields}
    wide = _with_fields(
        wide, [it if it.label is None else own[it.role, it.name, it.label] for it in wide.request.fields]
    )
    missing: dict[str, int] = {}
    for name, rows in (each for label in labels for each in label.schema.account.missing.items()):
        missing[name] = max(rows, missing.get(name, 0))
    whole = _shared(wide)._replace(missing=missing)
    schema = whole.checked().schema._replace(weight_unit=shared.weight_unit)
    return whole.opened(schema)._replace(labels=dict(zip(wide.request.labels, labels, strict=True)))


def _with_fields(input: Unchecked, fields: Sequence[Field]) -> Unchecked:
    return input._replace(request=input.request._replace(fields=tuple(fields)))


def _narrowed(wide: Unchecked, positions: Sequence[int], change: Callable[[Block], Block] = tuple) -> Unchecked:
    """The columns that are at these positions after a change."""
    locate, scan = wide.source.locate, wide.scan_lone_rows
    source = wide.source.changed(lambda block: tuple(map(change(block).__getitem__, positions)))
    return _with_fields(wide, [wide.request.fields[at] for at in positions])._replace(
        source=source._replace(locate=lambda row, at: locate(row, positions[at])),
        scan_lone_rows=scan and (lambda own, work: scan(tuple(positions[at] for at in own), work)),
    )


def _views(wide: Unchecked, labels: range) -> Iterator[Unchecked]:
    """Each label's columns with the shared ones. Halving copies a cell a few times, and not once for every label."""
    for half in labels[: len(labels) // 2], labels[len(labels) // 2 :]:
        own = [at for at, asked in enumerate(wide.request.fields) if asked.label is None or asked.label in half]
        yield from [_narrowed(wide, own)] if len(half) == 1 else _views(_narrowed(wide, own), half)


def _checked_label(view: Unchecked, label: int, shared: Schema) -> OpenSource:
    request, name = view.request, view.request.labels[label]
    if request.classes:
        view = view._replace(source=view.source.changed(partial(_as_one_class, request.fields, request.classes[label])))
        view = _with_fields(view, [it._replace(missing=()) if _holds_classes(it) else it for it in request.fields])
    view = view._replace(request=view.request._replace(drop_unlabelled=not request.classes))
    try:
        schema = view.checked().schema
    except InputError as error:
        raise refusal("labels.about", label=name, finding=error.args[0]) from error
    classes = schema.classes | ({0: Classes(True, name, None)} if request.classes else {})
    return view.opened(schema._replace(classes=classes, weight_unit=shared.weight_unit))


def _holds_classes(asked: Field) -> bool:
    return asked.role in ("truth", "pred") and asked.label is None


def _as_one_class(fields: Sequence[Field], key: Hashable, block: Block) -> Block:
    """The block with the true classes, and any predicted ones, turned into whether they are this one."""

    def marked(asked: Field, column: Column) -> Column:
        codes, labels, _ = _classes_in(asked, column)
        keys = (segment_key(label, asked.from_file) for label in labels)
        return Labels(codes, [None if it is None else it == key for it in keys])

    return tuple(marked(asked, it) if _holds_classes(asked) else it for asked, it in zip(fields, block, strict=True))


def _shared(wide: Unchecked) -> Unchecked:
    """The columns that all labels share, after a truth that is positive in the rows that any label keeps.

    Rows with missing values are dropped here. It is for each label to refuse them.
    """
    fields, labels, classes = wide.request.fields, range(len(wide.request.labels)), wide.request.classes

    def with_any_label(block: Block) -> Block:
        block = _as_one_class(fields, None, block) if classes else block
        lacking: dict[int | None, Any] = {}
        for at, rows in Prepared(Request(fields), block).missing.items():
            if fields[at].role in ("truth", *KINDS):
                lacking[fields[at].label] = union([lacking.get(fields[at].label), rows])
        none = np.zeros(len(block[0][0]), np.bool_)
        unused = np.all([lacking.get(label, none) for label in labels], axis=0) | lacking.get(None, none)
        return Labels(unused.view(np.uint8), [True, None]), *block[1:]

    positions = [at for at, asked in enumerate(fields) if asked.role not in _CHECKED_BY_LABEL]
    own = fields[0]._replace(missing=()), *(fields[at] for at in positions)
    return _narrowed(wide, [0, *positions], with_any_label)._replace(request=Request(own, drop_missing=True))
