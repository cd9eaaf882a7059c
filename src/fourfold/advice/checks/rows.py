"""Checks of the rows themselves, whatever the model: which were left out, and how they were joined and labelled."""

import math
from collections.abc import Iterator

import numpy as np

from fourfold.advice.phrases import some_of
from fourfold.advice.sizes import size_findings
from fourfold.data.account import Selection, Split
from fourfold.inference.distributions import two_sided_p
from fourfold.results.numbers import percent
from fourfold.results.report import Data, Finding
from fourfold.wording import Message, Option, joined

_FALSE_ALARMS = 0.01
"""The most that the chance of `uneven-missing` may be, over all columns and splits, if rows are missing by chance."""
_ODDS_RATIO = 1.2
"""Below this, even a certain difference moves a rate such as recall by less than 0.05."""
_LARGE_CELL = 1000


def row_findings(data: Data, needed: set[str]) -> Iterator[Finding]:
    """`needed` are the classes on which the metrics rest."""
    yield from _uneven_missing(data)
    yield from size_findings(data, needed)
    if data.dropped:
        share = percent(data.dropped / (data.rows + data.dropped))
        yield Finding("rows-dropped", "info", Message("findings.rows-dropped", dropped=data.dropped, share=share))
    if sizes := some_of([Message("findings.several-files.rows", rows=rows) for rows in data.file_rows]):
        said = Message("findings.several-files.all", files=len(data.file_rows), rows=sizes)
        yield Finding("several-files", "info", said)
    yield from _design_findings(data)
    yield from _selection_findings(data.selection)
    for column, results in data.account.limits.items() if data.account else ():
        counts = [Message("limits.count", limit=str(limit), rows=rows) for limit, rows in results.items()]
        yield Finding("detection-limit", "info", Message("limits.finding", column=column, counts=counts))


def _design_findings(data: Data) -> Iterator[Finding]:
    """Of a cross-validation's folds, and of the labels of a partial truth."""
    if data.folds and data.positives and data.negatives and (names := data.folds.one_class):
        said = Message("designs.folds.one-class", n=len(names), folds=len(data.folds.names), names=some_of(names))
        yield Finding("one-class-fold", "warning", said)
    if data.folds and data.folds.repeats == 1 and not data.folds.checked and data.clusters is None:
        yield Finding("folds-without-id", "info", Message("designs.folds.unchecked"))
    # If the labels are the first table, the join drops the very rows that a partial truth corrects for.
    if data.labelled == data.n and (match := next((it for it in data.selection.matches if it.without_row), None)):
        said = Message("designs.partial.labels-first", name=match.name, n=match.without_row)
        yield Finding("unlabelled-left-out", "warning", said)
    if data.labelled not in (None, data.n):
        if uneven := data.uneven_labels:
            yield Finding("uneven-labels", "info", Message("designs.partial.uneven", names=some_of(uneven)))
        yield Finding("partial-truth", "info", Message("designs.partial.assumption", labelled=data.labelled))


def _selection_findings(selection: Selection) -> Iterator[Finding]:
    """Of what `join` and `where` did."""
    for name, rows, without_partner, without_row, hardly_any, label in selection.matches:
        parts = [Message("selection.unmatched.partners", name=name, rows=rows, n=without_row)] * bool(without_row)
        code = "selection.unmatched.rows" if label is None else "selection.unmatched.labelled"
        parts += [Message(code, name=name, n=without_partner, label=label)] * bool(without_partner)
        if parts := parts + [Message("selection.unmatched.few")] * hardly_any:
            yield Finding("unmatched-rows", "info", joined(parts))

    # A rule with != can do less than was meant, if its value is misspelt, or more, if some values are missing.
    for column, value, _, _ in (each for each in selection.exclusions if not each.equal):
        said = Message("selection.value-not-found", given=Option("where", f"{column}!={value}"), value=value)
        yield Finding("value-not-found", "info", said)
    for column, value, _, n in {each.column: each for each in selection.exclusions if each.missing}.values():
        said = Message("selection.missing-excluded", given=Option("where", f"{column}!={value}"), column=column, n=n)
        yield Finding("missing-excluded", "info", said)

    # Where both sides of a join have rows left over, the spelling of ids has probably kept partners apart.
    apart = any(match.without_partner and match.without_row for match in selection.matches)
    for column, ids, places, tables in selection.similar:
        one, other = (
            Message("selection.row-of" if name else "selection.row", row=row + 1, name=name)
            for row, name in zip(places, tables, strict=True)
        )
        code = "selection.similar-ids-apart" if apart else "selection.similar-ids"
        said = Message(code, column=column, ids=ids, one=one, other=other)
        yield Finding("similar-ids", "warning" if apart else "info", said)


def _uneven_missing(data: Data) -> Iterator[Finding]:
    """Test each split of the truth and of the predictions against being dropped, with Bonferroni's correction."""
    if data.account is None or not (splits := data.account.splits):
        return
    # Whole clusters may be missing together. In the worst case each then counts as one row.
    units = data.n if data.clusters is None else min(data.clusters, data.effective_positives + data.effective_negatives)
    weight = min(1.0, units / data.rows)
    p_values = {it: fisher(*(round(weight * rows) for rows in it[2:])) for it in splits if _is_large(it)}
    if min(p_values.values(), default=1) * len(splits) > _FALSE_ALARMS:
        return
    clearest = min(p_values, key=p_values.__getitem__)
    high, low = clearest.high_kept + clearest.high_dropped, clearest.low_kept + clearest.low_dropped
    difference = Message(
        f"account.uneven.{clearest.role if clearest.role in ('truth', 'pred') else 'score'}",
        column=clearest.column,
        top=percent(high / (high + low)),
        high=percent(clearest.high_dropped / high),
        low=percent(clearest.low_dropped / low),
    )
    unverified = data.truth and data.labelled is None and 2 * data.account.missing[data.truth] >= data.dropped
    remedy = Message("account.uneven.partial-truth" if unverified else "account.uneven.recover")
    yield Finding("uneven-missing", "warning", Message("account.uneven.finding", difference=difference, remedy=remedy))


def _is_large(split: Split) -> bool:
    one, other = split.high_kept * split.low_dropped, split.high_dropped * split.low_kept
    return max(one, other) > _ODDS_RATIO * min(one, other)


def fisher(a: int, b: int, c: int, d: int) -> float:
    """Fisher's exact test of the table [[a, b], [c, d]], as twice the smaller tail, or its normal limit."""
    if min(a, b, c, d) > _LARGE_CELL:
        variance = (a + b) * (c + d) * (a + c) * (b + d) / (a + b + c + d - 1)
        return float(two_sided_p((a * d - b * c) / math.sqrt(variance)))
    # The tables with the same totals have k more in a and d, and k fewer in b and c. Distant ones add nothing.
    k = np.arange(-min(a, d, 3 * _LARGE_CELL), min(b, c, 3 * _LARGE_CELL) + 1, dtype=np.float64)
    logs = np.append(0, np.log((b - k[:-1]) * (c - k[:-1]) / ((a + k[1:]) * (d + k[1:]))).cumsum())
    chances = np.exp(logs - logs.max())
    return float(min(1, 2 * min(chances[k <= 0].sum(), chances[k >= 0].sum()) / chances.sum()))
