"""Checks of the rows themselves, whatever the model."""

from collections.abc import Iterator

from fourfold.advice.phrases import some_of
from fourfold.results.numbers import percent
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option, joined


def rows_dropped(data: Data) -> Finding | None:
    if not data.dropped:
        return None
    share = percent(data.dropped / (data.rows + data.dropped))
    return Finding("rows-dropped", "info", Message("findings.rows-dropped", dropped=data.dropped, share=share))


def several_files(data: Data) -> Finding | None:
    if not data.file_rows:
        return None
    rows = some_of([Message("findings.several-files.rows", rows=rows) for rows in data.file_rows])
    return Finding("several-files", "info", Message("findings.several-files.all", files=len(data.file_rows), rows=rows))


def unmatched_rows(data: Data) -> Iterator[Finding]:
    for name, rows, without_partner, without_row, hardly_any, label in data.selection.matches:
        parts = [Message("selection.unmatched.partners", name=name, rows=rows, n=without_row)] * bool(without_row)
        code = "selection.unmatched.rows" if label is None else "selection.unmatched.labelled"
        parts += [Message(code, name=name, n=without_partner, label=label)] * bool(without_partner)
        parts += [Message("selection.unmatched.few")] * hardly_any
        if parts:
            yield Finding("unmatched-rows", "info", joined(parts))


def surprising_rules(data: Data) -> Iterator[Finding]:
    """A rule with != can do less than was meant, if its value is misspelt, or more, if some values are missing."""
    exclusions = data.selection.exclusions
    for column, value, equal, _ in exclusions:
        if not equal:
            said = Message("selection.value-not-found", given=Option("where", f"{column}!={value}"), value=value)
            yield Finding("value-not-found", "info", said)
    for column, value, _, missing in {each.column: each for each in exclusions if each.missing}.values():
        given = Option("where", f"{column}!={value}")
        said = Message("selection.missing-excluded", given=given, column=column, n=missing)
        yield Finding("missing-excluded", "info", said)


def similar_ids(data: Data) -> Iterator[Finding]:
    """Where both sides of a join have rows left over, the spelling has probably kept partners apart."""
    apart = any(match.without_partner and match.without_row for match in data.selection.matches)
    for column, ids, rows, tables in data.selection.similar:
        one, other = (
            Message("selection.row-of" if name else "selection.row", row=row + 1, name=name)
            for row, name in zip(rows, tables, strict=True)
        )
        code = "selection.similar-ids-apart" if apart else "selection.similar-ids"
        message = Message(code, column=column, ids=ids, one=one, other=other)
        yield Finding("similar-ids", "warning" if apart else "info", message)


def detection_limits(data: Data) -> Iterator[Finding]:
    for column, results in data.account.limits.items() if data.account else ():
        counts = [Message("limits.count", limit=str(limit), rows=rows) for limit, rows in results.items()]
        yield Finding("detection-limit", "info", Message("limits.finding", column=column, counts=counts))
