"""Every sentence that a result can say, as a manuscript would have it."""

import re
import tomllib
from pathlib import Path

import pytest

from fourfold import wording
from fourfold.wording import Locale, Message, Option, entry, japanese

NOT_IN_RESULTS = ("app", "cells", "cli", "clinical", "columns", "engines", "files", "input")
NOT_SAID = ("cli", "refused", "flags", "pitfalls", "meaning", "ask", "misspelt-metric")
CHECKED_VERBS = """
    しまう 使う 合う 扱う 届く 引く 書く 除く 出す 指す 残す 渡す 直す 示す 移す 表す 返す 立つ 選ぶ 含む 囲む 込む
    ある なる とる 取る つかる わかる 上がる 下がる 起こる どまる はまる 定まる 決まる 変わる 偏る 劣る 回る
    困る 残る 限る ている でいる 用いる できる すぎる 足りる とする にする たりする 書きする ピーする
    作成する 解析する 合格する 採用する 表示する 計算する 探索する 一致する 実行する 検証する 比較する 解釈する 削除する
    評価する 改善する 判定する 指定する 影響する
"""


def codes(table, code):
    if isinstance(table.get("ja"), str):
        yield code
    for key, value in table.items():
        if isinstance(value, dict) and key not in NOT_SAID:
            yield from codes(value, f"{code}.{key}")


CODES = [
    code
    for path in Path(wording.__file__).parent.glob("*.toml")
    if path.stem not in NOT_IN_RESULTS
    for code in codes(tomllib.loads(path.read_text(encoding="utf-8")), path.stem)
]


def offending(pattern, paper):
    templates = {code: wording._clinical(code, Locale("ja", terms="clinical", paper=paper)) for code in CODES}
    return {code: found for code, template in templates.items() if (found := re.findall(pattern, template))}


@pytest.mark.parametrize(
    ("polite", "plain"),
    [
        ("区間を示します。", "区間を示す。"),
        ("区間を表示しません。", "区間を表示しない。"),
        ("陽性を見逃します。", "陽性を見逃す。"),
        ("差はありませんでした。", "差はなかった。"),
        ("値を使いませんが、偏りました。", "値を使わないが、偏った。"),
        ("行を除きました（2 行）。", "行を除いた（2 行）。"),
        ("判断できません。含まれています。", "判断できない。含まれている。"),
        ("データが足りません。", "データが足りない。"),
        ("差は小さいですが、目安です。", "差は小さいが、目安である。"),
        ("向きを確認してください。", "向きを確認していただきたい。"),
        ("Tukey 法ですべての対を調整した。", "Tukey 法ですべての対を調整した。"),
    ],
)
def test_polite_endings_become_plain(polite, plain):
    assert japanese.plain_style(polite) == plain


def test_every_verb_whose_spelling_leaves_doubt_has_been_checked():
    """試みます would become 試む. If a new verb comes out right, add it to the list; if not, mend `japanese.py`."""
    stems = {
        stem
        for code in CODES
        for stem in re.findall("(.{0,2}[いきぎしちにびみり])ま(?:す|せん|した)", entry(code)["ja"])
    }
    verbs = {japanese.plain_style(stem + "ます") for stem in stems}
    assert len(verbs) > 50 and {verb for verb in verbs if not verb.endswith(tuple(CHECKED_VERBS.split()))} == set()
    assert offending("いであ[るっ]", "model") == {}  # An adjective such as 広い takes no である.


def test_no_polite_ending_stray_space_or_f_value_is_left():
    assert len(CODES) > 500
    assert (
        offending("です(?!べ)|でした|ます|ました|ません|ましょう|ください|F値|[ぁ-ヿ一-鿿] | [ぁ-ヿ一-鿿]", "model")
        == {}
    )


def test_a_test_is_no_model_and_is_judged_against_a_reference_standard():
    assert offending("(?<!変量|効果|二項)モデル(?!に基づく)|実際|正解", "test") == {}


def test_a_sentence_about_a_flag_goes_and_the_users_own_text_stays():
    locale = Locale(flags=True, terms="clinical", paper="test")
    said = Message("threshold.one-sided", metric="--my model です ", example=Option("require", "recall>=0.8"))
    assert said.text(locale).startswith("The highest --my model です  tends") and "require" not in said.text(locale)


def test_a_papers_own_template_needs_no_value_that_the_usual_one_lacks():
    for code, own in (*entry("clinical.paper.entries").items(), *entry("clinical.test.entries").items()):
        for lang, template in own.items():
            assert set(re.findall(r"\{(\w+)", template)) <= set(re.findall(r"\{(\w+)", entry(code)[lang])), code
