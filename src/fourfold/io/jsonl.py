"""JSON Lines, and a JSON array of records. A key that an object lacks is a missing value."""

import functools
import itertools
import json
import re
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from fourfold.core.errors import InputError, refusal
from fourfold.io.lines import NOT_TEXT, line_of, not_utf8, read_lines
from fourfold.io.names import Reference, Steps, find_columns, find_references, fold, listing, readings
from fourfold.io.nested import ABSENT, json_text, leaves, no_field, reach
from fourfold.io.part import OpenFile, Part, Records, Scan, picked, text_columns
from fourfold.io.unpack import MAX_LINE, File
from fourfold.wording import Message

_HEAD_OBJECTS = 200
# Objects stay tuples of pairs, which shows repeated keys, and numbers stay text, with 7.0 as 7.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=lambda text: text.removesuffix(".0"), parse_int=str, parse_constant=str
)
_ARRAY_START = re.compile(rb"(\xef\xbb\xbf)?\s*\[")
_COLUMNS_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^"]*"\s*:\s*[\[{]')
_BETWEEN_OBJECTS = re.compile(r"\s*([\[,\]]?)\s*")

_Pairs = tuple[tuple[str, Any], ...]
_Objects = Generator[tuple[int, _Pairs], None, None]
"""Each object, with the line on which it starts."""


def open_json(file: File, names: Sequence[str]) -> OpenFile:
    with closing(_objects(file)) as objects:
        head = [pairs for _, pairs in itertools.islice(objects, _HEAD_OBJECTS)]
    header = _keys(head)
    known = set(map(fold, [*header, *file.folders]))
    if not all(any(fold(column) in known for column, _ in readings(name)) for name in names):
        header = _keys(pairs for _, pairs in _objects(file))
    if not header:
        raise refusal("files.empty", file=file.name)
    if len(head) == 1 and not _is_array(file) and _has_columns(head[0], names):
        raise refusal("files.json-columns", file=file.name)
    rows = ([_plain(dict(pairs).get(key)) for key in header] for pairs in head)
    return OpenFile(header, functools.partial(_select, file, header), lambda: rows)


def _select(file: File, header: list[str], names: Sequence[str]) -> Part:
    references = find_references(names, header, Message("files.file", file=file.name), folders=file.folders)
    for name, (position, steps, _) in zip(names, references, strict=True):
        if position is not None:
            _check_field(file, name, header[position], steps)
    positions = sorted({at for at, _, _ in references if at is not None}) or [0]
    columns = ", ".join('"' + header[at].replace('"', '""') + "\": 'JSON'" for at in positions)
    is_array = _is_array(file)
    options = (
        f"columns = {{{columns}}}, format = '{'array' if is_array else 'newline_delimited'}', records = true, "
        "compression = 'uncompressed', hive_partitioning = false"
    )
    cells = [f"k{positions.index(at)}" if at in positions else "" for at in range(len(header))]
    texts, labels = (
        text_columns([json_text(it, as_written) for it in cells], references) for as_written in (False, True)
    )
    scan = Scan("read_json", options, texts, ("VARCHAR",) * len(names), len(positions), labels=labels)
    records = functools.partial(_records, file, [header[at] for at in positions], header, references)
    return Part(file, scan, file.path, 0, functools.partial(line_of, file), references, records=records)


def _check_field(file: File, name: str, key: str, steps: Steps) -> None:
    """The name must lead to a single value in the first object that has it at all."""
    seen: dict[str, None] = {}
    with closing(_objects(file)) as objects:
        for _, pairs in objects:
            cell = _plain(dict(pairs).get(key))
            found = reach(cell, steps)
            if isinstance(found, dict | list) and (inside := [field for field, _ in leaves(name, found)]):
                raise refusal("files.nested", column=name, fields=listing(inside))
            # A string may itself hold JSON, into which the scan reaches.
            if not steps or found is not ABSENT or (isinstance(cell, str) and cell.startswith(("{", "["))):
                return
            if cell is not None and len(seen) < _HEAD_OBJECTS:
                seen |= dict.fromkeys(field for field, _ in leaves(key, cell))
    raise no_field(name, list(seen) or [key])


def _records(file: File, asked: list[str], header: list[str], references: Sequence[Reference]) -> Records:
    with closing(_objects(file)) as objects:
        for line, pairs in objects:
            values = dict(pairs)
            if len(values) < len(pairs):
                find_columns([key for key in asked if key in values], [key for key, _ in pairs], line_of(file, line))
            yield line, picked([_text(values.get(key)) if key in asked else "" for key in header], references)


def _is_array(file: File) -> bool:
    return bool(_ARRAY_START.match(file.start()))


def _has_columns(pairs: _Pairs, names: Sequence[str]) -> bool:
    """Whether an object holds a whole table: as columns, or as a list of records under some key.

    A single record may have nested fields too, but then the names lead to single values.
    """
    if {fold(field) for key, value in pairs for field, _ in leaves(key, _plain(value))} & set(map(fold, names)):
        return False
    values = [value for _, value in pairs]
    has_records = any(isinstance(it, list) and len(it) > 1 and isinstance(it[0], tuple | list) for it in values)
    return has_records or sum(isinstance(it, list | tuple) and len(it) > 1 for it in values) > 1


def _objects(file: File) -> _Objects:
    return _in_array(file) if _is_array(file) else _on_lines(file)


def _on_lines(file: File) -> _Objects:
    is_first = True
    try:
        with closing(read_lines(file)) as lines:
            for line, text in enumerate(lines, 1):
                if text.strip():
                    try:
                        pairs = _DECODER.decode(text)
                    except (ValueError, RecursionError):
                        pairs = None
                    if not isinstance(pairs, tuple):
                        raise refusal("files.not-json-line", place=line_of(file, line))
                    is_first = False
                    yield line, pairs
    except InputError as error:
        if is_first and _COLUMNS_START.match(file.start()) and error.args[0].code != "files.not-utf8":
            raise refusal("files.json-columns", file=file.name) from error
        raise


def _in_array(file: File) -> _Objects:
    """The whole array may not fit in memory, so its objects are decoded from a window that moves along the text."""
    with file.path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        text, at, line, allowed = "", 0, 1, ["["]
        while True:
            if len(text) - at < MAX_LINE and (more := stream.read(MAX_LINE)):
                text, at = text[at:] + more, 0
                if odd := NOT_TEXT.search(text):
                    raise not_utf8(file, line + text.count("\n", 0, odd.start()))
            gap = _BETWEEN_OBJECTS.match(text, at)
            assert gap is not None
            line += gap[0].count("\n")
            if gap[1] in allowed and (gap[1] + text[gap.end() : gap.end() + 2]).rstrip() in ("]", "[]"):
                return
            try:
                pairs, at = _DECODER.raw_decode(text, gap.end())
            except (ValueError, RecursionError):
                pairs = None
            if gap[1] not in allowed or gap[1] == "]" or not isinstance(pairs, tuple):
                raise refusal("files.not-json-array", place=line_of(file, line))
            yield line, pairs
            line, allowed = line + text.count("\n", gap.end(), at), [",", "]"]


def _keys(objects: Iterable[_Pairs]) -> list[str]:
    return list(dict.fromkeys(key for pairs in objects for key, _ in pairs))


def _plain(value: Any) -> Any:
    """A decoded value with dicts in place of tuples of pairs."""
    if isinstance(value, tuple):
        return {key: _plain(item) for key, item in value}
    return list(map(_plain, value)) if isinstance(value, list) else value


def _text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(_plain(value))
