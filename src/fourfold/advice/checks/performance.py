"""Checks of how well a model separates the classes, and of numbers that look good for the wrong reason."""

import math
from collections.abc import Iterator

from fourfold.advice.audit import Audit
from fourfold.advice.checks.probabilities import miscalibrated
from fourfold.advice.guide import f_of_flagging_everyone, has_rare_class
from fourfold.advice.phrases import info, noun, sides, warning
from fourfold.metrics.names import find_metric
from fourfold.metrics.threshold import Cells
from fourfold.results.numbers import number, percent
from fourfold.results.report import Finding
from fourfold.wording import Message

_FEW_AT_A_POINT = 5
"""With fewer rows on one side of an operating point, the intervals have not been shown to cover."""
_NEAR = 0.25
"""A threshold is near a point if its rate is off by at most this share of the way to 0 or 1, or by one row."""


def performance_findings(audit: Audit) -> Iterator[Finding]:
    data, model, table, value = audit.data, audit.model, audit.table, audit.value(audit.skill_metric)
    skill = {"metric": noun(audit.skill_metric), "value": number(value)}
    if audit.skill == "inverted":
        yield warning(f"inverted-scores.{model.kind}", reversed=number(1 - value), **skill, **sides(data))
    if model.kind != "pred" and model.distinct_scores == 2 and data.n > 2:
        yield warning("labels-as-scores" if data.labelled is None else "labels-as-scores.partial")
    # With rare positives an honest model can come near 1 while most of its flags are false.
    least, purity = (0.995, "average_precision") if audit.skill_metric == "roc_auc" else (0.99, "precision")
    if value >= least and not audit.value(purity) < 0.8 and min(data.positives, data.negatives) >= 10:
        yield warning("suspiciously-perfect", **skill)
    if audit.has_both_classes and table is not None:
        yield from _table_findings(audit, table)
        yield from _cost_findings(audit) if audit.shows("cost") else ()
    if audit.skill == "chance":
        # Only a value that is known closely shows a lack of skill.
        wording = "slight" if max(abs(value - 0.5), audit.rough_error(data)) < 0.05 else "chance"
        one_sided = audit.skill_metric != "roc_auc" and table is not None and not (table.flagged and table.cleared)
        constant = one_sided or model.distinct_scores == 1
        yield warning(f"no-better-than-baseline.{'constant' if constant else wording}", **skill)
    if model.certain_and_wrong:
        yield warning("certain-and-wrong", rows=model.certain_and_wrong)


def _table_findings(audit: Audit, table: Cells) -> Iterator[Finding]:
    """The faults of the 2×2 table, without those that another fault already explains."""
    trap, few = _accuracy_flatters(audit, table), _few_flagged(audit, table)
    everything = table.flagged >= 0.9 and audit.value("specificity") < 0.2
    # A sound model of a rare event seldom says more than 0.5. The default then takes the blame, unless the
    # probabilities are wrong too.
    wanted = audit.goal_metric is not None and find_metric(audit.goal_metric).family == "threshold"
    incidental = audit.model.default_threshold and audit.ranks_soundly and not wanted
    excused = (trap or everything or few is not None) and incidental
    if trap and (not excused or any(miscalibrated(audit))):
        rarer = "positives" if table.positives <= table.negatives else "negatives"
        yield warning(f"accuracy-trap.{rarer}", **_rates(audit, table))
    if excused:
        yield info("default-threshold", **_rates(audit, table))
        return
    if everything:
        scores = {"f1": number(audit.value("f1")), "floor": number(f_of_flagging_everyone(table.positives))}
        yield warning("flags-everything", **scores, **_rates(audit, table))
    if few or (few == 0 and not trap):
        yield warning("few-flagged.some" if few else "few-flagged.none", rows=few, **_rates(audit, table))
    if audit.skill != "real" or everything or (trap and audit.goal_metric not in ("f1", "fbeta")):
        return
    yield from _f1_trap(audit, table)
    outscored = audit.value("accuracy") < max(audit.data.prevalence, 1 - audit.data.prevalence)
    if outscored and not trap and audit.shows("accuracy", "error_rate") and has_rare_class(audit.data.prevalence):
        yield info("rare-class", **_rates(audit, table))


def _cost_findings(audit: Audit) -> Iterator[Finding]:
    """A cost depends so much on the threshold that models may change places at another."""
    if audit.model.default_threshold:
        yield warning("default-threshold-cost")
    cost, trivial = audit.value("cost"), audit.model.trivial("cost", audit.data.prevalence)
    if trivial is not None and cost > trivial and not math.isclose(cost, trivial):
        yield warning("dearer-than-trivial", cost=number(cost), trivial=number(trivial))


def _rates(audit: Audit, table: Cells) -> dict[str, object]:
    """The values that a sentence about the table may quote."""
    rates = {it: audit.percent(it) for it in ("accuracy", "balanced_accuracy", "recall", "specificity", "precision")}
    shares = {"flagged": percent(table.flagged), "majority": percent(max(table.positives, table.negatives))}
    return {**rates, **shares, **sides(audit.data)}


def _accuracy_flatters(audit: Audit, table: Cells) -> bool:
    """Accuracy is high, but hardly higher than that of always answering the larger class."""
    accuracy, rare = audit.value("accuracy"), min(table.positives, table.negatives)
    # Accuracy that is no higher than balanced accuracy flatters nobody, even if the majority class beats it.
    high = accuracy >= 0.7 and accuracy - audit.value("balanced_accuracy") >= 0.1
    return high and 1 - accuracy >= 0.95 * rare and audit.shows("accuracy", "error_rate")


def _few_flagged(audit: Audit, table: Cells) -> int | None:
    """The number of rows flagged, if a metric that is shown rests on them and they are only a handful."""
    if audit.model.rows is None or not audit.shows("precision", "precision_at_prevalence", "lr_plus"):
        return None
    rows = Cells(**vars(audit.model.rows))
    if audit.data.labelled is not None:
        rows = Cells(*(round(share * audit.data.n) for share in table))
    return int(rows.flagged) if rows.flagged < max(10, min(20, rows.positives / 2)) else None


def _f1_trap(audit: Audit, table: Cells) -> Iterator[Finding]:
    """Flagging every row would get a clearly higher F-score."""
    name, beta = ("fbeta", audit.model.parameters["beta"]) if audit.goal_metric == "fbeta" else ("f1", None)
    value, floor = audit.value(name), f_of_flagging_everyone(table.positives, beta)
    error = audit.error(name, towards=floor) or math.sqrt(value * (1 - value) / audit.data.effective_positives)
    if audit.shows(name) and value + max(0.01, 2 * error) < floor:
        # A threshold set for another purpose may give up F1 on purpose.
        judged_by_it = audit.goal_metric == name or (audit.goal_metric is None and not audit.ranks_soundly)
        say = warning if judged_by_it else info
        yield say("f1-trap", metric=noun(name), value=number(value), floor=number(floor))


def point_findings(audit: Audit) -> Iterator[Finding]:
    """Whether the rows can locate each operating point, and whether a real threshold comes near it."""
    data, model = audit.data, audit.model
    # Each point is judged once, however many metrics are taken at it.
    points = {name.partition("@")[2]: (name, point) for name, point in reversed(model.points.items())}
    for name, point in reversed(points.values()):
        counts, share, rows = point.axis.counts, point.rates[0], point.axis.along(data.positives, data.negatives)
        if data.weighted and data.clusters is None:
            rows = point.axis.along(data.effective_positives, data.effective_negatives)
        thinner = min(share, 1 - share)
        if thinner * rows < _FEW_AT_A_POINT * (1 - 1e-9):
            side = "all" if all(counts) else "positives" if counts[0] else "negatives"
            kind = Message(f"findings.few-rows-at-point.kind.{side}")
            yield warning("few-rows-at-point.rows", metric=noun(name), rows=round(thinner * rows, 1), kind=kind)
        if point.tied and abs(point.axis.rates(point.nearest)[0] - share) > max(_NEAR * thinner, 1 / rows):
            rates = {"recall": percent(point.rate("recall")), "fpr": percent(point.rate("fpr"))}
            yield info("large-tie", metric=noun(name), threshold=model.scale.text(point.threshold), **rates)
    if data.folds and (names := [name for name in model.metrics if data.folds.too_small_for(find_metric(name))]):
        yield warning("few-rows-at-point.fold", metric=noun(names[0]))
