"""Users' names, made fit for a figure: short, still distinct, and broken into lines."""

import re
from collections import Counter
from collections.abc import Iterable

from fourfold.render.typeset import width, wrap

_LONGEST = 44
"""In columns, of which a Japanese character takes two."""


def short(name: str) -> str:
    """A name on one line, without the control characters that SVG forbids. A long one loses its middle."""
    text = "".join(char if char.isprintable() else " " for char in name)
    half = _LONGEST // (4 if width(text) > len(text) else 2)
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


def wrapped(text: str, columns: int) -> str:
    """The text in lines, which never break inside an interval or a size such as (n = 20)."""
    whole = re.sub(r"\[[^\[\]]{1,24}\]|n = \d", lambda found: found[0].replace(" ", "\xa0"), text)
    return "\n".join(wrap(whole, columns)).replace("\xa0", " ")
