"""Checks of whether the model separates the classes at all, the wrong way round, or too well."""

from fourfold.advice.case import Case
from fourfold.advice.phrases import negatives, noun, positives
from fourfold.results.numbers import number
from fourfold.results.report import Finding


def inverted_scores(case: Case) -> Finding | None:
    if case.skill != "inverted":
        return None
    value = case.value(case.yardstick)
    return case.warning(
        "inverted-scores",
        "labels" if case.model.kind == "pred" else "scores",
        metric=noun(case.yardstick),
        value=number(value),
        reversed=number(1 - value),
        positives=positives(case.data),
        negatives=negatives(case.data),
    )


def no_better_than_baseline(case: Case) -> Finding | None:
    if case.skill != "chance":
        return None
    value, table = case.value(case.yardstick), case.table
    wording = "slight" if abs(value - 0.5) < 0.05 else "chance"
    one_sided = case.yardstick != "roc_auc" and table is not None and not (table.flagged and table.cleared)
    if one_sided or case.model.distinct_scores == 1:
        wording = "constant"
    return case.warning("no-better-than-baseline", wording, metric=noun(case.yardstick), value=number(value))


def suspiciously_perfect(case: Case) -> Finding | None:
    by_ranking = case.yardstick == "roc_auc"
    value = case.value(case.yardstick)
    # With rare positives an honest model can come near 1 while most of its flags are false.
    impure = case.value("average_precision" if by_ranking else "precision") < 0.8
    if min(case.data.positives, case.data.negatives) < 10 or impure or not value >= (0.995 if by_ranking else 0.99):
        return None
    return case.warning("suspiciously-perfect", metric=noun(case.yardstick), value=number(value))


def labels_as_scores(case: Case) -> Finding | None:
    if case.model.kind == "pred" or case.model.distinct_scores != 2 or case.data.n <= 2:
        return None
    return case.warning("labels-as-scores")
