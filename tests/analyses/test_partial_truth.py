"""A truth that only some rows have: corrected values, their intervals, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score
from support.catalogue import METRICS

import fourfold as ff

PARTIAL = {"truth": "y", "partial_truth": True}


def counted(flagged=(80, 20, 100), cleared=(8, 72, 720)):
    """For each side its positives, negatives and unlabelled rows."""
    rows = pd.DataFrame({"y": [1, 0, None] * 2, "judge": [1, 1, 1, 0, 0, 0], "n": [*flagged, *cleared]})
    return {"data": rows, "pred": "judge", "count": "n", **PARTIAL}


def verified(n=3000, chance=lambda p: np.where(p >= 0.5, 0.4, 0.08)):
    """Simulated rows, of which the flagged ones were checked more often."""
    rng = np.random.default_rng(0)
    logit = rng.normal(-1, 1.5, n)
    p, q = 1 / (1 + np.exp(-logit)), 1 / (1 + np.exp(-logit - rng.normal(size=n)))
    y = rng.random(n) < p
    return pd.DataFrame({"y": np.where(rng.random(n) < chance(p), y, np.nan), "p": p, "q": q, "site": np.arange(n) % 2})


@pytest.fixture(scope="module")
def frame():
    return verified()


def labelled(frame, *models):
    """The labelled rows, each weighted by its group's rows over its labels."""
    groups = frame.groupby([frame[model] >= 0.5 for model in models]).y
    return frame.assign(w=groups.transform("size") / groups.transform("count")).dropna()


def codes(result):
    return [finding.code for finding in result.findings]


def test_the_table_is_begg_and_greenes():
    result = ff.evaluate(**counted())
    found = result.to_dict()
    assert found["models"]["judge"]["confusion"] == approx({"tp": 160, "fp": 40, "fn": 80, "tn": 720})
    assert [result.metric(name).value for name in ("prevalence", "recall")] == approx([0.24, 160 / 240])
    assert [found["data"][key] for key in ("n", "labelled", "positives", "dropped")] == [1000, 180, 88, 0]
    assert codes(result) == ["partial-truth"] and "at random" in result.findings[0].message
    assert "0.240" in " ".join(found["summary"])


def test_precision_rests_on_the_labels_of_the_flagged_rows_alone():
    usual, exact = (ff.evaluate(**counted(), interval=kind).metric("precision") for kind in ("auto", "conservative"))
    for found, method in ((usual, "wilson"), (exact, "exact")):
        assert (found.low, found.high) == approx(stats.binomtest(80, 100).proportion_ci(method=method), abs=0.003)


def test_in_a_large_study_recall_has_begg_and_greenes_variance():
    flagged, cleared = np.array([8000, 2000, 10_000]), np.array([800, 7200, 72_000])
    recall = ff.evaluate(**counted(flagged, cleared)).metric("recall")
    of_logit = (
        1 / flagged.sum() + 1 / cleared.sum() + sum(side[1] / side[0] / side[:2].sum() for side in (flagged, cleared))
    )
    assert recall.high - recall.low == approx(2 * 1.96 * (2 / 3) * (1 / 3) * np.sqrt(of_logit), rel=0.005)


def test_labels_without_a_miss_do_not_prove_that_there_is_none():
    recall = ff.evaluate(**counted(cleared=(0, 80, 720))).metric("recall")
    assert (recall.value, recall.low) == approx((1, 160 / (160 + 800 * (1 - 0.025 ** (1 / 80)))), abs=0.02)


def test_scores_are_weighted_within_each_combination_of_flags(frame):
    found, rows = ff.evaluate(frame, prob=["p", "q"], **PARTIAL), labelled(frame, "p", "q")
    peers = {"roc_auc": roc_auc_score, "average_precision": average_precision_score, "brier": brier_score_loss}
    for name, peer in peers.items():
        assert found.metric(name, "q").value == approx(peer(rows.y, rows.q, sample_weight=rows.w))
    assert "uneven-labels" not in codes(found) and "uneven-missing" not in codes(found)


def test_a_mean_has_the_variance_of_double_sampling():
    """Cochran (1977), chapter 12."""
    frame = verified(n=60_000)
    losses = ((frame.y - frame.p) ** 2).groupby(frame.p >= 0.5)
    share, mean = losses.size() / len(frame), losses.mean()
    variance = (share**2 * losses.var() / losses.count()).sum() + share @ (mean - share @ mean) ** 2 / len(frame)
    found = ff.evaluate(frame, prob="p", metrics=["brier"], **PARTIAL).metric("brier")
    assert found.high - found.low == approx(2 * 1.96 * np.sqrt(variance), rel=0.005)


def test_every_metric_is_corrected_and_every_smooth_one_has_an_interval(frame):
    names, rows = [name for name, each in METRICS.items() if not each.option], labelled(frame, "p")
    found = ff.evaluate(frame, prob="p", metrics=names, **PARTIAL)
    for name in names:
        estimate, other = found.metric(name), rows.p >= 0.5 if METRICS[name].family == "threshold" else rows.p
        assert estimate.value == approx(ff.metric(name, rows.y, other, sample_weight=rows.w)), name
        assert estimate.low < estimate.value < estimate.high, name


def test_with_every_label_the_report_is_the_ordinary_one(frame):
    full = frame.dropna()
    found, plain = ff.evaluate(full, prob="p", **PARTIAL), ff.evaluate(full, truth="y", prob="p")
    assert [found.metric(name) for name in ("recall", "roc_auc")] == [plain.metric("recall"), plain.metric("roc_auc")]


def test_a_paired_test_agrees_with_its_interval(frame):
    options = {"prob": ["q", "p"], "metrics": ["accuracy", "roc_auc"], **PARTIAL}
    for at, each in enumerate(ff.compare(frame, **options).to_dict()["comparisons"]):
        edge = ff.compare(frame, level=1 - each["p_value"], **options).to_dict()["comparisons"][at]
        assert min(abs(edge["low"]), abs(edge["high"])) < 0.02 * abs(each["value"])


def test_models_that_agree_only_on_the_labelled_rows_are_not_called_the_same(frame):
    frame = frame.assign(copy=frame.p, other=frame.p.where(frame.y.notna(), frame.p * 0.9999 + 0.00005))
    found = ff.compare(frame, prob=["p", "copy", "other"], metrics=["roc_auc"], **PARTIAL).to_dict()["comparisons"]
    assert [each["verdict"] for each in found] == ["same", "cannot-tell"]


def test_the_gate_says_how_many_rows_would_settle_it():
    assert ff.gate(**counted(), require="recall>=0.45").verdict == "pass"
    (check,) = ff.gate(**counted(), require="recall>=0.6").to_dict()["checks"]
    assert (check["verdict"], check["n"]) == ("inconclusive", 1000)
    for share, verdict in ((0.8, "inconclusive"), (1.1, "pass")):
        sides = np.array([[80, 20, 100], [8, 72, 720]]) * round(share * check["rows_needed"] / 250) // 4
        assert ff.gate(**counted(*sides), require="recall>=0.6").verdict == verdict


def test_a_segment_is_corrected_by_its_own_groups_or_says_what_to_label(frame):
    unchecked = frame.index[frame.y.isna() & (frame.p < 0.5)][:40]
    frame = frame.assign(site=frame.site.mask(frame.index.isin(unchecked), 2))
    found, rows = ff.evaluate(frame, prob="p", by="site", **PARTIAL), labelled(frame[frame.site == 1], "p")
    assert found.metric("prevalence", segment=("site", 1)).value == approx(np.average(rows.y, weights=rows.w))
    lacking = found.metric("recall", segment=("site", 2))
    assert np.isnan(lacking.value) and "30 of the 40 rows (not flagged by p)" in lacking.reason
    assert "0/40" in str(found)
    assert ff.gate(frame, prob="p", by="site", require="recall>=0.1", **PARTIAL).verdict == "inconclusive"


def population(chance, sites=1):
    """Rows with counts whose shares are those of the population. The risk differs by site, unknown to the model."""
    grid = pd.MultiIndex.from_product([np.linspace(-6, 3, 60), range(sites)], names=["logit", "site"]).to_frame(False)
    grid = grid.assign(
        p=expit(grid.logit), risk=expit(grid.logit + grid.site), rows=1e5 * stats.norm.pdf(grid.logit, -2, 1.5)
    )
    share = chance(grid)
    parts = ((1, share * grid.risk), (0, share * (1 - grid.risk)), (None, 1 - share))
    rows = pd.concat(grid.assign(y=label, n=(grid.rows * part).round()) for label, part in parts)
    truth = {
        "y": np.arange(2 * len(grid)) < len(grid),
        "n": np.ravel([grid.rows * grid.risk, grid.rows * (1 - grid.risk)]),
    }
    return rows.astype({"y": float}), pd.DataFrame(truth).assign(p=np.tile(grid.p, 2))


@pytest.mark.parametrize(
    "chance, varies",
    [
        (lambda rows: 0.02 + 0.5 * rows.p, ["p"]),
        (lambda rows: np.where(rows.p >= 0.5, 0.4, 0.1) / (1 + 2 * rows.site), ["site"]),
        (lambda rows: (0.05 + 0.3 * rows.p) * (1 + rows.site), ["site", "p"]),
    ],
)
def test_labels_that_follow_the_score_or_the_segment_are_corrected_for(chance, varies):
    rows, whole = population(chance, sites=2)
    names = ["prevalence", "precision", "recall", "roc_auc", "log_loss"]
    found = ff.evaluate(rows, prob="p", count="n", by="site", metrics=names, **PARTIAL)
    for name in names:
        prediction = whole.p >= 0.5 if METRICS[name].family == "threshold" else whole.p
        estimate = found.metric(name)
        assert abs(estimate.value - ff.metric(name, whole.y, prediction, sample_weight=whole.n)) < 0.15 * (
            estimate.high - estimate.low
        ), name
    (said,) = (each for each in found.findings if each.code == "uneven-labels")
    assert said.severity == "info" and f"varies with {', '.join(varies)}." in said.message


def test_a_segment_is_corrected_for_labels_that_follow_the_score_as_its_rows_alone_are():
    frame = verified(chance=lambda p: 0.03 + 0.6 * p)
    options = {"prob": "p", "metrics": ["recall"], **PARTIAL}
    segment = ff.evaluate(frame, by="site", **options).metric("recall", segment=("site", 1))
    assert segment.value == approx(ff.evaluate(frame[frame.site == 1], **options).metric("recall").value, abs=0.005)


def test_the_order_of_the_models_does_not_change_the_strata():
    frame = verified(chance=lambda p: 0.03 + 0.6 * p)
    one, other = (ff.evaluate(frame, prob=order, metrics=["auc"], **PARTIAL) for order in (["p", "q"], ["q", "p"]))
    assert one.metric("auc", "q").value == approx(other.metric("auc", "q").value)


@pytest.mark.parametrize(
    "chance, words",
    [
        (lambda rows: 0.2 * (rows.p > 0.05), "not flagged by p, with the lowest scores of p"),
        (lambda rows: 0.2 * rows.site, "not flagged by p, with site = 0"),
    ],
)
def test_rows_that_plainly_had_no_chance_of_a_label_are_refused(chance, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate(population(chance, sites=2)[0], prob="p", count="n", by="site", **PARTIAL)


def test_a_segment_whose_labels_are_a_list_of_its_positives_is_refused(frame):
    listed = frame.y.where(frame.site == 0, np.where(frame.index % 5 == 0, 1, np.nan))
    with pytest.raises(ff.InputError, match=r"not flagged by p, with site = 1\) are positive"):
        ff.evaluate(frame.assign(y=listed), prob="p", by="site", **PARTIAL)


def test_a_small_segment_without_a_label_is_represented_by_the_least_labelled_one():
    rows = pd.DataFrame({"y": [1, 0, None] * 2 + [None], "site": list("aaabbbc"), "n": [50, 50, 100, 2, 18, 380, 20]})
    found = ff.evaluate(rows, pred=[1] * 7, count="n", by="site", **PARTIAL)
    assert found.metric("precision").value == approx((200 * 0.5 + 420 * 0.1) / 620)


def test_few_labels_are_a_small_sample_however_many_rows_there_are():
    assert "small-sample" in codes(ff.evaluate(**counted((20, 10, 9000), (5, 25, 90_000))))


def test_a_group_without_a_label_is_refused_with_how_many_to_label():
    with pytest.raises(ff.InputError, match=r"30 of the 720 rows \(not flagged by judge\)"):
        ff.evaluate(**counted(cleared=(0, 0, 720)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"score": "p"}, "partial_truth .* no threshold"),
        ({"prob": "p", "sample_weight": "q"}, "partial_truth .* sample_weight"),
        ({"prob": "p", "cluster": "site"}, "partial_truth .* cluster"),
        ({"prob": "p", "interval": "bootstrap"}, "bootstrap.* partial_truth"),
        ({"prob": "p", "interval": "exact"}, "exact.* partial_truth"),
        ({"prob": "p", "k": 2}, "k cannot .* partial_truth"),
        ({"prob": {str(number): "p" for number in range(17)}}, "at most 16"),
    ],
)
def test_what_has_no_sound_method_is_refused_by_name(frame, options, words):
    with pytest.raises(ff.InputError, match=words):
        ff.evaluate(frame, **PARTIAL, **options)


def test_labels_as_the_first_table_are_warned_of():
    verdicts = {"id": list(range(400)), "judge": [1, 0, 0, 0] * 100}
    labels = {"id": list(range(120)), "y": [1, 0, 0, 0, 0, 1] * 20}
    options = {"id": "id", "truth": "y", "pred": "judge", "partial_truth": True}
    wrong = ff.gate(labels, join={"verdicts": verdicts}, **options, require="recall>=0.1")
    (said,) = (each for each in wrong.findings if each.code == "unlabelled-left-out")
    assert said.severity == "warning" and '280 other rows of the table "verdicts"' in said.message
    for result in (wrong, ff.evaluate(labels, join={"verdicts": verdicts}, **options)):
        assert any("not corrected" in sentence for sentence in result.to_dict()["summary"])
    right = ff.evaluate(verdicts, join={"labels": labels}, **options)
    assert "unlabelled-left-out" not in {each.code for each in right.findings}
