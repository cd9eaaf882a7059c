"""`from_estimator` gives what scikit-learn's own scoring gives, on the same splits."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from scipy import sparse
from sklearn import model_selection as selection
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import fourfold as ff

N = 240
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(N, 3))
Y = (X[:, 0] + RANDOM.normal(size=N) > 0.4).astype(int)
WORDS = np.array(["stay", "churn"])[Y]
COLUMNS = {"a": X[:, 0], "b": X[:, 1], "site": np.resize(["east", "west"], N), "w": RANDOM.uniform(1, 3, N)}
FEW = {"metrics": ["roc_auc", "recall"]}


def pipeline():
    return make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), LogisticRegression())


@pytest.mark.parametrize("positive", ["churn", "stay"])
@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=["probabilities", "margins"])
def test_a_fitted_estimator_is_judged_for_the_class_that_was_named(model, positive):
    found = ff.from_estimator(model.fit(X, WORDS), X, WORDS, pos_label=positive, **FEW)
    assert found.metric("roc_auc").value == approx(roc_auc_score(WORDS == "stay", model.decision_function(X)))
    assert found.metric("recall").value == approx(recall_score(WORDS, model.predict(X), pos_label=positive))


@pytest.mark.parametrize("positive", [0, 1])
def test_an_estimator_that_only_predicts_labels_gets_their_table(positive):
    model = OutputCodeClassifier(GaussianNB(), code_size=4, random_state=0).fit(X, Y)
    found = ff.from_estimator(model, X, Y, pos_label=positive)
    assert found.metric("recall").value == approx(recall_score(Y, model.predict(X), pos_label=positive))


def test_several_classes_can_make_up_the_positive_side():
    stage = np.digitize(X[:, 0] + X[:, 2], [-1, 0, 1])
    model = GaussianNB().fit(X[:, :2], stage)
    found = ff.from_estimator(model, X[:, :2], stage, pos_label=[2, 3], neg_label=[0, 1], **FEW)
    assert found.metric("roc_auc").value == approx(
        roc_auc_score(stage > 1, model.predict_proba(X[:, :2])[:, 2:].sum(1))
    )


SPLITS = {
    "a number": (4, 4, 1),
    "repeated": (selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 6, 2),
    "by time": (selection.TimeSeriesSplit(3), 3, 1),
    "drawn one by one": (selection.ShuffleSplit(4, test_size=0.3, random_state=0), 4, None),
    "one split": ([(np.arange(100), np.arange(100, N))], None, None),
}


@pytest.mark.parametrize(("cv", "folds", "repeats"), SPLITS.values(), ids=SPLITS)
def test_clones_are_scored_on_the_splits_of_scikit_learn_and_each_case_counts_once(cv, folds, repeats):
    models = {"ridge": RidgeClassifier(), "bayes": GaussianNB()}
    found = ff.from_estimator(models, X, Y, cv=cv, **FEW)
    for name, model in models.items():
        scores = selection.cross_validate(model, X, Y, cv=cv, scoring=FEW["metrics"], return_indices=True)
        for metric in FEW["metrics"]:
            assert found.metric(metric, name).value == approx(scores[f"test_{metric}"].mean())
        assert not hasattr(model, "classes_")
    data = found.to_dict()["data"]
    assert (data.get("folds"), data["n"]) == (folds, len(np.unique(np.concatenate(scores["indices"]["test"]))))
    assert repeats in (None, data.get("repeats"))
    assert len(found.to_dict()["comparisons"]) == 2


def test_a_stack_has_no_predict_until_it_is_fitted_and_is_cross_validated_all_the_same():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    expected = selection.cross_val_score(stack, X, Y, cv=2, scoring="roc_auc").mean()
    assert ff.from_estimator(stack, X, Y, cv=2, **FEW).metric("roc_auc").value == approx(expected)


def test_a_random_splitter_gives_every_estimator_the_same_rows():
    found = ff.from_estimator({"a": GaussianNB(), "b": GaussianNB()}, X, Y, cv=selection.KFold(3, shuffle=True), **FEW)
    assert {row["verdict"] for row in found.to_dict()["comparisons"]} == {"same"}


def test_a_number_of_folds_keeps_groups_whole_and_they_are_the_clusters():
    groups = np.arange(N) % 40
    found = ff.from_estimator(GaussianNB(), X, Y, cv=4, groups=groups, **FEW)
    cv = selection.StratifiedGroupKFold(4)
    expected = selection.cross_val_score(GaussianNB(), X, Y, cv=cv, groups=groups, scoring="roc_auc").mean()
    assert (found.metric("roc_auc").value, found.to_dict()["data"]["clusters"]) == (approx(expected), 40)


@pytest.mark.parametrize(
    "frame", [pd.DataFrame(COLUMNS, index=np.arange(N)[::-1]), pl.DataFrame(COLUMNS)], ids=["pandas", "polars"]
)
def test_columns_of_a_frame_and_arrays_follow_their_rows_through_the_splits(frame):
    cv = selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=1)
    options = {"cv": cv, "cost_fp": 1, "metrics": ["cost"]}
    named = ff.from_estimator(pipeline(), frame, pd.Series(Y), by=["site"], sample_weight="w", cost_fn="w", **options)
    weights = {"sample_weight": COLUMNS["w"], "cost_fn": list(COLUMNS["w"])}
    given = ff.from_estimator(
        LogisticRegression(), X[:, :2], list(Y), by={"site": COLUMNS["site"]}, **weights, **options
    )
    costs = []
    for train, test in cv.split(X):
        east = test[test % 2 == 0]
        flags, weight = LogisticRegression().fit(X[train, :2], Y[train]).predict(X[east, :2]), COLUMNS["w"][east]
        costs.append(np.average((flags != Y[east]) * np.where(Y[east], weight, 1), weights=weight))
    assert [it.metric("cost", segment=("site", "east")).value for it in (named, given)] == approx([np.mean(costs)] * 2)


def test_rules_and_groups_may_name_columns_too():
    frame = pd.DataFrame(COLUMNS).assign(person=np.arange(N) // 4)
    found = ff.from_estimator(pipeline(), frame, Y, cv=3, groups="person", where="site=east", by="a:q2", **FEW)
    assert (found.to_dict()["data"]["n"], found.to_dict()["data"]["clusters"]) == (N / 2, 60)


@pytest.mark.parametrize(
    ("model", "features"), [(SVC(kernel="precomputed"), X @ X.T), (RidgeClassifier(), sparse.csr_array(X))]
)
def test_kernels_and_sparse_features_are_sliced_as_scikit_learn_does(model, features):
    expected = selection.cross_val_score(model, features, Y, cv=3, scoring="roc_auc").mean()
    assert ff.from_estimator(model, features, Y, cv=3, **FEW).metric("roc_auc").value == approx(expected)


def test_an_estimator_with_a_threshold_of_its_own_gets_a_note_until_that_is_given():
    def codes(**more):
        model = selection.FixedThresholdClassifier(LogisticRegression(), threshold=0.2).fit(X, Y)
        return [finding.code for finding in ff.from_estimator(model, X, Y, **more, **FEW).findings]

    assert "predict-differs" in codes() and "predict-differs" not in codes(threshold=0.2)


class NeverFitted(GaussianNB):
    def fit(self, *_):
        raise AssertionError("A bad option must be refused before anything is fitted.")


@pytest.mark.parametrize(
    ("model", "truth", "options", "said"),
    [
        (GaussianNB(), Y, {}, "give cv=5"),
        ([GaussianNB()], Y, {"cv": 3}, "a dict of several"),
        (LinearRegression(), Y, {"cv": 3}, "no fitted classifier"),
        ({}, Y, {}, "no fitted classifier"),
        (GaussianNB().fit(X, Y), WORDS, {"pos_label": "churn"}, "labels that it was fitted on"),
        (NeverFitted(), WORDS, {"cv": 3}, "pos_label"),
        (NeverFitted(), Y, {"cv": 3, "level": 95}, "level"),
        (NeverFitted(), Y, {"cv": 3, "metrics": ["recal"]}, "Did you mean recall"),
        (NeverFitted(), Y, {"cv": 3, "fold": Y}, "does not take fold"),
        (NeverFitted(), Y, {"cv": 3, "by": "site"}, "names a column"),
        (NeverFitted(), Y, {"cv": 3, "sample_weight": np.ones(N + 1)}, "241"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_the_remedy(model, truth, options, said):
    with pytest.raises(ff.InputError, match=said):
        ff.from_estimator(model, X, truth, **options)


def test_scikit_learn_is_not_imported_until_it_has_to_split():
    code = "import sys, fourfold; fourfold.from_estimator; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
