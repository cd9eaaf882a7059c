"""Checks of how well a model separates the classes, and of a 2×2 table that looks good for the wrong reason."""

import math
from collections.abc import Iterator

from fourfold.advice.audit import Audit
from fourfold.advice.checks.probabilities import miscalibrated
from fourfold.advice.guide import f_of_flagging_everyone, has_rare_class
from fourfold.advice.phrases import negatives, noun, positives
from fourfold.metrics.threshold import Cells
from fourfold.results.numbers import number, percent
from fourfold.results.report import Finding


def performance_findings(audit: Audit) -> Iterator[Finding]:
    data, model, table, value = audit.data, audit.model, audit.table, audit.value(audit.skill_metric)
    skill = {"metric": noun(audit.skill_metric), "value": number(value)}
    if audit.skill == "inverted":
        sides = {"positives": positives(data), "negatives": negatives(data)}
        yield audit.warning("inverted-scores", model.kind, reversed=number(1 - value), **skill, **sides)
    if model.kind != "pred" and model.distinct_scores == 2 and data.n > 2:
        yield audit.warning("labels-as-scores", "" if data.labelled is None else "partial")
    if _is_nearly_perfect(audit):
        yield audit.warning("suspiciously-perfect", **skill)
    if audit.has_both_classes and table is not None:
        yield from _table_findings(audit, table)
    if audit.skill == "chance":
        # Only a value that is known closely shows a lack of skill.
        wording = "slight" if max(abs(value - 0.5), audit.rough_error()) < 0.05 else "chance"
        one_sided = audit.skill_metric != "roc_auc" and table is not None and not (table.flagged and table.cleared)
        constant = one_sided or model.distinct_scores == 1
        yield audit.warning("no-better-than-baseline", "constant" if constant else wording, **skill)


def _is_nearly_perfect(audit: Audit) -> bool:
    least, purity = (0.995, "average_precision") if audit.skill_metric == "roc_auc" else (0.99, "precision")
    # With rare positives an honest model can come near 1 while most of its flags are false.
    high = audit.value(audit.skill_metric) >= least and not audit.value(purity) < 0.8
    return high and min(audit.data.positives, audit.data.negatives) >= 10


def _table_findings(audit: Audit, table: Cells) -> Iterator[Finding]:
    """The faults of the 2×2 table, without those that another fault already explains."""
    trap, few = _accuracy_flatters(audit, table), _few_flagged(audit, table)
    everything = table.flagged >= 0.9 and audit.value("specificity") < 0.2
    # A sound model of a rare event seldom says more than 0.5. The default then takes the blame, unless the
    # probabilities are wrong too.
    excused = (trap or everything or few is not None) and audit.threshold_is_incidental
    if trap and (not excused or any(miscalibrated(audit))):
        rarer = "positives" if table.positives <= table.negatives else "negatives"
        yield audit.warning("accuracy-trap", rarer, **_rates(audit, table))
    if excused:
        yield audit.info("default-threshold", **_rates(audit, table))
        return
    if everything:
        scores = {"f1": number(audit.value("f1")), "floor": number(f_of_flagging_everyone(table.positives))}
        yield audit.warning("flags-everything", **scores, **_rates(audit, table))
    if few or (few == 0 and not trap):
        yield audit.warning("few-flagged", "some" if few else "none", rows=few, **_rates(audit, table))
    if audit.skill != "real" or everything or (trap and audit.goal_metric not in ("f1", "fbeta")):
        return
    yield from _f1_trap(audit, table)
    outscored = audit.value("accuracy") < max(audit.data.prevalence, 1 - audit.data.prevalence)
    if outscored and not trap and audit.shows("accuracy", "error_rate") and has_rare_class(audit.data.prevalence):
        yield audit.info("rare-class", **_rates(audit, table))


def _rates(audit: Audit, table: Cells) -> dict[str, object]:
    """The values that a sentence about the table may quote."""
    rates = {it: audit.percent(it) for it in ("accuracy", "balanced_accuracy", "recall", "specificity", "precision")}
    shares = {"flagged": percent(table.flagged), "majority": percent(max(table.positives, table.negatives))}
    return {**rates, **shares, "positives": positives(audit.data), "negatives": negatives(audit.data)}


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
        say = audit.warning if judged_by_it else audit.info
        yield say("f1-trap", metric=noun(name), value=number(value), floor=number(floor))
