"""Every sentence that fourfold says, in English and Japanese.

A `Message` is a code plus values, and becomes words only at the very end. The code `input.no-rows` names the table
`[no-rows]` of `input.toml`, which holds one template for each language. Templates are `str.format` strings with
three additions:

- `{@pos_label}` names an option as the reader types it: `pos_label` in Python, `--positive` in a terminal, and
  the label of its field in the app;
- `{n:row|rows}` writes a number with the noun that fits it;
- a value may be another `Message`, an `Option`, a `Tagged` value, or a list, which is joined with commas.

Users' text is only ever a value, never a template.
"""

import functools
import os
import pkgutil
import re
import shlex
import string
import tomllib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from fourfold.wording import japanese

Language = Literal["en", "ja"]
LANGUAGES: tuple[str, ...] = get_args(Language)
Terms = Literal["ml", "clinical"]
TERMS: tuple[str, ...] = get_args(Terms)
_FLAGS = {
    "features": "feature",
    "header": "no-header",
    "totals": "no-totals",
    "pos_label": "positive",
    "neg_label": "negative",
    "pred_pos_label": "pred-positive",
    "pred_neg_label": "pred-negative",
    "sample_weight": "weight",
}
"""The flags that are not their option's name with hyphens."""
_SENTENCE_START = re.compile(r"(?<=\.)(?=\s[A-Z{])|(?<=。)")
_ABOUT_THE_PROGRAM = re.compile(r"\{@|--\w|fourfold [a-z]|JSON|HTML")


class Locale(NamedTuple):
    """Who is reading: their language, whether they type flags or Python arguments, and their field's terms."""

    lang: str = "en"
    flags: bool = False
    terms: str = "ml"
    fields: bool = False
    """They use the app, where an option is a field and a command is a question."""
    paper: Literal["", "test", "model"] = ""
    """The words are for a manuscript in clinical terms, about a diagnostic test or about a prediction model."""


PYTHON = Locale()


class Option(NamedTuple):
    """An option with a value, to be shown ready to paste. With the value `...`, only its name is shown."""

    name: str
    value: object


class Tagged(NamedTuple):
    """A value with whose it is, as in "0.78 (old)". The template's format applies to the value."""

    value: object
    owner: str


class Message:
    """Something to say, in no language yet. `str()` gives it in English."""

    def __init__(self, code: str, /, **values: Any) -> None:
        self.code = code
        self.values = values

    def text(self, locale: Locale = PYTHON, escape: Callable[[str], str] = str) -> str:
        """`escape` is applied to the values, and not to the templates."""
        template = _clinical(self.code, locale) if locale.terms == "clinical" else entry(self.code)[locale.lang]
        if locale.paper:
            template = "".join(filter(self._is_for_a_paper, _SENTENCE_START.split(template)))
        if locale.fields:
            template = re.sub(r"fourfold ([a-z]+)", lambda command: _as_question(command, locale), template)
        parts, worded = list[str](), list[int]()
        for literal, name, spec, conversion in string.Formatter().parse(template):
            value = "" if name is None else Option(name[1:], ...) if name[0] == "@" else self.values[name]
            parts += literal, _worded(repr(value) if conversion else value, spec or "", locale, escape)
            worded += [len(parts) - 1] * isinstance(value, Message)
        if locale.lang == "ja" and not locale.paper:
            # The user's own text keeps the spaces around it, which show where it ends.
            for at in (each for place in worded for each in (place, place + 1) if each < len(parts)):
                parts[at - 1], parts[at] = japanese.seam(parts[at - 1], parts[at])
        if locale.fields:
            # Japanese sets a flag off with spaces, which the brackets around a field's label do not need.
            return re.sub(" (?=「)|(?<=」) ", "", "".join(parts))
        if locale.paper and locale.lang == "ja":
            parts[::2] = japanese.between_values(parts[::2], parts[1::2])
        return "".join(parts).strip(" ") if locale.paper else "".join(parts)

    def first_sentence(self, locale: Locale) -> str:
        return _SENTENCE_START.split(self.text(locale))[0]

    def _is_for_a_paper(self, sentence: str) -> bool:
        """A sentence that says what to type, or which other format to open, is not."""
        values = [self.values.get(name) for name in re.findall(r"\{(\w+)", sentence)]
        values += [item for value in values if isinstance(value, list) for item in value]
        return not _ABOUT_THE_PROGRAM.search(sentence) and not any(isinstance(value, Option) for value in values)

    def options(self) -> list[str]:
        """The names of the options that it mentions, also within its values, in the order of its sentences."""
        names = []
        for _, name, _, _ in string.Formatter().parse(entry(self.code)["en"]):
            value = Option(name[1:], ...) if name and name[0] == "@" else self.values.get(name or "")
            for it in value if isinstance(value, list) else [value]:
                names += [it.name] if isinstance(it, Option) else it.options() if isinstance(it, Message) else []
        return list(dict.fromkeys(names))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return repr(self.text())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.code, self.values) == (other.code, other.values)

    def __hash__(self) -> int:
        return hash(self.code)


_Words = TypeVar("_Words", bound=Message | str)


def joined(parts: Iterable[_Words], code: str = "text.sentences") -> _Words | Message:
    """The parts as one message, by a template with `{first}` and `{second}`. A single part stays as it is."""
    first, *others = parts
    return Message(code, first=first, second=joined(others, code)) if others else first


def entry(code: str) -> Any:
    """The table that a dotted code names."""
    topic, *path = code.split(".")
    return functools.reduce(dict.__getitem__, path, _topic(topic))


def flag(option: str) -> str:
    """The command-line flag of a Python argument."""
    return "--" + _FLAGS.get(option, option.replace("_", "-"))


def label(option: str) -> Message | str:
    """What the app calls the field of an option. Until the wording has a label, its flag gives one."""
    return Message(f"app.labels.{option}") if option in entry("app.labels") else flag(option)[2:].replace("-", " ")


def command_line(words: Iterable[str]) -> str:
    """The words as this system's shell takes them. Japanese needs no quotes."""
    quote = _quoted_on_windows if os.name == "nt" else shlex.quote
    return " ".join(word if re.fullmatch(r"[\w./-][\w@./-]*", word) else quote(word) for word in words)


def _quoted_on_windows(word: str) -> str:
    """Both of its shells take double quotes. Within them PowerShell would still act on these signs."""
    return '"{}"'.format(re.sub("[$`“”„]", r"`\g<0>", word).replace('"', '""'))


@functools.cache
def _clinical(code: str, locale: Locale) -> str:
    """A template in clinicians' words. Each layer of `clinical.toml` has its own entry for it, or else a glossary."""
    template: str = entry(code)[locale.lang]
    for layer in ["clinical", *["clinical.paper"] * bool(locale.paper), *["clinical.test"] * (locale.paper == "test")]:
        own = entry(f"{layer}.entries").get(code)
        template = own[locale.lang] if own else _glossed(template, f"{layer}.glossary", locale.lang)
    return japanese.closed_up(japanese.plain_style(template)) if locale.paper and locale.lang == "ja" else template


def _glossed(template: str, table: str, lang: str) -> str:
    glossary: dict[str, str] = dict(entry(table)[lang])
    glossary |= {old[0].upper() + old[1:]: new[0].upper() + new[1:] for old, new in glossary.items()}
    terms = "|".join(map(re.escape, sorted(glossary, key=len, reverse=True)))
    # Placeholders' names are skipped, and so are words that the reader must type, as in --threshold and recall>=0.8.
    pattern = rf"\{{[^}}:]*|(?<![A-Za-z_-])(?:{terms})(?![A-Za-z_<>=@])" if lang == "en" else terms
    return re.sub(pattern, lambda found: glossary.get(found[0], found[0]), template)


@functools.cache
def _topic(name: str) -> dict[str, Any]:
    return tomllib.loads((pkgutil.get_data(__name__, f"{name}.toml") or b"").decode())


def _worded(value: Any, spec: str, locale: Locale, escape: Callable[[str], str]) -> str:
    if isinstance(value, Message):
        return value.text(locale, escape)
    if isinstance(value, Tagged):
        worded = _worded(value.value, spec, locale, escape)
        return Message("text.tagged", value=worded, owner=escape(value.owner)).text(locale)
    if isinstance(value, Option) and locale.fields:
        return _as_field(*value).text(locale._replace(terms="ml"), escape)
    if isinstance(value, Option):
        argument = value.name if value.value is ... else f"{value.name}={value.value!r}"
        return escape(_as_flags(*value) if locale.flags else argument)
    if isinstance(value, list):
        *others, last = [_worded(item, spec, locale, escape) for item in value] or [""]
        # A Japanese noun that ends in Latin letters carries a space, which no comma needs.
        return ("、" if locale.lang == "ja" else ", ").join([*(each.removesuffix(" ") for each in others), last])
    return f"{value:,} {spec.split('|')[value != 1]}" if "|" in spec else escape(format(value, spec))


def _as_flags(name: str, value: object) -> str:
    if (name, value) == ("confidence", None):
        return flag("as_observed")
    if value is ... or (name in ("header", "totals") and value is False):
        return flag(name)
    if isinstance(value, Mapping):
        value = [f"{key}={each}" for key, each in value.items()]
    if isinstance(value, list):
        return " ".join(_as_flags(name, each) for each in value)
    return f"{flag(name)} {value if str(value).isalnum() else shlex.quote(str(value))}"


def _as_field(name: str, value: object) -> Message:
    if (name, value) == ("confidence", None):
        name, value = "as_observed", ...
    if value is ... or isinstance(value, bool):
        return Message("app.field", label=label(name))
    shown = [f"{key}={each}" for key, each in value.items()] if isinstance(value, Mapping) else value
    return Message("app.field-with-value", label=label(name), value=shown)


def _as_question(command: re.Match[str], locale: Locale) -> str:
    if command[1] not in entry("app.questions"):
        return command[0]
    return Message("app.field", label=Message(f"app.questions.{command[1]}")).text(Locale(locale.lang))
