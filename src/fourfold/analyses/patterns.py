"""Several labels, as the options give them: several truths with patterns, one truth's classes, or 2-D arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fourfold.analyses.options import truth_names
from fourfold.core.errors import refusal
from fourfold.data.labels import LABEL, MAX_SEGMENTS, SLOT
from fourfold.data.roles import KINDS, Request
from fourfold.io.access import Access
from fourfold.io.frames import header_of
from fourfold.io.labels import ByLabel, for_each_label, is_pattern
from fourfold.wording import Option

_NOT_WITH_LABELS = ("fold", "partial_truth", "model_column", "prob_of", "zones")
_NOT_WITH_CLASSES = ("pos_label", "neg_label")


def truth_of(given: Any, has_data: bool) -> Any:
    """The option `truth` as one column, or as a `ByLabel` whose titles are the names of the labels."""
    names = truth_names(given, has_data)
    truths = _columns_of(given) if names is None else ByLabel(zip(names, names, strict=True))
    if isinstance(given, Mapping):
        truths = ByLabel((str(name), column) for name, column in given.items())
    if len(truths) > MAX_SEGMENTS:
        raise refusal("labels.refused.too-many", limit=MAX_SEGMENTS)
    return truths if len(truths) > 1 else next(iter(truths.values()), given)


def with_labels(
    request: Request, columns: Sequence[Any], access: Access, options: Mapping[str, Any], allowed: bool
) -> tuple[Request, Sequence[Any], Access]:
    """The same for several labels, if the options ask for them and the analysis has `allowed` them."""
    truths, models = columns[0], [at for at, asked in enumerate(request.fields) if asked.role in KINDS]
    by_class = not isinstance(truths, ByLabel)
    if by_class and not any(is_pattern(columns[at]) for at in models):
        return request, columns, access
    if not allowed:
        raise refusal("labels.refused.one-class-at-a-time" if by_class else "labels.refused.one-at-a-time")
    for name in _NOT_WITH_LABELS + _NOT_WITH_CLASSES * by_class:
        if options.get(name) is not None and options[name] is not False:
            code = "labels.refused.sides" if name in _NOT_WITH_CLASSES else "labels.refused.option"
            raise refusal(code, option=Option(name, ...))
    if any(asked.group == LABEL for asked in request.fields):
        raise refusal("labels.refused.by-label", example=Option("by", LABEL.title()))
    columns = list(columns)
    for at in models:
        asked = request.fields[at]
        # Beside patterns, one column may hold the predicted classes.
        if not (is_pattern(columns[at]) or (by_class and asked.role == "pred")):
            columns[at] = _predictions(asked.role, asked.name, columns[at], [] if by_class else list(truths))
    if by_class:
        return request, columns, access._replace(by_class=True)
    return *for_each_label(request._replace(labels=tuple(truths)), columns), access


def _predictions(kind: str, model: str, given: Any, labels: Sequence[str]) -> ByLabel:
    """A model's 2-D array or frame. Its columns are in the order of the labels, unless their names fit a pattern."""
    if isinstance(given, str | int):
        raise refusal("labels.refused.plain-column", column=given, example=Option(kind, _pattern(str(given), labels)))
    if len(found := _columns_of(given)) != len(labels) or not labels:
        raise refusal("labels.refused.shape", model=model)
    patterns = (_pattern(name, labels) for name in found)
    by_name = ([pattern.replace(SLOT, label) for label in labels] for pattern in patterns)
    names = next((names for names in by_name if set(names) == set(found)), list(found))
    numbered = names == [str(at) for at in range(len(names))]
    return ByLabel((f"{model}[{name}]" if numbered else name, found[name]) for name in names)


def _pattern(column: str, labels: Sequence[str]) -> str:
    """The likeliest pattern of which a column's name is one case."""
    label = max((label for label in labels if label in column), key=len, default=None)
    return f"{column}_{SLOT}" if label is None else SLOT.join(column.rsplit(label, 1))


def _columns_of(given: Any) -> ByLabel:
    """The columns of a frame or a 2-D array. Anything else has none."""
    if isinstance(given, list) and given and isinstance(given[0], list):
        given = np.array(given, object)
    if len(getattr(given, "shape", ())) != 2 or given.shape[1] < 2:
        return ByLabel()
    if hasattr(given, "columns"):
        header, take = header_of(given)
        return ByLabel(zip(map(str, header), take(list(range(len(header)))), strict=True))
    # Every later pass is quicker if a column's cells lie side by side.
    matrix = np.asanyarray(given.toarray() if hasattr(given, "toarray") else given, order="F")
    return ByLabel((str(at), column) for at, column in enumerate(matrix.T))
