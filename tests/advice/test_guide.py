import math

import pytest

from fourfold.advice import guide
from fourfold.api.advice import advise
from fourfold.core.errors import InputError

GUIDE = {
    "ranking": ("roc_auc", ["need a threshold", "average precision", "recall@fpr="]),
    "both-classes": ("accuracy", ["swapped", "99%", "balanced accuracy"]),
    "positives": ("f1", ["Fβ", "net_benefit@risk="]),
    "few-false-alarms": ("precision", ["A stricter threshold", "recall", "precision@top="]),
    "few-misses": ("recall", ["Flagging everyone", "precision", "specificity@recall="]),
    "probabilities": ("log_loss", [f"{-math.log(0.9):.3f}", f"{math.log(2):.3f}", "observed_expected", "net_benefit"]),
    "variable-selection": ("aic", ["BIC", "number of rows", "forests", "held-out"]),
}


def said(advice, lang="en"):
    found = advice.to_dict(lang)
    return " ".join(found["reasons"] + found["cautions"])


@pytest.mark.parametrize("goal", GUIDE)
def test_a_goal_leads_to_its_metric_and_its_cautions(goal):
    metric, phrases = GUIDE[goal]
    assert advise(goal).metric == metric
    assert [phrase for phrase in phrases if phrase not in said(advise(goal))] == []


@pytest.mark.parametrize("prevalence", [None, 0.01, 0.5])
@pytest.mark.parametrize("goal", GUIDE)
def test_japanese_advice_has_the_same_keys_and_metric(goal, prevalence):
    english, japanese = (advise(goal, prevalence).to_dict(lang) for lang in ("en", "ja"))
    assert english.keys() == japanese.keys() and english["metric"] == japanese["metric"]
    assert all("。" in sentence for sentence in japanese["reasons"] + japanese["cautions"])


@pytest.mark.parametrize(("prevalence", "rare"), [(0.01, True), (0.19, True), (0.2, False), (0.8, False), (0.99, True)])
def test_either_class_being_rare_replaces_accuracy(prevalence, rare):
    assert advise("both-classes", prevalence).metric == ("balanced_accuracy" if rare else "accuracy")


def test_a_known_prevalence_puts_the_trivial_scores_into_the_advice():
    assert "98.0%" in said(advise("both-classes", 0.02))
    assert "0.667" in said(advise("positives", 0.5))
    assert "always predicting 50.0% scores 0.693" in said(advise("probabilities", 0.5))


def test_beta_turns_f1_into_fbeta():
    assert guide.advise("positives", beta=2).metric == "fbeta"
    assert guide.advise("positives", beta=1).metric == "f1"


def test_without_a_goal_the_whole_guide_is_given_and_nothing_is_chosen():
    found = advise().to_dict()
    assert found["metric"] is None
    assert {each["goal"]: each["metric"] for each in found["guide"]} == {goal: it[0] for goal, it in GUIDE.items()}
    assert all(goal in str(advise()) for goal in GUIDE)


@pytest.mark.parametrize("goal", ["speed", "", ["ranking"]])
def test_an_unknown_goal_is_refused_with_the_list_of_goals(goal):
    with pytest.raises(InputError, match="ranking, both-classes"):
        advise(goal)


@pytest.mark.parametrize("prevalence", [0, 1, 5, -0.1, math.nan, "0.1", True])
def test_a_prevalence_that_is_no_share_is_refused(prevalence):
    with pytest.raises(InputError, match="prevalence"):
        advise("ranking", prevalence)


def test_every_goal_is_reached_once_within_three_questions():
    def ends(step, asked):
        if step not in guide.QUESTIONS:
            return [(step, asked)]
        return [end for then in guide.QUESTIONS[step].values() for end in ends(then, asked + 1)]

    goals, asked = zip(*ends(guide.FIRST_QUESTION, 0), strict=True)
    assert sorted(goals) == sorted(GUIDE) and max(asked) == 3
