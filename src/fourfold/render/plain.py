"""Results for programs: the shared parts of the JSON, and tidy rows as CSV. Nothing is rounded."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from fourfold.core import options
from fourfold.core.estimate import Estimate, spread, status, why
from fourfold.data.labels import LabelSet
from fourfold.results.report import Data, Finding
from fourfold.wording import LANGUAGES, TERMS, Locale

SCHEMA = 1
Plain = dict[str, Any]
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def locale_of(lang: str | None, terms: str | None = None) -> Locale:
    return Locale(
        "en" if lang is None else options.choice("lang", lang, LANGUAGES),
        terms="ml" if terms is None else options.choice("terms", terms, TERMS),
    )


def data_dict(data: Data) -> Plain:
    found: Plain = {
        "n": data.n,
        "positives": data.positives,
        "dropped": data.dropped,
        "pos_label": plain_label(data.classes.positive),
    }
    if data.clusters is not None:
        found["clusters"] = data.clusters
    if data.folds:
        found |= {"folds": len(data.folds.names), "repeats": data.folds.repeats}
    if data.labels:
        found["labels"] = list(data.labels)
    if data.labelled is not None:
        found["labelled"] = data.labelled
    if data.account is None:
        return found
    return found | {
        "read": data.account.rows + data.selection.excluded,
        "excluded": data.selection.excluded,
        "unmatched": {
            match.name: {"without_partner": match.without_partner, "without_row": match.without_row}
            for match in data.selection.matches
        },
        "zero_weight": data.account.absent,
        "missing": dict(data.account.missing),
    }


def estimate_dict(estimate: Estimate, locale: Locale) -> Plain:
    reason = why(estimate)
    return {
        "value": finite(estimate.value),
        "low": finite(estimate.low),
        "high": finite(estimate.high),
        "method": estimate.method,
        "status": status(estimate.value),
        "reason": reason and reason.text(locale),
        **{name: finite(value) for name, value in spread(estimate).items()},
    }


def finding_dicts(findings: Iterable[Finding], locale: Locale) -> list[Plain]:
    return [
        {"code": each.code, "severity": each.severity, "model": each.model, "message": each._words.text(locale)}
        for each in findings
    ]


def finite(value: float | None) -> float | None:
    """JSON has no NaN and no infinity."""
    return value if value is not None and math.isfinite(value) else None


def plain_label(label: Hashable) -> object:
    if isinstance(label, LabelSet):
        return list(map(plain_label, label))
    return label if isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label)) else str(label)


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """Safe to open in a spreadsheet, with the byte order mark without which Excel garbles Japanese. NaN is empty."""
    text = io.StringIO()
    # With all text in quotes, a spreadsheet that splits at semicolons cannot find a formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    columns = list(dict.fromkeys(key for row in rows for key in row))
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str) and _FORMULA.match(unicodedata.normalize("NFKC", value)) and not _NUMBER.fullmatch(value):
        return "'" + value
    return None if value != value else value
