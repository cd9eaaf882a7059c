"""Reach into objects and lists: in SQL for files and relations, and in Python for values in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fourfold.core.errors import InputError, refusal
from fourfold.io.names import Steps, fold, listing

if TYPE_CHECKING:
    from duckdb.sqltypes import DuckDBPyType

OPENING_BRACKETS = ("[", "{", "(")
ABSENT = object()
"""What `reach` gives where the steps lead nowhere."""

_VECTOR = ["type", "size", "indices", "values"]
"""The fields in which MLlib stores a vector. Type 1 is dense, and type 0 lists only the items that are not zero."""
_ITEMS_SHOWN = 3


def reach(value: Any, steps: Steps) -> Any:
    """The item of a Python value that the steps lead to."""
    for step in steps:
        if hasattr(value, "toArray"):
            value = value.toArray()
        if isinstance(value, Mapping) and isinstance(step, int) and list(value) == _VECTOR:
            value = _vector_item(value, step)
        elif isinstance(value, Mapping):
            value = value.get(step, value.get(str(step), ABSENT))
        elif isinstance(value, list | tuple | np.ndarray) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return ABSENT
    return value


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The single values inside a cell, each with the name that reaches it. Of a list, only the first few."""
    if hasattr(value, "toArray"):
        value = value.toArray()
    if isinstance(value, Mapping) and list(value) == _VECTOR:
        size = value["size"] or len(value["values"])
        value = [_vector_item(value, at) for at in range(min(size, _ITEMS_SHOWN))]
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(f"{name}.{key}", item)
    elif isinstance(value, list | tuple | np.ndarray):
        for at, item in enumerate(value[:_ITEMS_SHOWN]):
            yield from leaves(f"{name}[{at}]", item)
    else:
        yield name, value


def no_field(name: object, known: Sequence[str]) -> InputError:
    return refusal("files.no-field", column=name, fields=listing(list(dict.fromkeys(known))))


def may_nest(kind: "DuckDBPyType") -> bool:
    return kind.id == "varchar" or bool(_children(kind))


def in_type(name: str, cell: str, kind: "DuckDBPyType", steps: Steps) -> tuple[str, "DuckDBPyType"]:
    """SQL for an item of a typed cell, and its type."""
    import duckdb

    for at, step in enumerate(steps):
        if kind.id == "varchar":
            return in_text(cell, steps[at:]), duckdb.sqltype("VARCHAR")
        children = _children(kind)
        keys = [key for key in children if key == step] or [key for key in children if fold(key) == fold(step)]
        if isinstance(step, int) and list(children) == _VECTOR:
            form, size, indices, values = (f"struct_extract({cell}, '{field}')" for field in _VECTOR)
            item = f"coalesce({values}[list_position({indices}, {step})], 0)"
            cell = f"(CASE WHEN {form} = 1 THEN {values}[{step + 1}] WHEN {step} < {size} THEN {item} END)"
            kind = duckdb.sqltype("DOUBLE")
        elif kind.id == "struct" and keys:
            cell, kind = f"struct_extract_at({cell}, {list(children).index(keys[0]) + 1})", children[keys[0]]
        elif kind.id == "map":
            cell, kind = f"({cell}[TRY_CAST({_literal(str(step))} AS {children['key']})])", children["value"]
        elif kind.id in ("list", "array") and isinstance(step, int):
            cell, kind = f"({cell}[{step + 1}])", children["child"]
        else:
            raise no_field(name, _names_in(name.removesuffix(spelt(steps[at:])), kind))
    return cell, kind


def refuse_nested(name: str, kind: "DuckDBPyType") -> None:
    """A column that holds several values in each row cannot be used as it is."""
    if kind.id in ("struct", "map", "list", "array", "union"):
        raise refusal("files.nested", column=name, fields=listing(_names_in(name, kind)))


def in_text(cell: str, steps: Steps) -> str:
    """SQL for an item of a cell that holds JSON, or a list or dict as Python or NumPy prints it.

    A cell in brackets that is none of these stays as it is, so that it is refused and not taken for missing.
    """
    if not steps:
        return cell
    pointer = _literal("".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps))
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


def _children(kind: "DuckDBPyType") -> dict[str, Any]:
    return dict(kind.children) if kind.id in ("struct", "map", "list", "array") else {}


def _names_in(name: str, kind: "DuckDBPyType") -> list[str]:
    """The names that reach the single values of a type. Those of a list or map are examples."""
    children = _children(kind)
    if list(children) == _VECTOR:
        return [f"{name}[0]", f"{name}[1]"]
    if kind.id in ("list", "array"):
        return [found for at in (0, 1) for found in _names_in(f"{name}[{at}]", children["child"])]
    if kind.id == "map":
        return _names_in(f"{name}.KEY", children["value"])
    return [found for key, child in children.items() for found in _names_in(f"{name}.{key}", child)] or [name]


def spelt(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
