"""Hold a workbook to the stated limits before calamine loads it, because calamine holds a whole sheet in memory."""

import array
import functools
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from fourfold.core.errors import refusal
from fourfold.engines.database import Database
from fourfold.io.unpack import File

MAX_UNPACKED = 10**9
MAX_CELLS = 50_000_000
"""In the rectangle from A1 to the last cell, all of which calamine holds in memory."""

_BYTES_PER_PLACE = 32
"""For each cell of that rectangle, filled or not."""
_BYTES_PER_TEXT = 48
_BYTES_PER_FILLED_CELL = 40
"""Beyond the cell's own XML."""
_BINARY_EXPANSION = 10
"""The memory that .xls and .xlsb take for each of their bytes."""

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Za-z]{1,9})([0-9]{1,12})["'][^<>]*(?<!/)>""")
_SHARED_CELL = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>([0-9]{1,12})<""")
_HAS_ROWS = re.compile(rb"sheetData|table-row")
_SHARED_END = re.compile(rb"</(?:\w+:)?si>")
_ERROR_TYPE = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*\s)?t=["'])e(?=["'])""")


def checked_copy(database: Database, file: File, allowance: int) -> Path:
    """A copy that is known to fit in memory, with errors such as #N/A made text: calamine reads them as empty.

    It has no suffix, so calamine tells the format from the content.
    """
    copy = database.new_file()
    # calamine holds each shared text once, and once more for every cell that refers to it.
    lengths, shared = array.array("q", [0]), 0

    def check(needed: int) -> None:
        if shared + needed > allowance:
            raise refusal("files.workbook-memory", file=file.name, limit=allowance // 10**6)

    def shared_texts(pieces: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal shared
        for xml in pieces:
            first, *others = map(len, _SHARED_END.split(xml))
            lengths[-1] += first
            lengths.extend(others)
            shared += len(xml) + _BYTES_PER_TEXT * len(others)
            check(0)
            yield xml

    def sheet(pieces: Iterator[bytes]) -> Iterator[bytes]:
        rows = columns = content = 0
        for xml in pieces:
            if cells := _FILLED_CELL.findall(xml):
                letters, numbers = map(set, zip(*cells, strict=True))
                rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
            if rows * columns > MAX_CELLS:
                raise refusal("files.large-sheet", file=file.name, rows=rows, columns=columns, limit=MAX_CELLS)
            content += sum(lengths[min(int(number), len(lengths) - 1)] for number in _SHARED_CELL.findall(xml))
            # Members without cells, such as pictures, are not loaded.
            content += len(xml) + _BYTES_PER_FILLED_CELL * len(cells) if content or _HAS_ROWS.search(xml) else 0
            check(_BYTES_PER_PLACE * rows * columns + content)
            yield _ERROR_TYPE.sub(rb"\1str", xml) if b'"e"' in xml or b"'e'" in xml else xml

    if not file.start().startswith(b"PK"):
        check(_BINARY_EXPANSION * file.path.stat().st_size)
        return shutil.copyfile(file.path, copy)
    with zipfile.ZipFile(file.path) as packed, zipfile.ZipFile(copy, "w") as plain:
        sizes = {member.filename: member.file_size for member in packed.infolist()}
        if sum(sizes.values()) > MAX_UNPACKED:
            raise refusal("files.large-workbook", file=file.name, limit=MAX_UNPACKED // 10**6)
        for name in sorted(sizes, key=lambda name: (name != "mimetype", "sharedstrings" not in name.lower())):
            is_shared = "sharedstrings" in name.lower()
            if name.endswith(".bin") and (is_shared or "sheets/" in name):
                check(_BINARY_EXPANSION * sizes[name])
            with packed.open(name) as source, plain.open(name, "w") as target:
                target.writelines((shared_texts if is_shared else sheet)(_pieces(source)))
    return copy


def _pieces(source: IO[bytes]) -> Iterator[bytes]:
    """A member in pieces that end before a cell or, failing that, before a tag."""
    rest = b""
    for chunk in iter(functools.partial(source.read, 1 << 22), b""):
        xml = rest + chunk
        cut = next((at for tag in (b"<c ", b"<") if (at := xml.rfind(tag, -4096)) >= 0), len(xml))
        yield xml[:cut]
        rest = xml[cut:]
    yield rest


def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters.upper(), 0)
