"""Every analysis has every output, and the command gives what its Python function gives."""

import csv
import os
import subprocess
import sys
import zipfile

import pytest
from support.command import as_json, printed, refused, run

import fourfold as ff

COLUMNS = {"truth": "outcome", "pos_label": "sick"}
ANALYSES = {
    "report": ("--prob old --level 0.8", ff.evaluate, {"prob": "old", "level": 0.8}),
    "compare": ("--prob old --prob new", ff.compare, {"prob": ["old", "new"]}),
    "threshold": ("--prob old --as-observed", ff.choose_threshold, {"prob": "old", "confidence": None}),
    "gate": ("--prob old --require recall>=0.01", ff.gate, {"prob": "old", "require": "recall>=0.01"}),
}


def line(name, rows):
    return [name, rows, "--truth", "outcome", "--positive", "sick", *ANALYSES[name][0].split()]


@pytest.mark.parametrize("name", ANALYSES)
def test_the_command_and_the_function_give_the_same_json(rows, name):
    _, function, options = ANALYSES[name]
    assert as_json(*line(name, rows)) == function(rows, **COLUMNS, **options).to_dict()


def test_json_says_how_it_was_made(rows):
    found = as_json(*line("report", rows), "--beta", 2, "--cluster", "site", "--memory-limit", "1GB")["settings"]
    assert found.pop("pos_label") in ("sick", ["sick"])
    columns = {"truth": "outcome", "prob": ["old"], "cluster": "site"}
    assert found == {"version": ff.__version__, "level": 0.8, "interval": "auto", "seed": 0, "beta": 2, **columns}
    assert as_json(*line("report", rows), "--interval", "bootstrap", "--metrics", "f1")["settings"]["resamples"] == 2000


@pytest.mark.parametrize("name", ANALYSES)
def test_markdown_and_csv_are_written_beside_the_text(rows, name):
    markdown, table = rows.with_name("out.md"), rows.with_name("out.csv")
    command = [*line(name, rows), "--title", "Spring release", "--show-files"]
    text = printed(*command, "--markdown", markdown, "--csv", table)
    assert text.startswith("Spring release")
    assert "rows.csv" in text
    assert "# Spring release\n" in markdown.read_text(encoding="utf-8")
    assert printed(*command, "--markdown", "-") == markdown.read_text(encoding="utf-8")
    with table.open(encoding="utf-8-sig") as file:
        assert list(csv.DictReader(file))


def test_a_failed_gate_still_writes_its_page(rows):
    page = rows.with_name("gate.html")
    assert run(*line("gate", rows), "--require", "recall>=0.99", "--html", page, "--title", "<v2>").status == 1
    assert "&lt;v2&gt;" in page.read_text(encoding="utf-8")


def test_a_title_stays_text_whatever_it_holds(rows):
    command = [*line("gate", rows), "--title", "a\x1b[31m\udcff"]
    for text in (printed(*command, "--html", rows.with_name("gate.html")), printed(*command, "--markdown", "-")):
        assert "31m" in text
        assert "\x1b" not in text


def test_clinical_terms_reach_the_text_and_the_word_file_but_not_json(rows):
    command, word = line("gate", rows), rows.with_name("gate.docx")
    assert "cut-off" not in printed(*command)
    assert "cut-off" in printed(*command, "--terms", "clinical", "--docx", word)
    assert b"cut-off" in zipfile.ZipFile(word).read("word/document.xml")
    assert as_json(*command, "--terms", "clinical", "--docx", word) == as_json(*command)


def test_only_one_format_is_printed(rows):
    assert "both print" in refused(*line("gate", rows), "--json", "--markdown", "-")


def test_a_backend_that_is_not_installed_does_not_stop_a_page(tmp_path):
    program = "import fourfold as ff, os; ff.evaluate(ff.Confusion(tp=9, fp=3, fn=1, tn=8)).to_html('page.html')"
    program += "; print(os.environ['MPLBACKEND'])"
    env = os.environ | {"MPLBACKEND": "not_installed"}
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=env) == b"not_installed\n"
    assert "<svg" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("output", "unused"),
    [
        (["--csv", "out.csv"], ["title", "terms", "show_files"]),
        (["--figures", "figures"], ["title", "show_files"]),
        (["--markdown", "out.md"], []),
    ],
)
def test_flags_for_readers_are_noted_if_only_numbers_are_written(output, unused, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = ["table", "--tp", "9", "--fp", "3", "--fn", "1", "--tn", "87"]
    table += ["--title", "Trial", "--terms", "clinical", "--show-files"]
    findings = as_json(*table, *output)["findings"]
    assert [each["message"].split()[0] for each in findings if each["code"] == "option-unused"] == unused
    assert "no effect" not in printed(*table)
