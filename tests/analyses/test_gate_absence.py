"""What is absent never passes the gate: a segment that lost its rows, or a class that a metric needs."""

import numpy as np
import pytest

import fourfold as ff


def sites(**changes):
    """An excellent model at three sites. Each change gives what is left of a site's truth."""
    random = np.random.default_rng(11)
    truth, site = (random.random(6000) < 0.4).astype(float), np.resize(["a", "b", "c"], 6000)
    prob = np.where(random.random(6000) < 0.97, truth, 1 - truth) * 0.9 + 0.05
    for name, change in changes.items():
        truth[site == name] = change(truth[site == name])
    return {"truth": truth, "prob": prob, "by": {"site": site}}


def no_labels(truth):
    return np.nan


def positives_alone(truth):
    return np.where(truth == 1, 1, np.nan)


def verdicts(result):
    return {check["segment"]: check["verdict"] for check in result.to_dict()["checks"]}


ALL_BUT_C = {None: "pass", "a": "pass", "b": "pass", "c": "inconclusive"}
NEED_BOTH_CLASSES = ["precision>=0.5", "f1>=0.5", "npv<=0.5", "lift>=0.5", "precision@top=10%>=0.5"]
MEANS_OVER_ROWS = ["accuracy>=0.5", "brier<=0.3", "flag_rate>=0.2"]


@pytest.mark.parametrize("engine", ["auto", "duckdb"])
def test_a_segment_that_lost_every_row_is_named_and_keeps_the_gate_open(engine):
    rows = sites(c=no_labels) | {"drop_missing": True, "engine": engine}
    found = ff.gate(**rows, require="recall>=0.8")
    assert verdicts(found) == ALL_BUT_C
    assert found.to_dict()["checks"][-1]["n"] == 0
    assert "No row is left in site = c, so recall cannot be judged there." in found.to_dict()["summary"]
    assert ff.gate(**rows, require="recall>=0.999").verdict == "fail"


@pytest.mark.parametrize("left", [no_labels, positives_alone])
def test_a_gap_cannot_pass_without_a_segment_and_blames_that_segment(left):
    found = ff.gate(**sites(c=left), drop_missing=True, require="gap(precision)<=0.2")
    (check,) = found.to_dict()["checks"]
    assert (check["verdict"], check["rows_needed"]) == ("inconclusive", None)
    assert "cannot be judged in c," in check["reason"]
    assert "on the bound" not in " ".join(str(found).split())


def test_a_gap_can_fail_without_a_segment():
    rows = sites(b=np.flip, c=no_labels)
    assert ff.gate(**rows, drop_missing=True, require="gap(precision)<=0.2").verdict == "fail"


def test_labels_of_the_positives_alone_settle_nothing_that_needs_negatives():
    rows = sites(**dict.fromkeys("abc", positives_alone)) | {"by": None, "drop_missing": True}
    found = ff.gate(**rows, require=NEED_BOTH_CLASSES + MEANS_OVER_ROWS).to_dict()
    assert {check["verdict"] for check in found["checks"]} == {"inconclusive"}
    assert found["summary"][1].startswith("No row is known to be negative, so precision, ")


def test_one_class_settles_its_own_rate():
    assert ff.gate(ff.Confusion(tp=95, fn=5, fp=0, tn=0), require=["recall>=0.8", "fnr<=0.2"])
    assert ff.gate(ff.Confusion(tp=0, fn=0, fp=5, tn=95), require=["specificity>=0.8", "fpr<=0.2"])
    assert not ff.gate(ff.Confusion(tp=0, fn=0, fp=5, tn=95), require="npv>=0.8")


def test_a_segment_of_one_class_settles_means_over_rows_unless_rows_were_dropped():
    rows = sites(c=positives_alone)
    known = ~np.isnan(rows["truth"])
    natural = {"truth": rows["truth"][known], "prob": rows["prob"][known], "by": rows["by"]["site"][known]}
    assert ff.gate(**natural, require=MEANS_OVER_ROWS)
    assert verdicts(ff.gate(**natural, require="precision>=0.5")) == ALL_BUT_C
    assert verdicts(ff.gate(**rows, drop_missing=True, require="brier<=0.3")) == ALL_BUT_C


def test_with_a_partial_truth_labels_of_one_class_settle_not_even_a_rate_within_it():
    rows = sites(c=lambda truth: np.where(truth == 0, 0, np.nan))
    assert verdicts(ff.gate(**rows, partial_truth=True, require="specificity>=0.5")) == ALL_BUT_C


def test_a_segment_without_labels_is_not_filled_in_from_the_others():
    with pytest.raises(ff.InputError, match="site = c"):
        ff.gate(**sites(c=no_labels), partial_truth=True, require="recall>=0.8")


@pytest.mark.parametrize("labels_first", [True, False])
def test_a_segment_that_a_join_left_without_rows_keeps_the_gate_open(labels_first):
    rows, case = sites(), np.arange(6000)
    site = rows["by"]["site"]
    scores, labels = (
        {"id": case, "p": rows["prob"], "site": site},
        {"id": case[site != "c"], "y": rows["truth"][site != "c"]},
    )
    first, joined = (labels, scores) if labels_first else (scores, labels)
    options = {"id": "id", "truth": "y", "prob": "p", "by": "site", "drop_missing": not labels_first}
    assert verdicts(ff.gate(first, join={"more": joined}, **options, require="recall>=0.8")) == ALL_BUT_C
