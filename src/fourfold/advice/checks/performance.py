"""Checks of how well a model separates the classes, and of a 2×2 table that looks good for the wrong reason."""

import math

from fourfold.advice.case import Case
from fourfold.advice.checks.probabilities import miscalibrated
from fourfold.advice.guide import has_rare_class
from fourfold.advice.phrases import negatives, noun, positives
from fourfold.metrics.threshold import Cells, fbeta
from fourfold.results.numbers import number, percent
from fourfold.results.report import Finding


def inverted_scores(case: Case) -> Finding | None:
    if case.skill != "inverted":
        return None
    value = case.value(case.skill_metric)
    return case.warning(
        "inverted-scores",
        case.model.kind,
        metric=noun(case.skill_metric),
        value=number(value),
        reversed=number(1 - value),
        positives=positives(case.data),
        negatives=negatives(case.data),
    )


def no_better_than_baseline(case: Case) -> Finding | None:
    if case.skill != "chance":
        return None
    value, table = case.value(case.skill_metric), case.table
    # Only a value that is known closely shows a lack of skill.
    wording = "slight" if max(abs(value - 0.5), case.rough_error()) < 0.05 else "chance"
    one_sided = case.skill_metric != "roc_auc" and table is not None and not (table.flagged and table.cleared)
    if one_sided or case.model.distinct_scores == 1:
        wording = "constant"
    return case.warning("no-better-than-baseline", wording, metric=noun(case.skill_metric), value=number(value))


def suspiciously_perfect(case: Case) -> Finding | None:
    by_ranking = case.skill_metric == "roc_auc"
    value = case.value(case.skill_metric)
    # With rare positives an honest model can come near 1 while most of its flags are false.
    impure = case.value("average_precision" if by_ranking else "precision") < 0.8
    if min(case.data.positives, case.data.negatives) < 10 or impure or not value >= (0.995 if by_ranking else 0.99):
        return None
    return case.warning("suspiciously-perfect", metric=noun(case.skill_metric), value=number(value))


def labels_as_scores(case: Case) -> Finding | None:
    if case.model.kind == "pred" or case.model.distinct_scores != 2 or case.data.n <= 2:
        return None
    return case.warning("labels-as-scores", "" if case.data.labelled is None else "partial")


def table_findings(case: Case) -> list[Finding]:
    """The faults of the 2×2 table, without those that another fault already explains."""
    if not case.has_both_classes or case.table is None or case.model.rows is None:
        return []
    table, rows = case.table, Cells(**vars(case.model.rows))
    if case.data.labelled is not None:
        rows = Cells(*(round(share * case.data.n) for share in table))
    trap, everything = _accuracy_trap(case, table), _flags_everything(case, table)
    few = None if trap and not rows.flagged else _few_flagged(case, rows)
    faults = [finding for finding in (trap, everything, few) if finding]
    if faults and case.threshold_is_incidental:
        # The default threshold takes all the blame, unless the probabilities are wrong too.
        return [*([trap] if trap and miscalibrated(case) else []), _default_threshold(case, table)]
    if case.skill != "real" or everything or (trap and case.goal_metric not in ("f1", "fbeta")):
        return faults
    return faults + [finding for finding in (_f1_trap(case, table), None if trap else _rare_class(case)) if finding]


def _accuracy_trap(case: Case, table: Cells) -> Finding | None:
    """Accuracy is high, but hardly higher than that of always answering the larger class."""
    accuracy, rare = case.value("accuracy"), min(table.positives, table.negatives)
    # Accuracy that is no higher than balanced accuracy flatters nobody, even if the majority class beats it.
    flatters = accuracy >= 0.7 and accuracy - case.value("balanced_accuracy") >= 0.1
    if not (case.shows("accuracy", "error_rate") and flatters and 1 - accuracy >= 0.95 * rare):
        return None
    wording, found = ("positives", "recall") if table.positives <= table.negatives else ("negatives", "specificity")
    return case.warning(
        "accuracy-trap",
        wording,
        accuracy=percent(accuracy),
        majority=percent(1 - rare),
        found=case.percent(found),
        positives=positives(case.data),
        negatives=negatives(case.data),
    )


def _flags_everything(case: Case, table: Cells) -> Finding | None:
    if table.flagged < 0.9 or not case.value("specificity") < 0.2:
        return None
    return case.warning(
        "flags-everything",
        flagged=percent(table.flagged),
        recall=case.percent("recall"),
        f1=number(case.value("f1")),
        floor=number(_flag_everyone(table)),
        specificity=case.percent("specificity"),
    )


def _few_flagged(case: Case, rows: Cells) -> Finding | None:
    handful = rows.flagged < 10 or rows.flagged < min(20, rows.positives / 2)
    if not (handful and case.shows("precision", "precision_at_prevalence", "lr_plus")):
        return None
    if not rows.flagged:
        return case.warning("few-flagged", "none")
    precision, recall = case.percent("precision"), case.percent("recall")
    return case.warning("few-flagged", "some", flagged=int(rows.flagged), precision=precision, recall=recall)


def _default_threshold(case: Case, table: Cells) -> Finding:
    """A sound model of a rare event seldom says more than 0.5. That is the default's fault and no cause for alarm."""
    return case.info(
        "default-threshold",
        flagged=percent(table.flagged),
        recall=case.percent("recall"),
        accuracy=case.percent("accuracy"),
        majority=percent(max(table.positives, table.negatives)),
        positives=positives(case.data),
    )


def _f1_trap(case: Case, table: Cells) -> Finding | None:
    """Flagging every row would get a clearly higher F-score."""
    name, beta = ("fbeta", case.model.parameters["beta"]) if case.goal_metric == "fbeta" else ("f1", None)
    value, floor = case.value(name), _flag_everyone(table, beta or 1)
    error = case.error(name, towards=floor) or math.sqrt(value * (1 - value) / case.data.effective_positives)
    if not (case.shows(name) and value + max(0.01, 2 * error) < floor):
        return None
    # A threshold set for another purpose may give up F1 on purpose.
    judged_by_it = case.goal_metric == name or (case.goal_metric is None and not case.ranks_soundly)
    say = case.warning if judged_by_it else case.info
    return say("f1-trap", metric=noun(name), value=number(value), floor=number(floor))


def _rare_class(case: Case) -> Finding | None:
    accuracy, majority = case.value("accuracy"), max(case.data.prevalence, 1 - case.data.prevalence)
    if not (case.shows("accuracy", "error_rate") and has_rare_class(case.data.prevalence) and accuracy < majority):
        return None
    balanced = case.percent("balanced_accuracy")
    return case.info("rare-class", accuracy=percent(accuracy), majority=percent(majority), balanced=balanced)


def _flag_everyone(table: Cells, beta: float = 1.0) -> float:
    return float(fbeta(Cells(tp=table.positives, fp=table.negatives, fn=0.0, tn=0.0), beta).value)
