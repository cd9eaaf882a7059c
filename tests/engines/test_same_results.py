"""Every engine gives what memory gives."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from support.engines import differences

import fourfold as ff

AUC = {"metrics": ["roc_auc"]}
REPORTS = {
    "full report": {"prob": "p", "k": 3, "beta": 2},
    "ties that fill partitions, both zeros and infinities": {"score": "extremes", "threshold": 0},
    "one score": {"score": "constant"},
    "integers beyond 2**53": {"score": "huge", "threshold": 2**62 + 21},
    "float32": {"score": "single", "threshold": 0.7},
    "decimals": {"score": "decimal", "threshold": 0.3, **AUC},
    "costs": {
        "score": ["q", "p"],
        "threshold": 0.5,
        "cost_fp": 2,
        "cost_fn": "w",
        "cluster": "patient",
        "by": "site",
        "metrics": ["cost", "auc"],
    },
    "booleans": {"pred": "flag"},
    "weights and counts": {"score": "q", "threshold": 0.5, "sample_weight": "w", "count": "n"},
    "a giant cluster": {"score": "q", "threshold": 0.5, "sample_weight": "w", "cluster": "patient"},
    "clusters with names": {"pred": "flag", "cluster": "patient name", "count": "n"},
    "large and small segments": {"score": "q", "by": "site", **AUC},
    "clusters within segments": {"pred": "flag", "by": "flag", "cluster": "patient name", "metrics": ["accuracy"]},
    "clusters across large and small segments": {"score": "q", "threshold": 0.5, "by": "site", "cluster": "patient"},
    "clusters across folds and segments": {"score": "q", "fold": "flag", "by": "site", "cluster": "patient", **AUC},
    "nulls and NaN": {"truth": "gappy truth", "score": "gappy", "drop_missing": True},
    "several labels, grades and a falling marker": {
        "truth": "three",
        "pos_label": ["yes", "maybe"],
        "neg_label": "no",
        "score": ["site", "single"],
        "order": "tiny,large,大阪",
        "missing": "other",
        "drop_missing": True,
        "lower": "single",
        "threshold": {"site": "large", "single": 0.3},
        "metrics": ["roc_auc", "recall"],
    },
    "the probability of the predicted class": {"prob": "q", "prob_of": "flag", **AUC},
    "segments from quantiles and a pair": {"pred": "flag", "by": "flag+gappy:q2", "metrics": ["accuracy"]},
    "folds": {"score": "q", "threshold": 0.5, "fold": "flag", "cluster": "patient", "metrics": ["recall", "ap"]},
    "a partial truth": {"truth": "gappy truth", "prob": "q", "partial_truth": True, "metrics": ["roc_auc", "recall"]},
    "zones": {"prob": "p", "zones": "q10", "sample_weight": "w", "cluster": "patient", "metrics": ["prevalence"]},
    "zones of a falling float32": {"score": "single", "lower": "single", "zones": [0.3, 0.7], **AUC},
    "zones over folds": {"score": "q", "zones": "q3", "fold": "flag", **AUC},
    "odd names": {"truth": "診断", "pos_label": "疾病あり", "score": "a.b", "count": "n", "interval": "none"},
}
ALSO_ON_SPARK = ["full report", "costs", "decimals", "a giant cluster", "large and small segments"]
ALSO_ON_SPARK += ["clusters across large and small segments", "nulls and NaN", "folds", "odd names", "zones"]


def on_disk(*values):
    return pytest.param(*values, marks=pytest.mark.disk_only)


@pytest.mark.parametrize("case", [case if case in ALSO_ON_SPARK else on_disk(case) for case in REPORTS])
def test_a_report_equals_the_one_from_memory(on_table, table, case):
    options = {"truth": "y", **REPORTS[case]}
    assert differences(on_table(ff.evaluate, **options).to_dict(), ff.evaluate(table, **options).to_dict()) == []


def test_labels_that_follow_the_score_and_the_site_give_the_strata_from_memory(on_table, table):
    options = {"truth": "uneven truth", "prob": "q", "by": "site", "partial_truth": True, **AUC}
    found = on_table(ff.evaluate, **options).to_dict()
    assert differences(found, ff.evaluate(table, **options).to_dict()) == []
    assert "varies with site, q." in str(found["findings"])


@pytest.mark.parametrize(
    "options",
    [
        {"score": ["a.b", "`c` \"d\" 'e'; --"], "threshold": 0.5},
        {"score": ["q", "extremes"], "sample_weight": "w", "cluster": "patient", **AUC},
    ],
    ids=["plain", "weighted clusters"],
)
def test_a_comparison_equals_the_one_from_memory(on_table, table, options):
    found, expected = on_table(ff.compare, truth="y", **options), ff.compare(table, truth="y", **options)
    assert differences(found.to_dict(), expected.to_dict()) == []


@pytest.mark.parametrize(
    "options",
    [
        on_disk({"score": "huge", "maximize": "f1"}),
        on_disk({"score": "extremes", "cost_fp": 1, "cost_fn": 4, "count": "n"}),
        {"prob": "p", "require": "recall>=0.6", "sample_weight": "w", "cluster": "patient name"},
    ],
    ids=["best F1", "costs", "a floor"],
)
def test_the_chosen_threshold_is_the_one_from_memory(on_table, table, options):
    options = {"truth": "y", "resamples": 0, **options}
    expected = ff.choose_threshold(table, **options).to_dict()
    assert expected["threshold"] is not None
    assert differences(on_table(ff.choose_threshold, **options).to_dict(), expected) == []


@pytest.mark.disk_only
def test_a_threshold_comes_without_its_out_of_bag_estimate_and_says_why(on_table):
    found = on_table(ff.choose_threshold, truth="y", score="q", maximize="f1", sample_weight="w").to_dict()
    assert not found["expected"]
    (why,) = (finding["message"] for finding in found["findings"] if finding["code"] == "no-expected-performance")
    assert "memory" in why


@pytest.mark.disk_only
def test_ranking_metrics_equal_scikit_learns(on_table, table):
    result = on_table(ff.evaluate, truth="y", score="q", sample_weight="w", interval="none")
    truth, score, weight = (table[name].to_numpy() for name in "yqw")
    for name, oracle in (("roc_auc", roc_auc_score), ("average_precision", average_precision_score)):
        assert result.metric(name).value == pytest.approx(oracle(truth, score, sample_weight=weight), abs=1e-12)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"score": "gappy"}, "282 rows.*position 240"),
        ({"score": "p", "cluster": "gappy patient"}, "position 801"),
        on_disk({"prob": "late fault"}, "position 730"),
        on_disk({"score": "p", "sample_weight": "late fault"}, "position 730"),
        on_disk({"score": "p", "count": "w"}, "whole"),
        ({"truth": "three", "pos_label": "yes", "score": "p"}, "position 777"),
        on_disk({"truth": "診断", "score": "p"}, "pos_label"),
        on_disk({"score": "nothing", "drop_missing": True}, "900"),
    ],
)
def test_bad_input_gets_the_error_that_memory_gives(on_table, table, options, words):
    options = {"truth": "y", **options}
    with pytest.raises(ff.InputError, match=f"(?s){words}") as expected:
        ff.evaluate(table, **options)
    with pytest.raises(ff.InputError) as found:
        on_table(ff.evaluate, **options)
    assert str(found.value) == str(expected.value)


def test_the_bootstrap_is_refused_rather_than_run_on_a_sample(on_table):
    with pytest.raises(ff.InputError, match="bootstrap needs all the rows"):
        on_table(ff.evaluate, truth="y", score=["p", "q"], interval="bootstrap")


def test_arrays_can_be_sent_to_an_engine(on_files, table):
    options = {name: table[column].to_numpy() for name, column in (("truth", "y"), ("cluster", "patient"))}
    options |= {"score": table["p"].to_numpy().astype(np.float16), **AUC}
    assert differences(on_files(ff.evaluate, **options).to_dict(), ff.evaluate(**options).to_dict()) == []


def test_parquet_files_in_folders_equal_memory(on_files, table, tmp_path):
    days = [datetime.date(2024, 1, 1 + number % 28) for number in table["patient"].to_pylist()]
    table = table.append_column("day", pa.array(days)).set_column(0, "y", table["y"].cast(pa.uint64()))
    for arm, rows in (("a", table[:500]), ("b", table[:0]), ("c", table[500:])):
        (tmp_path / f"arm={arm}").mkdir()
        pq.write_table(rows, tmp_path / f"arm={arm}" / "part [0].parquet", row_group_size=130)
    paths, options = str(tmp_path / "*" / "*.parquet"), {"truth": "y", "score": "a.b", "cluster": "day", **AUC}
    options |= {"pred": "arm", "pred_pos_label": "a", "metrics": ["roc_auc", "recall"]}
    assert differences(on_files(ff.evaluate, paths, **options).to_dict(), ff.evaluate(paths, **options).to_dict()) == []


def test_spellings_of_a_label_and_spaces_around_a_cluster_do_not_matter_across_blocks(on_files, tmp_path):
    spellings = [("7", "Ab", "aB"), (" 7", "Ab ", "aB"), ("7\u3000", "\tAb", " aB ")]
    lines = [f"{('YES', 'no', 'Yes ')[row % 3]},{row % 2},{spellings[row // 200][row % 7 % 3]}" for row in range(600)]
    path = tmp_path / "spelt.csv"
    path.write_text("\n".join(["y,flag,id", *lines]), encoding="utf-8")
    options = {"truth": "y", "pos_label": "yes", "pred": "flag", "cluster": "id"}
    found = on_files(ff.evaluate, path, **options)
    rows = np.arange(600)
    in_three = ff.evaluate(truth=rows % 3 != 1, pred=rows % 2, cluster=rows % 7 % 3)
    assert found.metric("recall").low == pytest.approx(in_three.metric("recall").low, abs=1e-12)
    assert differences(found.to_dict(), ff.evaluate(path, **options).to_dict()) == []


def _bad_files(folder, parquet):
    (folder / "late.csv").write_text("y,s\n" + "1,0.5\n\n0,0.2\n" * 200 + "1,\n", encoding="utf-8")
    (folder / "text.csv").write_text("y,s\n" + "1,0.5\n" * 300 + "0,high\n", encoding="utf-8")
    close = [Decimal("0.10000000000000000001"), Decimal("0.10000000000000000002")]
    pq.write_table(pa.table({"y": [0, 1], "s": close}), folder / "close.parquet")
    pq.write_table(
        pq.read_table(parquet, columns=["y", "gappy"]).rename_columns(["y", "s"]), folder / "gaps.parquet", 99
    )
    pq.write_table(pa.table({"y": [1], "s": [0.5]})[:0], folder / "empty.parquet")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("late.csv", "line 602"),
        on_disk("text.csv", "line 302"),
        ("close.parquet", "tell apart"),
        ("gaps.parquet", "row 241"),
        ("empty.parquet", "no rows"),
    ],
)
def test_a_bad_file_gets_the_error_that_memory_gives(on_files, parquet, tmp_path, name, words):
    _bad_files(tmp_path, parquet)
    with pytest.raises(ff.InputError, match=words) as expected:
        ff.evaluate(tmp_path / name, truth="y", score="s")
    with pytest.raises(ff.InputError) as found:
        on_files(ff.evaluate, tmp_path / name, truth="y", score="s")
    assert str(found.value) == str(expected.value)


def test_a_parquet_file_that_is_damaged_inside_is_named(on_files, tmp_path):
    path = tmp_path / "damaged.parquet"
    pq.write_table(pa.table({"y": np.arange(5000) % 2, "s": np.linspace(0, 1, 5000)}), path, use_dictionary=False)
    content = path.read_bytes()
    path.write_bytes(content[:10] + b"\xff" * 500 + content[510:])
    with pytest.raises(ff.InputError, match=r"damaged\.parquet"):
        on_files(ff.evaluate, path, truth="y", score="s")


@pytest.mark.disk_only
def test_the_stops_of_a_page_are_those_of_memory(on_table, table):
    options = {"truth": "y", "prob": "p", "by": "site", "metrics": "roc_auc", "interval": "none", "drop_missing": True}
    found, expected = (
        [part.models[0].stops for part in (it._outcome, *it._outcome.segments["site"].values())]
        for it in (on_table(ff.evaluate, **options), ff.evaluate(table, **options))
    )
    assert [[each.tolist() for each in stops] for stops in found] == [[it.tolist() for it in at] for at in expected]
