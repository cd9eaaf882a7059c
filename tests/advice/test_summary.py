"""The sentences and the metrics that open a report."""

import itertools
import re

import numpy as np
import pytest
from support.catalogue import METRICS
from support.reviews import table, verdict
from support.simulated import calibrated, expit

import fourfold as ff
from fourfold.advice.guide import GOALS, advise
from fourfold.wording import LANGUAGES

TRUTH, LOGIT = calibrated(2000)
PROB = expit(LOGIT)
NOISE = np.random.default_rng(1).normal(size=2000)


def test_the_verdict_gives_the_answer_then_the_counts_in_the_users_labels():
    found = ff.evaluate(truth=np.where(TRUTH, "Poor", "Good"), pos_label="Poor", prob=PROB)
    answer, evidence = verdict(found)
    auc = (PROB[TRUTH][:, None] > PROB[~TRUTH]).mean()
    assert answer.startswith(f"The model separates positives (Poor) from negatives (Good) well: AUC is {auc:.3f} (95%")
    assert f"finds {np.sum(TRUTH & (PROB >= 0.5))} of {TRUTH.sum()} positives (Poor)" in evidence


def test_the_accuracy_trap_is_the_answer_when_it_is_found():
    answer, evidence, _ = verdict(table(0, 0, 100, 9900))
    assert answer == "Accuracy is 99.0%, but calling everyone negative already scores 99.0%."
    assert "finds 0 of 100 positives" in evidence


def test_rounding_never_shows_a_rare_class_as_absent():
    assert "99.9990%" in verdict(table(0, 0, 100, 9_999_900))[0]


def test_too_few_rows_are_not_called_a_bad_model():
    assert verdict(table(4, 2, 2, 4))[0].startswith("There is too little data")
    assert verdict(table(400, 400, 400, 400))[0].startswith("The model does little or no better than guessing")


def test_a_good_test_for_a_rare_condition_is_told_how_few_of_its_flags_are_real():
    assert f"{90 / 590:.1%} are real" in verdict(table(90, 500, 10, 9400))[-1]
    assert "1.0%, 8.3% of its flags" in verdict(table(90, 10, 10, 90, prevalence=0.01))[-1]


def test_weighted_rows_are_described_by_shares_and_not_by_counts():
    weights = np.where(PROB > 0.7, 5.0, 1.0)
    recall = np.average(PROB[TRUTH] >= 0.5, weights=weights[TRUTH])
    assert f"finds {recall:.1%} of" in verdict(ff.evaluate(truth=TRUTH, prob=PROB, sample_weight=weights))[1]


@pytest.mark.parametrize("goal", GOALS)
def test_a_goal_leads_the_headline_and_the_verdict(goal):
    found, metric = ff.evaluate(truth=TRUTH, prob=PROB, k=2, goal=goal), advise(goal).metric
    value = found.metric(metric).value
    assert found._outcome.headline[0] == metric
    assert (f"{value:,.1f}" if metric == "aic" else f"{value:.3f}") in verdict(found)[0]


def test_without_a_goal_accuracy_leads_labels_unless_a_class_is_rare():
    assert table(40, 10, 10, 40)._outcome.headline[0] == "accuracy"
    assert table(40, 10, 10, 940)._outcome.headline[0] == "balanced_accuracy"


def test_a_model_is_called_better_or_worse_only_beyond_noise():
    def answer(**models):
        return verdict(ff.evaluate(truth=TRUTH, score=models))[0]

    assert answer(old=LOGIT + 2 * NOISE, new=LOGIT).startswith("new is better than old on AUC")
    assert answer(old=LOGIT, new=LOGIT + 2 * NOISE).startswith("new is worse than old on AUC")
    assert answer(old=LOGIT + NOISE, new=LOGIT + NOISE[::-1]).startswith("These data cannot tell new from old")
    assert "agree on every row" in answer(old=LOGIT, new=LOGIT)
    three = ff.evaluate(truth=TRUTH, score={"a": LOGIT + 2 * NOISE, "b": LOGIT, "c": NOISE})
    assert "b did better; c did worse" in verdict(three)[1]


@pytest.mark.parametrize("best", [0, 6])
@pytest.mark.parametrize("metric", ["roc_auc", "log_loss"])
def test_the_best_of_many_models_is_named_first(best, metric):
    runs = {f"run{run}": expit(LOGIT + (run != best) * np.roll(NOISE, run)) for run in range(8)}
    answer = verdict(ff.evaluate(truth=TRUTH, prob=runs, metrics=[metric]))[0]
    assert answer.startswith(f"run{best} has the best") and "chance" not in answer


def test_a_narrow_lead_among_many_models_may_be_chance():
    runs = {f"run{run}": LOGIT + np.roll(NOISE, run) / 5 for run in range(4)}
    assert "may be chance" in verdict(ff.evaluate(truth=TRUTH, score=runs))[0]


def test_a_segment_where_the_new_model_is_worse_is_named_although_it_wins_overall():
    site = np.array(["north", "south", "east", "west", "hill"])[np.arange(2000) % 5]
    old = LOGIT + 2 * NOISE
    broken, sound = (
        verdict(ff.evaluate(truth=TRUTH, score={"old": old, "new": new}, by={"site": site}))
        for new in (np.where(site == "east", LOGIT / 5 + NOISE[::-1], LOGIT), LOGIT)
    )
    assert broken[0].startswith("new is better than old")
    assert any("new is clearly worse than old on AUC for site = east (" in sentence for sentence in broken)
    assert "worse" not in " ".join(sound)


def test_a_winner_that_may_leak_is_doubted_in_the_opening():
    found = ff.evaluate(truth=TRUTH, prob={"live": PROB, "leak": 0.9 * TRUTH + 0.1 * PROB})
    assert "leak may be too good to be true" in verdict(found)[-1]


def test_a_good_ranking_of_a_rare_event_is_introduced_by_its_auc():
    truth, logit = calibrated(20_000, prevalence=0.03, auc=0.8)
    answer, _, reservation = verdict(ff.evaluate(truth=truth, score=logit, threshold=np.quantile(logit, 0.98)))
    assert "AUC" in answer and "ccuracy" not in answer
    assert reservation.startswith("Do not judge it by its accuracy")


@pytest.mark.parametrize("option", [{}, {"goal": "probabilities"}, {"sample_weight": 1 + np.arange(20_000) % 3}])
@pytest.mark.parametrize("models", [1, 2])
def test_a_threshold_that_finds_almost_nobody_is_the_second_sentence(option, models):
    truth, logit = calibrated(20_000, prevalence=0.005, auc=0.8)
    prob = dict([("new", expit(logit)), ("old", expit(logit / 2 - 3 + np.tile(NOISE, 10) / 2))][:models])
    found = np.sum(truth & (logit >= 0))
    assert f"finds {found} of {truth.sum()} positives" in verdict(ff.evaluate(truth=truth, prob=prob, **option))[1]


def test_without_a_test_no_model_is_called_better():
    said = " ".join(verdict(ff.evaluate(truth=TRUTH, score={"old": LOGIT + NOISE, "new": LOGIT}, interval="none")))
    assert "better" not in said and "not tested" in said


@pytest.mark.parametrize(("k", "answer"), [(6, "AIC favours a, by 6.0"), (3, "AIC does not choose")])
def test_aic_chooses_only_when_the_gap_is_clear(k, answer):
    found = ff.evaluate(truth=TRUTH, prob={"a": PROB, "b": PROB}, k={"a": 3, "b": k}, goal="variable-selection")
    assert verdict(found)[0].startswith(answer)


def assert_reads_whole(found):
    for lang in LANGUAGES:
        sentences = verdict(found, lang)
        assert 2 <= len(sentences) <= 3
        said = " ".join(sentences + [finding["message"] for finding in found.to_dict(lang)["findings"]])
        assert not re.search(r"\b(nan|inf|None)\b|[{}–]", said), said


@pytest.mark.parametrize("tp", [0, 1, 50, 5000])
def test_every_extreme_table_gets_a_whole_verdict(tp):
    for rest in itertools.product([0, 1, 50, 5000], repeat=3):
        if tp or any(rest):
            assert_reads_whole(table(tp, *rest, beta=2, prevalence=0.1))


@pytest.mark.parametrize("metric", METRICS)
def test_any_metric_can_lead_the_opening(metric):
    truth, prob = TRUTH[:200], PROB[:200]
    for models in ({"a": prob}, {"a": prob, "b": prob**2}, {"a": prob**2, "b": prob, "c": prob.round(1)}):
        options = {"k": 2, "beta": 2, "prevalence": 0.1, "cost_fp": 1, "cost_fn": 4}
        assert_reads_whole(ff.evaluate(truth=truth, prob=models, metrics=[metric], **options))


@pytest.mark.parametrize("goal", [None, *GOALS])
def test_every_odd_input_gets_a_whole_verdict(goal):
    truth, prob = TRUTH[:200], PROB[:200]
    inputs = [{"prob": each} for each in (prob, 1 - prob, 0 * prob, prob.round(), prob.round(1), truth * 1.0, prob / 3)]
    inputs += [{"score": np.where(truth, np.inf, prob)}, {"pred": {"a": prob > 0.5}, "score": {"b": prob}}]
    inputs += [{"prob": {"a": prob.round(), "b": 0 * prob}, "k": 2}, {"prob": prob, "metrics": ["ks"]}]
    for given, interval in zip(inputs, itertools.cycle(["auto", "none"])):
        assert_reads_whole(ff.evaluate(truth=truth, goal=goal, interval=interval, **given))
    assert_reads_whole(ff.evaluate(truth=truth | True, prob=prob, goal=goal))


@pytest.mark.parametrize(("metric", "widened"), [("roc_auc", "low"), ("brier", "high")])
def test_the_interval_of_the_best_of_many_models_allows_for_the_choice(metric, widened):
    runs = {f"run{run}": expit(LOGIT + np.roll(NOISE, run)) for run in range(5)}
    answer = verdict(ff.evaluate(truth=TRUTH, prob=runs, metrics=[metric]))[0]
    usual, strict = (
        ff.evaluate(truth=TRUTH, prob=runs[answer.split()[0]], level=level).metric(metric) for level in (0.95, 0.99)
    )
    low, high = (strict.low, usual.high) if widened == "low" else (usual.low, strict.high)
    assert f"95% CI {low:.3f} to {high:.3f}, allowing for" in answer
