"""`fourfold report FILE` with no column named: list the columns, and suggest a command without running it."""

import re
import shlex
from collections.abc import Sequence

from fourfold.cli.command import Given
from fourfold.cli.console import Console
from fourfold.data.classes import evident_positive
from fourfold.io.access import Access
from fourfold.io.joined import column_names, name_tables
from fourfold.io.names import fold, is_position
from fourfold.io.preview import Preview, preview
from fourfold.render.screen import INDENT
from fourfold.render.typeset import spoken
from fourfold.wording import Message, flag

_ROLES = ("truth", "pos_label", "prob", "score", "pred")
_MOST_COLUMNS = 60
_MOST_MODELS = 3
_EXAMPLES = 3
_EXAMPLE_LENGTH = 12
_TRUTH = re.compile(r"\by\b|true|truth|actual|target|label|class|outcome|diagnos|gold|human|正解|診断|確定|転帰")
_PREDICTION = re.compile(r"pred|prob|score|risk|judge|model|marker|test|予測|確率|スコア|判定|マーカー|検査")
_ID = re.compile(r"(\b|_)(id|no|index)$|^unnamed|番号$")
_UNDERSTOOD = ({"0", "1"}, {"-1", "1"}, {"0.0", "1.0"}, {"false", "true"})
"""Pairs of labels of which fourfold knows the positive one."""


def list_columns(console: Console, given: Given) -> None:
    """On standard error, since the command has no result."""
    options = Access(**{name: given[name] for name in ("encoding", "sheet", "header", "memory_limit") if name in given})
    with console.progress():
        columns, rows = _columns(given, options)
    screen = console.screen()
    screen.say(Message("columns.opening", rows=rows))
    heading = [Message(f"columns.{name}") for name in ("column", "type", "examples")]
    lines = [(it.name, Message(f"columns.types.{it.content}"), _examples(it)) for it in columns[:_MOST_COLUMNS]]
    screen.table(heading, lines, "<<<")
    if len(columns) > _MOST_COLUMNS:
        screen.say(Message("columns.more", columns=len(columns) - _MOST_COLUMNS), indent=INDENT)
    screen.gap()
    screen.say(Message("columns.start"))
    more = [*[flag("id"), "COLUMN"] * ("join" in given and "id" not in given), *_suggestion(columns, given)]
    # Whatever follows -- is a file.
    end = [*console.arguments, "--"].index("--")
    words = ["fourfold", *console.arguments[:end], *more, *console.arguments[end:]]
    # The command is not wrapped, so that it can be copied.
    command = spoken(" ".join(map(_typed, words)), console.locale)
    roles = console.screen()
    roles.definitions([(flag(role), Message(f"columns.roles.{role}")) for role in _ROLES])
    console.aside(f"{screen}\n\n{' ' * INDENT}{command}\n\n{roles}\n")


def _columns(given: Given, options: Access) -> tuple[list[Preview], int]:
    """Those of all the tables, by the names that they have after the join, and the most rows seen of any table."""
    tables = name_tables(given["data"], given.get("join"))
    seen = preview([(table.name, table.data) for table in tables], options)
    first, *joined = (columns for columns, _ in seen)
    keys = set(map(fold, given.get("id", ())))
    each = [first, *([it for it in columns if fold(it.name) not in keys] for columns in joined)]
    for table, columns in zip(tables, each, strict=True):
        table.header = [it.name for it in columns]
    owners = [(table, it) for table, columns in zip(tables, each, strict=True) for it in columns]
    named = [
        # A position alone means a column of the first table.
        it._replace(name=f"{table.name}.{name}" if is_position(name) and table is not tables[0] else name)
        for (table, it), name in zip(owners, column_names(tables), strict=True)
    ]
    return named, max(rows for _, rows in seen)


def _suggestion(columns: Sequence[Preview], given: Given) -> list[str]:
    """Flags for the likeliest truth and predictions, by their names and values. COLUMN stands where none is likely."""
    pairs = [it for it in columns if it.content == "two-values"]
    # A rare class may be absent from the first rows.
    named = [it for it in columns if len(it.values) in (1, 2) and _TRUTH.search(fold(it.name))]
    truth = min(named or pairs, key=_is_named_as_prediction, default=None)
    words = [flag("truth"), truth.name if truth else "COLUMN"]
    if truth and "pos_label" not in given and not any(set(map(fold, truth.values)) <= pair for pair in _UNDERSTOOD):
        words += [flag("pos_label"), str(evident_positive(truth.values) or "LABEL")]
    # The first of two class probabilities is that of the negative class.
    firsts = {it.name.removesuffix("[1]") + "[0]" for it in columns if it.name.endswith("[1]")}
    others = [it for it in columns if it is not truth and it.name not in firsts and not _ID.search(fold(it.name))]
    candidates = [
        *(("prob", it) for it in others if it.content == "probabilities"),
        *(("score", it) for it in others if it.content == "numbers"),
        *(("score", it) for it in others if it.content == "whole-numbers" and _is_named_as_prediction(it)),
        *(("pred", it) for it in others if it.content == "two-values" and _has_labels_of(it, truth)),
    ]
    likely = [pair for pair in candidates if _is_named_as_prediction(pair[1])] or [
        pair for pair in candidates if pair[0] == candidates[0][0]
    ]
    models = [word for role, column in likely[:_MOST_MODELS] for word in (flag(role), column.name)]
    return words + (models or [flag("score"), "COLUMN"])


def _is_named_as_prediction(column: Preview) -> bool:
    return bool(_PREDICTION.search(fold(column.name)))


def _has_labels_of(column: Preview, truth: Preview | None) -> bool:
    return _is_named_as_prediction(column) or (truth is not None and set(column.values) == set(truth.values))


def _examples(column: Preview) -> str:
    values = [" ".join(value.split()) for value in list(column.values)[:_EXAMPLES]]
    shown = [value if len(value) <= _EXAMPLE_LENGTH else value[: _EXAMPLE_LENGTH - 1] + "…" for value in values]
    return ", ".join(shown + ["…"] * (len(column.values) > _EXAMPLES))


def _typed(word: str) -> str:
    """A word as a shell takes it. Japanese needs no quotes."""
    return word if re.fullmatch(r"[\w@./-]+", word) else shlex.quote(word)
