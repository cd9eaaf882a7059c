"""`pool` on centres, studies and readers, as researchers bring them."""

import io
import json

import docx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit

import fourfold as ff
from fourfold.analyses.result import as_file, as_text
from fourfold.inference import random_effects
from fourfold.render.figures.drawing import figure_files
from fourfold.wording import Locale

CELLS = {cell: cell for cell in ("tp", "fp", "fn", "tn")}
STUDIES = pd.DataFrame(
    {
        "study": ["Abe 2011", "Bell 2014", "Cruz 2015", "Das 2019", "Eze 2020"],
        "tp": [45, 80, 18, 61, 30],
        "fp": [12, 40, 3, 9, 0],
        "fn": [5, 4, 0, 19, 11],
        "tn": [88, 95, 47, 160, 20],
    }
)


def centres(sizes=(60, 200, 90, 400, 130), seed=1):
    random, centre = np.random.default_rng(seed), np.repeat(list("ABCDEFGH")[: len(sizes)], sizes)
    risk = random.normal(-1, 1.3, len(centre))
    truth = random.random(len(centre)) < expit(risk * np.repeat(random.uniform(0.5, 1.4, len(sizes)), sizes))
    old = expit(risk + random.normal(size=len(centre)))
    return pd.DataFrame({"centre": centre, "y": truth * 1, "old": old, "new": expit(risk), "case": range(len(centre))})


def readings(readers=4, cases=60, seed=2):
    random = np.random.default_rng(seed)
    truth, hard = random.random(cases) < 0.4, random.normal(size=cases)
    frame = pd.DataFrame({"reader": np.repeat(range(readers), cases), "case": np.tile(range(cases), readers)})
    frame["y"] = truth[frame.case] * 1
    for name, skill in (("a", 1.5), ("b", 2.2)):
        own = random.normal(skill, 0.4, readers)[frame.reader]
        frame[name] = own * frame.y + hard[frame.case] + random.normal(size=len(frame))
    return frame


CENTRES, READINGS = centres(), readings()
OF_CENTRES = {"truth": "y", "prob": "new", "by": "centre"}
OF_READERS = {"truth": "y", "score": ["a", "b"], "by": "reader", "id": "case"}


def numbers(estimate):
    return [estimate.value, estimate.low, estimate.high, estimate.prediction_low, estimate.prediction_high]


def said(result, code):
    return " ".join(finding.message for finding in result.findings if finding.code == code)


def pooled(result):
    found = result.to_dict()
    every = [*(it for model in found["models"].values() for it in model["metrics"].values()), *found["comparisons"]]
    return [each[key] for each in every for key in ("value", "low", "high", "prediction_low", "prediction_high")]


def placements(frame, score):
    """The AUC, and each row's share of its deviation, by the definition."""
    wins = (np.sign(np.subtract.outer(*(frame[score][frame.y == side].to_numpy() for side in (1, 0)))) + 1) / 2
    parts = [(wins.mean(axis=axis) - wins.mean()) / wins.shape[1 - axis] for axis in (1, 0)]
    return wins.mean(), [pd.Series(part, frame.case[frame.y == side]) for part, side in zip(parts, (1, 0), strict=True)]


# Centres


def test_the_centres_aucs_are_pooled_as_logits_with_delongs_variances():
    aucs, parts = zip(*(placements(rows, "new") for _, rows in CENTRES.groupby("centre")), strict=True)
    aucs, variances = np.array(aucs), np.array([sum(len(it) * it.var() for it in each) for each in parts])
    want = random_effects.of_estimates(logit(aucs), variances / (aucs * (1 - aucs)) ** 2)
    found = ff.pool(CENTRES, **OF_CENTRES).metric("auc")
    ends = want.quantile(0.5), *want.interval(0.95), *want.of_a_new_group().interval(0.95)
    assert numbers(found) == approx(expit(ends)) and found.tau == approx(want.median_tau)


@pytest.mark.parametrize(
    ("options", "metrics"),
    [
        ({}, {"roc_auc", "calibration_slope", "observed_expected"}),
        ({"threshold": 0.3}, {"roc_auc", "calibration_slope", "observed_expected", "recall", "specificity"}),
        ({"prob": None, "score": "new"}, {"roc_auc"}),
        ({"prob": None, "pred": CENTRES.new > 0.3}, {"recall", "specificity"}),
    ],
)
def test_the_usual_metrics_follow_the_prediction(options, metrics):
    (model,) = ff.pool(CENTRES, **OF_CENTRES | options).to_dict()["models"].values()
    assert set(model["metrics"]) == metrics


def test_each_centre_keeps_the_values_of_a_report():
    found, report = ff.pool(CENTRES, **OF_CENTRES), ff.evaluate(CENTRES, **OF_CENTRES)
    own, usual = (each.metric("auc", segment=("centre", "B")) for each in (found, report))
    assert numbers(own) == approx([usual.value, usual.low, usual.high, None, None])


def test_a_centre_without_events_is_named_and_still_counts_for_observed_over_expected():
    frame = CENTRES.assign(y=CENTRES.y * (CENTRES.centre != "A"))
    found, without = ff.pool(frame, **OF_CENTRES), ff.pool(frame, **OF_CENTRES, where="centre!=A")
    assert said(found, "groups-left-out") == "Pooling left A out of AUC, calibration slope. There are no positive rows."
    assert [line[-1] for line in str(found).splitlines()[3:7]] == ["s", "4", "4", "5"]
    assert numbers(found.metric("auc")) == approx(numbers(without.metric("auc")))
    assert found.metric("observed_expected").value < without.metric("observed_expected").value


def test_a_perfect_centre_a_nameless_one_and_one_without_rows_are_named():
    frame = centres((60, 200, 90, 400, 130, 70))
    frame.loc[frame.centre == "A", "new"] = 0.1 + 0.8 * frame.y
    frame.loc[frame.centre == "B", "new"], frame.loc[frame.centre == "C", "centre"] = np.nan, None
    found = ff.pool(frame, **OF_CENTRES, metrics=["auc"], drop_missing=True)
    message = said(found, "groups-left-out")
    assert all(
        it in message for it in ("A out of AUC. Its value has no", "B out of every value. Every row", "(missing) out")
    )
    assert pooled(found) == approx(pooled(ff.pool(frame[frame.centre > "C"], **OF_CENTRES, metrics=["auc"])))


def test_counts_are_repeated_rows_and_copies_in_a_cluster_add_nothing():
    options, thrice = OF_CENTRES | {"threshold": 0.3}, CENTRES.loc[CENTRES.index.repeat(3)]
    counted = ff.pool(CENTRES, **options, count=np.full(len(CENTRES), 3))
    assert pooled(counted) == approx(pooled(ff.pool(thrice, **options)), abs=1e-5)
    assert pooled(ff.pool(thrice, **options, cluster="case")) == approx(pooled(ff.pool(CENTRES, **options)), abs=0.02)


def test_weights_count_only_by_their_ratios():
    options, weights = OF_CENTRES | {"threshold": 0.3}, np.where(CENTRES.y, 1, 3.0)
    small, large = (ff.pool(CENTRES, **options, sample_weight=weights * unit) for unit in (1, 1000))
    assert pooled(small) == approx(pooled(large), abs=1e-5)
    assert small.metric("observed_expected").high < ff.pool(CENTRES, **options).metric("observed_expected").low


@pytest.mark.parametrize("more", [{"cluster": "centre"}, {"id": "case"}, {"engine": "duckdb", "id": "case"}])
def test_centres_stay_centres_with_ids_of_their_own_or_as_clusters(more):
    assert pooled(ff.pool(CENTRES, **OF_CENTRES, **more)) == approx(pooled(ff.pool(CENTRES, **OF_CENTRES)))


def test_centres_that_number_their_own_cases_are_told_what_to_give():
    frame = CENTRES.assign(case=CENTRES.groupby("centre").cumcount())
    with pytest.raises(ff.InputError, match=r"give id=\['case', 'centre'\]"):
        ff.pool(frame, **OF_CENTRES, id="case")
    assert ff.pool(frame, **OF_CENTRES, id=["case", "centre"]).to_dict()["pooled_over"] == "centres"


def test_centres_may_number_their_own_clusters():
    frame = CENTRES.assign(patient=CENTRES.groupby("centre").cumcount() // 2)
    with pytest.raises(ff.InputError, match=r"give id=\['patient', 'centre'\]"):
        ff.pool(frame, **OF_CENTRES, cluster="patient", id="case")
    found = ff.pool(frame, **OF_CENTRES, cluster="patient", id=["patient", "centre"])
    want = ff.pool(frame, **OF_CENTRES, cluster=frame.case // 2)
    assert pooled(found) == approx(pooled(want)) and found.to_dict()["data"]["clusters"] == 440


def test_a_few_transferred_patients_do_not_make_readers():
    found = ff.pool(CENTRES.assign(case=CENTRES.case % 875), **OF_CENTRES, id="case")
    assert found.to_dict()["pooled_over"] == "centres" and "5 repeats" in said(found, "shared-cases")


def test_swapping_the_models_mirrors_their_difference_and_equal_ones_are_the_same():
    frame, options = CENTRES.assign(copy=CENTRES.new), OF_CENTRES | {"prob": ["old", "new", "copy"], "metrics": ["auc"]}
    better, _ = ff.pool(frame, **options).to_dict()["comparisons"]
    worse, same = ff.pool(frame, **options, baseline="new").to_dict()["comparisons"]
    assert [better["low"], better["prediction_low"]] == approx([-worse["high"], -worse["prediction_high"]])
    assert better["value"] > 0 and (same["verdict"], same["value"]) == ("same", 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"where": ["centre!=A", "centre!=B", "centre!=C"]}, "has 2.\n.* fourfold report with by='centre'"),
        ({"truth": CENTRES.y * (CENTRES.centre > "C"), "metrics": ["auc"]}, "only 2 can take part.*A, B, C"),
        ({"metrics": ["f1"]}, "no sound method to pool f1"),
        ({"metrics": ["ece"]}, "no sound method to pool ece"),
        ({"by": None}, "Name the column of centres"),
        ({"by": ["centre", "y"]}, "takes one by"),
        ({"fold": "case"}, "fold"),
    ],
)
def test_what_cannot_be_pooled_is_refused(change, message):
    with pytest.raises(ff.InputError, match=message):
        ff.pool(CENTRES, **OF_CENTRES | change)


# Studies


def test_studies_give_what_their_patients_rows_do():
    cells = STUDIES.melt("study", var_name="cell", value_name="n")
    rows = {"truth": cells.cell.isin(["tp", "fn"]), "pred": cells.cell.isin(["tp", "fp"]), "count": "n", "by": "study"}
    found = ff.pool(STUDIES, by="study", **CELLS)
    assert pooled(found) == approx(pooled(ff.pool(cells, **rows))) and list(found.to_dict()["models"]) == ["test"]


def test_ratios_and_predictive_values_are_those_of_the_summary_point():
    names = ["recall", "specificity", "fnr", "lr_plus", "precision_at_prevalence"]
    found = ff.pool(STUDIES, by="study", **CELLS, metrics=names, prevalence=0.1)
    recall, specificity, fnr, ratio, ppv = map(found.metric, names)
    assert ratio.value == approx(recall.value / (1 - specificity.value)) and ratio.prediction_low is None
    assert recall.low / (1 - specificity.low) < ratio.low < ratio.high < recall.high / (1 - specificity.high)
    assert numbers(ppv)[:3] == approx([it / (it + 9) for it in numbers(ratio)[:3]])
    assert [fnr.low, fnr.prediction_high] == approx([1 - recall.high, 1 - recall.prediction_low])


def test_a_test_that_never_misses_has_a_lower_bound_and_no_prediction():
    recall = ff.pool(STUDIES.assign(fn=0), by="study", **CELLS).metric("recall")
    assert (recall.value, recall.high, recall.prediction_low) == (1, 1, None) and 0.9 < recall.low < 0.995


def test_a_workbook_of_tables_with_gaps_names_the_studies_that_are_left_out(tmp_path):
    more = pd.DataFrame([["Fox", 0, 2, 0, 50], ["Gu", 0, 0, 0, 0], ["Ho", "NR", 1, 2, 3]], columns=STUDIES.columns)
    pd.concat([STUDIES, more]).rename(columns=str.upper).to_excel(path := tmp_path / "review.xlsx", index=False)
    found = ff.pool(path, by="study", **CELLS, missing="NR", drop_missing=True)
    message = said(found, "groups-left-out")
    assert all(
        it in message
        for it in ("Fox out of recall. There", "Gu out of every value. All", "Ho out of every value. A cell")
    )
    with pytest.raises(ff.InputError):
        found.to_html(path)


@pytest.mark.parametrize(
    ("frame", "change", "message"),
    [
        (STUDIES.assign(fn=STUDIES.fn + 0.5), {}, "needs no correction"),
        (STUDIES.replace(0, np.nan), {}, "If a blank means none, type 0"),
        (STUDIES.assign(fn=-1), {}, "is not a count"),
        (pd.concat([STUDIES, STUDIES[:1]]), {}, '"Abe 2011" of column "study" is on 2 rows'),
        (STUDIES[:2], {}, "at least three studies"),
        (STUDIES, {"tn": None}, "Also give tn"),
        (STUDIES, {"cluster": "study"}, "cluster does not apply"),
        (STUDIES, {"metrics": ["precision"]}, "precision_at_prevalence"),
    ],
)
def test_a_faulty_table_of_studies_is_refused(frame, change, message):
    with pytest.raises(ff.InputError, match=message):
        ff.pool(frame, by="study", **CELLS | change)


# Readers


@pytest.mark.parametrize("share", [1, 0.8], ids=["every case", "some cases skipped"])
def test_the_readers_difference_is_obuchowski_and_rockettes(share):
    frame, values, influences = READINGS.sample(frac=share, random_state=0), [], []
    for _, rows in frame.groupby("reader"):
        (a, of_a), (b, of_b) = placements(rows, "a"), placements(rows, "b")
        values.append(b - a)
        influences.append(pd.concat(of_b) - pd.concat(of_a))
    by_case, sizes = pd.concat(influences, axis=1).fillna(0).to_numpy(), frame[frame.y == 1].groupby("case").size()
    cases = sizes.sum() ** 2 / (sizes**2).sum()
    shared = (by_case.T @ by_case)[np.triu_indices(4, 1)].mean() * cases / (cases - 1)
    variance = (spread := np.var(values, ddof=1) / 4) + max(shared, 0)
    t = stats.t(min(3 * (variance / spread) ** 2, cases - 1), np.mean(values), variance**0.5)
    (found,) = ff.pool(frame, **OF_READERS).to_dict()["comparisons"]
    assert [found["low"], found["high"], found["p_value"]] == approx([*t.interval(0.95), 2 * t.cdf(0)])


def test_readers_may_be_long_joined_to_their_truth_or_on_disk():
    want = pooled(ff.pool(READINGS, **OF_READERS, threshold=1))
    long = READINGS.melt(["reader", "case", "y"], var_name="modality", value_name="rating").sample(
        frac=1, random_state=0
    )
    options = OF_READERS | {"score": "rating", "model_column": "modality", "threshold": 1}
    truth = {"truth": READINGS[["case", "y"]].drop_duplicates()}
    assert pooled(ff.pool(long, **options)) == approx(want)
    assert pooled(ff.pool(long.drop(columns="y"), **options, join=truth, engine="duckdb")) == approx(want)


def test_copies_of_a_lesion_within_a_patient_add_nothing():
    twice = pd.concat([READINGS.assign(lesion=0), READINGS.assign(lesion=1)])
    found = ff.pool(twice, **OF_READERS | {"id": ["case", "lesion"]}, cluster="case")
    assert pooled(found) == approx(pooled(ff.pool(READINGS, **OF_READERS)))


def test_readers_who_all_find_every_case_get_wilsons_bound_for_the_cases():
    found, cases = ff.pool(READINGS, **OF_READERS, threshold=-9).metric("recall", "a"), READINGS.y.sum() / 4
    assert [found.value, found.low] == approx([1, cases / (cases + 1.959964**2)])


@pytest.mark.parametrize(
    ("frame", "more"),
    [
        (READINGS, {}),
        (READINGS.sort_values(["y", "case"]), {}),
        (readings(6).sample(frac=1, random_state=0), {}),
        (READINGS.sample(frac=0.7, random_state=0), {"cluster": "case"}),
    ],
    ids=["in one order", "sorted by class", "shuffled", "as clusters"],
)
def test_groups_that_hold_the_same_cases_need_an_id(frame, more):
    with pytest.raises(ff.InputError, match=r"as readers .*\n.* id"):
        ff.pool(frame, **OF_READERS | {"id": None}, **more)


def test_centres_with_equal_quotas_are_no_readers():
    truth = np.tile(np.repeat([1, 0], 40), 5)
    found = ff.pool(truth=truth, score=truth + np.random.default_rng(0).normal(size=400), by=np.arange(400) // 80)
    assert found.to_dict()["pooled_over"] == "centres" and not said(found, "alike-groups")


def test_shuffled_quotas_pass_with_the_remedy_or_own_clusters_and_matched_controls_pass_by_themselves():
    random, centre = np.random.default_rng(0), np.arange(640) // 80
    truth = random.permuted(np.tile([0, 1], (8, 40)), axis=1).ravel()
    frame = pd.DataFrame({"y": truth, "new": expit(truth + random.normal(size=640)), "centre": centre})
    with pytest.raises(ff.InputError, match="cluster='centre'"):
        ff.pool(frame, **OF_CENTRES)
    assert pooled(ff.pool(frame, **OF_CENTRES, cluster="centre")) == approx(
        pooled(ff.pool(frame, **OF_CENTRES, id=frame.index))
    )
    assert not said(ff.pool(frame, **OF_CENTRES, cluster=frame.index // 2), "alike-groups")
    matched = frame[frame.groupby(["centre", "y"]).cumcount() >= frame.centre]
    assert not said(ff.pool(matched, **OF_CENTRES), "alike-groups")
    with pytest.raises(ff.InputError, match="evidently hold the same cases"):
        ff.pool(READINGS, **OF_READERS | {"id": None}, cluster="reader")


def test_a_case_read_twice_or_with_two_truths_is_refused():
    with pytest.raises(ff.InputError, match="more than one row"):
        ff.pool(pd.concat([READINGS, READINGS[:1]]), **OF_READERS)
    with pytest.raises(ff.InputError, match="truth of 1 id differs"):
        ff.pool(READINGS.assign(y=READINGS.y ^ (READINGS.index == 0)), **OF_READERS)


# The formats

RESULTS = {
    "centres": lambda: ff.pool(CENTRES, **OF_CENTRES),
    "studies": lambda: ff.pool(STUDIES, by="study", **CELLS),
    "readers": lambda: ff.pool(READINGS, **OF_READERS),
}


@pytest.mark.parametrize(
    ("kind", "source", "figure"),
    [
        ("centres", "Bodnar", "forest"),
        ("studies", "Chu and Cole", "summary-roc"),
        ("readers", "Hillis", "reader-pairs"),
    ],
)
def test_every_format_has_the_forest_plot_and_the_methods_cite_the_model(kind, source, figure):
    result = RESULTS[kind]()
    for locale in (Locale(), Locale("ja", terms="clinical")):
        text = as_text(result, locale)
        assert any("#" in line and line[2] != " " and line[-1] == ">" for line in text.splitlines()) and "~~~" in text
    assert "#" in result.to_markdown().partition("**Pooled**")[2].partition("\n")[0]
    page = as_file(result, "html").decode()
    assert source in page and "adapt" in page and "the diamond is the pooled value" in page
    assert figure in {chart.kind for chart in result._charts()}
    json.dumps(result.to_dict(), allow_nan=False)


def test_it_opens_with_the_typical_value_and_the_range_for_a_new_centre():
    result = RESULTS["centres"]()
    auc, (typical, new) = result.metric("auc"), result.to_dict()["summary"]
    assert f"typical centre, AUC is {auc.value:.3f}" in typical
    assert new == f"A new centre may see AUC from {auc.prediction_low:.3f} to {auc.prediction_high:.3f}."
    assert result.to_metrics()["new/roc_auc.prediction_low"] == auc.prediction_low
    assert auc.tau in set(result.to_frame()["tau"])


def test_a_paper_gives_each_pooled_value_the_p_value_and_the_centres_that_were_left_out():
    frame = CENTRES.assign(y=CENTRES.y * (CENTRES.centre != "A"))
    file = as_file(ff.pool(frame, **OF_CENTRES | {"prob": ["old", "new"]}), "docx", Locale(terms="clinical"))
    paragraphs = [it.text for it in docx.Document(io.BytesIO(file)).paragraphs]
    results = paragraphs[paragraphs.index("Results") + 1]
    assert all(it in results for it in ("For old in a typical centre, AUC was", "slope was", ", with P", "left A out"))
    assert any(it.startswith("Each group's own two-sided") and "Bodnar" not in it for it in paragraphs)


def test_hundreds_of_centres_are_drawn_unnamed_and_the_largest_are_listed():
    random = np.random.default_rng(0)
    by, truth = random.geometric(0.01, 9000) % 200, random.random(9000) < 0.4
    result = ff.pool(truth=truth, score=truth + random.normal(size=9000), by=by)
    assert len(str(result).splitlines()) < 60 and "Pooled   " in str(result)
    assert list(figure_files(result._charts(), "svg", Locale())) == ["forest-model-roc_auc.svg"]
