import pytest
from support.command import as_json, on_terminal, printed, refused

from fourfold.advice.guide import GOALS
from fourfold.metrics.catalogue import CATALOGUE


def test_a_goal_and_a_prevalence_lead_to_a_metric():
    assert as_json("advise", "--goal", "both-classes")["metric"] == "accuracy"
    assert as_json("advise", "--goal", "both-classes", "--prevalence", 0.01)["metric"] == "balanced_accuracy"


def test_without_a_terminal_the_whole_guide_is_printed():
    text = printed("advise")
    assert [goal for goal in GOALS if f"--goal {goal}" in text] == list(GOALS)


def test_on_a_terminal_questions_lead_to_one_goal_and_a_bad_answer_is_asked_again():
    status, shown = on_terminal("advise", typed="2\nwhat?\n２\n3\n")
    assert status == 0
    assert shown.count("Choose 1-") == 4
    assert [goal for goal in GOALS if f"--goal {goal}" in shown] == ["few-misses"]


def test_unanswered_questions_are_bad_usage():
    status, shown = on_terminal("advise", "--lang", "ja", typed="\x04")
    assert status == 2
    assert "--goal を指定してください" in shown


@pytest.mark.parametrize(("args", "said"), [("--goal fame", "few-misses"), ("--prevalence 5", "--prevalence")])
def test_bad_advice_options_are_refused(args, said):
    assert said in refused("advise", *args.split())


def test_a_name_of_several_words_needs_no_quotes():
    assert as_json("explain", "positive", "predictive", "value")["metric"] == "precision"


def test_explain_without_a_name_lists_the_metrics():
    assert set(CATALOGUE) <= set(printed("explain").split())
