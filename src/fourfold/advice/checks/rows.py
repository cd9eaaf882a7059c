"""Checks of the rows themselves, whatever the model: which were left out, and how they were joined and labelled."""

import math
from collections.abc import Iterator

import numpy as np

from fourfold.advice.phrases import info, some_of, warning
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
        yield info("rows-dropped", dropped=data.dropped, share=percent(data.dropped / (data.rows + data.dropped)))
    if sizes := [Message("findings.several-files.rows", rows=rows) for rows in data.file_rows]:
        yield info("several-files.all", files=len(sizes), rows=some_of(sizes))
    if data.folds and data.positives and data.negatives and (names := data.folds.one_class):
        yield warning("one-class-fold", n=len(names), folds=len(data.folds.names), names=some_of(names))
    if data.folds and data.folds.repeats == 1 and not data.folds.checked and data.clusters is None:
        yield info("folds-without-id")
    # If the labels are the first table, the join drops the very rows that a partial truth corrects for.
    if data.labelled == data.n and (match := next((it for it in data.selection.matches if it.without_row), None)):
        yield warning("unlabelled-left-out", name=match.name, n=match.without_row)
    if data.labelled not in (None, data.n):
        if data.uneven_labels:
            yield info("uneven-labels", names=some_of(data.uneven_labels))
        yield info("partial-truth", labelled=data.labelled)
    yield from _selection_findings(data.selection)
    for column, results in data.account.limits.items() if data.account else ():
        counts = [Message("limits.count", limit=str(limit), rows=rows) for limit, rows in results.items()]
        yield info("detection-limit", column=column, counts=counts)


def _selection_findings(selection: Selection) -> Iterator[Finding]:
    """Of what `join` and `where` did."""
    for name, rows, without_partner, without_row, hardly_any, label in selection.matches:
        counts = {"partners": without_row, "rows" if label is None else "labelled": without_partner, "few": hardly_any}
        values = {"name": name, "rows": rows, "label": label}
        if parts := [Message(f"findings.unmatched-rows.{part}", n=n, **values) for part, n in counts.items() if n]:
            yield Finding("unmatched-rows", "info", joined(parts))

    # A rule with != can do less than was meant, if its value is misspelt, or more, if some values are missing.
    for column, value, _, _ in (each for each in selection.exclusions if not each.equal):
        yield info("value-not-found", given=Option("where", f"{column}!={value}"), value=value)
    for column, value, _, n in {each.column: each for each in selection.exclusions if each.missing}.values():
        yield info("missing-excluded", given=Option("where", f"{column}!={value}"), column=column, n=n)

    # Where both sides of a join have rows left over, the spelling of ids has probably kept partners apart.
    apart = any(match.without_partner and match.without_row for match in selection.matches)
    for column, ids, places, tables in selection.similar:
        one, other = (
            Message("findings.similar-ids.row-of" if name else "findings.similar-ids.row", row=row + 1, name=name)
            for row, name in zip(places, tables, strict=True)
        )
        values = {"column": column, "ids": ids, "one": one, "other": other}
        yield warning("similar-ids.apart", **values) if apart else info("similar-ids", **values)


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
        f"findings.uneven-missing.{clearest.role if clearest.role in ('truth', 'pred') else 'score'}",
        column=clearest.column,
        top=percent(high / (high + low)),
        high=percent(clearest.high_dropped / high),
        low=percent(clearest.low_dropped / low),
    )
    unverified = data.truth and data.labelled is None and 2 * data.account.missing[data.truth] >= data.dropped
    remedy = Message(f"findings.uneven-missing.{'partial-truth' if unverified else 'recover'}")
    yield warning("uneven-missing.all", difference=difference, remedy=remedy)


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
