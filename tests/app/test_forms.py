"""Forms come from the declarations, so these tests run over every analysis and option."""

import re
import tomllib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from fourfold import menu
from fourfold.analyses.declarations import FilePath, Number
from fourfold.app import forms, views
from fourfold.app.study import Study
from fourfold.io.preview import Preview
from fourfold.io.proposal import likely_encoding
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


def test_only_a_count_may_have_commas_since_elsewhere_one_may_be_a_decimal_point(study):
    study.choose({"table.tp": ["１，２００"], "table.fp": ["1,20"], "beta": ["1,200"]})
    typed = study.run(menu.BY_NAME["table"], []).typed
    assert (typed["tp"], typed["fp"], typed["beta"]) == (["1200"], ["1,20"], ["1,200"])


def test_sex_is_never_proposed_as_the_truth_and_a_finding_comes_first(study):
    values = {"性別": ["1", "0"], "区分": ["女", "男"], "施設": ["東", "西"], "骨髄鉄": ["欠乏なし", "欠乏あり"]}
    columns = [Preview(name, Counter(labels)) for name, labels in values.items()]
    assert forms.proposals(study, columns) == {"truth": ["骨髄鉄"], "pos_label": ["欠乏あり"]}
    assert forms.proposals(study, columns[:2]) == {}


def test_several_truths_are_proposed_the_pattern_of_their_predictions(study):
    flags, shares = Counter(["0", "1"]), Counter(["0.2", "0.7", "0.9"])
    columns = [Preview(name, shares if "_" in name else flags) for name in ("cat", "dog", "p_cat", "p_dog", "q_cat")]
    study.choose({"truth": ["cat", "dog"], "model": ["p_cat"], "kind": ["prob"]})
    assert forms.proposals(study, columns) == {"model": ["p_{}"], "kind": ["prob"], "pos_label": ["1"]}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("患者ID,判定\n1,陽性\n", "cp932"),
        ("ID,フェリチン\n", "cp932"),
        ("Name,Größe\nMüller’s,5 µg – low\n", "cp1252"),
        ("a,b\n", "utf-16"),
    ],
)
def test_the_encoding_is_proposed(text, encoding, tmp_path):
    (tmp_path / "rows.csv").write_text(text, encoding)
    assert likely_encoding(tmp_path / "rows.csv") == encoding


def test_a_wheel_holds_the_files_of_every_example():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    copied = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    names = {name for example in views.EXAMPLES.values() for files in example.values() for name in files}
    assert {(f"examples/{name}", f"fourfold/examples/{name}") for name in names} <= copied.items()


def test_a_table_of_studies_is_proposed_its_cells_in_plain_view(study):
    columns, pool = [Preview(name, Counter()) for name in ("TP", "FP", "FN", "TN")], menu.BY_NAME["pool"]
    first = forms.Form(study, pool, columns).sections()["first"]
    assert [text for it in first for text in it.texts] == ["TP", "FP", "FN", "TN"]
    study.choose({"model": ["FP"], "kind": ["score"]})
    assert forms.Form(study, pool, columns).fields["tp"].texts == []
