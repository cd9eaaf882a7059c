"""`fourfold report FILE` with no column named: list the columns, and suggest a command without running it."""

from collections.abc import Sequence

from fourfold.cli.command import Given
from fourfold.cli.console import Console
from fourfold.io.access import Access
from fourfold.io.joined import name_tables
from fourfold.io.preview import Preview, preview
from fourfold.io.proposal import after_join, is_understood, likely_kind, likely_models, likely_positive, likely_truth
from fourfold.render.screen import INDENT
from fourfold.render.typeset import spoken
from fourfold.wording import Message, command_line, flag

_ROLES = ("truth", "pos_label", "prob", "score", "pred")
_MOST_COLUMNS = 60


def list_columns(console: Console, given: Given) -> None:
    """On standard error, since the command has no result."""
    options = Access(**{name: given[name] for name in ("encoding", "sheet", "header", "memory_limit") if name in given})
    with console.progress():
        columns, rows = _columns(given, options)
    screen = console.screen()
    screen.say(Message("columns.opening", rows=rows))
    heading = [Message(f"columns.{name}") for name in ("column", "type", "examples")]
    lines = [(it.name, Message(f"columns.types.{it.content}"), it.examples) for it in columns[:_MOST_COLUMNS]]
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
    command = spoken(command_line(words), console.locale)
    roles = console.screen()
    roles.definitions([(flag(role), Message(f"columns.roles.{role}")) for role in _ROLES])
    console.aside(f"{screen}\n\n{' ' * INDENT}{command}\n\n{roles}\n")


def _columns(given: Given, options: Access) -> tuple[list[Preview], int]:
    """Those of all the tables, by the names that they have after the join, and the most rows seen of any table."""
    tables = name_tables(given["data"], given.get("join"))
    seen = preview([(table.name, table.data) for table in tables], options)
    return after_join(tables, [columns for columns, _ in seen], given.get("id", ())), max(rows for _, rows in seen)


def _suggestion(columns: Sequence[Preview], given: Given) -> list[str]:
    """Flags for the likeliest truth and predictions, by their names and values. COLUMN stands where none is likely."""
    truth = likely_truth(columns)
    words = [flag("truth"), truth.name if truth else "COLUMN"]
    if truth and "pos_label" not in given and not is_understood(truth.values):
        words += [flag("pos_label"), likely_positive(truth.values) or "LABEL"]
    models = [word for it in likely_models(columns, truth) for word in (flag(likely_kind(it)), it.name)]
    return words + (models or [flag("score"), "COLUMN"])
