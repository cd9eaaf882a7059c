"""A published recall and specificity in place of a table."""

import pytest
from support.command import as_json, printed, refused

import fourfold as ff

RATES = ff.Rates(recall=0.85, specificity=0.9)
TYPED = "table", "--recall", "85%", "--specificity", "0.9"


def metrics(result):
    (model,) = result.to_dict()["models"].values()
    return {name: estimate["value"] for name, estimate in model["metrics"].items()}


def test_every_metric_is_that_of_a_population_with_the_prevalence():
    population = ff.evaluate(ff.Confusion(tp=17, fn=3, fp=98, tn=882), prevalence=0.02, beta=2)
    assert metrics(ff.evaluate(RATES, prevalence=0.02, beta=2)) == pytest.approx(metrics(population))


def test_without_a_prevalence_only_what_follows_is_given():
    follow = {"recall", "specificity", "fpr", "fnr", "balanced_accuracy", "lr_plus", "lr_minus"}
    assert set(metrics(ff.evaluate(RATES))) == {*follow, "diagnostic_odds_ratio"}
    with pytest.raises(ff.InputError, match="Give prevalence too"):
        ff.evaluate(RATES, metrics=["accuracy"])


def test_no_count_and_no_interval_is_invented():
    answer = as_json(*TYPED, "--prevalence", "2%", "--level", "0.9", "--interval", "exact")
    (model,) = answer["models"].values()
    assert "data" not in answer and model["confusion"] is None
    assert {(it["low"], it["high"], it["method"]) for it in model["metrics"].values()} == {(None, None, None)}
    assert [finding["code"] for finding in answer["findings"]] == ["option-unused"] * 2
    assert ff.evaluate(RATES).to_frame().n.isna().all()


@pytest.mark.parametrize(
    ("prevalence", "chance", "people"),
    [
        ("2%", "14.8%", "Of 1,000 people, about 20 have it, and 17 of them test positive. So do 98 of the other 980."),
        ("0.0001", "0.085%", "Of 1,000,000 people, about 100 have it, and 85 of them test positive. So do 99,990 of"),
    ],
)
def test_the_answer_is_in_natural_frequencies(prevalence, chance, people):
    first, second, _ = as_json(*TYPED, "--prevalence", prevalence)["summary"]
    assert chance in first and second.startswith(people)


@pytest.mark.parametrize(("recall", "specificity"), [(1, 1), (0, 1), (1, 0), (0, 0)])
def test_rates_at_their_limits_are_written_in_every_format(tmp_path, recall, specificity):
    rates = "--recall", recall, "--specificity", specificity, "--prevalence", 0.3
    text = printed("table", *rates, "--all", "--html", tmp_path / "a.html", "--csv", tmp_path / "a.csv")
    assert "nan" not in text and ("typed correctly" in " ".join(text.split())) == (recall + specificity < 2)


def test_the_figure_runs_over_the_prevalence(tmp_path):
    printed(*TYPED, "--figures", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["predictive-values.svg"]


def test_rates_that_are_incomplete_or_mixed_with_cells_are_refused():
    assert "--specificity is required" in refused("table", "--sensitivity", "0.8")
    assert "--tn is required" in refused("table", "--tp", 1, "--fp", 1, "--fn", 1)
    assert "--tp and --recall cannot" in refused(*TYPED, "--tp", 3)
    assert "different values" in refused(*TYPED, "--sensitivity", "0.8")
    assert "--sensitivity 85 " in refused("table", "--sensitivity", 85, "--specificity", 0.9)
    with pytest.raises(ff.InputError, match="Rates have no counts"):
        ff.gate(RATES, require="recall>=0.8")
    with pytest.raises(ff.InputError, match="no scores to draw"):
        ff.evaluate(RATES).curve("roc")
