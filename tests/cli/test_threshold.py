import json
import re
from pathlib import Path

import pytest
from support.command import as_json, printed, refused, run

from fourfold.render.typeset import width

FILE = Path(__file__).parents[2] / "examples" / "predictions.csv"
DATA = (FILE, "--truth", "diagnosis", "--positive", "malignant", "--prob", "forest")
COMMAND = ("threshold", *DATA, "--resamples", 10)


@pytest.mark.parametrize("lang", ["en", "ja"])
@pytest.mark.parametrize(
    "aim", [(), ("--require", "感度>=90%"), ("--cost-fp", 1, "--cost-fn", 9, "--require", "fpr<0.1", "--as-observed")]
)
def test_the_printed_threshold_gives_a_report_the_same_table(aim, lang):
    text = printed(*COMMAND, *aim, "--lang", lang)
    (threshold,) = re.findall(r"--threshold\s+([\d.]+)", text)
    table = as_json("report", *DATA, "--threshold", threshold, "--metrics", "f1")["models"]["forest"]["confusion"]
    assert threshold in text.splitlines()[0]
    assert all(re.search(rf"{cell.upper()} +{rows}\b", text) for cell, rows in table.items())
    assert max(map(width, text.splitlines())) <= 80


def test_the_text_shows_the_apparent_value_beside_the_expected_one_and_the_bound():
    result, text = (how(*COMMAND, "--require", "recall>=0.9") for how in (as_json, printed))
    values = result["apparent"]["recall"], result["expected"]["recall"], result["requirements"][0]["bound"]
    assert re.search(r"Recall \(sensitivity\) +{:.3f} +{:.3f} +at least {:.3f}".format(*values), text)


def test_the_status_is_1_when_no_threshold_qualifies():
    done = run(*COMMAND, "--require", "recall>=0.999", "--json")
    assert (done.status, json.loads(done.out)["threshold"]) == (1, None)
    assert "閾値がありません" in run(*COMMAND, "--require", "recall>=0.999", "--lang", "ja").out
    assert as_json(*COMMAND, "--require", "recall>=0.999", "--as-observed")["apparent"]["recall"] == 1


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--as-observed", "--confidence", 0.8), "either --confidence"),
        (("--by", "diagnosis"), "--by does not apply"),
        (("--threshold", 0.5), "being chosen"),
        (("--pred", "forest"), "no threshold left"),
        (("--level", 0.9), "--confidence sets"),
        (("--require", "recall"), "--require 'recall>=0.8'"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused_with_the_reason(flags, said):
    assert said in refused(*COMMAND, *flags)
