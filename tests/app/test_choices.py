"""What the user has said is what runs, and nothing runs on what they have not said."""

import io
import re

import openpyxl
import pytest
from support.app import numbers

FALLING = b"id,y,ffr\n1,1,0.6\n2,1,0.8\n3,0,0.7\n4,0,0.9\n"


def selected(screen, name):
    """What a browser would send for the first list of this name."""
    options = re.search(rf'(?s)<select[^>]* name="{name}".*?</select>', screen.text)[0]
    return (re.search(r'value="([^"]*)" selected', options) or re.search(r'value="([^"]*)"', options))[1]


def auc(found):
    return {name: model["metrics"]["roc_auc"]["value"] for name, model in found["models"].items()}


@pytest.mark.parametrize(("heading", "kind"), [(b"ffr", ""), (b"p_ill", "prob")])
def test_only_a_column_that_is_named_as_a_probability_is_proposed_a_direction(owner, heading, kind):
    study, _ = owner.upload(("rows.csv", FALLING.replace(b"ffr", heading)))
    screen = owner.get(f"{study}/columns")
    assert (selected(screen, "model"), selected(screen, "kind")) == (heading.decode(), kind)


def test_a_marker_is_not_confirmed_until_it_has_a_direction(owner):
    study, _ = owner.upload(("rows.csv", FALLING))
    assert auc(numbers(owner, study, truth="y", model="ffr", kind="lower")) == {"ffr": 0.75}
    owner.post(study, ("run", "report"), kind="")
    assert owner.path == f"{study}/columns"
    assert "Say what ffr holds" in owner.post(study, ("confirm", "")).text
    owner.post(study, ("run", "report"))
    assert owner.path == f"{study}/columns"


def test_the_direction_of_a_long_table_is_asked_for_its_models(owner):
    rows = [f"{line},{assay}" for line in FALLING.decode().split()[1:] for assay in "AB"]
    study, _ = owner.upload(("long.csv", "\n".join(["id,y,ffr,assay", *rows]).encode()))
    owner.post(study, ("confirm", ""), truth="y", model="ffr", kind="lower", id="id", model_column="assay")
    screen = owner.post(study, ("run", "report"))
    field = re.search(r'(?s)blamed" data-field="lower".*?</select>', screen.text)[0]
    assert owner.path.endswith("/question/report") and 'value="A"' in field and 'value="B"' in field
    assert auc(numbers(owner, study, lower="A")) == {"A": 0.75, "B": 0.25}


def workbook(*markers):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Cases"
    cases, lab = book.active, book.create_sheet("Lab")
    for row, marker in zip([("id", "y"), (1, 1), (2, 1), (3, 0), (4, 0)], ["m", *markers], strict=True):
        cases.append(row)
        lab.append([row[0], marker])
    book.save(content)
    return "book.xlsx", content.getvalue()


def test_a_corrected_workbook_replaces_all_its_sheets(owner):
    study, _ = owner.upload(workbook(4, 2, 3, 1))
    owner.post(study, ("another-sheet", ""))
    owner.post(study, ("replace.0", workbook(4, 3, 2, 1)))
    found = numbers(owner, study, truth="y", model="m", kind="score", id="id")
    assert auc(found) == {"m": 1}
    assert re.findall('class="file">(.*?)<', owner.get(f"{study}/data").text) == ["book.xlsx", "book.xlsx"]


def test_files_keep_their_names_and_a_joined_one_can_be_replaced(owner):
    study, _ = owner.upload(("study.cases.csv", FALLING), ("study.lab.csv", b"id,m\n1,4\n2,2\n3,3\n4,1\n"))
    owner.post(study, ("replace.1", ("study.lab.csv", b"id,m\n1,4\n2,3\n3,2\n4,1\n")))
    assert auc(numbers(owner, study, truth="y", model="m", kind="score", id="id")) == {"m": 1}
    assert re.findall('class="file">(.*?)<', owner.get(f"{study}/data").text) == ["study.cases.csv", "study.lab.csv"]


def test_settings_are_read_as_the_command_reads_them(owner):
    settings = "truth = 'y'\nscore = 'm'\njoin = 'book.xlsx'\nid = 'id'\nsheet = 'Lab'\ndrop-missing = false"
    study, _ = owner.upload(("rows.csv", FALLING), workbook(4, 2, 3, 1), ("my.toml", settings.encode("utf-16")))
    found = numbers(owner, study)
    assert auc(found) == {"m": 0.75} and "drop_missing" not in found["settings"]
    _, screen = owner.upload(("rows.csv", FALLING), ("my.toml", b"drop-missing = 'false'"))
    assert "must be true or false" in screen.text


def test_settings_that_are_named_after_an_analysis_open_its_question(owner):
    _, screen = owner.upload(("plan (1).toml", b"width = 0.123"))
    assert owner.path.endswith("/question/plan") and 'value="0.123"' in screen.text


def test_the_metrics_offered_fit_the_question_and_have_the_names_of_the_result(owner):
    study, _ = owner.upload(("rows.csv", FALLING))
    owner.post(study, ("confirm", ""), truth="y", model="ffr", kind="lower")
    gate, threshold = (owner.get(f"{study}/question/{name}").text for name in ("gate", "threshold"))
    assert 'value="roc_auc"' in gate and 'value="brier"' not in gate and 'value="roc_auc"' not in threshold
    assert 'value="precision">PPV<' in threshold and "Set: Terms" not in threshold
    owner.post(study, terms="ml")
    screen = owner.get(f"{study}/question/threshold").text
    assert 'value="precision">Precision' in screen and "Set: Terms" in screen


def test_a_refused_share_says_how_to_type_a_percentage(owner):
    study, _ = owner.upload(("rows.csv", FALLING))
    rates = {"table.recall": "90%", "table.specificity": "80%"}
    assert owner.post(study, ("run", "table"), **rates, prevalence="1").text.count("type % after the number") == 1
