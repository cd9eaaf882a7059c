"""Scorers, checked against scikit-learn's own."""

import math
import pickle

import numpy as np
import pytest
from sklearn import config_context, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC
from support.catalogue import METRICS

import fourfold as ff

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 2))
Y = (X[:, 0] * 2 + RANDOM.logistic(size=300) > 1).astype(int)
WORDS = np.where(Y, "sick", "well")  # the positive class sorts first
OPTIONS = {"beta": 2, "prevalence": 0.1, "k": 3}
SCORABLE = {name: each for name, each in METRICS.items() if each.better != "neither" or each.ideal is not None}


def scorer_for(metric, **more):
    needs_option = metric.option and metric.name != "log_likelihood"
    if metric.name == "cost":
        return ff.scorer("cost", cost_fp=1, cost_fn=2, **more)
    return ff.scorer(metric.name, **({metric.option: OPTIONS[metric.option]} if needs_option else {}), **more)


@pytest.mark.parametrize("metric", SCORABLE.values(), ids=SCORABLE)
def test_a_good_model_outscores_one_that_learnt_noisy_opposite_labels(metric):
    good, bad = LogisticRegression().fit(X, Y), LogisticRegression().fit(X, np.where(np.arange(300) % 4, 1 - Y, Y))
    if metric.name == "ks":  # It is blind to direction.
        bad = LogisticRegression().fit(X, X[:, 1] > 0)
    score = pickle.loads(pickle.dumps(scorer_for(metric)))
    assert score(good, X, Y) > score(bad, X, Y) > -math.inf


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()], ids=["margins", "probabilities"])
@pytest.mark.parametrize("metric", SCORABLE.values(), ids=SCORABLE)
def test_a_score_does_not_depend_on_how_the_labels_sort(metric, model):
    expected = scorer_for(metric)(model.fit(X, Y), X, Y)
    assert scorer_for(metric, pos_label="sick")(model.fit(X, WORDS), X, WORDS) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("f1", "f1"), ("AUC", "roc_auc"), ("感度", "recall"), ("log_loss", "neg_log_loss"), ("brier", "neg_brier_score")],
)
def test_weighted_scores_equal_those_of_scikit_learn(ours, theirs):
    model, weights = LogisticRegression().fit(X, Y), np.linspace(1, 3, 300)
    expected = metrics.get_scorer(theirs)(model, X, Y, sample_weight=weights)
    assert ff.scorer(ours)(model, X, Y, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["accuracy", "recall", "f1", "mcc", "youden", "roc_auc", "average_precision"])
@pytest.mark.parametrize(
    "pair", [(0, 1), (False, True), (-1, 1), (0.0, 1.0), (1, 2), (0, 2), (-1, 0), ("0", "1"), ("a", "b")]
)
def test_either_of_any_two_labels_can_be_the_positive_one(name, pair):
    model = GaussianNB().fit(X, labels := np.array(pair)[Y])
    for side, positive in enumerate(pair):
        truth, prob = side == Y, model.predict_proba(X)[:, side]
        expected = {
            "accuracy": metrics.accuracy_score,
            "recall": metrics.recall_score,
            "f1": metrics.f1_score,
            "mcc": metrics.matthews_corrcoef,
            "youden": lambda *both: metrics.balanced_accuracy_score(*both, adjusted=True),
            "roc_auc": metrics.roc_auc_score,
            "average_precision": metrics.average_precision_score,
        }[name](truth, prob if name in ("roc_auc", "average_precision") else prob > 0.5)
        assert ff.scorer(name, pos_label=positive)(model, X, labels) == pytest.approx(expected)


def test_a_partial_auc_takes_its_limit_as_a_keyword_too():
    model = LogisticRegression().fit(X, Y)
    score = pickle.loads(pickle.dumps(ff.scorer("partial_auc", max_fpr=0.3, standardize=True)))
    assert score(model, X, Y) == pytest.approx(metrics.roc_auc_score(Y, model.decision_function(X), max_fpr=0.3))


def test_a_threshold_applies_to_the_probability_of_the_positive_class():
    model = LogisticRegression().fit(X, WORDS)
    expected = metrics.recall_score(Y, model.predict_proba(X)[:, 0] >= 0.2)
    assert ff.scorer("recall", pos_label="sick", threshold=0.2)(model, X, WORDS) == pytest.approx(expected)


def test_scorers_work_in_other_processes_and_in_searches():
    ours = cross_val_score(LinearSVC(), X, WORDS, scoring=ff.scorer("roc_auc", pos_label="sick"), n_jobs=2)
    assert ours == pytest.approx(cross_val_score(LinearSVC(), X, WORDS, scoring="roc_auc"))
    scoring = {"loss": ff.scorer("log_loss"), "f1": ff.scorer("f1")}
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1]}, scoring=scoring, refit="loss", n_jobs=2)
    assert search.fit(X, Y, sample_weight=np.ones(300)).best_params_ == {"C": 1}


def test_a_fold_with_one_class_is_scored_by_the_classes_of_the_model():
    model, well = LogisticRegression().fit(X, WORDS), Y == 0
    expected = np.mean(model.predict(X[well]) == "well")
    assert ff.scorer("specificity", pos_label="sick")(model, X[well], WORDS[well]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "options", "word"),
    [("fbeta", {}, "beta"), ("fbeta", {"beta": -1}, "beta"), ("roc_auc", {"threshold": 0.5}, "no effect")],
)
def test_bad_options_are_refused_when_the_scorer_is_made(name, options, word):
    with pytest.raises(ff.InputError, match=word):
        ff.scorer(name, **options)


@pytest.mark.parametrize(
    ("score", "labels", "word"),
    [
        (ff.scorer("log_loss"), Y, "predict_proba"),
        (ff.scorer("f1"), WORDS, "pos_label"),
        (ff.scorer("f1", pos_label="ill"), WORDS, "matches no label"),
        (ff.scorer("f1"), np.arange(300) % 3, "two classes"),
    ],
)
def test_a_model_that_does_not_fit_the_metric_is_refused(score, labels, word):
    with pytest.raises(ff.InputError, match=word):
        score(LinearSVC().fit(X, labels), X, labels)


def test_routed_weights_reach_the_score():
    routed = {"sample_weight": np.arange(300.0) ** 2}
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight=False)
        theirs = metrics.get_scorer("roc_auc").set_score_request(sample_weight=True)
        expected = cross_val_score(model, X, Y, scoring=theirs, params=routed)
        assert cross_val_score(model, X, Y, scoring=ff.scorer("roc_auc"), params=routed) == pytest.approx(expected)
        assert cross_val_score(model, X, Y, scoring=ff.scorer("roc_auc")) != pytest.approx(expected)


def test_a_plain_function_tunes_scikit_learns_threshold():
    ours, theirs = (
        TunedThresholdClassifierCV(GaussianNB(), scoring=metrics.make_scorer(f1), thresholds=10).fit(X, Y)
        for f1 in (ff.f1, metrics.f1_score)
    )
    assert ours.best_threshold_ == theirs.best_threshold_
