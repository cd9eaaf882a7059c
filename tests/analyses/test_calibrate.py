import csv
import json
import sqlite3

import duckdb
import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from support.command import run

import fourfold as ff
from fourfold.analyses.calibrate.maps import fitter, split
from fourfold.data.rows import Rows

RNG = np.random.default_rng(0)
N = 3000
X = RNG.normal(-1, 1.4, N)
TRUTH, WEIGHT = RNG.random(N) < expit(X), RNG.lognormal(0, 0.5, N)
EXTREME = expit(2 * X + 0.5)
NAME = 'risk "a"); DROP TABLE t; --\'\\'


def calibrate(prob=EXTREME, rows=slice(None), **options):
    return ff.calibrate(truth=TRUTH[rows], prob=prob[rows], **options)


def written(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def test_the_logistic_map_is_a_weighted_regression_on_the_logit():
    fit = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-12).fit(logit(EXTREME)[:, None], TRUTH, WEIGHT)
    found = calibrate(method="logistic", sample_weight=WEIGHT).to_dict()
    assert [found["intercept"], found["slope"]] == approx([fit.intercept_[0], fit.coef_[0, 0]])


def test_the_intercept_makes_the_expected_positives_the_observed_ones():
    shift = brentq(lambda shift: expit(logit(EXTREME) + shift).sum() - TRUTH.sum(), -5, 5)
    found = calibrate(method="intercept").to_dict()
    assert [found["intercept"], found["slope"]] == approx([shift, 1])


def test_the_isotonic_map_is_isotonic_regression_but_never_certain():
    prob, grid = EXTREME.round(3), np.linspace(0, 1, 500)
    usual = IsotonicRegression(out_of_bounds="clip").fit(prob, TRUTH, WEIGHT).predict(grid)
    mapped = calibrate(prob, method="isotonic", sample_weight=WEIGHT).apply(grid)
    middle = (grid > 0.02) & (grid < 0.95)
    assert mapped[middle] == approx(usual[middle])
    assert usual.max() == 1 and 0 < mapped.min() <= mapped.max() < 1 and (np.diff(mapped) >= 0).all()


@pytest.mark.parametrize(
    ("prob", "method"),
    [
        (expit(X), "none"),
        (expit(X + 1), "intercept"),
        (EXTREME, "logistic"),
        (expit(X + 6 * (X > -1)), "isotonic"),
    ],
)
def test_auto_takes_the_simplest_map_that_mends_the_fault(prob, method):
    found = calibrate(prob)
    assert found.method == method and np.abs(found.apply(prob) - expit(X)).mean() < 0.03


def test_when_nothing_helps_it_says_so_and_changes_nothing():
    found = calibrate(expit(X))
    assert "No map clearly helps" in str(found) and "CASE" not in str(found)
    assert found.after == found.before and found.apply([0.1, 0.3]).tolist() == [0.1, 0.3]


def test_a_map_that_only_learns_noise_looks_no_better_on_other_rows():
    rows = slice(150)
    found = calibrate(expit(X), rows, method="isotonic")
    in_sample = ff.brier(TRUTH[rows], found.apply(expit(X[rows])))
    assert in_sample < min(found.before["brier"].value, found.after["brier"].value) - 0.01
    assert "clearly improves" not in str(found)


def test_a_row_is_mapped_without_its_cluster():
    cluster = np.arange(200) % 20
    folds = split(Rows(TRUTH[:200], (EXTREME[:200],), cluster=cluster), seed=0)
    rows, fit = folds.rows, fitter("logistic", EXTREME)
    assert all(len(set(folds.fold[rows.cluster == each])) == 1 for each in range(20)) and len(set(folds.fold)) == 10
    own = rows.cluster == 3
    flipped = folds._replace(rows=Rows(rows.positive ^ own, rows.predictions, cluster=rows.cluster))
    before, after = folds.cross_fitted(fit), flipped.cross_fitted(fit)
    assert (before[own] == after[own]).all() and (before != after).any()


@pytest.mark.parametrize("clustered", [False, True])
def test_counts_equal_repeated_rows_in_any_order(clustered):
    count, cluster = np.arange(400) % 4, np.arange(400) // 4 if clustered else None
    repeated = np.random.default_rng(1).permutation(np.arange(400).repeat(count))
    one = calibrate(rows=slice(400), count=count, cluster=cluster, method="logistic")
    other = calibrate(rows=repeated, cluster=cluster[repeated] if clustered else None, method="logistic")
    assert one.to_metrics() == approx(other.to_metrics())


def test_probabilities_of_0_and_1_are_mended_too():
    found = calibrate(EXTREME.round(1), method="logistic")
    assert found.before["log_loss"].value == np.inf > found.after["log_loss"].high
    assert found.to_dict()["limits"] == approx([0.05, 0.95]) and 0 < found.apply(0) == found.apply(0.05)


@pytest.mark.parametrize(("method", "digits"), [("intercept", 9), ("logistic", 2), ("isotonic", 9)])
def test_the_printed_python_and_sql_give_the_map_whatever_the_columns_name(tmp_path, method, digits):
    path = written(tmp_path / "rows.csv", {"y": TRUTH[:500] * 1, NAME: EXTREME[:500].round(digits)})
    found = ff.calibrate(path, truth="y", prob=NAME, method=method)
    new, code = [*np.linspace(0, 1, 101).tolist(), None], found.to_dict()["code"]
    expected = approx(found.apply(new), abs=1e-8, nan_ok=True)
    assert code["python"] in str(found) and code["sql"] in str(found)

    namespace = {"data": {NAME: new}}
    exec(code["python"], namespace)
    assert namespace["mapped"] == expected
    for database in (duckdb.connect(), sqlite3.connect(":memory:")):
        database.execute('CREATE TABLE t ("{}" DOUBLE)'.format(NAME.replace('"', '""')))
        database.executemany("INSERT INTO t VALUES (?)", [[each] for each in new])
        assert np.array(database.execute(f"SELECT {code['sql']} FROM t").fetchall(), float).ravel() == expected
        database.close()


def test_the_command_writes_every_format(tmp_path):
    path = written(tmp_path / "rows.csv", {"y": TRUTH * 1, "<b>p": EXTREME})
    files = {flag: tmp_path / f"out.{flag}" for flag in ("html", "csv", "markdown", "docx")}
    outputs = [word for flag, file in files.items() for word in (f"--{flag}", file)]
    done = run("calibrate", path, "--truth", "y", "--prob", "<b>p", "--lang", "ja", "--json", *outputs)
    answer, page = json.loads(done.out), files["html"].read_text(encoding="utf-8")
    assert answer["method"] == "logistic" and answer["settings"]["method"] == "auto" and answer["curve"]
    assert "<svg" in page and "較正後" in page and "<b>p" not in page and "スプライン" in page
    assert "```sql" in files["markdown"].read_text(encoding="utf-8") and files["docx"].stat().st_size
    with files["csv"].open(encoding="utf-8-sig") as file:
        after = {row["metric"]: float(row["value"]) for row in csv.DictReader(file) if row["stage"] == "after"}
    assert after == approx({name: each["value"] for name, each in answer["after"].items()})


def test_a_map_that_reverses_the_order_says_so():
    found = calibrate(1 - EXTREME, method="logistic")
    assert "reverses" in str(found) and "inverted-scores" in [finding.code for finding in found.findings]


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"prob": None, "pred": X > 0}, "Only numbers"),
        ({"prob": None, "score": np.where(X > 3, np.inf, X)}, "infinite"),
        ({"prob": None, "score": np.ones(N), "method": "logistic"}, "method='isotonic'"),
        ({"prob": {"a": EXTREME, "b": EXTREME}}, "one of them"),
        ({"by": TRUTH}, "where"),
        ({"prevalence": 0.1}, "sampling weights"),
        ({"method": "platt"}, "logistic"),
        ({"truth": np.zeros(N, int)}, "both classes"),
        ({"truth": np.arange(N) == 5}, "too few"),
        ({"cluster": np.zeros(N, int)}, "too few"),
        ({"truth": EXTREME > 0.5, "method": "logistic"}, "method='intercept'"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_with_the_remedy(options, remedy):
    with pytest.raises(ff.InputError, match=remedy):
        ff.calibrate(**{"truth": TRUTH, "prob": EXTREME} | options)


def test_apply_refuses_what_is_no_probability():
    found = calibrate(rows=slice(200), method="intercept")
    for given, remedy in (([0.2, 35], "Divide percentages"), (["high"], "list, array")):
        with pytest.raises(ff.InputError, match=remedy):
            found.apply(given)


def test_a_slope_that_the_map_leaves_wrong_is_named():
    def summary(prob, method):
        return " ".join(calibrate(prob, method=method).to_dict()["summary"])

    assert "slope is still 0." in summary(EXTREME, "intercept")
    assert "slope" not in summary(EXTREME, "logistic") + summary(expit(X + 1), "intercept")


def test_the_two_faults_share_the_risk_of_a_needless_map():
    def mended(positives):
        rows = {"truth": [1, 0, 1, 0], "prob": [0.7, 0.7, 0.3, 0.3]}
        return ff.calibrate(**rows, count=[positives, 500 - positives, positives - 200, 700 - positives])

    doubtful, clear = mended(365), mended(370)
    assert (
        doubtful.before["observed_expected"].low > 1 and doubtful.to_dict()["tried"]["intercept"]["change"]["value"] < 0
    )
    assert (doubtful.method, clear.method) == ("none", "intercept")


def test_a_slope_that_is_clearly_wrong_is_mended_before_the_log_loss_shows_it():
    found = calibrate(expit(2.1 * X), rows=slice(200))
    assert found.to_dict()["tried"]["logistic"]["change"]["high"] > 0 and found.before["calibration_slope"].high < 1
    assert found.method == "logistic" and "where 1 is ideal" in found.to_dict()["summary"][0]


@pytest.mark.parametrize(("shift", "factor"), [(0, 1), (1.7e9, 300), (0, 1e-200), (-40, -25)])
def test_a_raw_score_gets_the_logistic_regression_on_it_in_any_unit(shift, factor):
    score, lower = shift + factor * X, {"lower": "model"} if factor < 0 else {}
    found = ff.calibrate(truth=TRUTH, score=score, **lower)
    expected = LogisticRegression(C=1e12, tol=1e-10).fit(X[:, None], TRUTH).predict_proba(X[:, None])[:, 1]
    assert found.method == "logistic" and found.apply(score) == approx(expected, abs=1e-6)
    assert found.before["log_loss"].value == approx(ff.log_loss(TRUTH, np.full(N, TRUTH.mean())))
    assert found.after["log_loss"].value == approx(ff.log_loss(TRUTH, expected), rel=0.01)


def test_a_skewed_score_gets_the_isotonic_map_and_a_useless_one_a_map_with_a_doubt():
    assert ff.calibrate(truth=TRUTH, score=np.exp(2 * X)).method == "isotonic"
    useless = ff.calibrate(truth=TRUTH, score=np.arange(N) % 7)
    assert useless.method == "logistic" and "not clearly better" in useless.to_dict()["summary"][1]
