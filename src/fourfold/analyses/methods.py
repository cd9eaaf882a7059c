"""The methods paragraph: only what was really done, in the words of a paper.

It is put together from tables. An interval's method needs an entry in `wording/methods.toml`, and an option needs one
under `settings` in `wording/paper.toml`. An analysis adds its own sentences through `Document.methods`.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fourfold.advice.naming import rule_words
from fourfold.core.estimate import PooledEstimate
from fourfold.core.version import VERSION
from fourfold.data.where import parse_rules
from fourfold.metrics.names import find_metric, in_order
from fourfold.render import charts
from fourfold.render.document import Chart, Document, Value, values, walk
from fourfold.render.phrasing import class_names, methods_used, missing_by_column, stands_for_the_rest
from fourfold.results import numbers
from fourfold.results.report import Data
from fourfold.wording import Message, entry, joined

_OF_THE_SAMPLE = ("neg_label", "where", "id", "model_column", "unmatched", "missing")
"""The options whose sentences `_rows` gives, each at its place in the account of the rows."""
_MAY_BE_ZERO = ("neg_label", "pred_pos_label", "pred_neg_label", "k")
"""The options for which 0 or False is a value like any other, and does not switch them off."""


def methods_paragraph(document: Document, settings: Mapping[str, Any]) -> Message:
    return joined(methods_in_parts(document, settings))


def methods_in_parts(document: Document, settings: Mapping[str, Any]) -> list[Message]:
    """The sample, what was estimated, and how surely. It names the methods of the estimates and figures shown."""
    estimates = list(values(document.blocks))
    figures = [block for block in walk(document.blocks) if isinstance(block, Chart)]
    others = [option for option in entry("paper.settings") if document.data is None or option not in _OF_THE_SAMPLE]
    sample = [] if document.data is None else [*_rows(document.data, settings, inferred=document.level is not None)]
    estimated = [*_options(settings, *others), *_definitions(estimates, document.data), *document.methods]
    inference = [
        *_intervals(document, estimates, settings),
        *dict.fromkeys(sentence for figure in figures for sentence in charts.methods(figure)),
        Message("paper.software", version=VERSION),
    ]
    return [joined(sentences) for sentences in (sample, estimated, inference) if sentences]


def series(items: Sequence[Message | str]) -> Message | str:
    """A list as it stands in a sentence: a, b and c."""
    return items[0] if len(items) == 1 else Message("paper.and", first=list(items[:-1]), last=items[-1])


def _rows(data: Data, settings: Mapping[str, Any], inferred: bool) -> Iterator[Message]:
    if data.description:
        yield data.description
    elif data.labelled is None:
        yield Message("paper.rows", n=data.n, positives=data.positives, share=numbers.percent(data.positives / data.n))
    else:
        yield Message("designs.partial.paper-rows", n=data.n, labelled=data.labelled, positives=data.positives)
    if data.truth is not None and not data.labels:
        yield Message("paper.positive-class", truth=data.truth, label=class_names(data.classes)[0])
    yield from _options(settings, "neg_label")
    if rules := parse_rules(settings.get("where", ())):
        yield Message("paper.settings.where", value=list(map(rule_words, rules)))
    if data.account and (excluded := data.selection.excluded):
        yield Message("account.paper.read", rows=data.account.rows + excluded, excluded=excluded)
    if data.selection.matches:
        yield Message("account.paper.joined", id=settings["id"])
    else:
        yield from _options(settings, "id")
    yield from _options(settings, "model_column")
    for match in data.selection.matches:
        if match.unmatched is not None:
            yield Message("paper.settings.unmatched", value=match.unmatched)
        elif match.without_partner:
            yield Message("account.paper.unmatched", rows=match.without_partner, table=match.name)
    yield from _options(settings, "missing")
    if missing := missing_by_column(data):
        yield Message("account.paper.missing", columns=missing)
    if data.dropped:
        yield Message("paper.dropped", dropped=data.dropped)
    for column, results in data.account.limits.items() if data.account else ():
        counts = [Message("limits.count", limit=str(limit), rows=rows) for limit, rows in results.items()]
        yield Message("limits.paper", column=column, counts=counts)
    if data.weighted:
        yield Message("paper.weighted", share=numbers.percent(data.prevalence))
    if data.clusters is not None:
        yield Message("paper.clustered" if inferred else "paper.clusters", clusters=data.clusters)
    if data.folds:
        code = "designs.folds.paper-once" if data.folds.repeats == 1 else "designs.folds.paper"
        yield Message(code, folds=len(data.folds.names), repeats=data.folds.repeats)
        yield from [Message("designs.folds.paper-intervals")] * inferred
    if settings.get("partial_truth"):
        yield Message("designs.partial.paper")


def _options(settings: Mapping[str, Any], *options: str) -> Iterator[Message]:
    """A sentence for each of these options that was used."""
    for option in options:
        value = settings.get(option)
        if value or (value == 0 and option in _MAY_BE_ZERO):
            if isinstance(value, Mapping):
                value = [f"{name}: {each}" for name, each in value.items()]
            yield Message(f"paper.settings.{option}", value=list(value) if isinstance(value, tuple) else value)


def _definitions(estimates: Sequence[Value], data: Data | None) -> Iterator[Message]:
    """For the metrics that are defined in more than one way, the way that was taken."""
    shown = in_order(each.metric for each in estimates if isinstance(each.metric, str))
    for name in dict.fromkeys("net_benefit" if key.startswith("net_benefit@") else key for key in shown):
        if name in entry("paper.defined"):
            yield Message(f"paper.defined.{name}")
    if data and data.folds and (pooled := [metric.noun for metric in map(find_metric, shown) if metric.pools_folds]):
        yield Message("designs.folds.paper-together", metrics=series(pooled))


def _intervals(document: Document, estimates: Sequence[Value], settings: Mapping[str, Any]) -> Iterator[Message]:
    if document.level is None:
        if settings.get("interval") == "none":
            yield Message("paper.no-intervals")
        return
    # An analysis that pools describes its pooled intervals itself.
    own, overlap = [each for each in estimates if not isinstance(each.estimate, PooledEstimate)], False
    plain = "paper.intervals" if len(own) == len(estimates) else "pool.paper.own-intervals"
    for difference, code in ((False, plain), (True, "paper.difference-intervals")):
        if used := methods_used(own, difference):
            served = joined((_served(method, used, difference) for method in used), "paper.then")
            yield Message(code, level=numbers.level(document.level), methods=served)
            overlap |= len(set().union(*used.values())) < sum(map(len, used.values()))
    if overlap:
        averaged = any(each.estimate.method == "label-mean" for each in estimates)
        yield Message("labels.methods" if averaged else "paper.several-methods")
    if settings.get("interval") == "bootstrap":
        unit = "clusters" if document.data and document.data.clusters is not None else "rows"
        yield Message(f"paper.bootstrap.{unit}", resamples=settings["resamples"], seed=settings["seed"])


def _served(method: str, used: dict[str, list[str | Message]], difference: bool) -> Message:
    """A method, with its source and the quantities that it served."""
    code = f"methods.{method}"
    fuller = [f"{code}.{key}" for key in ["paired"] * difference + ["paper"] if key in entry(code)]
    cited = Message(fuller[0] if fuller else code)
    if source := entry(code).get("source"):
        cited = Message("paper.cited", method=cited, source=source)
    if not stands_for_the_rest(method, used):
        nouns = [find_metric(name).noun if isinstance(name, str) else name for name in used[method]]
        return Message("paper.served", method=cited, metrics=series(nouns))
    if len(used) == 1:
        return Message("paper.throughout", method=cited)
    return Message("paper.served", method=cited, metrics=Message("paper.rest"))
