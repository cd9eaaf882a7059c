"""What every format words alike: the rows, the findings, the 2×2 table, an estimate, and the list of methods."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fourfold.advice import sharing
from fourfold.advice.naming import Naming
from fourfold.advice.phrases import is_percentage, some_of
from fourfold.core.confusion import Confusion
from fourfold.core.estimate import Estimate, status, why
from fourfold.data.labels import Classes, spell
from fourfold.data.scale import Scale
from fourfold.metrics.metric import Parameters
from fourfold.metrics.names import find_metric, in_order, title
from fourfold.render import document as doc
from fourfold.render.document import Column, Document, Styled, Table, Value, Words
from fourfold.results import numbers
from fourfold.results.report import Data
from fourfold.wording import Locale, Message, entry, joined

CELL_ORDER = ("tp", "fn", "fp", "tn")
_MOST_LISTED = 4


def label(metric: str, parameters: Parameters) -> Message:
    """A metric's title, with the option that its value depends on."""
    if metric in entry("text.at-prevalence") and "prevalence" in parameters:
        return Message(f"text.at-prevalence.{metric}", share=numbers.level(parameters["prevalence"]))
    for option, value in parameters.items():
        if value and find_metric(metric).takes(option) and f"with-{option}" in entry("text"):
            return Message(f"text.with-{option}", metric=title(metric), value=value)
    return title(metric)


def score_name(model: str, scale: Scale) -> Words:
    """What a threshold is compared with, which is not always the model's own column."""
    return Message("text.converted", model=model) if scale.converted else model


def score_legend(model: str, scale: Scale) -> list[Message]:
    """What `score_name` means, unless it is the model's name."""
    return [Message("text.converted-legend", model=model)] * scale.converted


def value_header(level: float | None, difference: bool = False) -> Message:
    """The header of a column of estimates."""
    code = "text.difference" if difference else "text.value"
    return Message(code) if level is None else Message(f"{code}-interval", level=numbers.level(level))


def class_labels(data: Data) -> list[str | None]:
    """The user's own labels for positive and negative. A typed-in table and a class without rows have none."""
    labels = data.classes.positive, data.classes.negative
    return [None if data.truth is None or label is None else spell(label) for label in labels]


def class_names(classes: Classes | None) -> tuple[Words, Words]:
    """The user's own labels for the positive and the negative side, as far as there are any."""
    if classes is None or classes.positive is None:
        return Message("text.positive"), Message("text.negative")
    positive = spell(classes.positive)
    return positive, Message("text.not", label=positive) if classes.negative is None else spell(classes.negative)


def account_of_rows(document: Document) -> Iterator[Message]:
    """What data the result is about."""
    if document.files:
        yield Message("text.files", files=list(document.files))
    if (data := document.data) is None:
        return
    if steps := list(_flow(data)):
        yield joined(steps)
    if data.description:
        yield data.description
        return
    counts = {"n": data.n, "positives": data.positives, "share": numbers.percent(data.positives / data.n)}
    if data.truth is None:
        yield Message("text.cases", **counts)
    else:
        code = "designs.folds.rows" if data.folds else "text.rows" if data.labelled is None else "designs.partial.rows"
        yield Message(code, truth=data.truth, label=class_names(data.classes)[0], labelled=data.labelled, **counts)
    if folds := data.folds:
        code = "designs.folds.once" if folds.repeats == 1 else "designs.folds.repeated"
        yield Message(code, folds=len(folds.names), rows=data.rows, repeats=folds.repeats)
    if data.weighted:
        yield Message("text.weighted", prevalence=numbers.percent(data.prevalence))
    if data.clusters is not None:
        yield Message("text.clustered", clusters=data.clusters)


def missing_by_column(data: Data) -> list[Message]:
    missing = {} if data.account is None else data.account.missing
    return [Message("account.flow.column", column=column, rows=rows) for column, rows in missing.items() if rows]


def _flow(data: Data) -> Iterator[Message]:
    """From the rows read to those analysed, as a paper's flow diagram needs. Nothing if every row was analysed."""
    account, selection, missing = data.account, data.selection, missing_by_column(data)
    unmatched = [match for match in selection.matches if match.without_partner]
    if account is None or not (selection.excluded or unmatched or account.absent or missing):
        return
    if data.description and data.labelled is not None and not (selection.excluded or account.absent or data.dropped):
        return  # Only labels are lacking, which the description counts.
    yield Message("account.flow.read", rows=account.rows + selection.excluded)
    if selection.excluded:
        yield Message("account.flow.excluded", rows=selection.excluded)
    for match in unmatched:
        yield Message("account.flow.unmatched", rows=match.without_partner, table=match.name)
    if account.absent:
        yield Message("account.flow.absent", rows=account.absent)
    if account.counted:
        yield Message("account.flow.counted")
    if missing:
        yield Message("account.flow.missing", columns=missing)
    yield Message("account.flow.dropped" if data.dropped else "account.flow.analysed", rows=data.dropped, n=data.rows)


def findings(document: Document, locale: Locale, folded: bool = False) -> Iterator[tuple[Styled, Message]]:
    """Each finding after its severity, warnings first. What several models share is said once."""
    chosen = document.folded_findings if folded else document.findings
    for group in sharing.alike(sorted(chosen, key=lambda finding: finding.severity != "warning")):
        message, severity = group[0]._words, group[0].severity
        if document.several_models and (own := {it.model: it._words for it in group if it.model is not None}):
            message = Message("text.about", models=list(own), finding=sharing.merged(own))
        yield Styled(Message(f"text.{severity}"), "warning" if severity == "warning" else "dim"), message


def more_findings(folded: Sequence[tuple[Styled, Message]]) -> Message:
    """What stands for the folded findings."""
    warnings = sum(severity.style == "warning" for severity, _ in folded)
    kind = "notes" if not warnings else "warnings" if warnings == len(folded) else "both"
    return Message(f"text.folded.{kind}", warnings=warnings, notes=len(folded) - warnings)


def folded_topics(blocks: Iterable[doc.Element]) -> Iterator[Words]:
    """The headings of the folded topics that have more than figures."""
    for block in doc.walk(blocks):
        if doc.is_folded(block) and any(not isinstance(it, doc.Chart | doc.Topic) for it in doc.walk(block.blocks)):
            yield block.heading


def how_to_get(left_out: Iterable[Words], locale: Locale) -> Message:
    """The last line of text and Markdown."""
    topics = joined(some_of([*dict.fromkeys(left_out)]), "text.left-out.then")
    return Message(f"text.left-out.{'flag' if locale.flags or locale.fields else 'python'}", topics=topics)


def cell_counts(table: Confusion) -> dict[str, str]:
    return {cell: numbers.count(getattr(table, cell)) for cell in CELL_ORDER}


def notes_on_cells(data: Data) -> list[Message]:
    """What a 2×2 table holds, if not plain counts."""
    apply = {
        "text.sums-of-weights": data.weighted,
        "designs.folds.table": data.folds,
        "designs.partial.table": data.labelled is not None,
    }
    return [Message(code) for code, applies in apply.items() if applies]


def matrix_table(matrix: doc.Matrix) -> Table:
    """The 2×2 table with its totals, in the user's labels."""
    _, table, data, labels = matrix
    actual = class_names(None if data.truth is None else data.classes)
    predicted = class_names(labels) if labels and data.truth is not None else actual
    counts = cell_counts(table)
    size = max(map(len, counts.values()))
    tp, fn, fp, tn = (Styled(f"{cell.upper()} {counts[cell]:>{size}}", "bold") for cell in CELL_ORDER)
    total = Message("text.total")
    sums = table.tp + table.fn, table.fp + table.tn, table.tp + table.fn + table.fp + table.tn
    columns = [
        Column("", [*(Message("text.actual", label=name) for name in actual), total]),
        Column(Message("text.predicted", label=predicted[0]), [tp, fp, numbers.count(table.tp + table.fp)], ">"),
        Column(Message("text.predicted", label=predicted[1]), [fn, tn, numbers.count(table.fn + table.tn)], ">"),
        Column(total, list(map(numbers.count, sums)), ">"),
    ]
    return Table(matrix.title, columns, notes_on_cells(data))


def caption(chart: doc.Chart) -> tuple[Message, Message]:
    """A figure's title, and how to read it."""
    name = Message(f"page.figure.{chart.kind}.title")
    if chart.kind == "forest":
        name = chart.numbers.title
    elif chart.kind == "requirement":
        name = Message("page.figure.requirement.title", require=chart.subject)
    elif chart.kind in ("segments", "trend"):
        code = "page.figure.trend.of" if chart.kind == "trend" else "text.metric-by"
        name = Message(code, metric=title(chart.metrics[0]), column=Naming(chart.data, chart.by).column)
    elif chart.subject is not None:
        name = Message("text.about", models=chart.subject, finding=name)
    return name, Message(f"page.figure.{chart.kind}.reading")


class Reading(NamedTuple):
    """The parts of a cell, such as "0.634", "[0.481, 0.764]" and "*1". The last two may be empty."""

    value: str
    interval: str
    mark: str

    def __str__(self) -> str:
        return " ".join(filter(None, self))


class Footnotes:
    """Reads estimates, and numbers the reasons for missing values and intervals. Each table has its own."""

    def __init__(self, locale: Locale, level: float | None) -> None:
        self._locale, self._with_intervals = locale, level is not None
        self._marks: dict[str, tuple[str, Message]] = {}

    def __iter__(self) -> Iterator[tuple[str, Message]]:
        return iter(self._marks.values())

    def read(self, value: Value) -> Reading:
        estimate, mark = value.estimate, ""
        wants_interval = self._with_intervals and not value.bare
        if (reason := why(estimate)) and (wants_interval or status(estimate.value) != "ok"):
            mark = self._marks.setdefault(reason.text(self._locale), (f"*{len(self._marks) + 1}", reason))[0]
        return reading(value, self._locale, mark)


def reading(value: Value, locale: Locale, mark: str = "") -> Reading:
    """Clinical terms follow medical journals: 63.4% (26/41; 48.1 to 76.4)."""
    estimate, signed = value.estimate, value.difference
    point = numbers.value(estimate, signed)
    if value.mark == "range":
        return reading(value._replace(mark="own"), locale)._replace(value="")
    if locale.terms != "clinical":
        return Reading(point, "" if value.bare else numbers.interval(estimate, signed), mark)
    (low, high), inside, key = numbers.bounds(estimate, signed), [], value.on_scale_of or value.metric
    if isinstance(key, str) and is_percentage(key) and math.isfinite(estimate.value):
        point, low, high = f"{numbers.hundredfold(point)}%", numbers.hundredfold(low), numbers.hundredfold(high)
        inside += _fraction(value, key)
    if estimate.low is not None:
        inside.append(Message("text.from-to", low=low, high=high).text(locale))
    return Reading(point, f"({'; '.join(inside)})" if inside and not value.bare else "", mark)


def span(estimates: Iterable[Estimate]) -> tuple[float, float]:
    """The axis of a forest plot: a range that holds every finite value and bound, with a margin."""
    ends = [end for one in estimates for end in (one.value, one.low, one.high) if end is not None]
    finite = [end for end in ends if math.isfinite(end)] or [0.0, 1.0]
    margin = (max(finite) - min(finite)) * 0.05 or 0.05
    return min(finite) - margin, max(finite) + margin


def _fraction(value: Value, key: str) -> list[str]:
    """The counts, only if the estimate is their ratio. With weights, or as a mean over folds, it is not."""
    metric = find_metric(key)
    if value.counts is None or value.difference or not metric.proportion:
        return []
    part, whole = (sum(getattr(value.counts, cell) for cell in side) for side in (metric.numerator, metric.denominator))
    if not whole or not math.isclose(part / whole, value.estimate.value):
        return []
    return [f"{numbers.count(part)}/{numbers.count(whole)}"]


def methods_used(estimates: Iterable[Value], difference: bool) -> dict[str, list[str | Message]]:
    """Each interval method with the quantities that it served. The method that served most comes last."""
    served: dict[str, dict[str | Message, None]] = {}
    for each in estimates:
        if each.difference == difference and each.estimate.method and not each.bare:
            served.setdefault(each.estimate.method, {})[each.metric] = None
    return {
        method: [
            *in_order(name for name in served[method] if isinstance(name, str)),
            *(name for name in served[method] if not isinstance(name, str)),
        ]
        for method in sorted(served, key=lambda method: len(served[method]))
    }


def stands_for_the_rest(method: str, used: dict[str, list[str | Message]]) -> bool:
    """Whether "all others" can replace its list: it served most quantities, and no other method served any of them."""
    *others, commonest = used
    alone = all(set(used[method]).isdisjoint(used[other]) for other in others)
    return method == commonest and len(used[method]) > _MOST_LISTED and alone


def _proportions(used: dict[str, list[str | Message]]) -> list[str]:
    shown = (name for names in used.values() for name in names if isinstance(name, str))
    return in_order(name for name in shown if find_metric(name).proportion)


def list_of_methods(document: Document) -> list[doc.Topic]:
    """How the intervals were made, for the formats that have no methods paragraph."""
    items = []
    for difference, code in ((False, "text.method"), (True, "text.difference-method")):
        used = methods_used(doc.values(document.blocks), difference)
        for method, names in used.items():
            listed = [title(name) if isinstance(name, str) else name for name in names]
            if stands_for_the_rest(method, used):
                listed = [Message("text.all-others" if len(used) > 1 else "text.all")]
            elif len(names) > _MOST_LISTED and names == _proportions(used):
                listed = [Message("text.all-proportions")]
            items.append(("-", Message(code, method=Message(f"methods.{method}"), metrics=listed)))
    if not items or document.level is None:
        return []
    heading = Message("text.methods", level=numbers.level(document.level))
    return [doc.Topic(heading, [doc.Items(items)], folded=not document.all)]
