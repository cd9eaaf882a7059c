import json

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from support.catalogue import METRICS

import fourfold as ff

YP = {"truth": "y", "prob": "p"}


def cases(n=3000, seed=0):
    random = np.random.default_rng(seed)
    p = expit(random.normal(-0.5, 1.8, n))
    return {"y": random.random(n) < p, "p": p, "site": random.choice(["A", "B", "C"], n)}


def with_outage():
    rows = cases()
    return rows | {"p": np.where(rows["site"] == "B", rows["p"] / 2, rows["p"])}


def gaps(*data, **options):
    return {each["metric"]: each for each in ff.evaluate(*data, **options).to_dict()["gaps"]}


def messages(result):
    return {finding.code: str(finding.message) for finding in result.findings}


def test_the_usual_metrics_have_gaps_where_they_exist():
    rows = cases()
    assert list(gaps(rows, **YP, by="site")) == ["roc_auc", "recall", "specificity", "precision"]
    assert list(gaps(rows, truth="y", score="p", by="site")) == ["roc_auc"]
    assert list(gaps(rows, **YP, by="site", metrics=["brier", "f1"])) == ["f1", "brier"]
    assert "gaps" not in ff.evaluate(rows, **YP).to_dict()


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(600) // 4, "sample_weight": np.arange(600) % 3 + 1}])
def test_every_metric_has_the_gap_of_its_extreme_segments_within_its_interval(design):
    names = [name for name, metric in METRICS.items() if not (metric.describes_fit or "top" in name)]
    report = ff.evaluate(
        cases(600), **YP, by="site", metrics=names, beta=2, prevalence=0.1, cost_fp=1, cost_fn=4, **design
    )
    found = json.loads(json.dumps(report.to_dict(), allow_nan=False))["gaps"]
    assert len(found) == len(names)
    for gap in found:
        estimates = {site: report.metric(gap["metric"], segment=("site", site)) for site in "ABC"}
        values = [each.value for each in estimates.values()]
        assert gap["value"] == approx(max(values) - min(values))
        assert (estimates[gap["highest"]].value, estimates[gap["lowest"]].value) == (max(values), min(values))
        if estimates["A"].low is None:
            assert gap["low"] is gap["p_value"] is None and gap["reason"]
        else:
            assert 0 <= gap["low"] <= gap["value"] < gap["high"] and (gap["low"] > 0) == (gap["p_value"] < 0.05)


def test_a_gap_is_in_the_text_the_page_and_the_flat_metrics(tmp_path):
    report = ff.evaluate(with_outage(), **YP, threshold=0.4, by="site", metrics="recall")
    (gap,) = report.to_dict()["gaps"]
    shown = f"{gap['value']:.3f} [{gap['low']:.3f}, {gap['high']:.3f}]"
    assert gap["lowest"] == "B" and shown in repr(report) and "Gaps by site" in report.to_markdown()
    assert report.to_metrics()["gap/site/p/recall.low"] == gap["low"]
    report.to_html(tmp_path / "page.html", lang="ja")
    assert "site のセグメント間の差" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_segment_without_a_value_is_left_out_and_one_alone_has_no_gap():
    rows = cases()
    rows["y"] = rows["y"] & (rows["site"] != "C")
    found = gaps(rows, **YP, by="site")["recall"]
    assert {found["highest"], found["lowest"]} == {"A", "B"} and found["high"] < 0.2
    alone = gaps(rows, **YP, by=np.zeros(3000))["recall"]
    assert (alone["value"], alone["highest"], alone["status"]) == (None, None, "undefined")


def test_without_intervals_a_gap_is_only_a_value():
    found = gaps(cases(), **YP, by="site", interval="none")["recall"]
    assert found["value"] > 0 and found["low"] is found["high"] is found["p_value"] is None


def test_counts_give_the_gaps_of_repeated_rows():
    rows, count = cases(300), np.arange(300) % 4 + 1
    repeated = gaps({name: column.repeat(count) for name, column in rows.items()}, **YP, by="site")
    for name, gap in gaps(rows, **YP, by="site", count=count).items():
        assert gap == approx(repeated[name])


@pytest.mark.parametrize("name", ["roc_auc", "recall"])
def test_clusters_that_span_segments_narrow_the_gap_if_they_agree_and_widen_it_if_they_do_not(name):
    random, n = np.random.default_rng(0), 1000
    truth, noise = np.arange(n) % 2, random.normal(size=n)

    def upper_margin(sign, cluster):
        score = np.append(noise, sign * noise + 0.2 * random.normal(size=n)) + np.tile(truth, 2)
        rows = {"truth": np.tile(truth, 2), "score": score, "threshold": 1, "by": np.arange(2 * n) // n}
        found = gaps(**rows, cluster=cluster)[name]
        return found["high"] - found["value"]

    apart = upper_margin(1, np.arange(2 * n))
    assert upper_margin(1, np.arange(2 * n) % n) < 0.6 * apart
    assert upper_margin(-1, np.arange(2 * n) % n) > 1.2 * apart


def test_the_disk_engine_gives_the_same_gaps(tmp_path):
    import pandas as pd

    rows = pd.DataFrame(cases()).assign(customer=[f"c{at % 200}" for at in range(3000)], w=np.arange(3000) % 3 + 1)
    rows.to_parquet(tmp_path / "rows.parquet")
    options = {**YP, "by": "site", "cluster": "customer", "sample_weight": "w"}
    on_disk = gaps(tmp_path / "rows.parquet", **options, engine="duckdb")
    for name, gap in gaps(rows, **options).items():
        assert on_disk[name] == approx(gap)


def test_a_wide_and_clear_gap_is_a_warning_that_names_its_segments():
    said = messages(ff.evaluate(with_outage(), **YP, threshold=0.4, by="site"))
    assert "recall differs by at least" in said["segment-gap"] and 'in "B"' in said["segment-gap"]
    assert "weak-segment" not in said


def test_a_segment_whose_scores_are_all_the_same_has_a_clear_gap():
    rows = cases()
    found = gaps(rows | {"p": np.where(rows["site"] == "B", 0.0, rows["p"])}, **YP, by="site")["roc_auc"]
    assert found["lowest"] == "B" and found["low"] > 0.25


def test_a_clear_but_small_gap_is_no_warning():
    rows = {"truth": [1] * 4, "pred": [1, 0, 1, 0], "count": [90_000, 10_000, 87_000, 13_000], "by": list("AABB")}
    assert gaps(**rows)["recall"]["low"] > 0.02 and "segment-gap" not in messages(ff.evaluate(**rows))


def test_a_gap_that_follows_the_prevalence_is_no_warning():
    count = [800, 200, 200, 800, 80, 20, 200, 800]
    rows = {"truth": [1, 1, 0, 0] * 2, "pred": [1, 0] * 4, "count": count, "by": list("AAAABBBB")}
    assert gaps(**rows)["precision"]["low"] > 0.3 and "segment-gap" not in messages(ff.evaluate(**rows))


def test_a_weak_segment_is_named_once():
    rows = cases()
    rows["p"] = np.where(rows["site"] == "B", rows["p"][::-1], rows["p"])
    said = messages(ff.evaluate(rows, truth="y", score="p", by="site"))
    assert "B (" in said["weak-segment"] and "at least" in said["segment-gap"] and "B" not in said["segment-gap"]


def gate_on(false_alarms, negatives, require="gap(fpr)<=0.05", **options):
    count = [false_alarms[0], negatives - false_alarms[0], false_alarms[1], negatives - false_alarms[1], 10]
    rows = {"truth": [0, 0, 0, 0, 1], "pred": [1, 0, 1, 0, 1], "count": count, "by": {"sex": list("FFMMM")}}
    return ff.gate(**rows | options, require=require)


@pytest.mark.parametrize(
    ("false_alarms", "negatives", "verdict"),
    [((500, 520), 5000, "pass"), ((500, 1000), 5000, "fail"), ((10, 12), 100, "inconclusive")],
)
def test_the_gate_decides_on_the_interval_of_a_gap(false_alarms, negatives, verdict):
    result = gate_on(false_alarms, negatives)
    (check,) = result.to_dict()["checks"]
    assert (result.verdict, check["by"], check["segment"]) == (verdict, "sex", None)
    assert result.to_metrics()["gap/sex/model/fpr"] == approx((false_alarms[1] - false_alarms[0]) / negatives)
    assert "across sex: highest" in repr(result)


def test_the_rows_needed_settle_a_gap():
    (check,) = gate_on((10, 12), 100).to_dict()["checks"]
    times = check["rows_needed"] // check["n"]
    assert gate_on((10 * (times + 1), 12 * (times + 1)), 100 * (times + 1)).verdict == "pass"
    assert gate_on((8 * times, 12 * 4 * times // 5), 80 * times).verdict == "inconclusive"


def test_a_gap_cannot_pass_while_a_segment_has_no_value():
    (check,) = gate_on((500, 520), 5000, by=list("FFMMX")).to_dict()["checks"]
    assert check["verdict"] == "inconclusive" and "cannot be judged in X" in check["reason"]


def test_the_gate_has_the_bounds_of_a_report():
    rows = cases() | {"customer": np.arange(3000) % 300}
    options = {**YP, "by": "site", "cluster": "customer"}
    require = ["GAP( 感度 ) ≦ 20%", "gap(recall@fpr=0.1)<0.3", "recall>=0.5"]
    checks = [each for each in ff.gate(rows, **options, require=require).to_dict()["checks"] if "(" in each["require"]]
    shown = gaps(rows, **options, metrics=["recall", "recall@fpr=0.1"], interval="conservative").values()
    assert [(each["low"], each["high"]) for each in checks] == [(each["low"], each["high"]) for each in shown]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": None}, "which column makes the segments"),
        ({"require": "gap(fpr)>=0.05"}, "upper limit"),
        ({"require": "gap(fpr)<=baseline"}, "upper limit"),
        ({"require": "gap(fpr)"}, "upper limit"),
        ({"require": "gap(fpr)<=5"}, "width of the metric's range"),
        ({"require": "gap(roc_auc)<=0.1"}, "roc_auc"),
    ],
)
def test_a_gap_that_cannot_be_checked_is_refused(options, words):
    with pytest.raises(ff.InputError, match=words):
        gate_on((10, 12), 100, **options)


def test_a_threshold_cannot_be_chosen_for_a_gap():
    with pytest.raises(ff.InputError, match="only the gate"):
        ff.choose_threshold(cases(), **YP, require="gap(fpr)<=0.05")


@pytest.mark.parametrize("small", [-1, 9])
def test_a_share_of_the_clusters_may_leave_a_segment_without_any(monkeypatch, small):
    monkeypatch.setattr("fourfold.inference.spanning._MOST_ROWS", 100)
    monkeypatch.setattr("fourfold.inference.spanning._FEWEST_CLUSTERS", 20)
    random, cluster = np.random.default_rng(0), np.arange(2000) // 10
    truth, by = random.random(2000) < 0.5, random.integers(4, size=2000)
    score = truth + random.normal(size=2000)
    for own in range(5):
        options = {"cluster": cluster, "by": np.where(cluster == own, small, by), "metrics": ["roc_auc"]}
        (gap,) = ff.evaluate(truth=truth, score=score, **options).to_dict()["gaps"]
        assert gap["low"] <= gap["value"] <= gap["high"]
