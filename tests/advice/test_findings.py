"""Each finding, where it should appear and where it should not."""

import re

import numpy as np
import pytest
from support.reviews import codes, message, table
from support.simulated import calibrated, expit

import fourfold as ff

TRUTH, LOGIT = calibrated()
PROB = expit(LOGIT)
RARE_TRUTH, RARE_LOGIT = calibrated(20_000, prevalence=0.005, auc=0.8)
either_interval = pytest.mark.parametrize("interval", ["auto", "none"])


def noise(seed=1, n=None):
    return np.random.default_rng(seed).normal(size=n or len(TRUTH))


def grouped(risks, rates, rows):
    """`rows` rows at each predicted risk, of which exactly the given share is positive."""
    positives = np.round(np.multiply(rates, rows)).astype(int)
    truth = np.repeat([1, 0], len(risks))
    return {"truth": truth, "prob": np.tile(risks, 2), "count": np.concatenate([positives, rows - positives])}


@pytest.mark.parametrize(
    "cells", [(0, 0, 100, 9900), (60, 100, 40, 9800), (500, 300, 9500, 989_700), (9800, 95, 100, 5)]
)
def test_high_accuracy_that_the_majority_class_matches_is_a_trap(cells):
    assert "accuracy-trap" in codes(table(*cells))


def test_the_accuracy_trap_names_the_class_that_is_missed():
    assert "finds 5.0% of the positives" in message(table(5, 10, 95, 9890), "accuracy-trap")
    assert "recognises 5.0% of the negatives" in message(table(9890, 95, 10, 5), "accuracy-trap")


def test_accuracy_that_beats_the_majority_class_is_no_trap():
    assert codes(table(60, 10, 40, 9890)) == set()


def test_a_screening_test_that_pays_accuracy_for_recall_gets_a_note_and_no_warning():
    screening = table(90, 500, 10, 9400)
    assert (codes(screening), codes(screening, "info")) == (set(), {"rare-class"})


def test_a_sound_rare_event_model_is_not_blamed_for_the_default_threshold():
    found = ff.evaluate(truth=RARE_TRUTH, prob=expit(RARE_LOGIT))
    assert (codes(found), codes(found, "info")) == (set(), {"default-threshold"})


def test_probabilities_too_low_to_flag_anyone_are_a_trap_however_good_the_ranking():
    found = ff.evaluate(truth=RARE_TRUTH, prob=expit(RARE_LOGIT) / 2)
    assert "accuracy-trap" in codes(found) and "default-threshold" in codes(found, "info")
    assert "AUC" in str(found._outcome.verdict[0])


@pytest.mark.parametrize("option", [{"threshold": 0.5}, {"goal": "few-misses"}, {"metrics": ["accuracy"]}])
def test_the_trap_is_a_warning_once_the_user_relies_on_that_threshold(option):
    assert "accuracy-trap" in codes(ff.evaluate(truth=RARE_TRUTH, prob=expit(RARE_LOGIT), **option))


def test_uninformative_probabilities_of_a_rare_event_are_a_trap_at_the_default_threshold():
    assert "accuracy-trap" in codes(ff.evaluate(truth=RARE_TRUTH, prob=expit(noise(n=20_000) / 9 - 5)))


@pytest.mark.parametrize("metric", ["log_loss", "average_precision", "roc_auc"])
def test_a_table_that_was_not_asked_about_is_not_judged(metric):
    assert codes(ff.evaluate(truth=RARE_TRUTH, prob=expit(RARE_LOGIT), threshold=0.5, metrics=[metric])) == set()


def test_flagging_nearly_everyone_is_found_and_set_against_flagging_everyone():
    assert f"{600 / 1300:.3f} for flagging everyone" in message(table(298, 680, 2, 20), "flags-everything")


def test_flagging_most_rows_is_right_where_most_are_positive():
    assert codes(table(9650, 50, 50, 250)) == set()


@either_interval
def test_an_f1_that_flagging_everyone_beats_is_found(interval):
    assert f"{1600 / 1800:.3f}" in message(table(600, 60, 200, 140, interval=interval), "f1-trap")
    assert "f1-trap" in codes(table(600, 60, 200, 140, interval=interval))
    assert codes(table(760, 40, 40, 160, interval=interval)) == set()


def test_a_strict_threshold_on_sound_scores_is_warned_of_only_if_f1_is_the_goal():
    strict = {"truth": TRUTH, "prob": PROB, "threshold": 0.85}
    assert codes(ff.evaluate(**strict)) == set()
    assert codes(ff.evaluate(**strict, goal="positives")) == {"f1-trap"}


def test_precision_on_a_handful_of_flags_is_found():
    assert "100.0% rests on only 4 flagged rows" in message(table(4, 0, 496, 500), "few-flagged")
    assert "few-flagged" not in codes(table(40, 0, 460, 500))


def test_flagging_nothing_is_found():
    assert "undefined" in message(ff.evaluate(truth=TRUTH, score=LOGIT, threshold=99), "few-flagged")


@either_interval
def test_inverted_scores_and_labels_are_found_and_get_no_other_warning(interval):
    assert codes(ff.evaluate(truth=TRUTH, prob=1 - PROB, interval=interval)) == {"inverted-scores"}
    assert codes(ff.evaluate(truth=TRUTH, pred=PROB < 0.5, interval=interval)) == {"inverted-scores"}


@either_interval
def test_guessing_is_no_better_than_baseline_and_is_not_called_inverted(interval):
    for guess in ({"score": noise()}, {"score": -noise()}, {"pred": noise() > 0}, {"score": np.ones(len(TRUTH))}):
        assert codes(ff.evaluate(truth=TRUTH, interval=interval, **guess)) == {"no-better-than-baseline"}


@pytest.mark.parametrize("rates", [(0.49, 0.5, 0.51), (0.51, 0.5, 0.49)])
def test_on_millions_of_rows_a_hair_from_chance_is_still_chance(rates):
    rows = grouped((0.3, 0.5, 0.7), rates, 3_000_000)
    assert codes(ff.evaluate(score=rows.pop("prob"), **rows)) == {"no-better-than-baseline"}


@either_interval
def test_a_weak_but_real_model_is_better_than_baseline(interval):
    truth, logit = calibrated(auc=0.58)
    assert codes(ff.evaluate(truth=truth, score=logit, interval=interval)) == set()


def test_a_few_sure_flags_are_better_than_baseline():
    assert "no-better-than-baseline" not in codes(table(300, 0, 9700, 10_000))


def test_two_valued_scores_look_like_labels_and_a_rating_scale_does_not():
    assert codes(ff.evaluate(truth=TRUTH, score=(PROB > 0.5) * 1)) == {"labels-as-scores"}
    assert codes(ff.evaluate(truth=TRUTH, score=np.round(2 * PROB))) == set()
    assert codes(ff.evaluate(truth=TRUTH, pred=PROB > 0.5)) == set()


def test_a_certain_prediction_is_a_finding_only_when_it_is_wrong():
    wrong, right = PROB.copy(), PROB.copy()
    wrong[:2], right[:2] = ~TRUTH[:2], TRUTH[:2]
    assert "In 2 rows" in message(ff.evaluate(truth=TRUTH, prob=wrong), "certain-and-wrong")
    assert codes(ff.evaluate(truth=TRUTH, prob=right)) == set()


@either_interval
@pytest.mark.parametrize(
    ("logit", "fault"), [(2 * LOGIT, "extreme"), (LOGIT / 2, "timid"), (LOGIT + 0.7, "high"), (LOGIT - 0.7, "low")]
)
def test_miscalibration_is_found_and_named(logit, fault, interval):
    assert f"too {fault}" in message(ff.evaluate(truth=TRUTH, prob=expit(logit), interval=interval), "miscalibrated")


def test_a_bent_reliability_curve_is_found_though_slope_and_intercept_are_fine():
    found = ff.evaluate(**grouped((0.25, 0.55, 0.75), (0.33, 0.35, 0.87), 2000))
    assert 0.8 < found.metric("calibration_slope").value < 1.25
    assert abs(found.metric("calibration_intercept").value) < 0.1
    assert "from 0.5 to 0.6 average 55.0%, but 35.0%" in message(found, "miscalibrated")


def test_on_millions_of_rows_slight_miscalibration_is_no_finding():
    risks = np.linspace(0.05, 0.95, 10)
    found = ff.evaluate(**grouped(risks, expit(0.92 * np.log(risks / (1 - risks)) + 0.08), 1_000_000))
    assert found.metric("calibration_slope").high < 1
    assert codes(found) == set()


def test_on_few_rows_a_large_deviation_may_be_noise():
    assert "miscalibrated" not in codes(ff.evaluate(**grouped((0.2, 0.5, 0.8), (0.35, 0.5, 0.65), 20)))


def test_an_interval_that_excludes_good_calibration_is_noted_where_it_is_no_warning():
    doubtful = ff.evaluate(**grouped((0.05, 0.1, 0.15), (0.08, 0.15, 0.22), 100))
    assert codes(doubtful) == set() and "may be off" in message(doubtful, "possibly-miscalibrated")
    slight = ff.evaluate(**grouped((0.2, 0.5, 0.8), (0.21, 0.51, 0.81), 100_000))
    assert codes(slight) == set() and "gap is small" in message(slight, "possibly-miscalibrated")
    for rates in [(0.2, 0.5, 0.8), (0.4, 0.5, 0.6)]:
        assert "possibly-miscalibrated" not in codes(ff.evaluate(**grouped((0.2, 0.5, 0.8), rates, 1000)), "info")


@pytest.mark.parametrize("sharpness", [1, 3])
@pytest.mark.parametrize("prevalence", [0.03, 0.5, 0.8])
def test_the_confidence_in_the_predicted_class_is_not_blamed_on_the_model(prevalence, sharpness):
    truth, logit = calibrated(2000, prevalence)
    found = ff.evaluate(truth=truth, prob=expit(sharpness * abs(logit)))
    assert codes(found) == {"prob-of-predicted-class"} and "prob_of" in message(found, "prob-of-predicted-class")


def test_real_probabilities_above_one_half_are_not_taken_for_confidence():
    common, logit = calibrated(2000, prevalence=0.95)
    assert codes(ff.evaluate(truth=common, prob=np.maximum(expit(logit), 0.5))) == set()
    for squeezed in (expit(PROB), (1 + PROB) / 2):
        assert codes(ff.evaluate(truth=TRUTH, prob=squeezed)) == {"miscalibrated"}


def test_findings_point_to_the_option_or_command_that_mends_them():
    assert "lower" in message(ff.evaluate(truth=TRUTH, score=-LOGIT), "inverted-scores")
    assert "fourfold calibrate" in message(ff.evaluate(truth=TRUTH, prob=expit(2 * LOGIT)), "miscalibrated")


def test_near_perfect_results_suggest_leakage_and_excellent_ones_do_not():
    assert codes(ff.evaluate(truth=TRUTH, score=TRUTH + noise() / 5)) == {"suspiciously-perfect"}
    assert codes(table(500, 1, 2, 497)) == {"suspiciously-perfect"}
    assert codes(ff.evaluate(truth=TRUTH, score=TRUTH + noise() / 3)) == set()


def test_a_perfect_result_on_a_few_rows_is_only_a_small_sample():
    assert "suspiciously-perfect" not in codes(table(6, 0, 0, 6))


def test_too_few_of_either_class_is_a_small_sample():
    assert "positives are only 29 of" in message(table(25, 2, 4, 900), "small-sample")
    assert "negatives are only 29 of" in message(table(900, 4, 2, 25), "small-sample")
    assert codes(table(26, 2, 4, 900)) == set()


def test_one_class_gets_one_warning():
    found = ff.evaluate(truth=TRUTH[TRUTH], prob=PROB[TRUTH])
    assert codes(found) == {"small-sample"} and "no negatives" in message(found, "small-sample")


def test_a_few_heavy_weights_make_a_small_sample():
    weights = np.where(np.arange(len(TRUTH)) < 20, 10_000.0, 1.0)
    assert "uneven" in message(ff.evaluate(truth=TRUTH, score=LOGIT, sample_weight=weights), "small-sample")
    assert codes(ff.evaluate(truth=TRUTH, score=LOGIT, sample_weight=np.full(len(TRUTH), 1e-6))) == set()


def test_few_clusters_are_found_overall_or_within_a_class():
    rows = np.arange(len(TRUTH))

    def clustered(cluster):
        return ff.evaluate(truth=TRUTH, prob=PROB, cluster=cluster)

    assert "only 8 clusters" in message(clustered(rows % 8), "few-clusters")
    assert "positives are concentrated" in message(clustered(np.where(TRUTH, rows % 3, rows % 99)), "few-clusters")
    assert codes(clustered(rows % 29)) == {"few-clusters"}
    assert codes(clustered(rows % 35)) == set()


def test_dropped_rows_are_counted_as_information():
    gaps = np.where(np.arange(len(TRUTH)) < 50, np.nan, PROB)
    found = ff.evaluate(truth=TRUTH, prob=gaps, drop_missing=True)
    assert codes(found, "info") == {"rows-dropped"} and "50 rows were" in message(found, "rows-dropped")
    assert ff.evaluate(truth=TRUTH, prob=PROB, drop_missing=True).to_dict()["findings"] == []


def test_scores_without_a_threshold_get_one_hint():
    assert "threshold" in message(ff.evaluate(truth=TRUTH, score={"a": LOGIT, "b": PROB}), "no-threshold")
    assert codes(ff.evaluate(truth=TRUTH, score=LOGIT, threshold=0), "info") == set()


def test_information_criteria_come_with_a_caution():
    assert codes(ff.evaluate(truth=TRUTH, prob=PROB, k=2), "info") == {"information-criteria"}


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"goal": "few-misses", "score": LOGIT}, "threshold option"),
        ({"goal": "ranking", "pred": PROB > 0.5}, "score or prob"),
        ({"goal": "probabilities", "score": LOGIT}, "as prob"),
        ({"goal": "variable-selection", "prob": PROB}, "k option"),
        ({"goal": "ranking", "prob": PROB, "metrics": ["recall"]}, "Add roc_auc"),
    ],
)
def test_a_goal_whose_metric_is_lacking_says_what_to_give(given, remedy):
    assert remedy in message(ff.evaluate(truth=TRUTH, **given), "goal-unavailable")


def test_a_finding_names_the_model_that_it_concerns():
    found = ff.evaluate(truth=TRUTH, prob={"good": PROB, "bad": 1 - PROB}).to_dict()["findings"]
    assert [(finding["code"], finding["model"]) for finding in found] == [("inverted-scores", "bad")]


def test_small_segments_are_flagged_and_never_called_weak():
    site = np.where(np.arange(len(TRUTH)) < 30, "tiny", np.where(noise() > 0, "east", "west"))
    found = ff.evaluate(truth=TRUTH, score=np.where(site == "tiny", -LOGIT, LOGIT), by=site)
    (segments,) = found.to_dict()["segments"].values()
    assert {name for name, segment in segments.items() if segment["findings"]} == {"tiny"}
    # A gap allows for the size of each segment, and so is clear even where the segment is small.
    assert codes(found) == {"small-segments", "segment-gap"} and "1 of the 3" in message(found, "small-segments")


@either_interval
def test_a_segment_where_the_model_fails_is_found(interval):
    site = np.arange(len(TRUTH)) % 4
    broken = ff.evaluate(truth=TRUTH, score=np.where(site == 2, noise(), LOGIT), by=site, interval=interval)
    assert "lower in 2 (" in message(broken, "weak-segment")


@either_interval
def test_a_segment_where_labels_flag_nobody_is_found(interval):
    site = np.arange(len(TRUTH)) % 4
    broken = ff.evaluate(truth=TRUTH, pred=(PROB > 0.5) & (site != 2), by=site, interval=interval)
    assert "lower in 2 (0.500) than" in message(broken, "weak-segment")


def test_the_unluckiest_of_many_like_segments_is_not_called_weak():
    truth, logit = calibrated(6000, prevalence=0.5, auc=0.7)
    assert codes(ff.evaluate(truth=truth, score=logit, by=np.arange(6000) % 50)) == set()


@pytest.mark.parametrize("design", ["plain", "no-interval", "weights", "clusters"])
def test_sound_models_on_ample_data_are_seldom_warned_of(design):
    studies = [(prevalence, auc) for prevalence in (0.005, 0.02, 0.1, 0.3, 0.5) for auc in (0.7, 0.8, 0.9, 0.95)] * 2
    alarms = 0
    for seed, (prevalence, auc) in enumerate(studies):
        n = int(200 / prevalence)
        truth, logit = calibrated(n, prevalence, auc, seed)
        options = {
            "plain": {},
            "no-interval": {"interval": "none"},
            "weights": {"sample_weight": np.exp(noise(1000 + seed, n) / 2)},
            "clusters": {"cluster": np.arange(n) % 50},
        }
        alarms += bool(codes(ff.evaluate(truth=truth, prob=expit(logit), **options[design])))
    assert alarms <= 1


def test_certain_and_wrong_rows_stand_for_their_counts():
    report = ff.evaluate(truth=[1, 1, 0], prob=[0.0, 0.8, 0.3], count=[7, 50, 50])
    assert "7 rows" in message(report, "certain-and-wrong")


@pytest.mark.parametrize("engine", [{}, {"memory_limit": "64MB", "engine": "duckdb"}])
def test_stacked_files_are_counted_and_not_named(tmp_path, engine):
    for name, pairs in (("live.csv", 40), ("candidate.csv", 35)):
        (tmp_path / name).write_text("y,p\n" + "0,0.2\n1,0.7\n" * pairs)
    options = {"truth": "y", "score": "p", **engine}
    said = message(ff.evaluate([tmp_path / "live.csv", tmp_path / "candidate.csv"], **options), "several-files")
    assert "2 files" in said and "(80 rows, 70 rows)" in said and "csv" not in said
    assert "several-files" not in codes(ff.evaluate(tmp_path / "live.csv", **options), "info")
    assert "several-files" not in codes(ff.evaluate(tmp_path, **options), "info")


def case_control(scale=1.0, seed=0):
    """A thousand of each class from a population with 2% positives, and their exact risks times `scale` in the odds."""
    truth = np.arange(2000) % 2 == 0
    evidence = 1.5 * (np.random.default_rng(seed).normal(size=2000) + 1.5 * (truth - 0.5))
    return {"truth": truth, "prob": expit(evidence + np.log(scale * 0.02 / 0.98))}


def about_calibration(result):
    return {finding.code: finding.message for finding in result.findings if "calibrat" in finding.code}


@pytest.mark.parametrize(
    "more", [{}, {"goal": "probabilities"}, {"metrics": "observed_expected"}, {"interval": "none"}]
)
def test_calibration_is_judged_at_the_given_prevalence(more):
    exact = ff.evaluate(**case_control(), prevalence=0.02, by=np.arange(2000) // 1000, **more)
    assert set(about_calibration(exact)) == {"calibration-in-sample"}
    assert not re.search("read them as risks|blind guess|is ideal", " ".join(exact.to_dict()["summary"]))
    assert "miscalibrated" in about_calibration(ff.evaluate(**case_control(), **more))

    # These are right for the sample, and so far too high where the model will be used.
    rows = case_control(scale=49)
    average = np.average(rows["prob"], weights=np.where(rows["truth"], 0.02, 0.98))
    said = about_calibration(ff.evaluate(**rows, prevalence=0.02, **more))["miscalibrated"]
    assert f"too high: they average {average:.1%}, but 2.0%" in said and "given prevalence of 2%" in said


def test_a_segment_is_judged_at_the_given_prevalence_too():
    rows, site = case_control(), np.arange(2000) // 500
    rows["prob"] = np.where(
        site == 0, case_control(5)["prob"], np.where(site == 1, case_control(0.2)["prob"], rows["prob"])
    )
    rows = {name: column[site < 3] for name, column in rows.items()}
    found = ff.evaluate(**rows, by=site[site < 3], prevalence=0.02, metrics="calibration_intercept")
    said = about_calibration(found)["miscalibrated-segment"]
    assert re.findall(r'at a prevalence of 2% is (-?)1.\d+ in "(.)"', said) == [("-", "0"), ("", "1")]


@pytest.mark.parametrize(("metric", "small"), [("fpr", False), ("specificity", False), ("recall", True), ("f1", True)])
def test_a_segment_is_small_only_for_metrics_that_need_its_scarce_class(metric, small):
    truth, group = np.arange(3600) % 400 == 0, np.arange(3600) // 1800
    found = ff.evaluate(truth=truth, pred=truth | (np.arange(3600) % 7 == 0), by={"g": group}, metrics=metric)
    answer = found.to_dict()
    assert ("too few positives in 2 of the 2 segments" in " ".join(str(found).split())) == small
    assert bool(answer["segments"]["g"]["0"]["findings"]) == ("0 !" in str(found)) == small
    assert ("small-sample" in {finding.code for finding in found.findings}) == small


def test_a_hint_that_holds_for_some_of_the_models_names_them():
    rows = case_control()
    found = ff.evaluate(
        truth=rows["truth"], score={"a": rows["prob"], "b": rows["prob"]}, pred={"c": rows["prob"] > 0.02}
    )
    assert "a, b: Scores have no threshold" in str(found)


def test_the_table_of_gaps_names_the_pair_that_the_warning_names_and_no_lucky_small_segment():
    group = np.repeat(["good", "bad", "lucky", "unlucky"], [2000, 2000, 4, 4])
    truth, at = np.arange(4008) % 2 == 0, np.arange(4008) % 20
    found = np.select([group == "good", group == "bad", group == "lucky"], [at < 18, at < 10, True], False)
    result = ff.evaluate(truth=truth, pred=truth & found, by={"g": group}, metrics="recall")
    assert [result.to_dict()["gaps"][0][end] for end in ("highest", "lowest")] == ["lucky", "unlucky"]
    assert "lower in bad" in message(result, "weak-segment") and "lucky" not in message(result, "segment-gap")
    assert re.search(r"(?m)^\| \*\*Recall.* \| good \| bad \|$", result.to_markdown())


def test_with_a_partial_truth_recall_rests_on_the_labelled_negatives_too():
    at = np.arange(2000)
    truth = np.where((at >= 1000) & (at % 2 == 1) & (at % 250 != 1), np.nan, at % 2 == 0)
    found = ff.evaluate(truth=truth, pred=at % 3 == 0, by=at // 1000, partial_truth=True, metrics="recall")
    assert message(found, "small-segments").startswith("There is too little data in 1 of the 2")
