"""Text fit for a terminal or a figure: how wide it is, where it may break, and what it must not contain."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from fourfold.wording import Locale, Message

# Controls, line separators, marks that reverse the writing, bytes that were not text, and what XML forbids.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NEVER_FIRST = frozenset("、。，．・：；？！）」』】〕］｝〉》ーゝゞ々ぁぃぅぇぉっゃゅょァィゥェォッャュョ％,.:;?!)]%")
_NEVER_LAST = frozenset("（「『【〔［｛〈《([")
_EMOJI_STYLE = "\ufe0f"
_LONGEST_LABEL = 44
"""In columns, of which a Japanese character takes two."""


def inert(text: str) -> str:
    """The text with whatever a terminal would act on written out as an escape."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def spoken(words: Message | str, locale: Locale) -> str:
    """Words fit to print. The only line breaks left are those of a message's own template."""
    return inert(words) if isinstance(words, str) else words.text(locale, inert)


def width(text: str) -> int:
    """The number of terminal columns that the text takes."""
    return len(text) if text.isascii() else sum(map(_columns, text))


def pad(text: str, size: int, align: str = "<") -> str:
    spaces = " " * (size - width(text))
    return spaces + text if align == ">" else text + spaces


def wrap(text: str, size: int) -> list[str]:
    """Lines of at most `size` columns, broken at spaces or wherever Japanese allows."""
    if "\n" in text:
        return [line for part in text.split("\n") for line in wrap(part, size)]
    if width(text) <= size:
        return [text]
    lines = [""]
    for word in _words(text):
        for piece in _pieces(word, size):
            if lines[-1] and width(lines[-1] + piece.rstrip(" ")) > size and piece != " ":
                lines.append("")
            lines[-1] += piece
    return [line.rstrip(" ") for line in lines]


def short(name: str) -> str:
    """A name for a figure: on one line, without the controls that SVG forbids, and if long without its middle."""
    text = "".join(char if char.isprintable() else " " for char in name)
    half = _LONGEST_LABEL // (4 if width(text) > len(text) else 2)
    return text if len(text) <= 2 * half + 1 else f"{text[:half]}…{text[-half:]}"


def distinct(names: Iterable[str]) -> dict[str, str]:
    """A short label for each name. Names that would look alike show the part in which they differ."""
    labels = {name: short(name) for name in names}
    for label in [label for label, times in Counter(labels.values()).items() if times > 1]:
        alike = [name for name in labels if labels[name] == label]
        shared = next((at for at, chars in enumerate(zip(*alike, strict=False)) if len(set(chars)) > 1), 0)
        if shared > 16:
            labels |= {name: short(f"{name[:8]}…{name[shared - 6 :]}") for name in alike}
        if len({labels[name] for name in alike}) < len(alike):
            labels |= {name: f"{labels[name]} #{number}" for number, name in enumerate(alike, 1)}
    return labels


def label_lines(text: str, columns: int) -> str:
    """The text in lines, which never break inside an interval or a size such as (n = 20)."""
    whole = re.sub(r"\[[^\[\]]{1,24}\]|\([\d.]+ to [\d.]+\)|n = \d", lambda found: found[0].replace(" ", "\xa0"), text)
    return "\n".join(wrap(whole, columns)).replace("\xa0", " ")


def _columns(char: str) -> int:
    if char == _EMOJI_STYLE:
        return 1  # it widens the sign before it
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def _words(text: str) -> Iterator[str]:
    """The runs that are best kept on one line, each with its trailing spaces."""
    start = 0
    for at in range(1, len(text)):
        before, after = text[at - 1], text[at]
        if after == " " or before in _NEVER_LAST or _clings(after):
            continue
        if before == " " and text[at - 2].isdigit() and _columns(after) == 2:
            continue  # a number and its counter, as in "66 行"
        if before == " " or (2 in (_columns(before), _columns(after)) and not _one_phrase(before, after)):
            yield text[start:at]
            start = at
    yield text[start:]


def _pieces(word: str, size: int) -> list[str]:
    """A word that is longer than a line breaks after an underscore or the like, and failing that anywhere."""
    if width(word.rstrip(" ")) <= size:
        return [word]
    if len(parts := re.split(r"(?<=[_/-])(?=\w)", word)) > 1:
        return [piece for part in parts for piece in _pieces(part, size)]
    pieces = [""]
    for char in word:
        if (_clings(char) or pieces[-1][-1:] in _NEVER_LAST) and width(pieces[-1] + char) <= size:
            pieces[-1] += char
        else:
            pieces.append(char)
    return pieces


def _clings(char: str) -> bool:
    return char in _NEVER_FIRST or unicodedata.category(char) in ("Mn", "Me")


def _one_phrase(before: str, after: str) -> bool:
    """A run of kanji, or of katakana, is nearly always one term, and hiragana belong to the word before them."""
    if "ぁ" <= after <= "ゖ":
        return before not in "、。"
    return any(low <= before <= high and low <= after <= high for low, high in ("一鿿", "ァー"))
