import json

import pytest
from support.command import refused, run

import fourfold as ff
from fourfold.render.typeset import width


@pytest.fixture
def rows(tmp_path):
    path = tmp_path / "rows.csv"
    lines = ["1,1,1,east,900", "1,1,0,east,100", "1,1,1,,17", "1,0,0,,3", "0,0,0,east,500", "0,1,0,,50"]
    path.write_text("\n".join(["y,old,new,site,n", *lines]))
    return ["gate", path, "--truth", "y", "--count", "n", "--pred", "new"]


@pytest.mark.parametrize(
    ("require", "status", "english", "japanese"),
    [
        ("recall>=0.8", 0, "Pass", "合格"),
        ("recall>=0.95", 1, "Fail", "不合格"),
        ("recall>=0.89", 3, "Inconclusive", "判定保留"),
    ],
)
def test_the_first_word_and_the_status_give_the_verdict(rows, require, status, english, japanese):
    for lang, word in (("en", english), ("ja", japanese)):
        done = run(*rows, "--require", require, "--lang", lang)
        assert (done.status, done.out.split(":")[0], done.err) == (status, word, "")


def test_json_is_the_librarys_dict(rows):
    done = run(*rows, "--pred", "old", "--baseline", "old", "--by", "site", "--require", "fpr<=baseline", "--json")
    options = {"truth": "y", "count": "n", "pred": ["new", "old"], "baseline": "old", "by": "site"}
    assert json.loads(done.out) == ff.gate(rows[1], **options, require="fpr<=baseline").to_dict()


@pytest.mark.parametrize(
    ("lang", "missing", "needed"), [("en", "(missing)", "Rows needed"), ("ja", "欠損", "必要な行数")]
)
def test_segments_infinite_ratios_and_rows_needed_fit_the_screen(rows, lang, missing, needed):
    wishes = ["--require", "recall>=0.8", "--require", "lr_plus>=3"]
    text = run(*rows, "--pred", "old", "--by", "site", *wishes, "--lang", lang).out
    assert all(part in text for part in ("site = east", missing, needed, "∞"))
    assert max(map(width, text.splitlines())) <= 80


def test_a_gate_without_a_requirement_is_bad_usage(rows):
    assert "--require is required" in refused(*rows)
