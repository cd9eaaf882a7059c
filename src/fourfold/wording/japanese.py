"""Japanese as a journal prints it: in the plain style (である), and without spaces between words.

Spelling alone cannot tell how every verb conjugates. But only templates are converted, and never the user's text, so
the verbs are few: `tests/wording/test_paper.py` lists them, and fails on one that nobody has checked.
"""

import re

_POLITE = re.compile(r"(.{0,3}?)(ませんでした|ません|ました|ます)(?![ぁ-かき-ねは-ゖ])")
"""The end of a verb's stem, and its polite ending. Of the kana, only が and の may follow it."""
_VOWEL_STEM = re.compile("([てで用]い|でき|起き|[す過]ぎ|足り|落ち)$")
"""A verb such as できる, whose stem ends as that of a consonant verb does."""
_SU_STEM = re.compile("((?<![一-鿿])[一-鿿]|[かがたやらわ]|見[逃直渡]|落と)し$")
"""A verb such as 示す. Any other stem in し is that of する."""
_CONSONANT_STEMS = {
    "い": ("う", "わ", "った"),
    "き": ("く", "か", "いた"),
    "ぎ": ("ぐ", "が", "いだ"),
    "し": ("す", "さ", "した"),
    "ち": ("つ", "た", "った"),
    "び": ("ぶ", "ば", "んだ"),
    "み": ("む", "ま", "んだ"),
    "り": ("る", "ら", "った"),
}
"""What the stem's last kana becomes in the present, before ない, and in the past."""
_ENDINGS = {
    r"(?<=[なたしさき高低多良]い)です(?![ぁ-かき-ゖ])": "",
    r"です(?![ぁ-かき-ゖ])": "である",
    "でした": "であった",
    "(?<=[てで])ください": "いただきたい",
}
_LETTER, _IN_A_WORD = "[、-ヿ一-鿿！-～]", "[ぁ-ヺー一-鿿]"
"""A Japanese character, and one that is no punctuation."""


def plain_style(text: str) -> str:
    """
    >>> plain_style("値は偏ります。差は示せませんでしたが、確認が必要です。")
    '値は偏る。差は示せなかったが、確認が必要である。'
    """
    text = _POLITE.sub(lambda found: _plain_verb(found[1], found[2]), text)
    for polite, plain in _ENDINGS.items():
        text = re.sub(polite, plain, text)
    return text


def closed_up(template: str) -> str:
    """Without the spaces that set off Latin letters and values on a screen. A value may well be Japanese itself."""
    return re.sub(
        f"(?<={_LETTER}) | (?={_LETTER})|(?<=[−×]) | (?=[−×]|$)",
        "",
        template.replace(": ", "：").replace("} = {", "}={"),
    )


def seam(before: str, after: str) -> tuple[str, str]:
    """Two pieces of wording that meet on a screen: a space sets off Latin letters, and none parts two Japanese words.

    >>> seam("期間の", "AUC"), seam("感度は ", "二項分布")
    (('期間の ', 'AUC'), ('感度は', '二項分布'))
    """
    if re.fullmatch(f"{_LETTER} {_LETTER}", before[-2:] + after[:1]):
        return before[:-1], after
    if re.fullmatch(f"{_LETTER} {_LETTER}", before[-1:] + after[:2]):
        return before, after[1:]
    meets_latin = re.fullmatch(f"{_IN_A_WORD}[A-Za-z0-9]|[A-Za-z0-9]{_IN_A_WORD}", before[-1:] + after[:1])
    return before + " " * bool(meets_latin), after


def between_values(literals: list[str], values: list[str]) -> list[str]:
    """The text before each value, but for a lone space that would stand beside a value in Japanese."""
    edges = (before[-1:] + after[:1] for before, after in zip(["", *values], values, strict=False))
    return [
        "" if text == " " and re.search(_LETTER, edge) else text for text, edge in zip(literals, edges, strict=True)
    ]


def _plain_verb(stem: str, ending: str) -> str:
    if stem.endswith("し") and not _SU_STEM.search(stem):
        present, negative, past = stem[:-1] + "する", stem, stem + "た"
    elif _VOWEL_STEM.search(stem) or stem[-1:] not in _CONSONANT_STEMS:
        present, negative, past = stem + "る", stem, stem + "た"
    else:
        present, negative, past = (stem[:-1] + kana for kana in _CONSONANT_STEMS[stem[-1]])
    negative = negative.removesuffix("あら")
    return {"ます": present, "ました": past, "ません": negative + "ない", "ませんでした": negative + "なかった"}[ending]
