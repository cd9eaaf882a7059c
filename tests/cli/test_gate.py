import json
import re

import numpy as np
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


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_a_long_comment_keeps_the_verdict_and_every_failure_and_counts_the_rest(lang):
    site = np.repeat([f"{'a long name ' * 12}{number}" for number in range(40)], 2)
    truth, pred = np.resize([1, 0], 80), np.append(np.resize([1, 0], 78), [0, 0])
    rules = [f"recall>=0.{bound}" for bound in range(50, 65)]
    found = ff.gate(truth=truth, pred=pred, count=np.full(80, 50), by={"site": site}, require=rules)
    text = found.to_markdown(lang)
    assert 50_000 < len(text) <= 65_536
    assert found.to_dict(lang)["summary"][0] in text
    assert len(re.findall(r"name 39 \| ❌", text)) == len(rules)
    left = len(found.to_dict()["checks"]) - len(re.findall(r"\| (❌|✅) ", text))
    assert {"en": f"{left} least grave checks: 0 fail", "ja": f"{left} 項目（不合格 0"}[lang] in text
    assert text.count("<details>") == text.count("</details>")


def test_even_a_name_longer_than_a_comment_does_not_make_one_too_long():
    found = ff.gate(
        truth=[1, 0, 1, 0], pred=[1, 0, 0, 0], by=["a", "a", "b" * 70_000, "b" * 70_000], require="recall>0.9"
    )
    text = found.to_markdown()
    assert len(text) <= 65_536
    assert found.to_dict()["summary"][0] in text
