"""Cross-validation: means over folds, and intervals that allow for retraining and for repeated cases."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from scipy import stats
from sklearn.metrics import average_precision_score, recall_score, roc_auc_score
from support.blocks import blocks_of
from support.catalogue import METRICS

import fourfold as ff
from fourfold import plot

FOLDS = {"truth": "y", "id": "id", "fold": ["repeat", "fold"]}
AUC = {"metrics": ["roc_auc"]}


def cross_validated(n=200, folds=4, repeats=3, wobble=0.5):
    """Simulated predictions. Each fold's model adds noise of its own to scores that belong to the cases."""
    rng = np.random.default_rng(0)
    y = np.arange(n) % 5 < 2
    own = {"a": rng.normal(y * 1.0), "b": rng.normal(y * 1.6)}
    parts = []
    for repeat in range(repeats):
        logits = {name: score - 0.7 + wobble * rng.normal(size=n) for name, score in own.items()}
        probs = {name: 1 / (1 + np.exp(-logit)) for name, logit in logits.items()}
        parts.append(
            pd.DataFrame({"id": range(n), "repeat": repeat, "fold": rng.permutation(n) % folds, "y": y, **probs})
        )
    return pd.concat(parts, ignore_index=True)


@pytest.fixture(scope="module")
def frame():
    return cross_validated()


@pytest.fixture(scope="module")
def report(frame):
    return ff.evaluate(frame, prob="a", **FOLDS)


def by_fold(frame, metric):
    return np.array([metric(part) for _, part in frame.groupby(["repeat", "fold"])])


def test_a_metric_is_the_mean_of_the_folds_own_values(frame, report):
    aucs = by_fold(frame, lambda part: roc_auc_score(part.y, part.a))
    recalls = by_fold(frame, lambda part: recall_score(part.y, part.a >= 0.5))
    assert (report.metric("roc_auc").value, report.metric("recall").value) == approx((aucs.mean(), recalls.mean()))
    folds = report.to_dict()["folds"]
    assert [fold["models"]["a"]["roc_auc"] for fold in folds] == approx(list(aucs))
    assert (folds[1]["fold"], folds[1]["n"]) == ("0+1", 50)
    assert f"{aucs[1]:.3f}" in report.to_markdown(all=True)


def test_every_metric_is_averaged_and_every_smooth_one_has_an_interval(frame):
    once, names = frame[frame["repeat"] == 0], [name for name, each in METRICS.items() if not each.option]
    found = ff.evaluate(once, truth="y", prob="a", fold="fold", metrics=names)
    for name in names:
        estimate = found.metric(name)
        table = METRICS[name].family == "threshold"
        values = [ff.metric(name, part.y, part.a >= 0.5 if table else part.a) for _, part in once.groupby("fold")]
        assert estimate.value == approx(np.mean(values)) or METRICS[name].pools_folds, name
        assert estimate.low < estimate.value < estimate.high, name


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_that_small_folds_would_bias_pool_each_repeat_and_rank_within_folds(frame, weighted):
    frame = frame.assign(s=(frame.a.round(2) * 50) ** (1 + frame.fold), w=1 + weighted * (frame.id % 3))
    copies = frame.loc[frame.index.repeat(frame.w)]
    folds = copies.groupby(["repeat", "fold"]).s
    copies = copies.assign(rank=(folds.rank() - 0.5) / folds.transform("size"))

    def of_repeat(rows):
        flagged = rows.groupby("y").s.apply(lambda scores: (scores >= 30).mean())
        gap = stats.ks_2samp(rows["rank"][rows.y], rows["rank"][~rows.y], method="asymp").statistic
        return average_precision_score(rows.y, rows["rank"]), gap, flagged[True] / flagged[False]

    names, weight = ["average_precision", "ks", "lr_plus"], "w" if weighted else None
    with blocks_of(64, thread_count=1):
        found = ff.evaluate(frame, score="s", threshold=30, sample_weight=weight, metrics=names, **FOLDS)
    want = np.mean([of_repeat(rows) for _, rows in copies.groupby("repeat")], axis=0)
    assert [found.metric(name).value for name in names] == approx(want)


@pytest.mark.parametrize("name", ["calibration_slope", "calibration_intercept", "scaled_brier"])
def test_calibration_is_judged_on_all_the_folds_of_a_repeat_together(frame, name):
    want = np.mean([ff.metric(name, rows.y, rows.a) for _, rows in frame.groupby("repeat")])
    assert ff.evaluate(frame, prob="a", metrics=[name], **FOLDS).metric(name).value == approx(want)


def test_a_gate_over_folds_with_clusters_says_how_many_rows_it_needs(frame):
    rows = {"data": frame.assign(site=frame.id // 10), "prob": "a", "cluster": "site", **FOLDS}
    bound = ff.evaluate(**rows, metrics=["auc"]).metric("auc").value - 0.02
    (check,) = ff.gate(**rows, require=f"roc_auc>={bound:.3f}").to_dict()["checks"]
    assert check["verdict"] == "inconclusive" and check["rows_needed"] > check["n"]


def test_a_pooled_metric_has_nadeau_and_bengios_variance_for_a_folds_sampling_error(frame):
    once = {"data": frame[frame["repeat"] == 0], "truth": "y", "prob": "a", "metrics": ["lr_plus"]}
    pooled, plain = (ff.evaluate(**once, fold=fold).metric("lr_plus") for fold in ("fold", None))
    assert np.log(pooled.high / pooled.low) == approx(np.log(plain.high / plain.low) * np.sqrt(4 * (1 / 4 + 1 / 3)))


@pytest.mark.parametrize("ids", [None, "id"])
@pytest.mark.parametrize("names", [("repeat", "fold"), ("a1", "a2"), ("z", "k")])
def test_the_order_of_the_fold_columns_does_not_matter(frame, report, names, ids):
    renamed = frame.rename(columns=dict(zip(("repeat", "fold"), names, strict=True)))
    for columns in (names, names[::-1]):
        found = ff.evaluate(renamed, truth="y", prob="a", fold=list(columns), id=ids, metrics=["auc", "ap"])
        for name in ("auc", "ap"):
            assert found.metric(name).low == approx(report.metric(name).low)


def test_columns_that_could_each_be_the_repeat_are_told_by_name_or_ids_and_otherwise_refused(frame):
    frame = frame.assign(fold=frame.id // 50)
    options, unnamed = {"truth": "y", "prob": "a", **AUC}, frame.rename(columns={"repeat": "u", "fold": "v"})
    with pytest.raises(ff.InputError, match=r'unclear which of .*id.*"repeat"'):
        ff.evaluate(unnamed, fold=["u", "v"], **options)
    settled = (
        ff.evaluate(unnamed, fold=["v", "u"], id="id", **options),
        ff.evaluate(frame, fold={"v": unnamed.v, "repeat": unnamed.u}, **options),
    )
    assert [each.to_dict()["data"]["repeats"] for each in settled] == [3, 3]


def test_random_holdouts_count_each_positive_case_once(frame):
    random = np.random.default_rng(1)
    rows = pd.concat(frame.iloc[random.permutation(200)[:40]].assign(split=number) for number in range(6))
    found, cases = ff.evaluate(rows, truth="y", prob="a", id="id", fold="split").to_dict(), rows.drop_duplicates("id")
    assert (found["data"]["n"], found["data"]["positives"]) == (len(cases), cases.y.sum())
    assert sum(found["models"]["a"]["confusion"][cell] for cell in ("tp", "fn")) == approx(cases.y.sum())


def test_a_paired_test_is_nadeau_and_bengios(frame):
    gains = by_fold(frame, lambda part: roc_auc_score(part.y, part.b) - roc_auc_score(part.y, part.a))
    error = np.sqrt((1 / 12 + 1 / 3) * gains.var(ddof=1))
    (found,) = ff.compare(frame, prob=["a", "b"], **FOLDS, **AUC).to_dict()["comparisons"]
    assert found["p_value"] == approx(2 * stats.t.sf(gains.mean() / error, 11))
    assert (found["low"], found["high"]) == approx(stats.t.interval(0.95, 11, gains.mean(), error))


def test_folds_that_agree_by_chance_are_worth_one_test_set_however_often_they_are_repeated():
    one_fold = pd.DataFrame({"y": [1] * 10 + [0] * 10, "flag": [1] * 9 + [0] * 11})
    frame = pd.concat(one_fold.assign(repeat=repeat, fold=fold) for repeat in range(3) for fold in range(4))
    found = ff.evaluate(frame, truth="y", pred="flag", fold=["repeat", "fold"], metrics=["recall"]).metric("recall")
    assert (found.low, found.high) == approx(tuple(stats.binomtest(36, 40).proportion_ci(method="wilson")))
    (check,) = ff.gate(frame, truth="y", pred="flag", fold=["repeat", "fold"], require="specificity>=0.95").to_dict()[
        "checks"
    ]
    assert (check["verdict"], check["low"], check["n"]) == ("inconclusive", approx(0.025 ** (1 / 40)), 80)
    assert check["rows_needed"] == approx(2 * np.log(0.025) / np.log(0.95), rel=0.1)


def test_ids_reveal_repeats_that_the_folds_names_hide(frame, report):
    flat = ff.evaluate(
        frame.assign(split=frame["repeat"] * 4 + frame.fold), truth="y", prob="a", id="id", fold="split", **AUC
    )
    without_ids = ff.evaluate(frame, truth="y", prob="a", fold=["repeat", "fold"], **AUC)
    assert flat.metric("roc_auc") == without_ids.metric("roc_auc") == report.metric("roc_auc")


def test_the_folds_may_be_arrays(frame, report):
    for fold in ([frame["repeat"], frame.fold.to_numpy()], frame[["repeat", "fold"]]):
        assert ff.evaluate(truth=frame.y, prob=frame.a, fold=fold, **AUC).metric("roc_auc") == report.metric("roc_auc")


def test_without_ids_a_single_repeat_is_said_to_be_assumed(frame):
    once = frame[frame["repeat"] == 0]
    for ids, said in ((None, True), ("id", False)):
        found = ff.evaluate(once, truth="y", prob="a", fold="fold", id=ids, **AUC)
        assert ("folds-without-id" in [finding.code for finding in found.findings]) == said


def test_clusters_that_span_the_folds_count_once(frame):
    """Each case is copied into every fold, which adds nothing."""
    once = frame[frame["repeat"] == 0]
    copies = pd.concat(once.assign(fold=fold) for fold in range(4))
    found = ff.evaluate(copies, truth="y", prob="a", fold="fold", cluster="id", metrics=["recall", "brier"])
    plain = ff.evaluate(once, truth="y", prob="a", metrics=["recall", "brier"])
    for name in ("recall", "brier"):
        assert (found.metric(name).low, found.metric(name).high) == approx(
            (plain.metric(name).low, plain.metric(name).high), abs=1e-3
        )


def test_counts_take_each_case_once(frame, report):
    found = report.to_dict()
    assert [found["data"][key] for key in ("n", "positives", "folds", "repeats", "read")] == [200, 80, 12, 3, 600]
    assert found["models"]["a"]["confusion"]["tp"] == approx((frame.y & (frame.a >= 0.5)).sum() / 3)
    small = ff.evaluate(cross_validated(n=60), prob="a", **FOLDS, **AUC)
    assert "small-sample" in [finding.code for finding in small.findings]


def test_every_format_says_what_was_done(report):
    assert "means over 12 cross-validation folds" in " ".join(report.to_dict()["summary"])
    assert "12 フォールドの平均" in "".join(report.to_dict(lang="ja")["summary"])
    assert "count each case once" in report.to_markdown() and "taken together" in report.to_markdown(all=True)
    legend = plot.roc(report, ax=Figure().add_subplot()).get_legend()
    assert "pooled" in legend.get_texts()[-1].get_text()
    assert np.isnan(report.curve("roc")["low"]).all()


def test_a_fold_with_one_class_is_named_and_leaves_the_other_metrics(frame):
    lacking = frame[~((frame["repeat"] == 1) & (frame.fold == 2) & frame.y)]
    found = ff.evaluate(lacking, prob="a", **FOLDS, metrics=["roc_auc", "accuracy"])
    assert np.isnan(found.metric("roc_auc").value) and "1+2" in found.metric("roc_auc").reason
    assert found.metric("accuracy").low is not None
    assert any(each.code == "one-class-fold" and "1+2" in each.message for each in found.findings)
    assert ff.gate(lacking, prob="a", **FOLDS, require="roc_auc>=0.5").verdict == "inconclusive"


def test_a_point_that_no_fold_can_locate_gains_nothing_from_their_number(frame):
    one, options = frame[:100], {"truth": "y", "prob": "b", "metrics": ["recall@fpr=0.05"]}
    found = ff.evaluate(pd.concat(one.assign(fold=fold) for fold in range(4)), fold="fold", **options)
    mean, alone = found.metric("recall@fpr=0.05"), ff.evaluate(one, **options).metric("recall@fpr=0.05")
    assert (mean.low, mean.high) == approx((alone.low, alone.high))
    assert "few-rows-at-point" in [finding.code for finding in found.findings]


def test_segments_have_their_own_means_and_gaps(frame):
    frame = frame.assign(site=frame.id % 2)
    found = ff.evaluate(frame, prob="a", by="site", **FOLDS, **AUC)
    want = by_fold(frame[frame.site == 1], lambda part: roc_auc_score(part.y, part.a)).mean()
    assert found.metric("roc_auc", segment=("site", 1)).value == approx(want)
    assert found.to_dict()["segments"]["site"]["1"]["data"]["n"] == 100
    assert found.to_dict()["gaps"][0]["high"] > 0


def test_a_segment_that_is_one_fold_is_an_ordinary_test_set(frame):
    once = frame[frame["repeat"] == 0]
    found = ff.evaluate(once, truth="y", prob="a", fold="fold", by="fold", **AUC).metric("roc_auc", segment=("fold", 2))
    plain = ff.evaluate(once[once.fold == 2], truth="y", prob="a", **AUC).metric("roc_auc")
    assert (found.low, found.high) == approx((plain.low, plain.high))


def test_the_gate_decides_on_the_conservative_interval(frame):
    want = ff.evaluate(frame, prob="a", interval="conservative", **FOLDS, **AUC).metric("roc_auc")
    (check,) = ff.gate(frame, prob="a", require="roc_auc>=0.5", **FOLDS).to_dict()["checks"]
    assert (check["low"], check["high"], check["verdict"]) == (want.low, want.high, "pass")


def test_a_model_is_the_same_as_its_copy(frame):
    found = ff.compare(frame.assign(copy=frame.a), prob=["a", "copy"], **FOLDS, metrics=["roc_auc", "recall"])
    assert [each["verdict"] for each in found.to_dict()["comparisons"]] == ["same", "same"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"id": "id"}, "fold"),
        ({"id": "id", "fold": "fold"}, "fold"),
        ({"id": "id", "fold": "repeat"}, "holds all the cases"),
        ({"fold": "fold", "where": "fold=1"}, "only one fold"),
        ({"fold": ["repeat", "fold"], "where": "fold=1"}, "only one fold, so the size"),
        ({"fold": "fold", "interval": "bootstrap"}, "bootstrap.* fold"),
        ({"fold": "fold", "interval": "exact"}, "exact.* fold"),
        ({"fold": "fold", "k": 3}, "k cannot .* fold"),
        ({"fold": "fold", "partial_truth": True}, "partial_truth .* fold"),
    ],
)
def test_what_has_no_sound_method_is_refused_by_name(frame, options, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate(frame, truth="y", prob="a", **options)


@pytest.mark.parametrize("option", [{"fold": "fold"}, {"partial_truth": True}])
def test_every_other_analysis_refuses_both_designs_by_name(frame, option):
    analyses = [each for name in ff.__all__ if hasattr(each := getattr(ff, name), "_options")]
    taking = [ff.evaluate, ff.compare, ff.gate, *[ff.monitor] * ("partial_truth" in option)]
    others = [each for each in analyses if each not in taking]
    assert ff.choose_threshold in others and ff.calibrate in others
    for analysis in others:
        with pytest.raises(ff.InputError, match=next(iter(option))):
            analysis(frame, truth="y", prob="a", **option)
