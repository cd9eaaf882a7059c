"""Every sentence that fourfold says, in English and Japanese.

A `Message` is a code plus values, and becomes words only at the very end. The code `input.no-rows` names the table
`[no-rows]` of `input.toml`, which holds one template for each language. Templates are `str.format` strings with
three additions:

- `{@pos_label}` names an option as the reader types it: `pos_label` in Python, `--positive` in a terminal;
- `{n:row|rows}` writes a number with the noun that fits it;
- a value may be another `Message`, an `Option`, or a list, which is joined with commas.

Users' text is only ever a value, never a template.
"""

import functools
import re
import shlex
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

Language = Literal["en", "ja"]
LANGUAGES: tuple[str, ...] = get_args(Language)
Terms = Literal["ml", "clinical"]
TERMS: tuple[str, ...] = get_args(Terms)
_FLAGS = {
    "features": "feature",
    "header": "no-header",
    "pos_label": "positive",
    "neg_label": "negative",
    "pred_pos_label": "pred-positive",
    "pred_neg_label": "pred-negative",
    "sample_weight": "weight",
}
"""The flags that are not their option's name with hyphens."""


class Locale(NamedTuple):
    """Who is reading: their language, whether they type flags or Python arguments, and their field's terms."""

    lang: str = "en"
    flags: bool = False
    terms: str = "ml"


PYTHON = Locale()


class Option(NamedTuple):
    """An option with a value, to be shown ready to paste. With the value `...`, only its name is shown."""

    name: str
    value: object


class Message:
    """Something to say, in no language yet. `str()` gives it in English."""

    def __init__(self, code: str, /, **values: Any) -> None:
        self.code = code
        self.values = values

    def text(self, locale: Locale = PYTHON, escape: Callable[[str], str] = str) -> str:
        """`escape` is applied to the values, and not to the templates."""
        template = _clinical(self.code, locale.lang) if locale.terms == "clinical" else entry(self.code)[locale.lang]
        return _Formatter(locale, escape).vformat(template, (), self.values)

    def options(self) -> list[str]:
        """The names of the options that it mentions, also within its values."""
        names = re.findall(r"\{@(\w+)\}", entry(self.code)["en"])
        for value in self.values.values():
            names += (
                value.options() if isinstance(value, Message) else [value.name] if isinstance(value, Option) else []
            )
        return list(dict.fromkeys(names))

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return repr(self.text())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.code, self.values) == (other.code, other.values)

    def __hash__(self) -> int:
        return hash(self.code)


def joined(parts: Iterable[Message], code: str = "text.sentences") -> Message:
    """The parts as one message, by a template with `{first}` and `{second}`. A single part stays as it is."""
    return functools.reduce(lambda first, second: Message(code, first=first, second=second), parts)


def entry(code: str) -> Any:
    """The table that a dotted code names."""
    topic, *path = code.split(".")
    return functools.reduce(dict.__getitem__, path, _topic(topic))


def flag(option: str) -> str:
    """The command-line flag of a Python argument."""
    return "--" + _FLAGS.get(option, option.replace("_", "-"))


@functools.cache
def _clinical(code: str, lang: str) -> str:
    """A template in clinicians' words: its own entry in `clinical.toml`, or the usual one after the glossary."""
    if code in entry("clinical.entries"):
        return str(entry("clinical.entries")[code][lang])
    glossary: dict[str, str] = dict(entry("clinical.glossary")[lang])
    glossary |= {old[0].upper() + old[1:]: new[0].upper() + new[1:] for old, new in glossary.items()}
    terms = "|".join(map(re.escape, sorted(glossary, key=len, reverse=True)))
    # Placeholders' names are skipped, and so are words that the reader must type, as in --threshold and recall>=0.8.
    pattern = rf"\{{[^}}:]*|(?<![A-Za-z_-])(?:{terms})(?![A-Za-z_<>=@])" if lang == "en" else terms
    return re.sub(pattern, lambda found: glossary.get(found[0], found[0]), entry(code)[lang])


@functools.cache
def _topic(name: str) -> dict[str, Any]:
    import pkgutil
    import tomllib

    return tomllib.loads((pkgutil.get_data(__name__, f"{name}.toml") or b"").decode())


class _Formatter(string.Formatter):
    def __init__(self, locale: Locale, escape: Callable[[str], str] = str) -> None:
        self.locale, self.escape = locale, escape

    def get_value(self, key: int | str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if isinstance(key, str) and key.startswith("@"):
            return flag(key[1:]) if self.locale.flags else key[1:]
        return super().get_value(key, args, kwargs)

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Message):
            return value.text(self.locale, self.escape)
        if isinstance(value, Option):
            return self.escape(self._option(value))
        if isinstance(value, list):
            comma = "、" if self.locale.lang == "ja" else ", "
            *others, last = [self.format_field(item, format_spec) for item in value] or [""]
            # A Japanese noun that ends in Latin letters carries a space, which no comma needs.
            return comma.join([*(each.removesuffix(" ") for each in others), last])
        if "|" in format_spec:
            return f"{value:,} {format_spec.split('|')[value != 1]}"
        return self.escape(format(value, format_spec))

    def _option(self, option: Option) -> str:
        if not self.locale.flags:
            return option.name if option.value is ... else f"{option.name}={option.value!r}"
        if option == ("confidence", None):
            return flag("as_observed")
        if option.value is ... or option == ("header", False):
            return flag(option.name)
        if isinstance(option.value, Mapping):
            return self._option(option._replace(value=[f"{name}={each}" for name, each in option.value.items()]))
        if isinstance(option.value, list):
            return " ".join(self._option(option._replace(value=each)) for each in option.value)
        text = str(option.value)
        return f"{flag(option.name)} {text if text.isalnum() else shlex.quote(text)}"
