"""Forms come from the declarations, so these tests run over every analysis and option."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from fourfold import menu
from fourfold.analyses.declarations import FilePath, Number
from fourfold.app import forms
from fourfold.app.study import Study
from fourfold.wording import LANGUAGES, Locale, Message, Option, entry

analyses = pytest.mark.parametrize("analysis", menu.ANALYSES, ids=lambda it: it.name)


@pytest.fixture
def study(tmp_path):
    return Study(1, tmp_path, {"data": [Path("rows.csv")]})


def shown(study, analysis):
    return {it.option.name: it for fields in forms.Form(study, analysis, []).sections().values() for it in fields}


@analyses
def test_every_option_has_a_field_unless_it_could_name_an_address(study, analysis):
    taken = {name for name, option in analysis.options().items() if not option.refused}
    assert taken - {*shown(study, analysis), *forms.ON_DATA, *forms.ON_COLUMNS} <= {"engine", "master", "sensitivity"}
    assert set(analysis.first) <= taken
    for option in study.options(analysis).values():
        assert isinstance(option, FilePath) or not re.search("PATH|FILE|DIR|URL", option.metavar), option.name


@analyses
def test_the_wording_has_every_question_and_label_and_no_hint_speaks_of_flags(study, analysis):
    assert analysis.name in entry("app.questions") and analysis.name in entry("app.about")
    fields = forms.Form(study, analysis, []).fields
    assert [name for name in fields if name not in entry("app.labels")] == []
    hints = [it.hint.text(Locale(lang, fields=True)) for it in shown(study, analysis).values() for lang in LANGUAGES]
    assert [hint for hint in hints if re.search("--[a-z]|in quotes|引用符", hint)] == []


def test_a_new_option_needs_only_its_declaration(study):
    option = replace(Number("N"), name="no_browser", words="app.cli")
    analysis = menu.BY_NAME["calibrate"]._replace(more=(option,))
    field = forms.Form(study, analysis, []).sections()["first"][-1]
    assert (field.label, str(field.hint), field.control) == ("no browser", "Only print the address.", "text")
    study.choose({field.key: ["３"]})
    assert study.run(analysis, []).typed["no_browser"] == ["3"]


def test_a_choice_that_a_question_cannot_use_is_named_and_kept(study):
    study.choose({"fold": ["split"]})
    report, threshold = menu.BY_NAME["report"], menu.BY_NAME["threshold"]
    assert list(map(str, forms.Form(study, threshold, []).set_aside())) == ["Cross-validation fold"]
    assert "fold" not in study.run(threshold, []).typed and study.run(report, []).typed["fold"] == ["split"]


def test_a_model_that_is_left_out_takes_its_direction_and_cut_off_along(study):
    study.choose({"model": ["a", "b"], "kind": ["lower", "score"], "threshold": ["a=1", "b=2"]})
    study.choose({"report.models": ["b"]})
    typed = study.run(menu.BY_NAME["report"], []).typed
    assert (typed["score"], typed["threshold"], typed.get("lower")) == (["b"], ["b=2"], None)


def test_sentences_name_fields_and_questions():
    app = Locale(fields=True, terms="clinical")
    refusal = Message("options.resamples", option=Option("resamples", 3), low=39, high=100)
    assert refusal.text(app).startswith("“Resamples: 3” cannot be used")
    assert "that: “Where should the cut-off be?” minimizes" in Message("guide.positives.costs").text(app)
