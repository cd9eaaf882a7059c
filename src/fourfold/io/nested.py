"""Reach into objects and lists: in Python for values in memory, and in SQL for cells of text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fourfold.core.errors import InputError, refusal
from fourfold.data.labels import shorten
from fourfold.io.names import Steps, listing

OPENING_BRACKETS = ("[", "{", "(")
ABSENT = object()
"""What `reach` gives where the steps lead nowhere."""

VECTOR = ["type", "size", "indices", "values"]
"""The fields in which MLlib stores a vector. Type 1 is dense, and type 0 lists only the items that are not zero."""
_ITEMS_SHOWN = 3
MAX_DEPTH = 100


def reach(value: Any, steps: Steps) -> Any:
    """The item of a Python value that the steps lead to."""
    for step in steps:
        if hasattr(value, "toArray"):
            value = value.toArray()
        if isinstance(value, Mapping) and isinstance(step, int) and list(value) == VECTOR:
            value = _vector_item(value, step)
        elif isinstance(value, Mapping):
            value = value.get(step, value.get(str(step), ABSENT))
        elif isinstance(value, list | tuple | np.ndarray) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return ABSENT
    return value


def leaves(name: str, value: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """The single values inside a cell, each with the name that reaches it. Of a list, only the first few."""
    if depth > MAX_DEPTH:
        raise too_deep(shorten(name))
    if hasattr(value, "toArray"):
        value = value.toArray()
    if isinstance(value, Mapping) and list(value) == VECTOR:
        size = value["size"] or len(value["values"])
        value = [_vector_item(value, at) for at in range(min(size, _ITEMS_SHOWN))]
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(f"{name}.{key}", item, depth + 1)
    elif isinstance(value, list | tuple | np.ndarray):
        for at, item in enumerate(value[:_ITEMS_SHOWN]):
            yield from leaves(f"{name}[{at}]", item, depth + 1)
    else:
        yield name, value


def too_deep(where: object) -> InputError:
    return refusal("files.too-deep", where=where, limit=MAX_DEPTH)


def no_field(name: object, known: Sequence[str]) -> InputError:
    return refusal("files.no-field", column=name, fields=listing(list(dict.fromkeys(known))))


def in_text(cell: str, steps: Steps) -> str:
    """SQL for an item of a cell that holds JSON, or a list or dict as Python or NumPy prints it.

    A cell in brackets that is none of these stays as it is, so that it is refused and not taken for missing.
    """
    if not steps:
        return cell
    pointer = literal("".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps))
    quoted = f"replace({cell}, '''', '\"')"
    for word, meaning in (("True", "true"), ("False", "false"), ("None", "null")):
        quoted = rf"regexp_replace({quoted}, '([:,\[] ?){word}\b', '\1{meaning}', 'g')"
    cases = [f"WHEN json_valid({it}) THEN {json_text(f'json_extract({it}, {pointer})')}" for it in (cell, quoted)]
    if len(steps) == 1 and isinstance(steps[0], int):
        items = rf"regexp_extract_all({cell}, '[^\[\](),\s]+')"
        cases.append(
            rf"WHEN regexp_full_match({cell}, '\s*[\[(][-+.,0-9einfa\s]*[\])]\s*') THEN {items}[{steps[0] + 1}]"
        )
    return rf"(CASE {' '.join(cases)} WHEN regexp_matches({cell}, '^\s*[\[{{(]') THEN {cell}::VARCHAR END)"


def json_text(value: str, as_written: bool = False) -> str:
    """SQL for a JSON value as text. A string loses its quotes, and the number 7.0 becomes 7 unless `as_written`."""
    text = f"{value}::VARCHAR"
    string = f"WHEN starts_with({text}, '\"') THEN json_extract_string({value}, '$')"
    whole = "" if as_written else f"WHEN ends_with({text}, '.0') THEN left({text}, -2)"
    return f"(CASE {string} {whole} ELSE nullif({text}, 'null') END)"


def _vector_item(vector: Mapping[str, Any], at: int) -> Any:
    if vector["type"] == 1:
        return reach(vector["values"], (at,))
    stored = dict(zip(vector["indices"], vector["values"], strict=True))
    return stored.get(at, 0.0) if at < vector["size"] else ABSENT


def spelt(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
