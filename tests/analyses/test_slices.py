import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from support.command import run

import fourfold as ff
from fourfold.analyses.slices import sample
from fourfold.data.rows import Rows

YP = {"truth": "y", "prob": "p"}
N = 6000


def cases(n=N, seed=0):
    random = np.random.default_rng(seed)
    p = expit(random.normal(-0.5, 2.2, n))
    columns = {"y": random.random(n) < p, "p": p, "age": random.integers(20, 80, n)}
    return pd.DataFrame(columns | {"site": random.choice(["A", "B", "C"], n)})


def inverted(rows, inside):
    """The rows, with the probabilities of a group turned round."""
    return rows.assign(p=np.where(inside, 1 - rows.p, rows.p))


def failing():
    rows = cases()
    return inverted(rows, (rows.site == "C") & (rows.age >= 60))


def rules(*data, **options):
    return [each.where for each in ff.find_slices(*data, **options).slices]


def test_a_slice_comes_once_with_its_rules_its_size_and_the_estimates_of_other_rows():
    rows = failing().assign(years=lambda rows: rows.age + 0.5, place=lambda rows: rows.site + "!")
    answer = ff.find_slices(rows, **YP, features=["age", "site"]).to_dict()
    (found,) = answer["slices"]
    inside = (rows.site == "C") & (rows.age >= 60)
    assert (found["where"], found["n"], found["metric"]) == (["age>=60", "site=C"], inside.sum(), "roc_auc")
    assert found["low"] < ff.roc_auc(rows.y[inside], rows.p[inside]) < found["high"]
    assert found["rest"] == approx(ff.roc_auc(rows.y[~inside], rows.p[~inside]), abs=0.02)
    assert found["n_confirming"] == approx(found["n"] / 2, rel=0.15) and found["p_adjusted"] < 1e-6
    assert answer["worst"] == [] and answer["overall"]["value"] == ff.roc_auc(rows.y, rows.p)
    assert len(rules(rows, **YP)) == 1


def test_two_slices_come_worst_first_and_neither_is_in_the_rest():
    rows = cases()
    rows = inverted(rows, (rows.site == "A") & (rows.age < 35))
    rows.loc[rows.site == "C", "p"] = rows.p[rows.site == "C"].to_numpy()[::-1]
    first, second = ff.find_slices(rows, **YP).slices
    assert (first.where, second.where) == (["age<35", "site=A"], ["site=C"])
    assert first.rest == second.rest and first.rest.value > 0.84


def test_the_search_does_not_see_the_outcomes_of_the_confirming_rows():
    rows = cases()
    searched, _ = sample.split(Rows(rows.y.to_numpy(), (rows.p.to_numpy(),)), seed=0)
    assert rules(inverted(rows, (rows.site == "C") & rows.index.isin(searched.at)), **YP) == []
    assert rules(inverted(rows, rows.site == "C"), **YP) == [["site=C"]]


def test_a_cluster_stays_on_one_side_and_a_count_is_divided():
    positive, cluster = np.arange(1000) % 2 == 0, np.arange(1000) // 10
    one, other = sample.split(Rows(positive, (positive,), cluster=cluster), seed=0)
    assert set(one.rows.cluster).isdisjoint(other.rows.cluster) and len(one.rows) == len(other.rows) == 500
    one, other = sample.split(Rows(positive, (positive,), count=np.full(1000, 100.0)), seed=0)
    assert (one.rows.count + other.rows.count == 100).all() and one.rows.count.mean() == approx(50, abs=1)


def harder(rows, inside):
    """The model is unsure in a group, and rightly so."""
    unsure = np.where(inside, expit(np.log(rows.p / (1 - rows.p)) / 6), rows.p)
    return rows.assign(p=unsure, y=np.random.default_rng(1).random(len(rows)) < unsure)


@pytest.mark.parametrize("metric", ["roc_auc", "log_loss", "scaled_brier", "recall@fpr=0.2"])
def test_a_group_that_is_merely_harder_is_named_but_is_no_slice(metric):
    rows = harder(rows := cases(20_000), rows.site == "C")
    answer = ff.find_slices(rows, **YP, metric=metric).to_dict()
    (found,) = answer["harder"]
    assert answer["slices"] == [] and found["where"] == ["site=C"] and answer["summary"][0].startswith("For site=C")
    assert found["low"] < ff.evaluate(rows, **YP, where="site=C", metrics=metric).metric(metric).value < found["high"]


@pytest.mark.parametrize("metric", ["recall", "fpr", "accuracy"])
def test_for_a_metric_of_the_table_every_clearly_worse_group_is_a_slice(metric):
    rows = harder(rows := cases(20_000), rows.site == "C")
    result = ff.find_slices(rows, **YP, metric=metric)
    assert [each.where for each in result.slices] == [["site=C"]] and result.harder == ()


def test_a_slice_and_a_harder_group_do_not_hide_each_other():
    rows = harder(rows := cases(20_000), rows.site == "C")
    result = ff.find_slices(inverted(rows, (rows.site == "A") & (rows.age < 30)), **YP)
    assert [it.where for it in result.slices] == [["age<30", "site=A"]]
    assert [it.where for it in result.harder] == [["site=C"]] and result.harder[0].rest.value > 0.85
    assert list(result.to_frame().kind) == ["slice", "harder"]


def test_every_group_is_shown_as_flags_that_select_its_rows_when_typed(tmp_path):
    place = 'Saint Mary\'s "north" wing & annex, $HOME; a name too long for one line of a terminal'
    rows = harder(rows := cases(20_000), rows.site == "C")
    rows = inverted(rows, (rows.site == "A") & (rows.age < 40)).replace({"site": {"A": place}})
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    given = [path, "--truth", "y", "--prob", "p"]
    search = ["slices", *given, "--where", "age>=25"]
    answer = json.loads(run(*search, "--json").out)
    for more in ([], ["--lang", "ja"], ["--markdown", "-"]):
        lines = re.findall(r"(?m)^--where .*", run(*search, *more).out)
        sizes = [json.loads(run("report", *given, *shlex.split(line), "--json").out)["data"]["n"] for line in lines]
        assert sizes == [answer["slices"][0]["n"], answer["harder"][0]["n"]]


def test_a_group_with_more_positives_is_no_slice_and_hides_none():
    rows = failing()
    rows = pd.concat([rows, *[rows[rows.y & (rows.site == "A")]] * 3], ignore_index=True)
    assert rules(rows.assign(copy=rows.y), **YP) == [["age>=60", "site=C"]]


def test_a_few_odd_clusters_are_no_slice():
    rows = cases().assign(patient=np.arange(N) // 150)
    rows = inverted(rows.assign(ward=np.where(rows.patient < 3, "odd", "usual")), rows.patient < 3)
    assert rules(rows, **YP, features="ward") == [["ward=odd"]]
    assert rules(rows, **YP, features="ward", cluster="patient") == []


def test_a_group_whose_scores_are_stuck_at_zero_is_a_slice():
    rows = cases().assign(income=lambda rows: np.where(rows.index % 8 == 0, np.nan, rows.age * 1.5))
    rows.loc[rows.income.isna(), "p"] = 0.0
    assert rules(rows, **YP) == rules(rows, **YP, metric="log_loss") == [["income="]]


@pytest.mark.parametrize("metric", ["recall", "f1", "brier", "calibration_intercept", "net_benefit@risk=0.3"])
def test_a_shift_that_keeps_the_ranking_is_found_by_a_metric_that_sees_it(metric):
    rows = cases()
    rows = rows.assign(p=np.where(rows.site == "B", rows.p / 4, rows.p))
    result = ff.find_slices(rows, **YP, metric=metric)
    assert [each.where for each in result.slices] == [["site=B"]]
    assert ("The threshold is 0.5." in repr(result)) == (metric in ("recall", "f1"))


@pytest.mark.parametrize(
    "options",
    [
        {"score": "p"},
        {"score": "risk", "lower": "risk"},
        {"pred": "flag"},
        {"pred": "flag", "metric": "fpr"},
        {"prob": "p", "metric": "recall@fpr=0.2"},
        {"prob": "p", "metric": "calibration_slope"},
        {"prob": "p", "metric": "ks"},
        {"prob": "p", "sample_weight": "w"},
        {"prob": "p", "cluster": "customer", "interval": "conservative"},
    ],
    ids=str,
)
def test_the_slice_is_found_with_any_prediction_metric_and_design(options):
    rows = cases()
    rows = rows.assign(p=np.where(rows.site == "C", rows.p.to_numpy()[::-1], rows.p))
    rows = rows.assign(risk=-rows.p, flag=rows.p > 0.5, w=np.where(rows.y, 1, 20), customer=rows.index // 5)
    assert rules(rows, truth="y", features=["age", "site"], **options) == [["site=C"]]


def test_features_may_be_a_frame_or_a_matrix_beside_arrays():
    rows = failing()
    given = {"truth": rows.y, "prob": rows.p}
    assert rules(**given, features=rows[["age", "site"]]) == [["age>=60", "site=C"]]
    assert rules(**given, features=np.c_[rows.age, rows.site == "C"]) == [["x0>=60", "x1=1"]]


def test_a_table_of_counts_is_searched_as_its_rows():
    count = [400, 100, 100, 400] * 2 + [250] * 4
    rows = {"y": [1, 1, 0, 0] * 3, "flag": [1, 0] * 6, "n": count, "site": np.repeat(["A", "B", "C"], 4)}
    (found,) = ff.find_slices(rows, truth="y", pred="flag", count="n").to_dict()["slices"]
    assert (found["where"], found["n"], found["metric"]) == (["site=C"], 1000, "balanced_accuracy")


LEVELS = np.arange(N) % 4
AWKWARD = {
    "operators in a value": ("kind", np.array(["=a<b", ">=5 mm", "x", "y"])[LEVELS], LEVELS == 1),
    "a value that starts like an operator": ("kind", np.array(["=a", "a", "b", "c"])[LEVELS], LEVELS == 0),
    "quotes and spaces": (" Größe (cm) ", np.array([' it\'s "big", 大 ', "x", "y", "z"])[LEVELS], LEVELS == 0),
    "operators in the name": ("BMI>=30", np.array(["yes", "no", "no", "no"])[LEVELS], LEVELS == 0),
    "a name that ends in !": ("urgent!", LEVELS == 0, LEVELS == 0),
    "missing text": ("kind", np.array([None, "x", "y", "z"])[LEVELS], LEVELS == 0),
    "values that are there": ("x", np.where(LEVELS == 0, np.arange(N) % 7.0, np.nan), LEVELS == 0),
    "single precision": ("x", np.array([0.1, 0.7, 0.8, 1.1], np.float32)[LEVELS], LEVELS == 1),
    "tiny numbers": ("x", np.array([-3e-9, 1e-12, 2e-12, np.inf])[LEVELS], LEVELS < 2),
    "huge integers": ("x", 2**62 + LEVELS, LEVELS == 3),
    "days": ("day", pd.Timestamp("2025-02-27") + pd.to_timedelta(LEVELS, "D"), LEVELS >= 2),
    "times": ("at", pd.Timestamp("2025-03-01") + pd.to_timedelta(np.arange(N), "min"), np.arange(N) < 1440),
    "zoned times": ("at", pd.date_range("2025-03-01", periods=N, freq="min", tz="Asia/Tokyo"), np.arange(N) < 1440),
    "categories": ("kind", pd.Categorical(np.array(["10", "9", "x", "y"])[LEVELS]), LEVELS == 1),
}


@pytest.mark.parametrize("form", ["frame", "csv"])
@pytest.mark.parametrize("case", AWKWARD)
def test_the_rules_select_exactly_the_rows_of_the_slice(case, form, tmp_path):
    name, column, inside = AWKWARD[case]
    data = rows = inverted(cases()[["y", "p"]], inside).assign(**{name: column})
    if form == "csv":
        rows.to_csv(data := tmp_path / "rows.csv", index=False)
    (found,) = ff.find_slices(data, **YP).slices
    chosen = ff.evaluate(data, **YP, where=found.where, metrics="roc_auc")
    assert chosen.to_dict()["data"]["n"] == found.n == approx(inside.sum(), rel=0.05 * ("times" in case))
    assert chosen.metric("roc_auc").value < 0.35


def test_numbers_with_decimal_commas_and_words_for_missing_are_ranges(tmp_path):
    rows = inverted(cases()[["y", "p"]], LEVELS >= 2).assign(dose=np.array(["unknown", "0,5", "1,25", "10,5"])[LEVELS])
    rows.to_csv(path := tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    (found,) = ff.find_slices(path, **YP, missing="unknown").slices
    assert found.where == ["dose>=1.25"]
    assert ff.evaluate(path, **YP, missing="unknown", where=found.where).to_dict()["data"]["n"] == found.n == N / 2


def test_the_rules_of_the_search_itself_are_part_of_a_slice():
    rows = failing()
    result = ff.find_slices(rows, **YP, where="age>=40")
    (found,) = result.slices
    assert found.where == ["age>=40", "age>=60", "site=C"] and "For age at least 60 and site=C" in repr(result)


def test_columns_of_a_joined_table_are_features():
    rows = failing().rename_axis("case").reset_index()
    assert rules(rows[["case", "y", "p", "age"]], **YP, id="case", join={"sites": rows[["case", "site"]][::-1]}) == [
        ["age>=60", "site=C"]
    ]


@pytest.mark.parametrize("form", ["frame", "parquet"])
def test_useless_columns_are_skipped_and_named(form, tmp_path):
    random = np.random.default_rng(0)
    data = failing().assign(
        number=np.arange(N) + 1000,
        customerId=random.integers(10**9, size=N // 3).repeat(3),
        note=[f"Seen on round {at}" for at in range(N)],
        level=["trace" if at == 7 else f"{at / 7:.2f}" for at in range(N)],
        version="v1",
        tags=[["a", "b"]] * N,
        amount=random.integers(10**7, size=N),
    )
    if form == "parquet":
        data.to_parquet(data := tmp_path / "rows.parquet")
    result = ff.find_slices(data, **YP)
    search = result.to_dict()["search"]
    skipped = {"number": "id", "customerId": "id", "note": "many-values", "version": "constant", "tags": "nested"}
    assert skipped.items() <= search["skipped"].items() and {"age", "site", "amount"} <= set(search["features"])
    assert "Skipped as ids: number, customerId." in repr(result)


@pytest.mark.parametrize("stray", [0, 1, 2, 3])
def test_one_word_among_numbers_never_gives_a_rule_that_where_refuses(stray):
    level = ["trace" if at == stray else f"{at / 7:.2f}" for at in range(N)]
    rows = inverted(cases(), np.arange(N) > 4000).assign(level=level)
    assert ff.find_slices(rows, **YP).to_dict()["search"]["skipped"] == {"level": "mixed"}


def test_the_threshold_is_reviewed_only_if_the_metric_depends_on_it():
    rows = cases(2000).assign(p=lambda rows: rows.p / 3)
    by_auc, by_recall = (
        {it.code for it in ff.find_slices(rows, **YP, metric=name).findings} for name in ("auc", "recall")
    )
    assert by_auc == {"miscalibrated"} and "default-threshold" in by_recall


def test_too_few_rows_are_not_called_free_of_slices():
    result = ff.find_slices(cases(30), **YP, worst=1)
    assert "No slices were searched for" in result.to_dict()["summary"][0] and len(result.worst) == 1


def test_beyond_memory_a_seeded_sample_is_searched_and_the_result_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "MOST_SAMPLED", 8000)
    rows = cases(40_000).assign(customer=lambda rows: "c" + (rows.index // 4).astype(str))
    inside = (rows.site == "C") & (rows.age >= 60)
    rows = inverted(rows, inside)
    rows.loc[31_000, ["y", "p"]] = True, 1e-12
    rows.to_parquet(path := tmp_path / "rows.parquet")
    options = {**YP, "cluster": "customer", "engine": "duckdb", "memory_limit": "50MB", "worst": 1}
    answer = ff.find_slices(path, **options).to_dict()
    (found,), search = answer["slices"], answer["search"]
    assert search["sampled"] and search["n_searched"] + search["n_confirming"] == approx(8000, rel=0.05)
    assert "random sample" in answer["summary"][-1] and answer["data"]["n"] == 40_000
    assert found["n"] == ff.evaluate(rows, **YP, where=found["where"]).to_dict()["data"]["n"]
    assert found["n"] == approx(inside.sum(), rel=0.15) and answer["worst"][0]["row"] == 31_001
    assert ff.find_slices(path, **options).to_dict() == answer


def test_the_disk_engine_finds_the_same_if_all_rows_fit(tmp_path):
    rows = inverted(rows := cases(20_000), rows.site == "C").assign(
        customer=lambda it: "c" + (it.index % 999).astype(str)
    )
    rows.to_parquet(path := tmp_path / "rows.parquet")
    options = {**YP, "cluster": "customer"}
    (on_disk,) = ff.find_slices(path, **options, engine="duckdb", memory_limit="50MB").to_dict()["slices"]
    (in_memory,) = ff.find_slices(rows, **options).to_dict()["slices"]
    assert on_disk.pop("where") == in_memory.pop("where") and on_disk == approx(in_memory)


def worst(*data, **options):
    return [tuple(row.values()) for row in ff.find_slices(*data, **options).to_dict()["worst"]]


def test_the_worst_rows_are_counted_in_the_data_as_it_was_given():
    rows = {
        "case": list("abcdefg"),
        "y": ["ill", "well", "ill", None, "well", "ill", "well"],
        "p": [0.01, 0.999, 0.9, 0.5, 0.8, 0.1, 0.1],
        "keep": [0, 1, 1, 1, 1, 1, 1],
    }
    found = worst(rows, **YP, pos_label="ill", id="case", where="keep=1", drop_missing=True, worst=3)
    assert found == [(2, "b", "well", 0.999), (6, "f", "ill", 0.1), (5, "e", "well", 0.8)]


def test_the_worst_scores_are_those_that_pass_most_of_the_other_class():
    rows = {"truth": [1, 1, 1, 1, 0, 0, 0, 0], "score": {"ct": [-9, -8, -7, -1, -8.5, -3, -2, 5]}, "lower": "ct"}
    # The positive at -1 lies on the wrong side of three negatives, and the negative at -8.5 of three positives.
    assert {row[::3] for row in worst(**rows, worst=2)} == {(4, -1), (5, -8.5)}


def test_the_worst_labels_are_the_errors():
    assert worst(truth=[1, 0, 1, 0], pred=[1, 1, 0, 0], worst=10) == [(2, None, 0, 1), (3, None, 1, 0)]


def test_the_command_writes_every_format_and_ids_only_on_request(tmp_path):
    failing().assign(case=[f"<P{at}>" for at in range(N)]).to_csv(path := tmp_path / "rows.csv", index=False)
    line = ["slices", path, "--truth", "y", "--prob", "p", "--id", "case", "--feature", "age", "--feature", "site"]
    files = {kind: tmp_path / f"out.{kind}" for kind in ("html", "markdown", "docx", "csv")}
    done = run(*line, *(part for kind, file in files.items() for part in (f"--{kind}", file)))
    assert done.status == 0 and "--where 'age>=60' --where site=C" in " ".join(done.out.split())
    assert "age&gt;=60" in (page := files["html"].read_text(encoding="utf-8")) and "&lt;P" not in page
    assert "age>=60 & site=C" in files["csv"].read_text(encoding="utf-8") and files["docx"].stat().st_size
    assert "<P" in run(*line, "--worst", "2", "--lang", "ja").out
    result = ff.find_slices(path, **YP, id="case", features=["age", "site"])
    assert json.loads(run(*line, "--json").out)["slices"] == result.to_dict()["slices"]
    assert isinstance(result, ff.SliceResult) and result.to_metrics()["slice/1/n"] == result.to_frame().n[0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "site"}, "makes its own groups"),
        ({"score": "age"}, "one model at a time"),
        ({"interval": "none"}, "Leave out"),
        ({"metric": "flag_rate"}, "does not say whether the model is worse"),
        ({"metric": "precision@top=10"}, "Give a share"),
        ({"metric": "fbeta"}, "beta"),
        ({"features": "sight"}, "site"),
        ({"features": []}, "no column to search"),
        ({"worst": -1}, "worst"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, words):
    with pytest.raises(ff.InputError, match=words):
        ff.find_slices(cases(100), **YP, **options)


def test_a_joined_id_is_no_feature_whatever_its_table_is_called():
    rows = {"case": [f"c{at}" for at in range(800)], "y": [0, 1] * 400, "site": list("AABB") * 200}
    scores = {"case": rows["case"], "p": np.arange(800) / 800}
    search = ff.find_slices(rows, join={"v2.1": scores}, id="case", truth="y", prob="p").to_dict()["search"]
    assert [*search["features"], *search["skipped"]] == ["site"]


def test_groups_of_low_risk_do_not_crowd_out_one_whose_scores_are_wrong():
    random = np.random.default_rng(0)
    x = dict(zip("abcde", random.normal(size=(5, 20_000)), strict=True))
    risk, site = expit(sum(x.values()) * 0.7 - 1), random.integers(20, size=20_000).astype(str)
    found = rules(
        truth=random.random(20_000) < risk,
        prob=np.where(site == "7", risk / 2, risk),
        features=x | {"site": site},
        metric="recall",
    )
    assert ["site=7"] in found and len(found) > 1


@pytest.mark.parametrize("positives", [0, 4])
def test_a_false_positive_rate_is_searched_without_positives(positives):
    site, luck = np.arange(3600) % 2, np.random.default_rng(0).random(3600)
    rows = {"y": np.arange(3600) < positives, "p": luck + np.where(site, -0.05, -0.28), "site": site}
    assert rules(rows, truth="y", pos_label=True, score="p", threshold=0.5, metric="fpr") == [["site=1"]]


@pytest.mark.parametrize("metric", ["calibration_slope", "log_loss"])
def test_a_metric_without_a_value_gives_no_all_clear(metric):
    rows = cases(2000)
    rows.loc[rows.index[rows.y][:6], "p"] = 0.0
    assert ff.find_slices(rows, **YP, metric=metric).to_dict()["summary"][0].startswith("The search could not judge")


def test_a_harder_group_is_judged_without_the_rows_of_a_slice():
    rows = harder(rows := cases(20_000), rows.site == "C")
    result = ff.find_slices(inverted(rows, rows.age < 30), **YP)
    own = rows[(rows.site == "C") & (rows.age >= 30)]
    assert result.slices[0].where == ["age<30"] and result.harder[0].where[-1] == "site=C"
    assert result.harder[0].estimate.value == approx(ff.roc_auc(own.y, own.p), abs=0.02)
