"""Guess a file's encoding, and the roles of its columns. A guess is only ever shown, for the user to confirm."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from fourfold.data.classes import evident_positive
from fourfold.io.joined import InputTable, column_names
from fourfold.io.names import fold, is_position
from fourfold.io.preview import Preview

_MOST_MODELS = 3
_MOST_LABELS = 4
_TRUTH = re.compile(
    r"\by\b|true|truth|actual|target|label|class|outcome|diagnos|disease|patholog|reference|gold|human"
    "|正解|診断|確定|転帰|病理|疾患|参照"
)
_PREDICTION = re.compile(r"pred|prob|score|risk|judge|model|marker|test|予測|確率|スコア|判定|マーカー|検査")
_PROBABILITY = re.compile(r"prob|pred|risk|model|logistic|forest|boost|(\b|_)p(\b|_)|予測|確率|モデル")
_SEX = re.compile(r"^(sex|gender|性別|female|male|女性?|男性?)$")
_ID = re.compile(r"(\b|_|[^ -~])(id|no|index)\.?$|^unnamed|番号$")
_UNDERSTOOD = ({"0", "1"}, {"-1", "1"}, {"0.0", "1.0"}, {"false", "true"})
"""Pairs of labels of which fourfold knows the positive one."""


def likely_encoding(path: str) -> str:
    """Of a file that is not UTF-8. Most Japanese characters start with a byte that Western text has only for signs."""
    with Path(path).open("rb") as file:
        start = file.read(1 << 20)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "utf-16"
    # Western signs, such as quotes and dashes, seldom stand beside another byte beyond ASCII.
    japanese, western = re.findall(rb"[\x81-\x9f][\x80-\xfc]|\x83", start), re.findall(rb"[\x80-\xff]+", start)
    return "cp932" if 3 * len(japanese) >= len(western) else "cp1252"


def after_join(tables: Sequence[InputTable], columns: Sequence[list[Preview]], ids: Collection[str]) -> list[Preview]:
    """The columns of all the tables, by the names that they have once those are joined on the `ids`."""
    keys = set(map(fold, ids))
    each = [columns[0], *([it for it in joined if fold(it.name) not in keys] for joined in columns[1:])]
    for table, own in zip(tables, each, strict=True):
        table.header = [it.name for it in own]
    owners = [(table, it) for table, own in zip(tables, each, strict=True) for it in own]
    return [
        # A position alone means a column of the first table.
        it._replace(name=f"{table.name}.{name}" if is_position(name) and table is not tables[0] else name)
        for (table, it), name in zip(owners, column_names(tables), strict=True)
    ]


def shared_columns(columns: Sequence[list[Preview]]) -> list[str]:
    """The columns that every table has, the likeliest id first."""
    shared = [it for it in columns[0] if all(fold(it.name) in (fold(c.name) for c in other) for other in columns[1:])]
    return [it.name for it in sorted(shared, key=lambda it: (not _ID.search(fold(it.name)), -len(it.values)))]


def likely_truth(columns: Sequence[Preview]) -> Preview | None:
    pairs = [it for it in columns if it.content == "two-values" and not _is_sex(it)]
    # A rare class may be absent from the first rows, and a few rows may have a label such as "unknown".
    named = [it for it in columns if 0 < len(it.values) <= _MOST_LABELS and _TRUTH.search(fold(it.name))]
    candidates = [it for it in named if len(it.values) <= 2] or named or pairs
    return min(candidates, key=lambda it: (_is_named_as_prediction(it), not likely_positive(it.values)), default=None)


def is_understood(labels: Collection[str]) -> bool:
    """Whether the positive class of these labels need not be named."""
    return any(set(map(fold, labels)) <= pair for pair in _UNDERSTOOD)


def likely_positive(labels: Collection[str]) -> str | None:
    ones = (label for label in labels if is_understood(labels) and fold(label) in ("1", "1.0"))
    found = next(ones, None) or evident_positive(labels)
    return None if found is None else str(found)


def likely_models(columns: Sequence[Preview], truth: Preview | None) -> list[Preview]:
    # The first of two class probabilities is that of the negative class.
    firsts = {it.name.removesuffix("[1]") + "[0]" for it in columns if it.name.endswith("[1]")}
    others = [it for it in columns if it is not truth and it.name not in firsts and not _ID.search(fold(it.name))]
    candidates = [
        *(it for it in others if it.content == "probabilities"),
        *(it for it in others if it.content == "numbers"),
        *(it for it in others if it.content == "whole-numbers" and _is_named_as_prediction(it)),
        *(it for it in others if it.content == "two-values" and _has_labels_of(it, truth)),
    ]
    named = list(filter(_is_named_as_prediction, candidates))
    return (named or [it for it in candidates if likely_kind(it) == likely_kind(candidates[0])])[:_MOST_MODELS]


def likely_kind(column: Preview) -> str:
    """If the column is a prediction."""
    return {"probabilities": "prob", "two-values": "pred"}.get(column.content, "score")


def evident_kind(column: Preview) -> str:
    """Empty if the column may be a marker, even one between 0 and 1: only the user knows which end is positive."""
    kind = likely_kind(column)
    return kind if kind == "pred" or (kind == "prob" and _PROBABILITY.search(fold(column.name))) else ""


def patterns(columns: Sequence[Preview], labels: Sequence[str]) -> dict[str, Preview]:
    """Those such as p_{} that name a column for each of several labels, with the column of the first label."""
    names = {it.name for it in columns}
    found = {it.name.replace(labels[0], "{}"): it for it in columns if len(labels) > 1 and it.name not in labels}
    return {it: first for it, first in found.items() if "{}" in it and {it.replace("{}", x) for x in labels} <= names}


def _is_named_as_prediction(column: Preview) -> bool:
    return bool(_PREDICTION.search(fold(column.name)))


def _is_sex(column: Preview) -> bool:
    return any(_SEX.match(fold(word)) for word in (column.name, *column.values))


def _has_labels_of(column: Preview, truth: Preview | None) -> bool:
    return _is_named_as_prediction(column) or (truth is not None and set(column.values) == set(truth.values))
